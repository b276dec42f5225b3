"""The importance of a model's columns, as shares of the whole."""

from sqlminer.models.predictor import Predictor


def importance_shares(predictor: Predictor) -> dict[str, float]:
    removed = predictor.importance()
    total = sum(removed.values()) or 1.0
    return {name: part / total for name, part in removed.items()}
