"""The warehouse's calls for the versions of a stored model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import msgspec

from sqlminer.api.evaluation import Evaluation
from sqlminer.api.model import Model
from sqlminer.api.segmenter import Segmenter, SegmenterCalls
from sqlminer.catalog.store import Catalog, Entry
from sqlminer.data.sources import SourceLike
from sqlminer.deploy import retraining, versions
from sqlminer.engines.workspace import Workspace, workspace
from sqlminer.errors import CatalogError, DataError, OptionError, require_text
from sqlminer.learners.fitted import Trained
from sqlminer.learners.training import train
from sqlminer.selection.metric_choice import as_loss, metric_for

if TYPE_CHECKING:
    import pandas as pd

_LISTED_FIGURES = {"classification": ("accuracy", "auc", "brier"), "regression": ("rmse", "r2")}


@dataclass(frozen=True)
class Promotion:
    name: str
    version: int
    views: list[str]
    """Those that changed."""

    def __repr__(self) -> str:
        views = f" It is now behind {', '.join(self.views)}." if self.views else ""
        return f"Version {self.version} of {self.name} is live.{views}"


@dataclass(frozen=True)
class Retraining:
    model: Model
    """The new version."""
    previous: Model
    """The version that was live."""
    metric: str
    new: Evaluation | None = None
    old: Evaluation | None = None
    """Each version on the rows that neither trained on."""
    not_compared: str | None = None
    """Why there are no such figures."""
    promotion: Promotion | None = None

    @property
    def is_better(self) -> bool:
        new, old = self._figures
        return old is not None and as_loss(self.metric, new) < as_loss(self.metric, old)

    @property
    def promoted(self) -> bool:
        return self.promotion is not None

    def to_dict(self) -> dict[str, object]:
        return {
            "name": self.model.name,
            "version": self.model.version,
            "previous_version": self.previous.version,
            "metric": self.metric,
            "test_rows": self.new and self.new.rows,
            **dict(zip(("new", "old"), self._figures, strict=True)),
            "not_compared": self.not_compared,
            "is_better": self.is_better,
            "promoted": self.promoted,
            "views": self.promotion.views if self.promotion else [],
        }

    def __repr__(self) -> str:
        model, previous = self.model, self.previous.version
        comparison = self.not_compared
        if self.new:
            new, old = ("undefined" if value is None else f"{value:.6g}" for value in self._figures)
            comparison = (
                f"On {self.new.rows:,} rows that neither trained on, its {self.metric} is {new}, "
                f"against {old} for version {previous}: {'' if self.is_better else 'not '}better."
            )
        return (
            f"Stored version {model.version} of {model.name}, trained on {model.rows:,} rows.\n"
            f"{comparison}\n{self.promotion or f'Version {previous} stays live.'}"
        )

    @property
    def _figures(self) -> tuple[float | None, float | None]:
        return getattr(self.new, self.metric, None), getattr(self.old, self.metric, None)


class VersionCalls(SegmenterCalls):
    def versions(self, name: str) -> pd.DataFrame:
        """One row for each version: its source, options, rows, quality and views."""
        import pandas as pd

        with workspace(self._engine, "Listing versions"):
            catalog = Catalog(self._engine)
            live, views = catalog.require(name), versions.views_of(catalog, name)
            records = [
                {"version": entry.version, "live": entry.version == live, "created_at": created_at}
                | _facts(entry.trained)
                | {"views": [v.relation.name for v in views if v.version == entry.version]}
                for entry, created_at in catalog.versions(name)
            ]
        return pd.DataFrame(records)

    def promote(self, name: str, version: int | None = None) -> Promotion:
        """Makes a version, by default the newest, live and puts it behind the model's views."""
        with workspace(self._engine, "Promoting") as space:
            if version is None:
                version = Catalog(self._engine).newest(name)
            return Promotion(name, version, versions.promote(space, name, version))

    def rollback(self, name: str) -> Promotion:
        """Promotes the version that the live one replaced. Each call goes one further back."""
        with workspace(self._engine, "Rolling back") as space:
            return Promotion(name, *versions.roll_back(space, name))

    def retrain(
        self,
        name: str,
        source: SourceLike | None = None,
        *,
        promote: bool = False,
        metric: str | None = None,
        new_rows: str | None = None,
        **options: object,
    ) -> Retraining:
        """Trains the live version's recipe on today's rows, as a version that is not live.

        With `promote`, it goes live if it is better on rows that neither version trained on.
        `new_rows` is a condition for rows that came after the live version was trained.
        """
        with workspace(self._engine, "Retraining") as space:
            catalog = Catalog(self._engine)
            live = catalog.load(name)
            catalog.check_can_store(name)
            target = live.trained.predictor.target
            source, metric = retraining.source_of(live, source), metric_for(metric, target)
            recipe, before = retraining.options_of(live, options, new_rows)
            obstacle = retraining.why_no_fair_test(live, recipe, new_rows is not None)
            if promote and obstacle:
                raise OptionError(obstacle)
            trained = self._fit(space, source, target.expression, live.trained.algorithm, recipe)
            trained = msgspec.structs.replace(trained, before_new_rows=before)
            models = Model(self._engine, Entry(trained)), Model(self._engine, live)
            result = Retraining(*models, metric, not_compared=obstacle)
            if obstacle is None:
                try:
                    old, new = retraining.on_unseen_rows(space, source, live, trained, new_rows)
                except DataError as error:
                    result = replace(result, not_compared=str(error))
                else:
                    new_target = trained.predictor.target
                    result = replace(
                        result, old=Evaluation(old, target), new=Evaluation(new, new_target)
                    )
            return self._keep(space, name, trained, result, promote=promote)

    def _keep(
        self, space: Workspace, name: str, trained: Trained, result: Retraining, *, promote: bool
    ) -> Retraining:
        """The version is stored even if it cannot be promoted, so that no training is lost."""
        refusal, promotion = result.not_compared if promote else None, None
        wins = promote and result.is_better
        if wins:
            catalog = Catalog(self._engine)
            candidate = Entry(trained, name, catalog.newest(name) + 1)
            try:
                versions.plan_swap(space, candidate, versions.views_of(catalog, name))
            except CatalogError as error:
                refusal = str(error)
        with self._engine.transaction():
            entry = versions.store(self._engine, name, trained, live=False)
            if wins and not refusal and entry.version:
                views = versions.promote(space, name, entry.version)
                promotion = Promotion(name, entry.version, views)
        if refusal:
            raise CatalogError(f"Version {entry.version} is stored, but is not live. {refusal}")
        return replace(result, model=Model(self._engine, entry), promotion=promotion)

    def _fit(
        self,
        space: Workspace,
        source: SourceLike,
        target: str,
        algorithm: str,
        options: dict[str, object],
    ) -> Trained:
        with space.nested() as inner:
            return train(inner, source, target, algorithm, self._resolved(options))

    def _resolved(self, options: dict[str, object]) -> dict[str, object]:
        """A model refers to its segmenter's tables, so those must be stored."""
        given = options.get("segmenter")
        if given is None or isinstance(given, Mapping):  # a stored recipe's is resolved already
            return options
        segmenter = (
            given
            if isinstance(given, Segmenter)
            else self.segmenter(require_text("segmenter", given))
        )
        if segmenter.word_model.is_temporary:
            raise OptionError("A model needs a stored segmenter. Train the segmenter with name=.")
        return options | {"segmenter": segmenter.word_model}


def _facts(trained: Trained) -> dict[str, object]:
    target = trained.predictor.target
    measured_on, figures = trained.fairest_figures
    return {
        "algorithm": trained.algorithm,
        "target": target.expression,
        "source": trained.origin or trained.source,
        "options": trained.options,
        "rows": trained.rows,
        "measured_on": measured_on,
    } | {name: getattr(figures, name) for name in _LISTED_FIGURES[target.task]}
