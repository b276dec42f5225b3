"""A nearest-neighbour model: how rows are compared, and where its reference rows are."""

from typing import Literal

from msgspec import Struct

from sqlminer.data.encoding import Encoding
from sqlminer.data.features import Feature
from sqlminer.data.target import Target
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr

TABLE_STEM = "sqlminer_neighbours_"
_USUAL_COLUMNS = 25


class Neighbours(Struct, frozen=True, tag="neighbours", kw_only=True):
    target: Target
    encoding: Encoding
    k: int
    weights: Literal["uniform", "distance"]
    distance: Literal["euclidean", "manhattan", "cosine"]
    table: tuple[str, ...]
    """Of encoded rows, with `label`, `weight` and a `place` from 1 that settles ties."""
    size: int
    """The reference rows."""
    max_comparisons: float
    importances: dict[str, float]

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoding.features

    @property
    def used_features(self) -> list[Feature]:
        return list(self.features)

    @property
    def reference(self) -> Expr:
        return sql.qualified(*self.table)

    @property
    def comparisons(self) -> float:
        """For each row that is scored. Two wide rows count as several."""
        return self.size * max(1.0, len(self.encoding.names()) / _USUAL_COLUMNS)

    def importance(self) -> dict[str, float]:
        return self.importances

    def check_job(self, rows: int) -> None:
        if rows * self.comparisons > self.max_comparisons:
            raise DataError(
                f"Scoring {rows:,} rows against {self.size:,} reference rows takes "
                f"{rows * self.comparisons:.2g} comparisons, and the limit is "
                f"{self.max_comparisons:.2g}. Score at most "
                f"{int(self.max_comparisons / self.comparisons):,} rows at a time, or train with a "
                "smaller sample=, a larger max_comparisons= or another algorithm."
            )
