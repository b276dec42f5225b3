"""A fitted ensemble: trees whose leaf values add up to a score."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from sqlminer.data.features import Feature
from sqlminer.data.target import Target
from sqlminer.models.importance import as_shares
from sqlminer.models.tree import Tree, TreeNode


class Ensemble(Struct, frozen=True, dict=True, tag="ensemble", omit_defaults=True):
    """A score is start + (the sum of the trees' `values`) / divisor.

    There is one score for a number, one for two classes (the second's), else one for each class.
    """

    target: Target
    features: tuple[Feature, ...]
    members: tuple[tuple[TreeNode, ...], ...]
    start: tuple[float, ...]
    scores: Literal["number", "log_odds", "shares"]
    divisor: int = 1
    effects: tuple[tuple[TreeNode, ...], ...] = ()
    """Boosting's main effects. Each is added as a member is, and has one split, on its column."""

    @cached_property
    def trees(self) -> list[Tree]:
        return [Tree(self.target, self.features, nodes) for nodes in self.effects + self.members]

    @cached_property
    def used_features(self) -> list[Feature]:
        used = {n.condition.feature for tree in self.trees for n in tree.nodes if n.condition}
        return [self.features[index] for index in sorted(used)]

    @property
    def size(self) -> int:
        return sum(tree.size for tree in self.trees)

    def importance(self) -> dict[str, float]:
        """Each source column's share of the gain of all splits."""
        gains = dict.fromkeys((feature.column for feature in self.features), 0.0)
        for tree in self.trees:
            for column, gain in tree.importance().items():
                gains[column] += gain
        return as_shares(gains)


def scored_classes(target: Target) -> list[int]:
    """The classes that have a score of their own."""
    count = len(target.classes)
    return list(range(count)) if count > 2 else [count - 1]
