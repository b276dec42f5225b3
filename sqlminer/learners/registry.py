"""The algorithms, by the name that users give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlminer.data.dataset import Dataset
from sqlminer.data.options import DataOptions
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError, require_text, suggest
from sqlminer.learners.c45 import fit_c45
from sqlminer.learners.cart import fit_cart
from sqlminer.learners.fitted import Fit
from sqlminer.learners.id3 import fit_id3
from sqlminer.learners.naive_bayes import fit_bayes_folds, fit_naive_bayes
from sqlminer.learners.options import BayesOptions, C45Options, TreeOptions


@dataclass(frozen=True)
class Learner:
    options: type[DataOptions]
    fit: Callable[[Workspace, Dataset, Any], Fit]
    fit_folds: Callable[[Workspace, Dataset, Any, int], Iterator[Fit]] | None = None
    """Fits the model without each fold, if that can be done faster than one at a time."""


LEARNERS = {
    "cart": Learner(TreeOptions, fit_cart),
    "c45": Learner(C45Options, fit_c45),
    "id3": Learner(TreeOptions, fit_id3),
    "naive_bayes": Learner(BayesOptions, fit_naive_bayes, fit_bayes_folds),
}


def find_learner(algorithm: str) -> Learner:
    if require_text("algorithm", algorithm) not in LEARNERS:
        raise OptionError(
            f"There is no algorithm {algorithm!r}. {suggest(str(algorithm), LEARNERS)}"
        )
    return LEARNERS[algorithm]
