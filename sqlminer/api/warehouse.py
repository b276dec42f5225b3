"""The handle on a database."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from sqlminer.api.cross_validation import CrossValidation, Tuning, leaderboard
from sqlminer.api.model import Model
from sqlminer.api.model_files import load_file
from sqlminer.api.scripts import ScriptRun
from sqlminer.api.versions import VersionCalls
from sqlminer.catalog.store import Catalog, Entry
from sqlminer.data.sources import SourceLike, open_source
from sqlminer.deploy.text_files import local_path
from sqlminer.deploy.versions import drop_model, store
from sqlminer.engines.engine import Engine, Table
from sqlminer.engines.workspace import workspace
from sqlminer.learners.ranking import rank_features
from sqlminer.selection.contenders import contender, grid_points, to_compare
from sqlminer.selection.cross_validation import Contender, Contest, run_contest
from sqlminer.selection.metric_choice import check_metric
from sqlminer.selection.splits import parse_resampling
from sqlminer.sql.expressions import Expr

if TYPE_CHECKING:
    import pandas as pd


class Warehouse(VersionCalls):
    def __init__(self, engine: Engine, *, owns_connection: bool) -> None:
        self._engine = engine
        self._owns_connection = owns_connection

    @property
    def connection(self) -> Any:
        """For your own SQL."""
        return self._engine.connection

    @property
    def dialect(self) -> str:
        """The name of the engine's SQL: duckdb, postgres or spark."""
        return self._engine.dialect.name

    def train(
        self,
        source: SourceLike,
        target: str,
        algorithm: str = "cart",
        *,
        name: str | None = None,
        **options: object,
    ) -> Model:
        """Trains a model. With a `name` it is stored, as that name's next and live version."""
        return self._train(source, target, algorithm, name, options)

    def sql(self, script: str) -> pd.DataFrame | Model | None:
        """Runs statements, among them CREATE MODEL and queries of ML.PREDICT and its kin.

        Returns what the last one gives: a query's rows, a new model, or None.
        """

        def fetch(statement: Expr) -> tuple[list[str], pd.DataFrame]:
            frame = self._engine.frame(statement)
            return list(frame.columns), frame

        last = deque(ScriptRun(self._engine, self._train, fetch).results(script), maxlen=1)
        return last.pop() if last else None

    def sql_results(self, script: str) -> Iterator[Table | Model | None]:
        """As `sql`, a statement at a time. Rows come as their columns' names and a list of tuples."""

        def fetch(statement: Expr) -> tuple[list[str], Table]:
            table = self._engine.table(statement)
            return table[0], table

        return ScriptRun(self._engine, self._train, fetch).results(script)

    def _train(
        self,
        source: SourceLike,
        target: str,
        algorithm: str,
        name: str | None,
        options: dict[str, object],
    ) -> Model:
        with workspace(self._engine, "Training") as space:
            if name is not None:
                Catalog(self._engine).check_can_store(name)
            trained = self._fit(space, source, target, algorithm, options)
            entry = Entry(trained) if name is None else store(self._engine, name, trained)
        return Model(self._engine, entry)

    def cross_validate(
        self,
        source: SourceLike,
        target: str,
        algorithm: str = "cart",
        *,
        folds: int | str | None = None,
        repeats: int = 1,
        **options: object,
    ) -> CrossValidation:
        """Stratified k-fold (10 by default), `folds="loo"`, or `holdout=` dealt `repeats` times."""
        contenders = [contender(algorithm, self._resolved(options))]
        splits = {"folds": folds, "repeats": repeats}
        return CrossValidation(self._contest(source, target, contenders, splits, 10, curves=True))

    def compare(
        self,
        source: SourceLike,
        target: str,
        algorithms: Sequence[str | Mapping[str, object]] = ("cart", "gbdt"),
        *,
        folds: int | str | None = None,
        repeats: int = 1,
        metric: str | None = None,
        **options: object,
    ) -> pd.DataFrame:
        """Quality, size and time of several algorithms on the same splits, best first."""
        import pandas as pd

        contenders = to_compare(algorithms, self._resolved(options))
        check_metric(metric, contenders)
        contest = self._contest(source, target, contenders, {"folds": folds, "repeats": repeats})
        board = leaderboard(contest, metric)
        return pd.DataFrame([{"algorithm": contenders[i].label} | row for i, row in board])

    def tune(
        self,
        source: SourceLike,
        target: str,
        algorithm: str = "cart",
        *,
        grid: Mapping[str, Iterable[object]],
        folds: int | str | None = None,
        repeats: int = 1,
        metric: str | None = None,
        name: str | None = None,
        **options: object,
    ) -> Tuning:
        """Tries every combination in `grid` on the same splits, and trains the best."""
        import pandas as pd

        if name is not None:
            Catalog(self._engine).check_can_store(name)
        points, shared = grid_points(grid), self._resolved(options)
        contenders = [contender(algorithm, shared, point, str(point)) for point in points]
        check_metric(metric, contenders)
        contest = self._contest(source, target, contenders, {"folds": folds, "repeats": repeats})
        board = leaderboard(contest, metric)
        best = points[board[0][0]]
        # The holdout has helped to choose, so it would flatter the model. It is trained on instead.
        final = options | best | {"holdout": None}
        model = self.train(source, target, algorithm, name=name, **final)
        return Tuning(pd.DataFrame([points[i] | row for i, row in board]), best, model)

    def rank_features(self, source: SourceLike, target: str, **options: object) -> pd.DataFrame:
        """Gain, gain ratio and Gini for each column, best first."""
        import pandas as pd

        with workspace(self._engine, "Ranking") as space:
            ranking = rank_features(space, source, target, options)
        frame = pd.DataFrame(ranking.rows)
        frame.attrs.update(ranking.impurity, left_out=ranking.left_out)
        return frame

    def model(self, name: str, version: int | None = None) -> Model:
        """A stored model: its live version, unless another is asked for."""
        return Model(self._engine, Catalog(self._engine).load(name, version))

    def load_model(
        self, path: str | os.PathLike[str], name: str | None = None, *, trust: bool = False
    ) -> Model:
        """Stores a saved model as the next, live version of `name`, by default its own name.

        Without `trust`, SQL in the file is left out or refused, unless it is a plain expression.
        """
        with workspace(self._engine, "Loading the model") as space:
            entry = load_file(space, local_path(path), trust=trust)
            if (name := entry.name if name is None else name) is not None:
                Catalog(self._engine).check_can_store(name)
                entry = store(self._engine, name, entry.trained)
        return Model(self._engine, entry)

    def models(self, *, all_versions: bool = False) -> pd.DataFrame:
        return self._engine.frame(Catalog(self._engine).listing(all_versions=all_versions))

    def drop_model(self, name: str) -> list[str]:
        """Drops all its versions and its views, whose names it returns. Score tables stay."""
        return drop_model(self._engine, name)

    def close(self) -> None:
        """Leaves open a connection that was passed in."""
        if self._owns_connection:
            self._engine.close()

    def _contest(
        self,
        source: SourceLike,
        target: str,
        contenders: Sequence[Contender],
        splits: Mapping[str, object],
        default_folds: int = 5,
        *,
        curves: bool = False,
    ) -> Contest:
        resampling = parse_resampling(splits, contenders[0].options, default_folds)
        with workspace(self._engine, "Cross-validating") as space:
            opened = open_source(space, source)
            return run_contest(space, opened, target, contenders, resampling, curves=curves)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
