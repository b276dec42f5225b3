"""A tree as rules: one for each leaf, with the conditions on each column merged."""

from dataclasses import dataclass

from sqlminer.models.conditions import Condition, both, condition_sql, printable
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import rule_outputs
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class Rule:
    rule_id: int
    leaf: int
    conditions: list[Condition]


def rules_of(tree: Tree) -> list[Rule]:
    paths: list[dict[int, Condition]] = []
    for node in tree.nodes:
        path = {} if node.parent is None else dict(paths[node.parent])
        if node.condition:
            upper = path.get(node.condition.feature)
            path[node.condition.feature] = both(upper, node.condition) if upper else node.condition
        paths.append(path)
    return [
        Rule(number, leaf, list(paths[leaf].values())) for leaf, number in tree.rule_ids.items()
    ]


def lift(tree: Tree, index: int) -> float | None:
    """How much commoner the positive class (or else the predicted one) is here than overall.

    For a number, the node's mean over the overall mean. Class weights play no part.
    """
    if not tree.target.classes:
        return tree.mean(index) / tree.mean(0) if tree.mean(0) > 0 else None
    wanted = tree.target.positive
    wanted = tree.predicted_class(index) if wanted is None else wanted
    here, overall = tree.informed(index).weights, tree.nodes[0].weights
    return here[wanted] / sum(here) * sum(overall) / overall[wanted]


def outcome_text(tree: Tree, index: int) -> str:
    if tree.target.classes:
        return printable(tree.target.classes[tree.predicted_class(index)])
    mean = tree.mean(index)
    return f"{mean:.1f}".removesuffix(".0") if 1e5 <= abs(mean) < 1e15 else f"{mean:.6g}"


def rule_text(tree: Tree, rule: Rule) -> str:
    parts = [tree.describe(condition) for condition in rule.conditions]
    if len(parts) > 1:
        parts = [
            f"({part})" if part.endswith((" or missing", " or rare")) else part for part in parts
        ]
    name = printable(tree.target.expression)
    subject = name if name.isidentifier() else f"({name})"
    return f"IF {' AND '.join(parts) or 'TRUE'} THEN {subject} = {outcome_text(tree, rule.leaf)}"


def rule_sql(tree: Tree, rule: Rule) -> Expr:
    tests = []
    for condition in rule.conditions:
        feature = tree.features[condition.feature]
        value = feature.value(sql.column(feature.column))
        tests.append(condition_sql(condition, value, feature.type))
    return sql.all_of(tests)


def rules_query(tree: Tree) -> Expr:
    """One row for each rule. It reads no table, so a view of it never goes stale or slow."""
    rows = [
        (
            rule.rule_id,
            sql.to_text(rule_sql(tree, rule)),
            tree.nodes[rule.leaf].rows,
            sql.null() if (ratio := lift(tree, rule.leaf)) is None else ratio,
            rule_text(tree, rule),
        )
        for rule in rules_of(tree)
    ]
    outputs = rule_outputs(tree, sql.column("rule_id")).outputs(tree.target)
    del outputs["rule_id"]
    return render("rules", rules=rows, outputs=[sql.alias(v, name) for name, v in outputs.items()])
