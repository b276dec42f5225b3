"""The handles on the results of `cross_validate` and `tune`."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from sqlminer.api.evaluation import Evaluation
from sqlminer.api.model import Model
from sqlminer.report.tables import frame_records, records_text
from sqlminer.selection.cross_validation import Contest
from sqlminer.selection.metric_choice import as_loss, metric_for, metrics_of

if TYPE_CHECKING:
    import pandas as pd


class CrossValidation(Evaluation):
    """An evaluation of the test rows of all splits together, with each split's own figures."""

    def __init__(self, contest: Contest, index: int = 0) -> None:
        super().__init__(contest.pooled[index], contest.target)
        outcome = contest.outcomes[index]
        self._metrics = metrics_of(contest.target)
        self.method = contest.method
        self.splits = [Evaluation(figures, contest.target) for figures in outcome.splits]
        self.size = fmean(outcome.sizes)
        self.seconds = outcome.seconds

    @property
    def folds(self) -> pd.DataFrame:
        """One row for each split. Empty for leave-one-out, where a split is a single row."""
        import pandas as pd

        names = ["rows", *self._metrics, "baseline_" + self._metrics[0]]
        return pd.DataFrame(
            [[getattr(split, n) for n in names] for split in self.splits], columns=names
        )

    @property
    def spread(self) -> pd.DataFrame:
        """For each metric: pooled, and its mean, deviation and range over the splits."""
        import pandas as pd

        return pd.DataFrame(self._spread_records()).set_index("metric")

    def deviation(self, metric: str) -> float | None:
        values = self._values(metric)
        return stdev(values) if len(values) > 1 else None

    def to_dict(self) -> dict[str, object]:
        facts = {"method": self.method, "size": self.size, "seconds": self.seconds}
        return {**super().to_dict(), **facts, "spread": self._spread_records()}

    def __repr__(self) -> str:
        spread = [records_text(self._spread_records())] if len(self.splits) > 1 else []
        return "\n\n".join([self.method[0].upper() + self.method[1:], *spread, super().__repr__()])

    def _values(self, metric: str) -> list[float]:
        return [value for split in self.splits if (value := getattr(split, metric)) is not None]

    def _spread_records(self) -> list[dict[str, object]]:
        return [
            {
                "metric": metric,
                "pooled": getattr(self, metric),
                "mean": fmean(values) if values else None,
                "std": self.deviation(metric),
                "min": min(values, default=None),
                "max": max(values, default=None),
            }
            for metric in self._metrics
            for values in [self._values(metric)]
        ]


@dataclass(frozen=True)
class Tuning:
    results: pd.DataFrame
    """One row for each point of the grid, best first."""
    best: dict[str, object]
    model: Model
    """Trained with the best options."""

    def __repr__(self) -> str:
        return f"{records_text(frame_records(self.results))}\n\nBest: {self.best}"


def leaderboard(contest: Contest, metric: str | None) -> list[tuple[int, dict[str, object]]]:
    """Each contender's place in the contest and its figures, best first. Ties go to the smaller."""
    metrics = metrics_of(contest.target)
    chosen = metric_for(metric, contest.target)
    results = [CrossValidation(contest, index) for index in range(len(contest.outcomes))]

    def rank(index: int) -> tuple[float, float]:
        return as_loss(chosen, getattr(results[index], chosen)), results[index].size

    def figures(result: CrossValidation) -> dict[str, object]:
        first, *others = metrics
        row = {first: getattr(result, first), first + "_std": result.deviation(first)}
        row["baseline_" + first] = getattr(result, "baseline_" + first)
        row |= {name: getattr(result, name) for name in others}
        return row | {"size": round(result.size), "seconds": result.seconds}

    return [(index, figures(results[index])) for index in sorted(range(len(results)), key=rank)]
