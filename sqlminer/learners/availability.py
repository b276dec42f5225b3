"""Refuses the learners that need DuckDB's own SQL, before any row is read."""

from sqlminer.data.options import DataOptions
from sqlminer.engines.engine import Engine

EMBEDDED_ONLY = {
    "knn": "Use random_forest or gbdt.",
    "mlp": "Use logistic_regression, linear_regression or gbdt.",
}
"""Each with the way out on another engine."""


def check_available(engine: Engine, algorithm: str, options: DataOptions) -> None:
    if algorithm in EMBEDDED_ONLY:
        engine.require_embedded(algorithm, EMBEDDED_ONLY[algorithm])
    if getattr(options, "text", None):
        engine.require_embedded("text=", "Drop it, and exclude that column.")
