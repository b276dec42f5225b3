"""Keeps a table of scores by key, and scores only the rows that are new or have changed.

Each score carries a hash of the values that it came from. The table is thus the job's only state,
and one statement changes it, so a run can die at any moment and be run again.
"""

import json
import os
from collections.abc import Sequence

from sqlminer.catalog.store import Catalog, Entry
from sqlminer.data.files import is_file_name
from sqlminer.data.sources import Source
from sqlminer.deploy.batches import fitted_to, without_enums
from sqlminer.deploy.macros import query_as_text
from sqlminer.deploy.objects import check_replaceable, model_maker, publish
from sqlminer.deploy.queries import Layout, describe, kept_columns, scoring_query
from sqlminer.deploy.row_hashes import row_hash
from sqlminer.deploy.writing import recover, write_object
from sqlminer.engines.relations import TEMPORARY, Relation
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import CatalogError, DataError, OptionError
from sqlminer.models.conditions import printable
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.predictor import Predictor, check_job
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import POSTGRES
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import split_name
from sqlminer.sql.templates import render

_BAD_KEYS_SHOWN = 5
_REBUILD = (
    "To start it afresh, which drops its scores, score once without only_new. "
    "To keep it, choose another name."
)


class KeyedScoring:
    def __init__(
        self,
        space: Workspace,
        entry: Entry,
        source: Source,
        into: str | os.PathLike[str],
        key: Sequence[str] | str,
        layout: Layout,
    ) -> None:
        if not isinstance(into, str) or is_file_name(into):
            raise OptionError(f"Scores by key go into a table, and {str(into)!r} is not one.")
        self._space, self._engine = space, space.engine
        self._entry, self._source, self._into = entry, without_enums(source), into
        self._key = _key_columns(source, key)
        kept = kept_columns(source, layout.keep)
        kept = [name for name in self._key if name not in kept] + kept
        self._layout = Layout(layout.prefix, kept, layout.explain)
        # Not only the features that this version tests, so that a promotion changes no hash.
        features = (source.find(feature.column) for feature in entry.trained.predictor.features)
        self._features = {column.name for column in features if column}
        self._watched = sorted({*kept, *self._features})
        self._keys = [*map(sql.column, self._key)]
        self._ending = ", by key " + json.dumps(sorted(self._key), ensure_ascii=False)
        self._maker = model_maker(entry, self._ending)

    def score_all(self, *, replace: bool) -> int:
        with self._engine.transaction():
            self._take_turn()
            self._check_keys()
            check_job(self._engine, self._entry.trained.predictor, self._source.query)
            query = self._scored(self._source.query)
            place = self._entry, self._into, query, self._source
            return publish(self._engine, *place, replace=replace, maker=self._maker)

    def score_new(self, *, replace: bool) -> int:
        """Returns the rows scored. With none, the model is neither written as SQL nor planned."""
        recover(self._engine, split_name(self._into))
        with self._engine.transaction():
            self._take_turn()
            table = self._own_table(replace=replace)
            if table is None:
                return self.score_all(replace=replace)
            self._fit_source_to(table)
            self._check_keys()
            pending = self._space.store(self._unscored(table.full_name))
            if count := self._space.rows_in(pending):
                rows = render("select", table=pending)
                check_job(self._engine, self._entry.trained.predictor, rows)
                self._update(table, self._scored(rows), pending)
            return count

    def _take_turn(self) -> None:
        """Two jobs at once would each add the same new keys. DuckDB refuses the second itself."""
        if self._engine.dialect is POSTGRES:
            self._engine.run(render("deploy/lock", name=split_name(self._into)[-1].lower()))

    def _fit_source_to(self, table: Relation) -> None:
        held = self._engine.columns(render("select", table=table.full_name))
        types = {c.name: c.type for c in held if c.name in (self._layout.keep or ())}
        self._source = fitted_to(self._engine, self._source, types, self._features, table.name)

    def _update(self, table: Relation, scored: Expr, pending: Expr) -> None:
        engine, name, comment = self._engine, table.full_name, self._maker.comment
        Catalog(engine).require_stored(self._entry)
        names = self._fitting(table, scored)
        if engine.has_transactions:
            engine.allow_changes(name, self._key)
            engine.run(self._merge(name, scored, names))
            engine.run(render("comment", view=False, name=name, comment=comment))
            return
        parts = {"keys": self._keys, "columns": [*map(sql.column, names)], "pending": pending}
        merged = render("deploy/merged_scores", table=name, scored=scored, **parts)
        write_object(engine, (), table, merged, comment, view=False)

    def script(self) -> str:
        """`score_new` as statements for DuckDB alone."""
        self._engine.require_embedded("A job as plain SQL", "Run score with only_new from cron.")
        if self._entry.name is None:
            raise OptionError("A job as plain SQL is for a stored model. Train it with name=.")
        Catalog(self._engine).require_stored(self._entry)
        if any(each.is_temporary for each in self._read()):
            raise CatalogError(
                "The script would read a DataFrame or a temporary table, which another connection "
                "cannot see. Save the rows as a table first."
            )
        existing, everything = self._own_table(replace=False), self._scored(self._source.query)
        columns = self._engine.columns(everything)
        if existing:
            self._fitting(existing, everything)
        table = existing.lasting_name if existing else sql.qualified(*split_name(self._into))
        pending = sql.qualified(*TEMPORARY, "sqlminer_unscored")
        scored = render(
            "deploy/if_unscored",
            scored=query_as_text(self._scored(render("select", table=pending))),
            nothing=query_as_text(render("select", table=table, where=sql.boolean(False))),
        )
        job = render(
            "deploy/nightly_job",
            header=sql.verbatim(describe(self._entry)),
            complaint=f"The key {', '.join(self._key)} is NULL or on several rows: ",
            keys=self._keys,
            bad_keys=self._bad_keys(),
            table=table,
            definitions=[(sql.identifier(c.name), sql.verbatim(c.type)) for c in columns],
            pending=pending,
            unscored=self._unscored(table),
            merge=self._merge(table, scored, [column.name for column in columns]),
            comment=self._maker.comment,
            most_rows=_most_rows(self._entry.trained.predictor),
        )
        return sql.to_text(job)

    def _row_hash(self) -> Expr:
        return row_hash([self._source.column(name, "to be scored") for name in self._watched])

    def _scored(self, rows: Expr) -> Expr:
        version = sql.number(self._entry.version) if self._entry.version else sql.null()
        stamps = {
            "model_version": sql.cast(version, "INTEGER"),
            "scored_at": render("utc_now"),
            "row_hash": self._row_hash(),
        }
        return scoring_query(
            self._space, self._entry, self._source, self._layout, rows=rows, stamps=stamps
        )

    def _unscored(self, table: Expr) -> Expr:
        return render(
            "deploy/unscored",
            rows=self._source.query,
            columns=[*map(sql.column, self._watched)],
            row_hash=self._row_hash(),
            stamp=sql.column(self._stamp),
            table=table,
            keys=self._keys,
        )

    def _merge(self, table: Expr, scored: Expr, names: Sequence[str]) -> Expr:
        columns = [*map(sql.column, names)]
        return render(
            "deploy/merge_scores", table=table, scored=scored, keys=self._keys, columns=columns
        )

    @property
    def _stamp(self) -> str:
        return self._layout.prefix + "row_hash"

    def _own_table(self, *, replace: bool) -> Relation | None:
        """The table that earlier runs wrote, or None if this run is to make it."""
        found = self._engine.relations().find_target(split_name(self._into))
        if found is None:
            return None
        check_replaceable(found, self._maker, self._read(), replace=replace, view=False)
        if found.is_view or not self._maker.may_replace(found):
            return None
        names = {c.name for c in self._engine.columns(render("select", table=found.full_name))}
        if not (found.comment or "").endswith(self._ending) or self._stamp not in names:
            raise CatalogError(
                f"The table {found.name!r} was not scored with this key and prefix. {_REBUILD}"
            )
        return found

    def _read(self) -> set[Relation]:
        return self._engine.relations().read_by(sql.to_text(self._source.query))

    def _fitting(self, table: Relation, scored: Expr) -> list[str]:
        """The names of the columns, if the table has the same ones."""
        held = set(self._engine.columns(render("select", table=table.full_name)))
        columns = self._engine.columns(scored)
        if differing := sorted({column.name for column in held ^ set(columns)}):
            raise CatalogError(
                f"The new scores do not fit the table {table.name!r}: they differ in the columns "
                f"{', '.join(differing)}. {_REBUILD}"
            )
        return [column.name for column in columns]

    def _bad_keys(self) -> Expr:
        rows = self._source.query
        return render("deploy/bad_keys", rows=rows, keys=self._keys, most=_BAD_KEYS_SHOWN)

    def _check_keys(self) -> None:
        found = self._engine.rows(self._bad_keys())
        if not found:
            return
        examples = [
            f"{', '.join('NULL' if value is None else printable(value) for value in values)} "
            f"({rows:,} {'row' if rows == 1 else 'rows'})"
            for *values, rows, _ in found
        ]
        if others := found[0][-1] - len(found):
            examples.append(f"and {others:,} more")
        raise DataError(
            f"The key {', '.join(self._key)} is NULL or on several rows of {self._source.label}: "
            f"{'; '.join(examples)}. Nothing was scored. Fix those rows, or add a column to the key."
        )


def _most_rows(predictor: Predictor) -> int | None:
    """In one job."""
    if not isinstance(predictor, Neighbours):
        return None
    return int(min(predictor.max_comparisons / predictor.comparisons, 1e18))


def _key_columns(source: Source, key: Sequence[str] | str) -> list[str]:
    if not isinstance(key, str | list | tuple) or not key:
        raise OptionError(f"key={key!r} is not valid. Give a column, or a list of columns.")
    names = [key] if isinstance(key, str) else key
    return list(dict.fromkeys(source.column(name, "the key").name for name in names))
