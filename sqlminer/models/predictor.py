"""Every kind of fitted model, and the one way to its scoring SQL."""

from dataclasses import replace

from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_sql import bayes_scoring
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.ensemble_sql import ensemble_scoring
from sqlminer.models.rules import rule_text, rules_of
from sqlminer.models.scoring import Inputs, Scoring
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import tree_scoring
from sqlminer.sql import expressions as sql

Predictor = Tree | NaiveBayes | Ensemble


def scoring_of(
    predictor: Predictor, inputs: Inputs, prefix: str, *, explain: bool = False
) -> Scoring:
    """Helper columns start with `prefix`. `explain` adds the outputs that say why."""
    if isinstance(predictor, NaiveBayes):
        return bayes_scoring(predictor, inputs, prefix, explain=explain)
    if isinstance(predictor, Ensemble):
        return ensemble_scoring(predictor, inputs, prefix, explain=explain)
    scoring = tree_scoring(predictor, inputs, prefix)
    if not explain:
        return scoring
    texts = (sql.text(rule_text(predictor, rule)) for rule in rules_of(predictor))
    return replace(
        scoring, extras=scoring.extras | {"rule": sql.pick(texts, scoring.extras["rule_id"])}
    )
