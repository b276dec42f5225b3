"""How well each class's probability orders the rows: AUC, average precision and the curves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import fsum
from typing import NamedTuple

from sqlminer.engines.workspace import Workspace
from sqlminer.metrics.figures import CALIBRATION_EDGES, DECILES, Curve, steady
from sqlminer.metrics.rates import Outcomes
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.unpivoting import unpivoted

POINTS_PER_CURVE = 500
POINTS_IN_ALL = 5000
_HALF_BITS = 31
_MANY_CLASSES, _MANY_SCORES = 20, 1_000_000


@dataclass(frozen=True)
class Ranking:
    auc: float | None
    average_precision: float | None
    curve: Curve | None


class _Run(NamedTuple):
    threshold: float
    tp: float
    fp: float
    bin: int
    weight: float
    expected: float
    positives: float


def rank_classes(
    space: Workspace,
    groups: Expr,
    shares: Sequence[Expr],
    outcomes: Sequence[Outcomes],
    *,
    whole: bool,
    curves: bool,
) -> list[Ranking]:
    """Each class against the rest. `whole` says that every weight in `groups` is an integer."""
    score, position = sql.column("score"), sql.plus(sql.column("class"), sql.number(1))
    tests = [sql.at_most(score, sql.double(edge)) for edge in CALIBRATION_EDGES[1:-1]]
    bin_of_score = sql.case(
        [(t, sql.number(i)) for i, t in enumerate(tests)], sql.number(len(tests))
    )
    both = sql.column("both_counts")
    query = render(
        "metrics/ranking",
        scores=_scores(space, groups, shares, bin_of_score),
        positives=sql.look_up((counts.support for counts in outcomes), "DOUBLE", position),
        negatives=sql.look_up((counts.others for counts in outcomes), "DOUBLE", position),
        whole=whole and outcomes[0].total < 2**_HALF_BITS,
        half_bits=_HALF_BITS,
        upper_half=sql.shift_right(both, sql.number(_HALF_BITS)),
        lower_half=sql.bit_and(both, sql.number(2**_HALF_BITS - 1)),
        curves=curves,
        points=min(POINTS_PER_CURVE, POINTS_IN_ALL // len(shares)),
        decile=outcomes[0].total / DECILES,
        bin=bin_of_score,
    )
    rankings = []
    for _, found in groupby(space.engine.rows(query), key=lambda row: row[0]):
        aucs, precisions, runs = zip(*((row[1], row[2], row[3:]) for row in found), strict=True)
        curve = _curve([_Run(*run) for run in runs]) if curves else None
        rankings.append(Ranking(_total(aucs), _total(precisions), curve))
    return rankings


def _scores(space: Workspace, groups: Expr, shares: Sequence[Expr], bin_of_score: Expr) -> Expr:
    """One row for each class and score, or stretch of scores, with the weights in and outside it."""
    label, classes = sql.column("label"), list(map(sql.number, range(len(shares))))
    lists = {"class": classes, "score": [sql.cast(share, "DOUBLE") for share in shares]}
    paired = unpivoted(render("select", table=groups), [label, sql.column("weight")], lists)
    if len(shares) < _MANY_CLASSES or space.rows_in(groups) * len(shares) < _MANY_SCORES:
        return render("metrics/scores", paired=paired)
    own = sql.pick(lists["score"], sql.plus(label, sql.number(1)))
    # Falls as the score rises, and spreads out the tiny scores less than a logarithm would.
    bounded = sql.call(
        "least", sql.call("greatest", sql.column("score"), sql.double(1e-300)), sql.double(1)
    )
    depth = sql.call("sqrt", sql.times(sql.double(-4096), sql.call("ln", bounded)))
    shape = {"groups": groups, "own": own, "depth": depth, "bin": bin_of_score}
    return render("metrics/merged_scores", paired=paired, **shape)


def _total(parts: Sequence[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return steady(fsum(known)) if known else None


def _curve(runs: Sequence[_Run]) -> Curve:
    by_bin = defaultdict(list)
    for run in reversed(runs):
        by_bin[run.bin].append((run.weight, run.expected, run.positives))
    bins = []
    for place, sums in by_bin.items():
        weight, expected, positives = map(fsum, zip(*sums, strict=True))
        bins.append((place, steady(weight), steady(expected / weight), steady(positives / weight)))
    return Curve(
        thresholds=tuple(run.threshold for run in runs),
        true_positives=tuple(steady(run.tp) for run in runs),
        false_positives=tuple(steady(run.fp) for run in runs),
        bins=tuple(bins),
    )
