"""A tree's scoring SQL: one CASE finds the rule, and each output is looked up by it."""

from collections.abc import Callable
from dataclasses import replace
from operator import getitem

from sqlminer.errors import OptionError, suggest
from sqlminer.models.blending import Blender
from sqlminer.models.branch_tests import BranchTests
from sqlminer.models.scoring import (
    Inputs,
    Scoring,
    from_probabilities,
    in_target_type,
    label_literal,
)
from sqlminer.models.tree import Tree
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr

# A subtree taller than this goes in the ELSE, where it adds no nesting.
_TALL = 16


def tree_scoring(tree: Tree, inputs: Inputs, prefix: str) -> Scoring:
    """Helper columns start with `prefix`."""
    tests = _tests(tree, inputs, prefix)
    rule_id = sql.column(prefix + "rule")
    steps = {"coded": tests.helper_columns, "matched": {prefix + "rule": rule_case(tree, tests)}}
    by_rule = rule_outputs(tree, rule_id)
    if not tree.blends:
        return replace(by_rule, steps=steps)
    blender = Blender(tree, tests, prefix, is_needed=sql.is_null(rule_id))
    blended = {
        prefix + "p" + str(index): sql.call("coalesce", whole, blender.probability(index))
        for index, whole in enumerate(by_rule.probabilities)
    }
    steps |= blender.steps | {"blended": blended}
    shares = [sql.column(name) for name in steps["blended"]]
    return replace(from_probabilities(steps, tree.target, shares), extras=by_rule.extras)


def rule_scoring(tree: Tree, inputs: Inputs, prefix: str) -> Scoring:
    """Predicts only the rule_id, for which a tree needs no figures yet."""
    tests = _tests(tree, inputs, prefix)
    return Scoring({"coded": tests.helper_columns}, rule_case(tree, tests))


def _tests(tree: Tree, inputs: Inputs, prefix: str) -> BranchTests:
    """Other engines hash their IN lists, and one tree has too few to repay coding a column."""
    return BranchTests(tree.features, tree.nodes, inputs, prefix if active() is DUCKDB else None)


def rule_outputs(tree: Tree, rule_id: Expr) -> Scoring:
    """The outputs of rows whose rule is known."""
    if not tree.target.classes:
        means = sql.look_up(map(tree.mean, tree.leaves), "DOUBLE", rule_id)
        return Scoring({}, means, extras={"rule_id": rule_id})
    shares = [tree.probabilities(leaf) for leaf in tree.leaves]
    chosen = [tree.target.decide(own) for own in shares]
    label = sql.pick((label_literal(tree.target, index) for index in chosen), rule_id)
    confidence, *probabilities = (
        sql.look_up(values, "DOUBLE", rule_id)
        for values in (map(getitem, shares, chosen), *zip(*shares, strict=True))
    )
    prediction = in_target_type(label, tree.target)
    return Scoring({}, prediction, confidence, probabilities, {"rule_id": rule_id})


def bare_expression(tree: Tree, inputs: Inputs, output: str) -> Expr:
    """One output as a single expression over the source's own columns."""
    tests, target, values = (
        BranchTests(tree.features, tree.nodes, inputs),
        tree.target,
        _leaf_values(tree),
    )
    if output == "rule_id":
        return rule_case(tree, tests)
    if output not in values:
        raise OptionError(f"There is no output {output!r}. {suggest(output, [*values, 'rule_id'])}")
    if tree.blends:
        shares = [Blender(tree, tests).probability(index) for index in range(len(target.classes))]
        return from_probabilities({}, target, shares).outputs(target)[output]
    case = leaf_case(tree, tests, values[output])
    return in_target_type(case, target) if output == "prediction" and target.classes else case


def _leaf_values(tree: Tree) -> dict[str, Callable[[int], Expr]]:
    if not tree.target.classes:
        return {"prediction": lambda leaf: sql.double(tree.mean(leaf))}
    shares = {leaf: tree.probabilities(leaf) for leaf in tree.leaves}

    def probability(index: int) -> Callable[[int], Expr]:
        return lambda leaf: sql.double(shares[leaf][index])

    return {
        "prediction": lambda leaf: label_literal(tree.target, tree.predicted_class(leaf)),
        "confidence": lambda leaf: sql.double(shares[leaf][tree.predicted_class(leaf)]),
    } | {"probability_" + suffix: probability(i) for i, suffix in enumerate(tree.target.suffixes)}


def rule_case(tree: Tree, tests: BranchTests) -> Expr:
    return leaf_case(tree, tests, lambda leaf: sql.number(tree.rule_ids[leaf]))


def leaf_case(tree: Tree, tests: BranchTests, value: Callable[[int], Expr]) -> Expr:
    """The `value` of the leaf that a row comes to."""
    return _case(tree, tests, value, 0)


def _case(tree: Tree, tests: BranchTests, value: Callable[[int], Expr], node: int) -> Expr:
    children = tree.children[node]
    if not children:
        return value(node)
    results = {child: _case(tree, tests, value, child) for child in children}
    otherwise = None
    if not tree.blends:
        # The branch that takes missing values has the longest condition, so it is left unsaid.
        last = next(child for child in children if tree.condition(child).missing)
        tallest = max(children, key=tree.heights.__getitem__)
        otherwise = results.pop(tallest if tree.heights[tallest] > _TALL else last)
    arms = [(tests.test(tree.condition(child)), result) for child, result in results.items()]
    return sql.case(arms, otherwise)
