"""C4.5's scoring of missing values: every branch's answer, weighted by its share of training.

Each subtree is written once, so the expression grows with the tree and not with its paths.
"""

from sqlminer.models.branch_tests import BranchTests
from sqlminer.models.conditions import Among
from sqlminer.models.tree import Tree
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr


def blended_probability(tree: Tree, tests: BranchTests, class_index: int) -> Expr:
    result = _blend(tree, tests, class_index, 0)
    return (
        sql.double(result)
        if isinstance(result, float)
        else sql.call("least", result, sql.double(1))
    )


def _blend(tree: Tree, tests: BranchTests, class_index: int, node: int) -> Expr | float:
    """A float where the subtree gives one answer for every row."""
    children = tree.children[node]
    if not children:
        return tree.probabilities(node)[class_index]
    results = {child: _blend(tree, tests, class_index, child) for child in children}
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
    if len(lists) < len(conditions):
        return Among(conditions[0].feature, missing=True)
    return Among(conditions[0].feature, tuple(v for values in lists for v in values), True, True)
