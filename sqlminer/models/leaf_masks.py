"""Finds a row's leaf in many small trees at once, with no branching.

Each leaf is one bit of a word. A column is coded once, and its code looks up the leaves that this
value could still reach. ANDing over the columns leaves exactly one bit for each tree. That runs and
plans several times faster than a nested CASE for each tree.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sqlminer.data import scales
from sqlminer.data.features import Feature
from sqlminer.models.conditions import Among, Between, Condition, bin_number
from sqlminer.models.scoring import Inputs, Steps
from sqlminer.models.tree import Tree
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr

WORD_BITS = 62  # all but the lowest and the sign


class _Coding:
    """Codes from 1 for the ranges or the categories that the trees tell apart; missing is last."""

    def __init__(self, feature: Feature, conditions: list[Condition]) -> None:
        self._feature = feature
        if feature.ordered:
            bounds = {
                b for c in conditions if isinstance(c, Between) for b in (c.above, c.up_to) if b
            }
            self._marks = sorted(bounds, key=lambda bound: scales.position(bound, feature.type))
        else:
            self._marks = sorted({v for c in conditions if isinstance(c, Among) for v in c.values})
        self._places = {mark: place for place, mark in enumerate(self._marks)}
        self.size = len(self._marks) + 2

    def code(self, value: Expr) -> Expr:
        return sql.cast(bin_number(self._feature, self._marks, value, missing=self.size), "BIGINT")

    def refused(self, condition: Condition) -> NDArray[np.bool_]:
        """The codes that do not meet the condition."""
        if isinstance(condition, Between):
            refused = np.ones(self.size, dtype=bool)
            first = 0 if condition.above is None else self._places[condition.above] + 1
            refused[
                first : self.size if condition.up_to is None else self._places[condition.up_to] + 1
            ] = False
        else:
            refused = np.full(self.size, not condition.negated)
            refused[[self._places[value] for value in condition.values]] = condition.negated
        refused[-1] = not condition.missing
        return refused


def masked_rules(trees: Sequence[Tree], inputs: Inputs, prefix: str) -> tuple[Steps, list[Expr]]:
    """The steps that add helper columns, and then each tree's rule_id."""
    tests: dict[int, list[Condition]] = defaultdict(list)
    for condition in (node.condition for tree in trees for node in tree.nodes if node.condition):
        tests[condition.feature].append(condition)
    features = trees[0].features if trees else ()
    codings = {index: _Coding(features[index], tests[index]) for index in sorted(tests)}

    words: list[dict[int, NDArray[np.int64]]] = []
    rules, used = [], WORD_BITS
    for tree in trees:
        if tree.size == 1:
            rules.append(sql.number(1))
            continue
        if used + tree.size > WORD_BITS:
            words.append({})
            used = 0
        _clear_unreachable(tree, used + 1, codings, words[-1])
        word = sql.column(prefix + "w" + str(len(words) - 1))
        # Taking off the bit below the tree's first leaves as many bits set as the leaf's number.
        bit = sql.bit_and(word, sql.number((2**tree.size - 1) << (used + 1)))
        rules.append(sql.call("bit_count", sql.minus(bit, sql.number(1 << used))))
        used += tree.size

    names = {index: prefix + "code" + str(index) for index in codings}
    coded = {
        names[index]: coding.code(features[index].value(inputs[features[index].column]))
        for index, coding in codings.items()
    }
    # One lookup of a struct for each column is three times as fast as one for each of its words.
    looked_up, lookups = {}, defaultdict(list)
    for index, name in names.items():
        masks = {
            "w" + str(n): word[index].tolist() for n, word in enumerate(words) if index in word
        }
        looked_up[name + "_masks"] = sql.call(
            "list_extract", sql.packed_structs(masks), sql.column(name)
        )
        for field in masks:
            lookups[field].append(
                sql.call("struct_extract", sql.column(name + "_masks"), sql.text(field))
            )
    reached = {prefix + field: sql.balanced(sql.bit_and, each) for field, each in lookups.items()}
    return {"ranged": coded, "masked": looked_up, "reachable": reached}, rules


def _clear_unreachable(
    tree: Tree, first_bit: int, codings: dict[int, _Coding], masks: dict[int, NDArray[np.int64]]
) -> None:
    bits_below = [0] * len(tree.nodes)
    for index in reversed(range(1, len(tree.nodes))):
        if index in tree.rule_ids:
            bits_below[index] = 1 << (first_bit + tree.rule_ids[index] - 1)
        bits_below[tree.nodes[index].parent or 0] |= bits_below[index]
        condition = tree.condition(index)
        coding = codings[condition.feature]
        if condition.feature not in masks:
            masks[condition.feature] = np.full(coding.size, -1)
        masks[condition.feature][coding.refused(condition)] &= ~bits_below[index]
