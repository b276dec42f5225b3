"""A network in SQL: encode the columns once, then one step for each layer."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sqlminer.data.encoding import Encoding
from sqlminer.models.explaining import Parts, explained
from sqlminer.models.network import Network
from sqlminer.models.scoring import Inputs, Scoring, Steps, from_log_scores
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr


def network_scoring(
    model: Network, inputs: Inputs, prefix: str, *, explain: bool = False
) -> Scoring:
    steps = {"encoded": model.encoding.columns(inputs, prefix)}
    sums = [affine(model.encoding, unit, prefix) for unit in model.layers[0]]
    for depth, layer in enumerate(model.layers[1:], 1):
        names = _unit_names(prefix + "z", depth, len(sums))
        steps["layer_" + str(depth)] = dict(zip(names, sums, strict=True))
        outputs = _unit_names(prefix + "a", depth, len(sums))
        steps["rectified_" + str(depth)] = {
            output: rectified(sql.column(name)) for output, name in zip(outputs, names, strict=True)
        }
        sums = [
            sql.total([*_products(list(map(sql.column, outputs)), unit), sql.double(unit[-1])])
            for unit in layer
        ]
    classes = len(model.target.classes)
    if classes:
        scores = sums if classes != 2 else [sql.double(0), *sums]
        scoring = from_log_scores(steps, model.target, scores, prefix)
    else:
        scoring = Scoring(steps, sums[0])
    return _explained(model, scoring, prefix) if explain else scoring


def affine(encoding: Encoding, unit: Sequence[float], prefix: str = "") -> Expr:
    """A unit's weighted sum of the encoded columns."""
    terms = [term for _, term in _terms(encoding, unit, prefix)]
    return sql.total([*terms, sql.double(unit[-1])])


def rectified(value: Expr) -> Expr:
    return sql.call("greatest", value, sql.double(0))


def _terms(encoding: Encoding, unit: Sequence[float], prefix: str) -> list[tuple[str, Expr]]:
    """The products that `affine` adds up, each with its source column."""
    dense, codes = encoding.vector(prefix)
    offsets = encoding.offsets
    looked_up = [
        sql.look_up(map(float, unit[start:end]), "DOUBLE", code)
        for code, start, end in zip(codes, offsets, offsets[1:], strict=False)
    ]
    features = [t.feature for t in (*encoding.numbers, *encoding.flagged, *encoding.flagged_wild)]
    features += [term.feature for term in encoding.categories]
    products = _products(dense, unit) + looked_up
    return [(feature.column, term) for feature, term in zip(features, products, strict=True)]


def _products(values: Sequence[Expr], weights: Sequence[float]) -> list[Expr]:
    if active().raises_on_underflow:  # the weights of a dead unit decay towards 0
        weights = [weight * (abs(weight) > 1e-40) for weight in weights]
    return [sql.times(v, sql.double(w)) for v, w in zip(values, weights, strict=False)]


def _unit_names(stem: str, depth: int, count: int) -> list[str]:
    return [stem + str(depth) + "_" + str(unit) for unit in range(count)]


def _explained(model: Network, scoring: Scoring, prefix: str) -> Scoring:
    """Credits each column with its part of the score's distance from that of the average row.

    Each rectifier is replaced by the line through its two values, the row's and the average row's
    (DeepLIFT's rescale rule). That makes the network linear for this row, so the parts add up.
    """
    means = model.encoding.means
    average = [np.array(model.layers[0]) @ np.append(means, 1)]
    for layer in model.layers[1:]:
        average.append(np.array(layer) @ np.append(np.maximum(average[-1], 0), 1))
    columns = np.array([slot.feature.column for slot in model.encoding.slots], dtype=object)

    def parts_for(chosen: Expr | int) -> Parts:
        steps: Steps = {}
        slopes = _contrast(model, chosen)
        base = sql.total(_products(slopes, average[-1].tolist()))
        for depth in range(len(model.layers) - 1, 0, -1):
            names = _unit_names(prefix + "z", depth, len(average[depth - 1]))
            outgoing = np.array(model.layers[depth]).T.tolist()
            added = {
                name + "_slope": sql.times(
                    sql.total(_products(slopes, weights)), _secant(sql.column(name), usual)
                )
                for name, weights, usual in zip(names, outgoing, average[depth - 1], strict=False)
            }
            steps["slopes_" + str(depth)], slopes = added, list(map(sql.column, added))

        by_column = defaultdict(list)
        for slope, unit in zip(slopes, model.layers[0], strict=True):
            own = defaultdict(list)
            for column, term in _terms(model.encoding, unit, prefix):
                own[column].append(term)
            usual = np.array(unit[:-1]) * means
            for column, terms in own.items():
                excess = sql.minus(sql.total(terms), sql.double(usual[columns == column].sum()))
                by_column[column].append(sql.times(slope, excess))
        return Parts(base, {column: sql.total(each) for column, each in by_column.items()}, steps)

    return explained(scoring, model.target, parts_for, prefix)


def _contrast(model: Network, chosen: Expr | int) -> list[Expr]:
    """The weights on the outputs that give a class's score less the mean of the others'."""
    if isinstance(chosen, int):
        return [sql.double(-1 if len(model.target.classes) == 2 and chosen == 0 else 1)]
    count = len(model.target.classes)
    return [
        sql.case([(sql.equals(chosen, sql.number(k)), sql.double(1))], sql.double(-1 / (count - 1)))
        for k in range(count)
    ]


def _secant(value: Expr, usual: float) -> Expr:
    rise = sql.minus(rectified(value), sql.double(max(usual, 0)))
    run = sql.call("nullif", sql.minus(value, sql.double(usual)), sql.double(0))
    return sql.call("coalesce", sql.over(rise, run), sql.double(0))
