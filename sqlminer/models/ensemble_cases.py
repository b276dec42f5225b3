"""An ensemble's sums outside DuckDB: a CASE for each tree, in few enough columns for any engine.

The trees are added in the same order as in DuckDB, so that rounding breaks a tie the same way.
"""

from collections.abc import Sequence

from sqlminer.models.branch_tests import BranchTests
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.scoring import Inputs, Steps
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import leaf_case, rule_case
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr

# A tree that adds to several scores is walked once, into a column, while there is room.
_RULE_COLUMNS = 500
# Longer sums are split into columns, for SQLite's parser and Spark's compiler.
_TREES_IN_A_SUM = 32


def sums_of_cases(model: Ensemble, inputs: Inputs, prefix: str) -> tuple[Steps, list[Expr]]:
    """The steps that add helper columns, and then the sum of the trees for each score."""
    nodes = [node for tree in model.trees for node in tree.nodes]
    tests = BranchTests(model.features, nodes, inputs, prefix)
    matched: dict[str, Expr] = {}
    terms: list[list[Expr]] = [[] for _ in model.start]
    for number, tree in enumerate(model.trees):
        by_output = zip(*(tree.nodes[leaf].values for leaf in tree.leaves), strict=True)
        used = {output: values for output, values in enumerate(by_output) if any(values)}
        name = prefix + "rule" + str(number)
        if len(used) > 1 and len(matched) < _RULE_COLUMNS:
            matched[name] = _on_one_line(rule_case(tree, tests))
        for output, values in used.items():
            terms[output].append(
                sql.look_up(values, "DOUBLE", sql.column(name))
                if name in matched
                else _value_case(tree, tests, output)
            )
    groups: dict[str, Expr] = {}
    totals = [_in_groups(each or [sql.double(0)], groups, prefix) for each in terms]
    return {"coded": tests.helper_columns, "matched": matched, "grouped": groups}, totals


def _value_case(tree: Tree, tests: BranchTests, output: int) -> Expr:
    return leaf_case(tree, tests, lambda leaf: sql.double(tree.nodes[leaf].values[output]))


def _in_groups(terms: Sequence[Expr], groups: dict[str, Expr], prefix: str) -> Expr:
    if len(terms) > _TREES_IN_A_SUM:
        half = len(terms) // 2
        return sql.plus(
            *(_in_groups(part, groups, prefix) for part in (terms[:half], terms[half:]))
        )
    name = prefix + "trees" + str(len(groups))
    groups[name] = _on_one_line(sql.total(terms))
    return sql.column(name)


def _on_one_line(expression: Expr) -> Expr:
    """Indents would double the statement's size, which several engines limit."""
    return sql.verbatim(sql.to_text(expression))
