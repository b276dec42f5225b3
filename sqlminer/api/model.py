"""The handle on a trained model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from sqlminer.api.displays import ModelDisplays
from sqlminer.api.drift import Drift, watched_class
from sqlminer.api.evaluation import Evaluation
from sqlminer.api.files import ModelFiles
from sqlminer.api.handle import Keep
from sqlminer.catalog.store import Entry, ViewRecipe
from sqlminer.data.files import is_csv, is_file_name
from sqlminer.data.options import Label
from sqlminer.data.sources import Source, SourceLike
from sqlminer.deploy.alarms import Limits
from sqlminer.deploy.drift import measure_drift
from sqlminer.deploy.nightly import KeyedScoring
from sqlminer.deploy.objects import publish
from sqlminer.deploy.queries import (
    Layout,
    kept_columns,
    open_for_scoring,
    open_job,
    scoring_query,
    view_query,
)
from sqlminer.deploy.score_files import write_file
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace, workspace
from sqlminer.errors import OptionError, require_text
from sqlminer.learners.options import parse_options
from sqlminer.learners.training import evaluate_on
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.group_bayes import GroupBayes
from sqlminer.models.importance import as_shares
from sqlminer.models.rules import rules_query
from sqlminer.models.tree import Tree
from sqlminer.report import text
from sqlminer.sql.expressions import to_text

if TYPE_CHECKING:
    import pandas as pd


class Model(ModelDisplays, ModelFiles):
    """Wherever rows are scored, `prefix` renames the outputs and `keep` picks the other columns."""

    def __init__(self, engine: Engine, entry: Entry) -> None:
        super().__init__(engine, entry)
        trained = entry.trained
        target = self._target = trained.predictor.target
        self.name = entry.name
        self.version = entry.version
        self.target = target.expression
        self.task = target.task
        self.classes = [target.value_of(label) for label in target.classes]
        self.features = list(
            dict.fromkeys(feature.column for feature in trained.predictor.features)
        )
        self.left_out = dict(trained.left_out)
        self.notes = list(trained.notes)
        self.size = trained.predictor.size
        self.rows = trained.rows
        self.skipped_rows = trained.skipped_rows
        self.training = Evaluation(trained.training, target)
        self.out_of_bag = Evaluation(trained.out_of_bag, target) if trained.out_of_bag else None
        self.trees = (
            len(trained.predictor.members) if isinstance(trained.predictor, Ensemble) else None
        )
        self.holdout = Evaluation(trained.holdout, target) if trained.holdout else None

    def __repr__(self) -> str:
        return text.summary(self._entry)

    def to_dict(self) -> dict[str, object]:
        """The summary as plain data."""
        facts = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        if isinstance(self._predictor, Tree):
            facts |= {"leaves": self._predictor.size, "depth": self._predictor.heights[0]}
        return facts | {
            "training": self.training.to_dict(),
            "out_of_bag": self.out_of_bag.to_dict() if self.out_of_bag else None,
            "holdout": self.holdout.to_dict() if self.holdout else None,
        }

    def rules(self) -> pd.DataFrame:
        """One row for each leaf: rule_id, condition (SQL), rows, the outputs, lift, rule (text)."""
        return self._engine.frame(rules_query(self._tree))

    def rules_text(self) -> str:
        return text.rules_text(self._tree)

    def tables(self) -> pd.DataFrame:
        """The estimates of naive Bayes: feature, value, class, statistic, estimate."""
        with workspace(self._engine, "Listing the tables") as space:
            query = view_query(space, self._entry, ViewRecipe("tables"))
            return self._engine.frame(query, in_order=True)

    def tables_text(self) -> str:
        model = self._predictor
        return text.bayes_text(model if isinstance(model, GroupBayes) else self._bayes)

    def pruning_path(self) -> pd.DataFrame:
        """The candidate trees of cost-complexity pruning, from the largest to a single leaf."""
        import pandas as pd

        if not self._trained.pruning_path:
            raise OptionError(
                f"Only a tree trained without by has a pruning path, and this is a {self.algorithm} model."
            )
        path = pd.DataFrame(msgspec.to_builtins(list(self._trained.pruning_path)))
        return path.astype({"validation_loss": float})

    def importance(self) -> pd.DataFrame:
        """Each column's share of the impurity that the model removes."""
        import pandas as pd

        shares = list(as_shares(self._predictor.importance()).items())
        return pd.DataFrame(shares, columns=["feature", "importance"])

    def evaluate(self, source: SourceLike | None = None) -> Evaluation:
        """Quality on labelled rows or, with no source, on the holdout."""
        if source is None:
            if self.holdout is None:
                raise OptionError(
                    "This model has no holdout. Give a source, or train with holdout=0.2."
                )
            return self.holdout
        with workspace(self._engine, "Evaluating") as space:
            opened = open_for_scoring(space, self._entry, source)
            return Evaluation(evaluate_on(space, self._trained, opened), self._target)

    def drift(
        self,
        source: SourceLike,
        period: str | None = None,
        *,
        label: Label | None = None,
        **limits: float,
    ) -> Drift:
        """How the rows of each period, a column or an SQL expression, differ from training."""
        checked, watched = (
            parse_options(Limits, limits, "drift"),
            watched_class(self._trained, label),
        )
        with workspace(self._engine, "Measuring drift") as space:
            opened = open_job(space, self._entry, source)
            measured = measure_drift(space, self._trained, opened, period, watched)
        return Drift(measured, self._trained, watched, checked)

    def predict(self, source: SourceLike, *, prefix: str = "", keep: Keep = None) -> pd.DataFrame:
        """Fetches the scored rows. To leave them in the database, use `score` or `create_view`."""
        return self._fetch(source, Layout(prefix, keep))

    def explain(self, source: SourceLike, *, prefix: str = "", keep: Keep = None) -> pd.DataFrame:
        """As `predict`, with the rule that fired or each column's contribution and the top reasons."""
        return self._fetch(source, Layout(prefix, keep, explain=True))

    def _fetch(self, source: SourceLike, layout: Layout) -> pd.DataFrame:
        with workspace(self._engine, "Scoring") as space:
            opened = open_job(space, self._entry, source, "distinct")
            query = scoring_query(space, self._entry, opened, layout)
            frame = self._engine.frame(query, in_order=True)  # order ties it to a DataFrame's index
        if isinstance(source, str | os.PathLike) or not self._engine.is_embedded:
            return frame
        return frame.set_axis(source.index)

    def score(
        self,
        source: SourceLike,
        into: str | os.PathLike[str],
        *,
        key: Sequence[str] | str | None = None,
        only_new: bool = False,
        replace: bool = False,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
    ) -> int:
        """Writes a table or, given a Parquet or CSV path, a file. Returns the rows scored.

        With a `key`, each score is stamped, and `only_new` then scores only new and changed rows.
        """
        if only_new and key is None:
            raise OptionError("only_new tells rows apart by a key. Name its columns with key=.")
        layout = Layout(prefix, keep, explain)
        with workspace(self._engine, "Scoring") as space:
            if key is not None:
                opened = open_for_scoring(space, self._entry, source)
                job = KeyedScoring(space, self._entry, opened, into, key, layout)
                return (job.score_new if only_new else job.score_all)(replace=replace)
            name = os.fspath(into) if isinstance(into, os.PathLike) else require_text("into", into)
            opened = open_job(space, self._entry, source, "text" if is_csv(name) else "distinct")
            query = scoring_query(space, self._entry, opened, layout)
            if isinstance(into, os.PathLike) or is_file_name(name):
                return write_file(self._engine, name, query, opened, replace=replace)
            return publish(self._engine, self._entry, name, query, opened, replace=replace)

    def nightly_sql(
        self,
        source: str | os.PathLike[str],
        into: str,
        *,
        key: Sequence[str] | str,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
    ) -> str:
        """`score(..., only_new=True)` as a script that any DuckDB client runs."""
        with workspace(self._engine, "Writing SQL") as space:
            opened = open_for_scoring(space, self._entry, source).pinned()
            layout = Layout(prefix, keep, explain)
            return KeyedScoring(space, self._entry, opened, into, key, layout).script()

    def create_view(
        self,
        source: SourceLike,
        name: str,
        *,
        replace: bool = False,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
    ) -> None:
        with workspace(self._engine, "Creating the view") as space:
            opened = open_for_scoring(space, self._entry, source, "distinct").pinned()
            # Listed, so that a column added to the source later cannot shadow an output.
            kept = tuple(kept_columns(opened, keep))
            recipe = ViewRecipe(
                "scores", to_text(opened.query), opened.label, prefix, kept, explain
            )
            self._publish_view(space, name, recipe, opened, replace=replace)

    def create_rules_view(self, name: str, *, replace: bool = False) -> None:
        with workspace(self._engine, "Creating the view") as space:
            self._publish_view(space, name, ViewRecipe("rules"), None, replace=replace)

    def create_tables_view(self, name: str, *, replace: bool = False) -> None:
        with workspace(self._engine, "Creating the view") as space:
            self._publish_view(space, name, ViewRecipe("tables"), None, replace=replace)

    def _publish_view(
        self,
        space: Workspace,
        name: str,
        recipe: ViewRecipe,
        source: Source | None,
        *,
        replace: bool,
    ) -> None:
        query = view_query(space, self._entry, recipe)
        publish(self._engine, self._entry, name, query, source, replace=replace, recipe=recipe)
