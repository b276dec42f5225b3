"""Refuses the learners that need DuckDB's own SQL, before any row is read."""

from sqlminer.data.options import DataOptions
from sqlminer.engines.engine import Engine

_WAYS_OUT = {
    "knn": "Use random_forest or gbdt.",
    "mlp": "Use logistic_regression, linear_regression or gbdt.",
}


def check_available(engine: Engine, algorithm: str, options: DataOptions) -> None:
    if algorithm in _WAYS_OUT:
        engine.require_embedded(algorithm, _WAYS_OUT[algorithm])
    if getattr(options, "text", None):
        engine.require_embedded("text=", "Drop it, and exclude that column.")
