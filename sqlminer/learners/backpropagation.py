"""One mini-batch's forward pass and gradient sums, as one statement.

A layer is an array by unit and input, with the bias last. In SQL, layer n has the lists zn (its
sums), an (its outputs) and dn (the slopes of the loss at its sums).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.encoding import Encoding
from sqlminer.data.target import Target
from sqlminer.engines.engine import Engine
from sqlminer.learners.likelihood import likelihood_of
from sqlminer.models.scoring import Steps, after_steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.unpivoting import unpivoted


@dataclass(frozen=True)
class Backpropagation:
    engine: Engine
    encoding: Encoding
    target: Target
    table: Expr
    """Encoded rows, numbered by `position`."""

    def slopes(self, layers: Sequence[Floats], batch: range) -> tuple[float, list[Floats]]:
        """The batch's mean loss, and its gradient."""
        slopes = [np.zeros_like(layer) for layer in layers]
        found = self._run(layers, batch, backward=True)
        loss, weight = next(sums for layer, _, sums in found if layer < 0)
        for layer, slot, sums in found:
            if layer >= 0:
                slopes[layer][:, slot] = sums
        return loss / weight, [each / weight for each in slopes]

    def loss(self, layers: Sequence[Floats], batch: range) -> float:
        ((*_, (loss, weight)),) = self._run(layers, batch, backward=False)
        return float(loss / weight)

    def _run(
        self, layers: Sequence[Floats], batch: range, *, backward: bool
    ) -> list[tuple[int, int, list[float]]]:
        position = sql.column("position")
        within = [
            sql.greater(position, sql.number(batch.start - 1)),
            sql.greater(sql.number(batch.stop), position),
        ]
        rows = render("select", table=self.table, where=sql.all_of(within))
        kept = [position, sql.column("label"), sql.column("weight")]
        statement = render(
            "numeric/backpropagate",
            entries=unpivoted(rows, kept, self.encoding.entries()),
            weights=_matrix(layers[0].T),
            units=len(layers[0]),
            slots=layers[0].shape[1],
            signals=self._signals(layers, backward),
            widths=[len(layer) for layer in layers] if backward else [],
        )
        return self.engine.rows(statement)

    def _signals(self, layers: Sequence[Floats], backward: bool) -> Expr:
        steps: Steps = {}
        sums: list[Expr] = []
        for depth, layer in enumerate(layers[1:], 1):
            if sums:
                steps["layer" + str(depth)] = {"z" + str(depth): sql.array(sums)}
            outputs = render("numeric/forward", sums=_named("z", depth))
            steps["rectified" + str(depth)] = {"a" + str(depth): outputs}
            sums = [
                sql.call("list_inner_product", _named("a", depth), sql.packed_list(unit, "DOUBLE"))
                for unit in layer.tolist()
            ]
        likelihood = likelihood_of(self.target, sums)
        steps |= likelihood.steps
        steps["judged"] = {
            "loss": likelihood.loss,
            "d" + str(len(layers)): sql.array(likelihood.errors),
        }
        for depth in range(len(layers) - 1, 0, -1) if backward else ():
            slopes = render(
                "numeric/backward",
                sums=_named("z", depth),
                outgoing=_matrix(layers[depth].T),
                slopes=_named("d", depth + 1),
            )
            steps["returned" + str(depth)] = {"d" + str(depth): slopes}
        return after_steps(steps, render("select", table=sql.identifier("summed")), [sql.star()])


def _named(stem: str, depth: int) -> Expr:
    return sql.column(stem + str(depth))


def _matrix(rows: Floats) -> Expr:
    # JSON's arrays read as lists, and are written ten times as fast as Python prints floats.
    return sql.cast(sql.text(msgspec.json.encode(rows.tolist()).decode()), "DOUBLE[][]")
