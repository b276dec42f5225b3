"""The handle on a model's quality."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from sqlminer.data.target import Target
from sqlminer.metrics.evaluation import Figures, confusion_frame
from sqlminer.report.quality import evaluation_text

if TYPE_CHECKING:
    import pandas as pd


class Evaluation:
    """A figure that does not apply to the task, or is undefined on the rows, is None."""

    def __init__(self, figures: Figures, target: Target) -> None:
        self._figures = figures
        self._target = target
        self.rows = figures.rows
        self.accuracy = figures.accuracy
        self.baseline_accuracy = figures.baseline_accuracy
        self.auc = figures.auc
        self.rmse = figures.rmse
        self.baseline_rmse = figures.baseline_rmse

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Actual labels down, predicted labels across."""
        return confusion_frame(self._figures, self._target) if self._target.classes else None

    def to_dict(self) -> dict[str, object]:
        figures: dict[str, object] = msgspec.to_builtins(self._figures)
        if figures.pop("cells", None):
            figures["confusion"] = confusion_frame(self._figures, self._target).to_numpy().tolist()
        return figures

    def __repr__(self) -> str:
        return evaluation_text(self._figures)
