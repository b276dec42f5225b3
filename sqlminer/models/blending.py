"""C4.5's scoring of missing values: every branch's answer, weighted by its share of training.

Each subtree is written once, so the expression grows with the tree and not with its paths.
"""

from collections import defaultdict

from sqlminer.models.branch_tests import BranchTests
from sqlminer.models.conditions import Among
from sqlminer.models.scoring import Steps
from sqlminer.models.tree import Tree
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr

# A blend nests sums in its CASEs, so a dialect that limits nesting has room for few levels.
_LEVELS_IN_A_STEP = 3


class Blender:
    def __init__(
        self, tree: Tree, tests: BranchTests, prefix: str = "", is_needed: Expr | None = None
    ) -> None:
        """Given the rows that a blend `is_needed` for, deep subtrees may become helper columns."""
        self._tree = tree
        self._tests = tests
        self._prefix = prefix
        self._is_needed = is_needed
        self._by_height: dict[int, dict[str, Expr]] = defaultdict(dict)

    @property
    def steps(self) -> Steps:
        return {"subtrees" + str(h): added for h, added in sorted(self._by_height.items())}

    def probability(self, class_index: int) -> Expr:
        result, _ = self._blend(class_index, 0)
        if isinstance(result, float):
            return sql.double(result)
        return sql.call("least", result, sql.double(1))

    def _blend(self, class_index: int, node: int) -> tuple[Expr | float, int]:
        """A float where the subtree gives one answer for every row; and the levels that it nests."""
        tree = self._tree
        if not tree.children[node]:
            return tree.probabilities(node)[class_index], 0
        below = {child: self._blend(class_index, child) for child in tree.children[node]}
        result = _mixture(tree, self._tests, {child: each for child, (each, _) in below.items()})
        if isinstance(result, float):
            return result, 0
        levels = 1 + max(levels for _, levels in below.values())
        most = active().limits.case_depth
        if not most or node == 0 or levels < (_LEVELS_IN_A_STEP if self._is_needed else most - 1):
            return result, levels
        if self._is_needed is None:
            raise active().lacks(
                "so deep a blend of branches as one expression",
                "Use to_sql, or train with missing='branch'.",
            )
        name = self._prefix + "node" + str(node) + "_" + str(class_index)
        self._by_height[tree.heights[node]][name] = sql.case([(self._is_needed, result)])
        return sql.column(name), 0


def _mixture(tree: Tree, tests: BranchTests, results: dict[int, Expr | float]) -> Expr | float:
    children = list(results)
    fixed = {child: result for child, result in results.items() if isinstance(result, float)}
    if len(fixed) == len(children) and len(set(fixed.values())) == 1:
        return fixed[children[0]]

    weights = {child: sum(tree.nodes[child].weights) for child in children}
    total = sum(weights.values())
    shares = {c: weight / total if total else 1 / len(children) for c, weight in weights.items()}
    unknown = tests.test(_unplaced(tree, children))
    taken = {child: tests.test(tree.condition(child)) for child in children}
    zero, terms = sql.double(0), []
    if any(fixed.values()):
        arms = [(taken[child], sql.double(result)) for child, result in fixed.items() if result]
        blend = sum(shares[child] * result for child, result in fixed.items())
        terms.append(sql.case([*arms, (unknown, sql.double(blend))], zero))
    for child, result in results.items():
        if not isinstance(result, float):
            share = sql.case([(taken[child], sql.double(1))], sql.double(shares[child]))
            reached = sql.any_of([taken[child], unknown])
            terms.append(sql.case([(reached, sql.times(share, result))], zero))
    return sql.total(terms)


def _unplaced(tree: Tree, children: list[int]) -> Among:
    """The rows that no branch takes: missing values and, if every branch is a list, unseen ones."""
    conditions = [tree.condition(child) for child in children]
    lists = [c.values for c in conditions if isinstance(c, Among) and not c.negated]
    missing = not any(condition.missing for condition in conditions)
    if len(lists) < len(conditions):
        return Among(conditions[0].feature, missing=missing)
    return Among(conditions[0].feature, tuple(v for values in lists for v in values), True, missing)
