"""One mini-batch's forward pass and gradient sums, as one statement.

A layer is an array by unit and input, with the bias last.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.encoding import Encoding
from sqlminer.data.target import Target
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_PRODUCTS_FOR_TWO_THREADS = 3_000_000
_PRODUCTS_PER_CATEGORY = 15


def products_per_row(encoding: Encoding, layers: Sequence[Floats]) -> int:
    """The work of a pass, in multiplications."""
    first = encoding.dense + 1 + _PRODUCTS_PER_CATEGORY * len(encoding.categories)
    return first * len(layers[0]) + sum(layer.size for layer in layers[1:])


def shuffled_rows(
    encoding: Encoding, encoded: Expr, seed: int, group_share: float | None = None
) -> Expr:
    """The rows as `Backpropagation` reads them.

    With `group_share`, about that share of the rows come last as whole groups, to validate on.
    """
    slots = [sql.minus(slot, sql.number(encoding.dense - 1)) for slot in encoding.category_slots()]
    shape = {"numbers": encoding.vector()[0], "slots": slots, "group_share": group_share}
    return render("network/shuffle", rows=encoded, seed=seed, **shape)


@dataclass(frozen=True)
class Backpropagation:
    engine: Engine
    encoding: Encoding
    target: Target
    table: Expr

    def slopes(self, layers: Sequence[Floats], batch: range) -> list[Floats]:
        """The gradient of the batch's mean loss."""
        dense, full = self.encoding.dense, self._without_categories(layers)
        found = self.engine.arrays(
            render(
                "network/slopes",
                weights=self._weights(layers),
                parts=self._signals(layers, batch),
                shapes=[layer.shape for layer in full],
                has_categories=bool(self.encoding.categories),
            )
        )
        slopes = [np.zeros_like(layer) for layer in full]
        by_category = np.zeros((len(layers[0]), self.encoding.width - dense))
        for layer, slot, sums in zip(found["layer"], found["slot"], found["slopes"], strict=True):
            if slot:
                by_category[:, slot - 1] += sums
            else:
                slopes[layer] += sums.reshape(slopes[layer].shape)
        slopes[0] = np.hstack([slopes[0][:, :dense], by_category, slopes[0][:, dense:]])
        weight = found["weight"][found["layer"] == 0].sum()
        return [each / weight for each in slopes]

    def loss(self, layers: Sequence[Floats], batch: range) -> float:
        parts = self._signals(layers, batch)
        query = render("network/loss", weights=self._weights(layers), parts=parts)
        return float(self.engine.row(query)[0])

    def _signals(self, layers: Sequence[Floats], batch: range) -> list[Expr]:
        """A batch is too few rows for the engine to share among threads, so it is halved here."""
        work = len(batch) * products_per_row(self.encoding, layers)
        half = len(batch) // 2 if work > _PRODUCTS_FOR_TWO_THREADS else 0
        return [
            render(
                "network/signals",
                table=self.table,
                batch=part,
                depth=len(layers),
                classes=len(self.target.classes),
                has_categories=bool(self.encoding.categories),
            )
            for part in (batch[:half], batch[half:])
            if part
        ]

    def _without_categories(self, layers: Sequence[Floats]) -> list[Floats]:
        return [np.delete(layers[0], slice(self.encoding.dense, -1), axis=1), *layers[1:]]

    def _weights(self, layers: Sequence[Floats]) -> Expr:
        matrices = {f"w{n}": layer for n, layer in enumerate(self._without_categories(layers), 1)}
        matrices |= {f"outgoing{n}": layer[:, :-1].T for n, layer in enumerate(layers[1:], 1)}
        matrices["effects"] = layers[0][:, self.encoding.dense : -1]
        # JSON's arrays read as lists, and are written ten times as fast as Python prints floats.
        texts = {name: msgspec.json.encode(m.tolist()).decode() for name, m in matrices.items()}
        return render("network/weights", matrices=texts)
