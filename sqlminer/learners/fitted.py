"""What a learner returns, and the whole record of a trained model that is stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import Labelled
from sqlminer.data.options import DataOptions
from sqlminer.engines.workspace import Workspace
from sqlminer.metrics.evaluation import Baseline, Figures
from sqlminer.metrics.spreads import Reference
from sqlminer.models.predictor import Predictor
from sqlminer.sql.expressions import Expr

NOT_KEPT = "a DataFrame"
"""In stored options, in place of validation rows that cannot be read again."""
MEASURED_ON_A_SAMPLE = "The training figures are of a sample."


class Candidate(Struct, frozen=True):
    """One tree of the cost-complexity path. Losses are per row: Brier score, or squared error."""

    alpha: float
    leaves: int
    training_loss: float
    validation_loss: float | None
    chosen: bool


class Standing(Struct, frozen=True, kw_only=True):
    """One learner's place in the race that `auto` runs. Figures are means over its folds."""

    algorithm: str
    options: dict[str, Any]
    folds: int
    seconds: float
    figures: dict[str, float]
    remark: str | None
    """Why it has no figures."""


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    baseline: Baseline
    left_out: dict[str, str]
    notes: list[str]
    path: list[Candidate]
    scored: Callable[[], tuple[Expr, Expr | None]] | None
    """Gives the scored training rows more cheaply than a full pass would, and any out-of-bag ones."""
    leaderboard: tuple[Standing, ...] = ()
    pilot: Labelled | None = None
    """Training rows that are at hand, which spare the counts for drift a scan of the source."""


@dataclass(frozen=True)
class Learner:
    options: type[DataOptions]
    fit: Callable[[Workspace, Dataset, Any], Fit]
    fit_folds: Callable[[Workspace, Dataset, Any, int], Iterator[Fit]] | None = None
    """Fits the model without each fold, if that can be done faster than one at a time."""


class Trained(Struct, frozen=True, kw_only=True):
    algorithm: str
    source: str
    options: dict[str, Any]
    predictor: Predictor
    baseline: Baseline
    rows: int
    skipped_rows: int
    left_out: dict[str, str]
    notes: tuple[str, ...]
    training: Figures
    holdout: Figures | None
    out_of_bag: Figures | None = None
    pruning_path: tuple[Candidate, ...]
    leaderboard: tuple[Standing, ...] = ()
    origin: str | None = None
    """The source in full, if it can be read again. `source` is only its label."""
    last_group_trained_on: str | None = None
    before_new_rows: dict[str, Any] | None = None
    """The options that `new_rows` took the place of, if this version was retrained with it."""
    reference: Reference | None = None

    @property
    def measured(self) -> dict[str, Figures]:
        """The figures on each set of rows that has them, the fairest first."""
        parts = {"holdout": self.holdout, "out-of-bag": self.out_of_bag, "training": self.training}
        return {name: figures for name, figures in parts.items() if figures}

    @property
    def fairest_figures(self) -> tuple[str, Figures]:
        """Those on rows that the model had not seen, if it has any, and which rows they are."""
        return next(iter(self.measured.items()))
