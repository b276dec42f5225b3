"""An ensemble's scoring SQL: find each tree's leaf, look up its values, and add them up."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sqlminer.models.branch_tests import BranchTests
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.ensemble_cases import sums_of_cases
from sqlminer.models.explaining import Parts, explained
from sqlminer.models.leaf_masks import WORD_BITS, masked_rules
from sqlminer.models.scoring import Inputs, Scoring, Steps, from_log_scores, from_probabilities
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import rule_case
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr


def ensemble_scoring(
    model: Ensemble, inputs: Inputs, prefix: str, *, explain: bool = False
) -> Scoring:
    if active() is not DUCKDB and not explain:
        return _scoring(model, *sums_of_cases(model, inputs, prefix), prefix)
    steps = find_leaves(model, inputs, prefix)
    rules = [sql.column(name) for name in steps["matched"]]
    scoring = add_up(model, steps, rules, prefix)
    if not explain:
        return scoring
    return explained(scoring, model.target, lambda chosen: _parts(model, rules, chosen), prefix)


def find_leaves(model: Ensemble, inputs: Inputs, prefix: str) -> Steps:
    """Steps of which the last, `matched`, has each tree's rule_id."""
    most = WORD_BITS if active() is DUCKDB else 0
    small = [tree for tree in model.trees if tree.size <= most]
    large = [tree for tree in model.trees if tree.size > most]
    steps, masked = masked_rules(small, inputs, prefix)
    tests = BranchTests(
        model.features, [node for tree in large for node in tree.nodes], inputs, prefix
    )
    from_masks = iter(masked)
    rules = (next(from_masks) if t.size <= most else rule_case(t, tests) for t in model.trees)
    matched = {prefix + "rule" + str(number): rule for number, rule in enumerate(rules)}
    return steps | {"coded": tests.helper_columns, "matched": matched}


def add_up(
    model: Ensemble, steps: Steps, rules: Sequence[Expr], prefix: str, gates: Sequence[Expr] = ()
) -> Scoring:
    """With `gates`, which are 1 or 0 for each tree, the mean is of the trees whose gate is open."""
    totals = []
    for output in range(len(model.start)):
        terms = []
        for number, (tree, rule) in enumerate(zip(model.trees, rules, strict=True)):
            values = [tree.nodes[leaf].values[output] for leaf in tree.leaves]
            if any(values):
                terms.append(
                    sql.times(_lookup(values, rule), gates[number])
                    if gates
                    else _lookup(values, rule)
                )
        totals.append(sql.total(terms or [sql.double(0)]))
    return _scoring(model, steps, totals, prefix, gates)


def _scoring(
    model: Ensemble, steps: Steps, totals: Sequence[Expr], prefix: str, gates: Sequence[Expr] = ()
) -> Scoring:
    sums = {}
    for output, (start, score) in enumerate(zip(model.start, totals, strict=True)):
        if gates or model.divisor > 1:
            score = sql.over(score, sql.total(gates) if gates else sql.double(model.divisor))
        sums[prefix + "score" + str(output)] = (
            sql.plus(sql.double(start), score) if start else score
        )
    steps, scores = steps | {"added": sums}, [sql.column(name) for name in sums]

    classes = len(model.target.classes)
    if not classes:
        return Scoring(steps, scores[0])
    if classes == 1:
        return from_probabilities(steps, model.target, [sql.double(1)])
    if model.scores == "log_odds":
        return from_log_scores(
            steps, model.target, [sql.double(0)] * (classes == 2) + scores, prefix
        )
    shares = [sql.call("least", score, sql.double(1)) for score in scores]
    if classes == 2:
        shares.insert(0, sql.minus(sql.double(1), shares[0]))
    return from_probabilities(steps, model.target, shares)


def _lookup(values: Sequence[float], position: Expr) -> Expr:
    return sql.look_up(values, "DOUBLE", position)


def _parts(model: Ensemble, rules: Sequence[Expr], chosen: Expr | int) -> Parts:
    """Each step down a path moves the expected score, and the tested column gets the credit."""
    base = (
        np.array(model.start)
        + sum(np.array(tree.nodes[0].values) for tree in model.trees) / model.divisor
    )
    sign = 1
    if chosen == 0 and len(model.target.classes) == 2:  # the one score is the other class's
        sign, base = -1, (model.scores == "shares") - base
    terms: dict[str, list[Expr]] = defaultdict(list)
    for tree, rule in zip(model.trees, rules, strict=True):
        position = rule
        if not isinstance(chosen, int):
            position = sql.plus(sql.times(chosen, sql.number(tree.size)), rule)
        for column, credits in _credits(tree).items():
            terms[column].append(
                _lookup((sign * credits / model.divisor).T.ravel().tolist(), position)
            )
    first = sql.number(1) if isinstance(chosen, int) else sql.plus(chosen, sql.number(1))
    columns = dict.fromkeys(feature.column for feature in model.used_features)
    return Parts(
        _lookup(base.tolist(), first), {column: sql.total(terms[column]) for column in columns}
    )


def _credits(tree: Tree) -> dict[str, np.ndarray]:
    """For each tested column, its credit by leaf and output."""
    values = np.array([node.values for node in tree.nodes])
    columns = {feature.column: None for feature in tree.used_features}
    places = {column: place for place, column in enumerate(columns)}
    credits = np.zeros((len(tree.nodes), len(places), values.shape[1]))
    for index, node in enumerate(tree.nodes):
        if node.parent is not None:
            credits[index] = credits[node.parent]
            place = places[tree.features[tree.condition(index).feature].column]
            credits[index, place] += values[index] - values[node.parent]
    return {column: credits[tree.leaves, place] for column, place in places.items()}
