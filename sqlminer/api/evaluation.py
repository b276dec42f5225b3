"""The handle on a model's quality."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from sqlminer.data.options import DataOptions, Label
from sqlminer.data.target import Target
from sqlminer.errors import OptionError
from sqlminer.learners.options import parse_options
from sqlminer.metrics import frames, summaries
from sqlminer.metrics.figures import Figures
from sqlminer.report.notebook import evaluation_html
from sqlminer.report.quality import evaluation_text

if TYPE_CHECKING:
    import pandas as pd

GivenCosts = Mapping[Any, Mapping[Any, float]] | Sequence[Sequence[float]]


class Evaluation:
    """A figure that does not apply to the task, or is undefined on the rows, is None.

    Precision, recall, specificity and F1 are the positive class's, or else macro averages.
    A method's `label` names the class to set against the rest, by default the positive one.
    """

    def __init__(self, figures: Figures, target: Target) -> None:
        self._figures = figures
        self._target = target
        named = summaries.scalars(figures, target)
        self.rows = figures.rows
        self.accuracy = figures.accuracy
        self.error_rate = named.get("error_rate")
        self.recall = self.sensitivity = named.get("recall")
        self.specificity = named.get("specificity")
        self.precision = named.get("precision")
        self.f1 = named.get("f1")
        self.auc = figures.auc
        self.average_precision = figures.average_precision
        self.log_loss = figures.log_loss
        self.brier = figures.brier
        self.rmse = figures.rmse
        self.mae = figures.mae
        self.r2 = figures.r2
        self.baseline_accuracy = figures.baseline_accuracy
        self.baseline_log_loss = figures.baseline_log_loss
        self.baseline_brier = figures.baseline_brier
        self.baseline_rmse = figures.baseline_rmse
        self.baseline_mae = figures.baseline_mae
        self.baseline_r2 = figures.baseline_r2

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Actual labels down, predicted labels across."""
        return frames.confusion_frame(self._figures, self._target) if self._target.classes else None

    def f_beta(
        self, beta: float, average: Literal["macro", "weighted"] | None = None
    ) -> float | None:
        """Recall counts `beta` times as much as precision. With no average, it is chosen as f1 is."""
        return summaries.f_beta(self._figures, self._target, beta, average)

    def per_class(self, beta: float = 1) -> pd.DataFrame:
        """Each label against the rest, indexed by label. A beta other than 1 adds `f_beta`."""
        return frames.per_class_frame(self._figures, self._target, beta)

    def averages(self, beta: float = 1) -> pd.DataFrame:
        """The rows `macro` and `weighted`: the means of `per_class`, plain and by support."""
        return frames.averages_frame(self._figures, self._target, beta)

    def roc(self, label: Label | None = None) -> pd.DataFrame:
        """The false and true positive rates at each threshold, from (0, 0) to (1, 1)."""
        return frames.roc_frame(self._figures, self._target, label)

    def precision_recall(self, label: Label | None = None) -> pd.DataFrame:
        """Precision and recall at each threshold, highest first."""
        return frames.precision_recall_frame(self._figures, self._target, label)

    def calibration(self, label: Label | None = None) -> pd.DataFrame:
        """The mean probability beside the class's actual share, in bins 0.1 wide."""
        return frames.calibration_frame(self._figures, self._target, label)

    def gains(self, label: Label | None = None) -> pd.DataFrame:
        """The share of the class found in the top 10%, 20%, ... of rows, and the lift."""
        return frames.gains_frame(self._figures, self._target, label)

    def thresholds(
        self, label: Label | None = None, costs: GivenCosts | None = None
    ) -> pd.DataFrame:
        """What comes of flagging the rows whose probability is at least each threshold.

        `costs={actual: {predicted: cost}}` adds the cost per row. Unlisted mistakes cost 1.
        A two-class model that was trained with costs uses those by default.
        """
        prices = parse_options(DataOptions, {"costs": costs}, "thresholds").costs
        if prices is None and len(self._target.classes) == 2:
            prices = self._target.costs or None
        return frames.thresholds_frame(self._figures, self._target, label, prices)

    def decisions(self, costs: GivenCosts | None = None) -> pd.DataFrame:
        """The row of `thresholds` that costs least, beside flagging from 0.5, all rows and none."""
        table = self.thresholds(costs=costs)
        if "cost" not in table:
            raise OptionError("Give costs, as {actual: {predicted: cost}}.")
        places = {
            "cheapest": int(table["cost"].argmin()),
            "from 0.5": int((table["threshold"] >= 0.5).sum()) - 1,
            "all rows": len(table) - 1,
            "no rows": 0,
        }
        chosen = table.iloc[list(places.values())].assign(flagging=list(places))
        chosen["threshold"] = chosen["threshold"].where(chosen["flagged"] > 0)
        shown = ["flagging", "threshold", "flagged", "precision", "recall", "cost"]
        return chosen[shown].reset_index(drop=True)

    def to_dict(self) -> dict[str, object]:
        """Plain values for JSON: the task's scalars, the classes and the confusion matrix."""
        figures, target = self._figures, self._target
        baseline = summaries.baseline_scalars(figures, target)
        found: dict[str, object] = {"rows": figures.rows}
        for name, value in summaries.scalars(figures, target).items():
            found |= {name: value, "baseline_" + name: baseline[name]}
        if target.classes:
            found |= {
                "sensitivity": found["recall"],
                "labels": list(figures.labels),
                "per_class": summaries.class_records(figures, target),
                "confusion": frames.confusion_frame(figures, target).to_numpy().tolist(),
            }
        return found

    def _repr_html_(self) -> str:
        return evaluation_html(self._figures, self._target)

    def __repr__(self) -> str:
        return evaluation_text(self._figures, self._target)
