"""Runs a script of SQL, with CREATE MODEL and its kin, one statement at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from sqlminer.api.model import Model
from sqlminer.catalog.store import Catalog
from sqlminer.deploy.versions import drop_model
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace, workspace
from sqlminer.errors import SqlminerError, require_text
from sqlminer.sql.dialects import using
from sqlminer.sql.expressions import Expr, verbatim
from sqlminer.statements.commands import Command, CreateModel, Fragment, ShowModels
from sqlminer.statements.expansion import Expansion
from sqlminer.statements.parser import parse
from sqlminer.statements.tokens import Script

Rows = TypeVar("Rows")
Train = Callable[[str, str, str, str, dict[str, object]], Model]
"""From a source, a target, an algorithm, a name and options."""

_QUERY = re.compile(r"\(|(select|with|from|values|table|pivot|unpivot)\b", re.I)
# What DuckDB calls the one column that it returns for a statement that is not a query.
_STATUS_COLUMNS: list[list[str]] = [[], ["Count"], ["Success"]]


class ScriptRun(Generic[Rows]):
    def __init__(
        self, engine: Engine, train: Train, fetch: Callable[[Expr], tuple[list[str], Rows]]
    ) -> None:
        """`fetch` runs a statement, and gives its columns' names and its rows in any form."""
        self._engine, self._train, self._fetch = engine, train, fetch

    def results(self, text: str) -> Iterator[Rows | Model | None]:
        """The whole script is parsed before its first statement runs."""
        with using(self._engine.dialect):
            script = Script(require_text("The SQL", text))
        for command in parse(script):
            yield self._run(script, command)

    def _run(self, script: Script, command: Command) -> Rows | Model | None:
        if isinstance(command, Fragment):
            return self._run_sql(script, command)
        if isinstance(command, CreateModel):
            return self._create(script, command)
        try:
            with workspace(self._engine, "Running SQL"):
                catalog = Catalog(self._engine)
                if isinstance(command, ShowModels):
                    return self._fetch(catalog.listing())[1]
                if not command.if_exists or command.name in catalog.live_versions():
                    drop_model(self._engine, command.name)
                return None
        except SqlminerError as error:
            raise script.error(command.start, error) from error

    def _run_sql(self, script: Script, fragment: Fragment) -> Rows | None:
        expansion = self._expanded(script, fragment)
        text = expansion.text(fragment)
        try:
            self._engine.vet(text)
            names, rows = self._fetch(verbatim(text))
        except SqlminerError as error:
            raise expansion.located(error, fragment, fragment.start) from error
        return None if names in _STATUS_COLUMNS and not _is_query(text, names) else rows

    def _create(self, script: Script, command: CreateModel) -> Model | None:
        name = command.name
        with workspace(self._engine, "Running SQL"):
            exists = name in Catalog(self._engine).live_versions()
        if exists and command.if_exists == "skip":
            return None
        if exists and command.if_exists == "fail":
            raise script.error(
                command.start,
                f"The model {name!r} exists. CREATE OR REPLACE MODEL adds a version to it.",
            )
        expansion = self._expanded(script, command.query)
        source = expansion.text(command.query)
        try:
            return self._train(source, command.target, command.algorithm, name, command.options)
        except SqlminerError as error:
            raise expansion.located(
                error, command.query, _option_at_fault(command, error)
            ) from error

    def _expanded(self, script: Script, fragment: Fragment) -> Expansion:
        """With no ML function it runs nothing, so that ROLLBACK can end a failed transaction."""
        expansion = Expansion(Workspace(self._engine), script)
        if fragment.calls:
            with workspace(self._engine, "Running SQL") as space:
                expansion = Expansion(space, script)
                expansion.text(fragment)
        return expansion


def _is_query(text: str, names: list[str]) -> bool:
    return bool(names) and _QUERY.match(text) is not None


def _option_at_fault(command: CreateModel, error: SqlminerError) -> int:
    """The place of the first option that the message names, or else of the statement."""
    named = (command.places.get(word) for word in re.findall(r"\w+", str(error)))
    return next(filter(None, named), command.start)
