"""A fitted tree: conditions on raw values, and what the training rows gave in each node."""

from functools import cached_property

from msgspec import Struct

from sqlminer.data.features import Feature
from sqlminer.data.target import Target
from sqlminer.models.conditions import Condition, Seen, condition_text
from sqlminer.models.importance import largest_first


class TreeNode(Struct, frozen=True, omit_defaults=True):
    parent: int | None = None
    condition: Condition | None = None
    """What a row of the parent must meet to come here."""
    rows: int = 0
    weights: tuple[float, ...] = ()
    """Of each class, before class weights; for regression, the one total."""
    mean: float | None = None
    values: tuple[float, ...] = ()
    """In an ensemble, what the node adds to each score."""
    gain: float = 0.0
    """The fall in impurity that this node's split brings. In a lone tree, a share of the root's."""


class Tree(Struct, frozen=True, dict=True, tag="tree", omit_defaults=True):
    target: Target
    features: tuple[Feature, ...]
    nodes: tuple[TreeNode, ...]
    """Each node comes before its children, and leaves come in the order of their rule_id."""
    seen: dict[int, Seen] = {}
    """For each feature that is tested."""
    blends: bool = False
    """A row that meets no branch's condition gets a blend of all the branches."""

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes):
            if node.parent is not None:
                children[node.parent].append(index)
        return children

    @cached_property
    def leaves(self) -> list[int]:
        return [index for index, below in enumerate(self.children) if not below]

    @cached_property
    def rule_ids(self) -> dict[int, int]:
        return {leaf: rule_id for rule_id, leaf in enumerate(self.leaves, 1)}

    @cached_property
    def heights(self) -> list[int]:
        heights = [0] * len(self.nodes)
        for index in reversed(range(len(self.nodes))):
            heights[index] = max((heights[child] + 1 for child in self.children[index]), default=0)
        return heights

    @cached_property
    def used_features(self) -> list[Feature]:
        used = {node.condition.feature for node in self.nodes if node.condition}
        return [self.features[index] for index in sorted(used)]

    @property
    def size(self) -> int:
        return len(self.leaves)

    def condition(self, index: int) -> Condition:
        condition = self.nodes[index].condition
        assert condition is not None, "only the root has no condition"
        return condition

    def describe(self, condition: Condition) -> str:
        feature = self.features[condition.feature]
        return condition_text(condition, feature, self.seen[condition.feature])

    def informed(self, index: int) -> TreeNode:
        """The node itself or, if no training row came here, its nearest ancestor with rows."""
        node = self.nodes[index]
        while not any(node.weights) and node.parent is not None:
            node = self.nodes[node.parent]
        return node

    def probabilities(self, index: int) -> list[float]:
        pairs = zip(self.informed(index).weights, self.target.class_weights, strict=True)
        weights = [weight * class_weight for weight, class_weight in pairs]
        total = sum(weights)
        return [weight / total for weight in weights]

    def predicted_class(self, index: int) -> int:
        return self.target.decide(self.probabilities(index))

    def mean(self, index: int) -> float:
        return self.informed(index).mean or 0.0

    def importance(self) -> dict[str, float]:
        """The share of the root's impurity that the splits on each source column remove."""
        removed = dict.fromkeys((feature.column for feature in self.features), 0.0)
        for node, below in zip(self.nodes, self.children, strict=True):
            if below:
                removed[self.features[self.condition(below[0]).feature].column] += node.gain
        return largest_first(removed)
