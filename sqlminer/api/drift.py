"""The handle on a drift check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlminer.data.options import Label
from sqlminer.data.target import find_class
from sqlminer.deploy.alarms import FEWEST_ROWS, Limits, alarms_of
from sqlminer.deploy.drift import Measured
from sqlminer.learners.fitted import Trained
from sqlminer.metrics.summaries import require_classes
from sqlminer.report.drift_text import drift_text

if TYPE_CHECKING:
    import pandas as pd

_QUALITY = {"classification": ("accuracy", "auc", "brier"), "regression": ("rmse", "mae", "r2")}


class Drift:
    def __init__(
        self, measured: Measured, trained: Trained, watched: int | None, limits: Limits
    ) -> None:
        target = trained.predictor.target
        self.label = None if watched is None else target.value_of(target.classes[watched])
        self.alarms = [
            f"{'NULL' if period.name is None else period.name}: {alarm}"
            for period in measured.periods
            for alarm in alarms_of(period, trained, watched, limits)
        ]
        self.notes = _notes(measured, trained)
        self._periods: list[dict[str, object]] = [
            {"period": each.name, "rows": each.rows, "labelled": each.labelled}
            | {"predicted": each.predicted, "actual": each.actual, "gap": each.gap}
            | {name: getattr(each.figures, name, None) for name in _QUALITY[target.task]}
            | {"score_psi": each.score_psi}
            for each in measured.periods
        ]
        self._columns: list[dict[str, object]] = [
            {"period": each.name, "column": column, "psi": psi, "unseen": each.unseen.get(column)}
            for each in measured.periods
            for column, psi in each.psi.items()
        ]
        self._unseen = [{"column": c, "value": v, "rows": rows} for c, v, rows in measured.unseen]

    @property
    def ok(self) -> bool:
        return not self.alarms

    @property
    def periods(self) -> pd.DataFrame:
        """The predicted against the actual rate or mean, the quality and the score's PSI."""
        import pandas as pd

        return pd.DataFrame(self._periods)

    @property
    def columns(self) -> pd.DataFrame:
        """By period and column, the PSI and the share of rows with an unseen category."""
        import pandas as pd

        return pd.DataFrame(self._columns, columns=["period", "column", "psi", "unseen"])

    @property
    def unseen(self) -> pd.DataFrame:
        """Each column's commonest unseen categories."""
        import pandas as pd

        return pd.DataFrame(self._unseen, columns=["column", "value", "rows"])

    def to_dict(self) -> dict[str, object]:
        tables = {"periods": self._periods, "columns": self._columns, "unseen": self._unseen}
        return {
            "ok": self.ok,
            "alarms": self.alarms,
            "label": self.label,
            "notes": self.notes,
        } | tables

    def __repr__(self) -> str:
        tables = self._periods, self._columns, self._unseen
        return drift_text(self.label, *tables, self.alarms, self.notes)


def watched_class(trained: Trained, label: Label | None) -> int | None:
    """The one named, else the positive one, else the commonest."""
    target = trained.predictor.target
    if label is not None:
        require_classes(target, "Rates of a label")
        return find_class(target, str(label), "label")
    if not target.classes or target.positive is not None:
        return target.positive
    return trained.baseline.index(max(trained.baseline))


def _notes(measured: Measured, trained: Trained) -> list[str]:
    notes, reference = [], trained.reference
    if reference is None:
        notes.append(
            "This version was stored without the counts that columns are compared with. "
            "Retrain it to get them."
        )
    elif measured.unseen and reference.rows < trained.rows:
        notes.append(f"Unseen means absent from a sample of {reference.rows:,} training rows.")
    if not any(period.labelled for period in measured.periods):
        notes.append("No row has a label, so the actual rate and the quality are unknown.")
    if any(period.rows < FEWEST_ROWS for period in measured.periods):
        notes.append(f"A period of under {FEWEST_ROWS} rows raises no alarm.")
    return notes
