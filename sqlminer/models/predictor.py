"""Every kind of fitted model, and the one way to its scoring SQL."""

from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_sql import bayes_scoring
from sqlminer.models.scoring import Inputs, Scoring
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import tree_scoring

Predictor = Tree | NaiveBayes


def scoring_of(predictor: Predictor, inputs: Inputs, prefix: str) -> Scoring:
    """Helper columns start with `prefix`."""
    if isinstance(predictor, NaiveBayes):
        return bayes_scoring(predictor, inputs, prefix)
    return tree_scoring(predictor, inputs, prefix)
