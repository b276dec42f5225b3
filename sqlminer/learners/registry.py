"""The algorithms, by the name that users give."""

from functools import partial

from sqlminer.data.dataset import Dataset
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError, require_text, suggest
from sqlminer.learners.adaboost import fit_adaboost
from sqlminer.learners.auto import fit_auto
from sqlminer.learners.boosting.gbdt import fit_gbdt
from sqlminer.learners.c45 import c45_recipe
from sqlminer.learners.cart import cart_recipe
from sqlminer.learners.fitted import Fit, Learner
from sqlminer.learners.forest import fit_bagging, fit_random_forest
from sqlminer.learners.group_bayes import fit_group_bayes
from sqlminer.learners.id3 import id3_recipe
from sqlminer.learners.knn import fit_knn
from sqlminer.learners.linear import fit_linear, fit_logistic
from sqlminer.learners.mlp import fit_mlp
from sqlminer.learners.naive_bayes import fit_bayes_folds, fit_naive_bayes
from sqlminer.learners.options import (
    AdaBoostOptions,
    AutoOptions,
    BaggingOptions,
    BayesOptions,
    BoostingOptions,
    C45Options,
    ForestOptions,
    LinearOptions,
    NeighbourOptions,
    NetworkOptions,
    TreeOptions,
)
from sqlminer.learners.tree_training import fit_tree


def _fit_bayes(space: Workspace, data: Dataset, options: BayesOptions) -> Fit:
    return (fit_naive_bayes if options.by is None else fit_group_bayes)(space, data, options)


LEARNERS = {
    "cart": Learner(TreeOptions, partial(fit_tree, cart_recipe)),
    "c45": Learner(C45Options, partial(fit_tree, c45_recipe)),
    "id3": Learner(TreeOptions, partial(fit_tree, id3_recipe)),
    "naive_bayes": Learner(BayesOptions, _fit_bayes, fit_bayes_folds),
    "bagging": Learner(BaggingOptions, fit_bagging),
    "random_forest": Learner(ForestOptions, fit_random_forest),
    "adaboost": Learner(AdaBoostOptions, fit_adaboost),
    "gbdt": Learner(BoostingOptions, fit_gbdt),
    "knn": Learner(NeighbourOptions, fit_knn),
    "linear_regression": Learner(LinearOptions, fit_linear),
    "logistic_regression": Learner(LinearOptions, fit_logistic),
    "mlp": Learner(NetworkOptions, fit_mlp),
}
LEARNERS["auto"] = Learner(AutoOptions, partial(fit_auto, dict(LEARNERS)))


def find_learner(algorithm: str) -> Learner:
    if require_text("algorithm", algorithm) not in LEARNERS:
        raise OptionError(
            f"There is no algorithm {algorithm!r}. {suggest(str(algorithm), LEARNERS)}"
        )
    return LEARNERS[algorithm]
