"""The ways to look at a model: a report, listings, diagrams and notebook display."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sqlminer.api.handle import Handle
from sqlminer.data.sources import SourceLike
from sqlminer.deploy.queries import open_for_scoring
from sqlminer.engines.workspace import workspace
from sqlminer.errors import OptionError
from sqlminer.learners.training import evaluate_on
from sqlminer.models.coefficients import coefficients_of
from sqlminer.models.network import Network
from sqlminer.models.tree import Tree
from sqlminer.report import diagrams
from sqlminer.report.listings import leaderboard_records
from sqlminer.report.notebook import model_html
from sqlminer.report.page import Measured, example_sql, report_html
from sqlminer.report.page_files import write_page

if TYPE_CHECKING:
    import pandas as pd


class ModelDisplays(Handle):
    def report(
        self,
        path: str | os.PathLike[str],
        source: SourceLike | None = None,
        *,
        replace: bool = False,
    ) -> Path:
        """Writes one HTML page, with quality on `source`, the holdout or else the training rows.

        An earlier report is overwritten, and any other file only with `replace`.
        """
        entry, measured = self._entry, None
        with workspace(self._engine, "Writing the report") as space:
            if source is not None:
                opened = open_for_scoring(space, entry, source)
                measured = Measured(opened.label, evaluate_on(space, entry.trained, opened))
            query = example_sql(space, entry)
        file = Path(path).expanduser()
        write_page(file, report_html(entry, measured, query), replace=replace)
        return file

    def coefficients(self) -> pd.DataFrame:
        """A linear model's terms in the columns' own units, with their standard errors."""
        import pandas as pd

        model = self._predictor
        if not (isinstance(model, Network) and model.is_linear):
            raise OptionError(
                f"Only a linear model has coefficients, and this is {self.algorithm}. Use importance."
            )
        frame = pd.DataFrame(coefficients_of(model)).astype({"standard_error": float})
        labels = frame.pop("label")
        if model.target.classes:
            frame.insert(0, "class", labels.map(model.target.value_of))
        return frame

    def leaderboard(self) -> pd.DataFrame:
        """The learners that `auto` tried, best first."""
        import pandas as pd

        if not self._trained.leaderboard:
            raise OptionError(
                f"Only auto has a leaderboard, and this is {self.algorithm}. Use compare."
            )
        return pd.DataFrame(leaderboard_records(self._trained))

    def to_graphviz(self) -> str:
        """The tree in the DOT language."""
        return diagrams.graphviz(self._drawable())

    def to_mermaid(self) -> str:
        """The tree as a Mermaid flowchart."""
        return diagrams.mermaid(self._drawable())

    def _repr_html_(self) -> str:
        return model_html(self._entry)

    def _drawable(self) -> Tree:
        trained = self._entry.trained
        if not isinstance(trained.predictor, Tree):
            raise OptionError(
                f"Only a single tree has a diagram, and this model is {trained.algorithm}. "
                "Write its report instead."
            )
        return trained.predictor
