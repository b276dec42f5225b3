"""Every kind of fitted model, and the one way to its scoring SQL."""

from dataclasses import replace

from sqlminer.engines.engine import Engine
from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_sql import bayes_scoring
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.ensemble_sql import ensemble_scoring
from sqlminer.models.group_bayes import GroupBayes, group_bayes_scoring
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.neighbours_sql import neighbour_scoring
from sqlminer.models.network import Network
from sqlminer.models.network_sql import network_scoring
from sqlminer.models.rules import rule_text, rules_of
from sqlminer.models.scoring import Inputs, Scoring, reading_once
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import tree_scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

Predictor = Tree | NaiveBayes | Ensemble | Network | Neighbours | GroupBayes


def scoring_of(
    predictor: Predictor,
    inputs: Inputs,
    prefix: str,
    *,
    explain: bool = False,
) -> Scoring:
    """Helper columns start with `prefix`. `explain` adds the outputs that say why."""
    return reading_once(inputs, prefix, lambda read: _scoring_of(predictor, read, prefix, explain))


def _scoring_of(predictor: Predictor, inputs: Inputs, prefix: str, explain: bool) -> Scoring:
    if isinstance(predictor, Network):
        return network_scoring(predictor, inputs, prefix, explain=explain)
    if isinstance(predictor, Neighbours):
        return neighbour_scoring(predictor, inputs, prefix, explain=explain)
    if isinstance(predictor, NaiveBayes):
        return bayes_scoring(predictor, inputs, prefix, explain=explain)
    if isinstance(predictor, GroupBayes):
        return group_bayes_scoring(predictor, inputs, prefix, explain=explain)
    if isinstance(predictor, Ensemble):
        return ensemble_scoring(predictor, inputs, prefix, explain=explain)
    scoring = tree_scoring(predictor, inputs, prefix)
    if not explain:
        return scoring
    texts = (sql.text(rule_text(predictor, rule)) for rule in rules_of(predictor))
    return replace(
        scoring, extras=scoring.extras | {"rule": sql.pick(texts, scoring.extras["rule_id"])}
    )


def check_job(engine: Engine, predictor: Predictor, rows: Expr) -> None:
    """Refuses, before it starts, to score more rows than the model could finish."""
    if isinstance(predictor, Neighbours):
        predictor.check_job(engine.row(render("count_rows", rows=rows))[0])
