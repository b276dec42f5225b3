"""Writes a tree on bin codes as a model on raw values, routing every row as its codes did."""

from collections.abc import Mapping

from msgspec.structs import replace

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.splits import SPREAD, Split
from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.target import Target
from sqlminer.models.conditions import Among, Between, Condition, Seen
from sqlminer.models.tree import Tree, TreeNode
from sqlminer.trees.nodes import Node


def publish(
    root: Node, bins: list[Bins], target: Target, filled: Mapping[Node, TreeNode] | None = None
) -> Tree:
    """`filled` holds each node's figures. Without them the tree can only tell a row's rule."""
    places: dict[Node, tuple[int | None, Condition | None]] = {root: (None, None)}
    nodes, blends = [], False
    for index, node in enumerate(root.walk()):
        parent, condition = places[node]
        nodes.append(
            replace(filled[node] if filled else TreeNode(), parent=parent, condition=condition)
        )
        if node.split:
            blends |= node.split.spreads
            conditions = branch_conditions(node.split, bins[node.split.feature])
            places |= {c: (index, each) for c, each in zip(node.children, conditions, strict=True)}
    return Tree(target, tuple(b.feature for b in bins), tuple(nodes), blends=blends)


def with_vocabulary(tree: Tree, bins: list[Bins], top: Histograms) -> Tree:
    """Adds what training saw of each feature that the tree tests; `top` is the root's counts."""
    seen = {}
    for index in sorted({node.condition.feature for node in tree.nodes if node.condition}):
        codes, each = top.codes[top.segment(0, index)], bins[index]
        seen[index] = Seen(missing=bool(codes[0] == 0))
        if isinstance(each, Categories):
            seen[index] = replace(
                seen[index], values=each.values, rare=bool(codes[-1] == each.pool)
            )
    return replace(tree, seen=seen)


def branch_conditions(split: Split, bins: Bins) -> list[Condition]:
    if isinstance(bins, Ranges) and split.cut is not None and 0 < split.cut < bins.size - 1:
        edge, missing = bins.edges[split.cut - 1], split.branch_of_slot[0]  # the usual split
        return [
            Between(split.feature, None, edge, missing == 0),
            Between(split.feature, edge, None, missing == 1),
        ]
    slots: dict[int, list[int]] = {branch: [] for branch in [SPREAD, *range(split.branches)]}
    for slot, branch in enumerate(split.branch_of_slot[1:], 1):
        slots[branch].append(slot)
    conditions: list[Condition] = []
    for branch in range(split.branches):
        missing = split.branch_of_slot[0] == branch
        if isinstance(bins, Categories):
            conditions.append(_among(split.feature, bins, slots[branch], missing))
        else:
            conditions.append(_between(split, bins, slots[branch], missing))
    return conditions


def _among(feature: int, bins: Categories, codes: list[int], missing: bool) -> Among:
    # The pool has no list of its own, so its branch is whatever the other branches are not.
    negated = bins.pool in codes
    listed = sorted(set(range(1, bins.pool)) - set(codes)) if negated else codes
    return Among(feature, tuple(bins.values[code - 1] for code in listed), negated, missing)


def _between(split: Split, bins: Ranges, slots: list[int], missing: bool) -> Condition:
    last = bins.size - 1
    low, high = (slots[0], slots[-1]) if slots else (1, 0)
    if split.cut is not None:
        low, high = (1, split.cut) if slots == [1] else (split.cut + 1, last)
    if low > high:
        return Among(split.feature, missing=missing)
    above = bins.edges[low - 2] if low > 1 else None
    return Between(split.feature, above, bins.edges[high - 1] if high < last else None, missing)
