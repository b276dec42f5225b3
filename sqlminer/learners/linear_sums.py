"""The sums that a linear model is solved from: its loss, slopes and curvature on encoded rows.

Weights are arrays by output and slot, with the bias last.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.encoding import Encoding
from sqlminer.data.target import Target
from sqlminer.engines.engine import Engine
from sqlminer.learners.likelihood import Likelihood, likelihood_of
from sqlminer.models.network_sql import affine
from sqlminer.models.scoring import after_steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.unpivoting import unpivoted

_NUMBERS_FOR_LISTS = 50
_CHUNK_ROWS = 1_000


def sums_by_lists(engine: Engine, encoding: Encoding) -> bool:
    """Whether products of two numbers are summed as DuckDB's lists, which is quicker for many."""
    return engine.is_embedded and encoding.dense > _NUMBERS_FOR_LISTS


@dataclass(frozen=True)
class LinearSums:
    engine: Engine
    encoding: Encoding
    target: Target
    rows: Expr
    is_large: bool = False

    def slopes(self, weights: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, from one scan."""
        likelihood, (dense, codes) = self._likelihood(weights), self.encoding.vector()
        errors = [sql.column("e" + str(output)) for output in range(len(weights))]
        named = [sql.alias(e, "e" + str(output)) for output, e in enumerate(likelihood.errors)]
        named.append(sql.alias(likelihood.loss, "loss"))
        scored = after_steps(likelihood.steps, self.rows, [*dense, *codes, *named])

        rows, outputs = render("select", table=sql.identifier("errors")), _numbers(len(weights))
        parts = [self._dense_slopes(rows, errors)]
        if codes:
            by_slot = unpivoted(rows, errors, {"slot": self.encoding.category_slots()})
            lists = {"output": outputs, "slope": _sum_columns(len(errors))}
            parts.append(unpivoted(_sums(by_slot, ["slot"], errors), [sql.column("slot")], lists))
        found = self.engine.arrays(
            render("numeric/gradient", errors=scored, parts=parts, rescans=self.is_large)
        )
        slopes = np.zeros((len(weights), self.encoding.width + 2))
        slopes[found["output"], found["slot"]] = found["slope"]
        return float(slopes[0, -1]), slopes[:, :-1]

    def curvature(self, weights: Floats, pairs: Sequence[tuple[int, int]]) -> Floats:
        """For each pair of outputs, the second derivatives by slot and slot."""
        encoding, (dense, codes) = self.encoding, self.encoding.vector()
        bent, size = self._bent(weights, pairs), encoding.width + 1
        listed = len(dense) * sums_by_lists(self.engine, encoding)
        lists = {name: each[listed:] for name, each in encoding.entries().items()}
        entries = unpivoted(bent, _columns("output", "bend") + dense, lists)
        scaled = sql.times(sql.column("bend"), sql.column("amount"))
        amounts = [*(sql.times(scaled, column) for column in dense), scaled]
        pair, slot, *sums = self.engine.arrays(_sums(entries, ["output", "slot"], amounts)).values()
        blocks = np.zeros((len(pairs), size, size))
        for other, column in zip([*range(len(dense)), size - 1], sums, strict=True):
            blocks[pair, slot, other] = blocks[pair, other, slot] = column
        if listed:
            shape = {"numbers": dense, "count": listed, "chunk_rows": _CHUNK_ROWS * len(pairs)}
            found = self.engine.arrays(render("numeric/products", rows=bent, **shape))
            pair, slot, others, products = found.values()
            blocks[pair, slot, others] = blocks[pair, others, slot] = products
        categories = np.arange(len(dense), size - 1)
        blocks[:, categories, categories] = blocks[:, categories, -1]

        if len(codes) > 1:
            first = unpivoted(
                bent, _columns("output", "bend") + codes, {"slot": encoding.category_slots()}
            )
            both = unpivoted(
                first, _columns("output", "bend", "slot"), {"other": encoding.category_slots()}
            )
            ordered = render(
                "select", query=both, where=sql.greater(sql.column("other"), sql.column("slot"))
            )
            counted = _sums(ordered, ["output", "slot", "other"], [sql.column("bend")])
            pair, slot, others, bends = self.engine.arrays(counted).values()
            blocks[pair, slot, others] = blocks[pair, others, slot] = bends
        return blocks

    def diagonal(self, weights: Floats) -> Floats:
        """Each weight's own second derivative, for a model too wide for more."""
        bent = self._bent(weights, [(output, output) for output in range(len(weights))])
        entries = unpivoted(bent, _columns("output", "bend"), self.encoding.entries())
        squares = sql.times(
            sql.column("bend"), sql.times(sql.column("amount"), sql.column("amount"))
        )
        output, slot, sums = self.engine.arrays(
            _sums(entries, ["output", "slot"], [squares])
        ).values()
        diagonal = np.zeros_like(weights)
        diagonal[output, slot] = sums
        return diagonal

    def _likelihood(self, weights: Floats) -> Likelihood:
        return likelihood_of(self.target, [affine(self.encoding, u) for u in weights.tolist()])

    def _dense_slopes(self, rows: Expr, errors: list[Expr]) -> Expr:
        dense, loss = self.encoding.vector()[0], sql.column("loss")
        error, keys, output = errors[0], list[str](), sql.alias(sql.number(0), "output")
        if len(errors) > 1:
            rows = unpivoted(rows, [*dense, loss], {"output": _numbers(len(errors)), "e": errors})
            error, keys, output = sql.column("e"), ["output"], sql.column("output")
        amounts = [*(sql.times(error, column) for column in dense), error, loss]
        slots = [*_numbers(len(dense)), sql.number(self.encoding.width), sql.number(-1)]
        lists = {"slot": slots, "slope": _sum_columns(len(amounts))}
        return unpivoted(_sums(rows, keys, amounts), [output], lists)

    def _bent(self, weights: Floats, pairs: Sequence[tuple[int, int]]) -> Expr:
        """A row for each row and pair, with the loss's second derivative by those two scores."""
        likelihood, weight = self._likelihood(weights), sql.column("weight")
        shares, bends = likelihood.probabilities, [weight]
        if shares:
            bends = [
                sql.times(sql.times(weight, shares[a]), sql.minus(sql.double(a == b), shares[b]))
                for a, b in pairs
            ]
        scored = after_steps(likelihood.steps, self.rows, [sql.star()])
        kept = [sql.column(name) for name in self.encoding.names()]
        return unpivoted(scored, kept, {"output": _numbers(len(pairs)), "bend": bends})


def _sums(rows: Expr, keys: list[str], amounts: list[Expr]) -> Expr:
    return render("numeric/sums", rows=rows, keys=_columns(*keys), amounts=amounts)


def _columns(*names: str) -> list[Expr]:
    return [sql.column(name) for name in names]


def _sum_columns(count: int) -> list[Expr]:
    return [sql.column("s" + str(place)) for place in range(count)]


def _numbers(count: int) -> list[Expr]:
    return [sql.number(place) for place in range(count)]
