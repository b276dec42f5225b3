"""Reduced-error pruning: a subtree stays only if it beats a leaf on the validation rows."""

from collections.abc import Mapping

from sqlminer.trees.nodes import Node


def prune_by_savings(root: Node, saved: Mapping[Node, float], tolerance: float) -> None:
    kept: dict[Node, float] = {}
    for node in root.bottom_up():
        kept[node] = saved.get(node, 0.0) + sum(kept[child] for child in node.children)
        if kept[node] <= tolerance:
            node.make_leaf()
            kept[node] = 0.0
