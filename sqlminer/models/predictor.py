"""Every kind of fitted model, and the one way to its scoring SQL."""

from sqlminer.models.scoring import Inputs, Scoring
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import tree_scoring

Predictor = Tree


def scoring_of(predictor: Predictor, inputs: Inputs, prefix: str) -> Scoring:
    """Helper columns start with `prefix`."""
    return tree_scoring(predictor, inputs, prefix)
