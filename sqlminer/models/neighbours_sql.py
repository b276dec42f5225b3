"""Nearest neighbours in SQL: an exact search in two stages, then a vote.

The engine's nearest-neighbour join spends far more on ranking a pair than on its distance. So it
searches only a few reference rows, whose k-th distance is a radius that must hold the k nearest of
all. A plain filter then passes the few rows inside that radius on to be ranked.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlminer.models.neighbours import Neighbours
from sqlminer.models.scoring import Inputs, Scoring, Steps, from_probabilities
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# The engine gives a table of under 120,000 rows to one thread, so the search is cut into parts.
_SHARD_ROWS, _MOST_SHARDS = 12_000, 8
_WIDE_NUMBERS = 100
_SIGNATURE_BITS = 62
_SLACK = 1 - 1e-5  # covers the rounding of single precision


def neighbour_scoring(model: Neighbours, inputs: Inputs, prefix: str, *, explain: bool) -> Scoring:
    steps = {"encoded": model.encoding.columns(inputs, prefix)}
    found, position = sql.column(prefix + "found"), sql.column(prefix + "row")

    def with_neighbours(rows: Expr) -> Expr:
        numbered = render("neighbours/numbered", rows=rows, position=position)
        searched = with_found(model, steps, numbered, prefix)
        return render("neighbours/in_order", searched=searched, position=position)

    ends = {"nearest_distance": 1, "furthest_distance": -1} if explain else {}
    return replace(
        vote(model, found, prefix),
        extras={n: render("neighbours/distance", found=found, place=p) for n, p in ends.items()},
        prepare=with_neighbours,
        prepared_columns=[prefix + "found"],
    )


def summaries(model: Neighbours, prefix: str) -> dict[str, Expr]:
    """The columns that the search needs of both rows, besides the encoded ones."""
    dense, codes = model.encoding.vector(prefix)
    squares = sql.total([sql.double(0), *(sql.times(column, column) for column in dense)])
    if model.distance == "cosine":
        length = sql.call("sqrt", sql.plus(squares, sql.double(len(codes))))
        inverse = sql.over(sql.double(1), sql.call("nullif", length, sql.double(0)))
        return {prefix + "unit": sql.call("coalesce", inverse, sql.double(0))}
    if model.distance == "manhattan" or _is_wide(model):
        return {}
    # One bit for each category column, shared by several of its codes. Codes differ if bits do.
    codes = codes[: _SIGNATURE_BITS // 2]
    width, one = _SIGNATURE_BITS // (len(codes) or 1), sql.cast(sql.number(1), "BIGINT")
    bits = [
        sql.shift_left(
            one, sql.plus(sql.call("mod", code, sql.number(width)), sql.number(place * width))
        )
        for place, code in enumerate(codes)
    ]
    singles = {
        prefix + "f" + str(place): _single(sql.times(column, sql.double(2**0.5)))
        for place, column in enumerate(dense)
    }
    return singles | {
        prefix + "squares": _single(sql.times(squares, sql.double(_SLACK))),
        prefix + "bits": sql.total([sql.cast(sql.number(0), "BIGINT"), *bits]),
    }


def with_found(
    model: Neighbours, encoding: Steps, rows: Expr, prefix: str, *, apart: bool = False
) -> Expr:
    """Adds `found`: the k nearest rows' distance, label and weight, nearest first.

    The rows are numbered by `row`. With `apart`, those that have the asking row's `owner` come
    last, at an infinite distance.
    """
    distance, found = _distance(model, prefix), sql.column(prefix + "found")
    if apart:
        same = sql.equals(sql.column(prefix + "owner"), _known("owner"))
        distance = sql.case([(same, sql.double(float("inf")))], distance)
    if not _is_wide(model):
        search = Scoring(encoding | _search_steps(model, distance, prefix), sql.null())
        return search.select(rows, [search.source_columns(), found])
    numbers = sql.array(model.encoding.vector(prefix)[0])
    added = summaries(model, prefix) | {prefix + "numbers": numbers}
    listed = Scoring(encoding | {"summarised": added}, sql.null())
    return render(
        "neighbours/search_wide",
        asking=listed.select(rows, [sql.star()]),
        kept=listed.source_columns(),
        position=sql.column(prefix + "row"),
        found=found,
        reference=model.reference,
        numbers=model.encoding.vector()[0],
        distance=distance,
        k=min(model.k, model.size),
        edges=_shard_edges(model.size, model.comparisons),
    )


def _is_wide(model: Neighbours) -> bool:
    """A radius rules out few rows then, and the numbers are quicker to compare as one list."""
    return model.encoding.dense > _WIDE_NUMBERS


def _shard_edges(rows: int, work: float) -> list[int]:
    shards = min(_MOST_SHARDS, int(work // _SHARD_ROWS) + 1)
    return [rows * shard // shards for shard in range(shards + 1)]


def _search_steps(model: Neighbours, distance: Expr, prefix: str) -> Steps:
    k, radius = min(model.k, model.size), sql.column(prefix + "radius")
    pilot = min(model.size, max(k, round((1.5 * k * model.size) ** 0.5)))
    shape = {"reference": model.reference, "distance": distance, "k": k}
    steps = {
        "summarised": summaries(model, prefix),
        "bounded": {prefix + "radius": render("neighbours/radius", pilot=pilot, **shape)},
    }
    within = sql.at_most(distance, radius)
    if model.distance == "euclidean":
        reach = sql.minus(sql.times(radius, radius), sql.column(prefix + "squares"))
        slack = sql.plus(
            sql.times(sql.times(radius, radius), sql.double(1 - _SLACK)), sql.double(1e-30)
        )
        steps["screened"] = {prefix + "reach": _single(sql.plus(reach, slack))}
        within = _may_be_within(model, prefix)
    edges = _shard_edges(model.size, model.size)
    found = render("neighbours/search", within=within, edges=edges, **shape)
    return steps | {"searched": {prefix + "found": found}}


def vote(model: Neighbours, found: Expr, prefix: str) -> Scoring:
    votes, total = sql.column(prefix + "votes"), sql.column(prefix + "total")
    by_distance = model.weights == "distance"
    steps = {
        "weighed": {prefix + "votes": render("neighbours/votes", found=found, fades=by_distance)},
        "totalled": {prefix + "total": render("neighbours/tally", votes=votes)},
    }
    if not model.target.classes:
        return Scoring(steps, sql.over(render("neighbours/tally", votes=votes, mean=True), total))
    steps["shares"] = {
        prefix + "p" + str(k): sql.over(render("neighbours/tally", votes=votes, label=k), total)
        for k in range(len(model.target.classes))
    }
    return from_probabilities(steps, model.target, list(map(sql.column, steps["shares"])))


def _known(name: str) -> Expr:
    return sql.qualified("known", name)


def _pairs(names: Sequence[str], prefix: str) -> list[tuple[Expr, Expr]]:
    return [(sql.column(prefix + name), _known(name)) for name in names]


def _distance(model: Neighbours, prefix: str) -> Expr:
    """As between one-hot vectors: two different categories differ in two slots."""
    names, dense = model.encoding.names(), model.encoding.dense
    numbers, codes = _pairs(names[:dense], prefix), _pairs(names[dense:], prefix)
    unequal = sql.total([sql.double(0), *(sql.cast(sql.differs(*p), "DOUBLE") for p in codes)])
    if model.distance == "cosine":
        return _cosine(numbers, unequal, len(codes), *_pairs(["unit"], prefix)[0])
    gaps = [sql.minus(*pair) for pair in numbers]
    twice = sql.times(unequal, sql.double(2))
    if model.distance == "manhattan":
        return sql.total([twice, *(sql.call("abs", gap) for gap in gaps)])
    if _is_wide(model):
        gaps = [sql.call("list_distance", *_pairs(["numbers"], prefix)[0])]
    return sql.call("sqrt", sql.total([twice, *map(_squared, gaps)]))


def _cosine(
    numbers: list[tuple[Expr, Expr]], unequal: Expr, codes: int, mine: Expr, theirs: Expr
) -> Expr:
    """Half the squared gap between the unit vectors, which is exactly 0 for equal rows.

    A vector of zeros has no direction, and is at a right angle to all others.
    """
    gaps = [sql.minus(sql.times(a, mine), sql.times(b, theirs)) for a, b in numbers]
    one_is_zero = sql.differs(*(sql.equals(unit, sql.double(0)) for unit in (mine, theirs)))
    terms = [
        sql.times(sql.double(codes), _squared(sql.minus(mine, theirs))),
        sql.times(sql.times(unequal, sql.double(2)), sql.times(mine, theirs)),
        sql.cast(one_is_zero, "DOUBLE"),
    ]
    return sql.times(sql.total([*terms, *map(_squared, gaps)]), sql.double(0.5))


def _squared(value: Expr) -> Expr:
    return sql.times(value, value)


def _single(value: Expr) -> Expr:
    return sql.cast(value, "FLOAT")


def _may_be_within(model: Neighbours, prefix: str) -> Expr:
    """A lower bound on the squared distance, by |a - b|² = |a|² + |b|² - 2ab in single precision."""
    singles = _pairs(["f" + str(place) for place in range(model.encoding.dense)], prefix)
    bits = sql.call("bit_count", sql.call("xor", *_pairs(["bits"], prefix)[0]))
    bound = sql.plus(_known("squares"), _single(bits))
    if singles:
        bound = sql.minus(bound, sql.total([sql.times(*pair) for pair in singles]))
    return sql.at_most(bound, sql.column(prefix + "reach"))
