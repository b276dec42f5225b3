"""Train models inside the database, and publish them as SQL."""

from sqlminer.api.connecting import connect
from sqlminer.api.drift import Drift
from sqlminer.api.evaluation import Evaluation
from sqlminer.api.model import Model
from sqlminer.api.warehouse import Warehouse
from sqlminer.errors import SqlminerError, SqlminerWarning

__all__ = [
    "Drift",
    "Evaluation",
    "Model",
    "SqlminerError",
    "SqlminerWarning",
    "Warehouse",
    "connect",
]
