"""Puts a plain subquery in the place of each ML function, and traces errors back to the script."""

import re
from dataclasses import replace
from itertools import accumulate

from rich.cells import cell_len

from sqlminer.catalog.store import Catalog, Entry, ViewRecipe
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import Layout, open_for_scoring, scoring_query, view_query
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import EngineError, OptionError, SqlminerError
from sqlminer.learners.training import evaluate_on
from sqlminer.metrics.summaries import baseline_scalars, scalars
from sqlminer.models.importance import as_shares
from sqlminer.models.predictor import check_job
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.statements.commands import Call, Fragment
from sqlminer.statements.tokens import Script, StatementError

_POINTER = re.compile(r"(LINE (\d+): (?:\.\.\.)?)(.*?)(?:\.\.\.)?\n( *)\^")


class Expansion:
    """Of one statement. Each function is worked out once."""

    def __init__(self, space: Workspace, script: Script) -> None:
        self._space, self._script = space, script
        self._subqueries: dict[int, str] = {}

    def text(self, fragment: Fragment) -> str:
        return "".join(text for _, text, _ in self._pieces(fragment))

    def located(self, error: SqlminerError, fragment: Fragment, otherwise: int) -> StatementError:
        """The error, at the place in the fragment that the engine points to."""
        if isinstance(error, StatementError):
            return error
        offset = _offset_in(self.text(fragment), error)
        for start, text, is_own in self._pieces(fragment):
            if offset is not None and 0 <= offset < len(text):
                return self._script.error(start + offset * is_own, error)
            offset = None if offset is None else offset - len(text)
        return self._script.error(otherwise, error)

    def _pieces(self, fragment: Fragment) -> list[tuple[int, str, bool]]:
        """Where each starts in the script, its text, and whether that is the user's own."""
        pieces, start = [], fragment.start
        for call in fragment.calls:
            pieces.append((start, self._script.text[start : call.start], True))
            pieces.append((call.start, self._subquery(call), False))
            start = call.end
        return [*pieces, (start, self._script.text[start : fragment.end], True)]

    def _subquery(self, call: Call) -> str:
        if call.start not in self._subqueries:
            try:
                query = self._query(call)
            except SqlminerError as error:
                raise self.located(error, call.rows or Fragment(0, 0), call.start) from error
            self._subqueries[call.start] = sql.to_text(render("bracketed", query=query))
        return self._subqueries[call.start]

    def _query(self, call: Call) -> Expr:
        entry = Catalog(self._space.engine).load(call.model, call.version)
        if call.function == "RULES":
            return view_query(self._space, entry, ViewRecipe("rules"))
        if call.function == "FEATURE_IMPORTANCE":
            shares = list(as_shares(entry.trained.predictor.importance()).items())
            return render(
                "values", types={"feature": "VARCHAR", "importance": "DOUBLE"}, rows=shares
            )
        if call.function == "EVALUATE":
            return self._evaluation(entry, call)
        source, rows = self._open(entry, call)
        check_job(self._space.engine, entry.trained.predictor, source.query)
        layout = replace(Layout(explain=call.function == "EXPLAIN_PREDICT"), **call.settings)  # type: ignore[arg-type]
        return scoring_query(self._space, entry, source, layout, rows=rows)

    def _evaluation(self, entry: Entry, call: Call) -> Expr:
        trained, target = entry.trained, entry.trained.predictor.target
        figures = trained.holdout
        if call.rows:
            figures = evaluate_on(self._space, trained, self._open(entry, call)[0])
        if figures is None:
            raise OptionError(
                "This model has no holdout. Give it rows, as in ML.EVALUATE(MODEL m, TABLE t)."
            )
        named = scalars(figures, target)
        named |= {"baseline_" + name: v for name, v in baseline_scalars(figures, target).items()}
        row = [figures.rows, *(sql.null() if value is None else value for value in named.values())]
        return render(
            "values", types={"rows": "BIGINT"} | dict.fromkeys(named, "DOUBLE"), rows=[row]
        )

    def _open(self, entry: Entry, call: Call) -> tuple[Source, Expr]:
        """The call's rows as a source that stands alone, and as they are read where the call is."""
        assert call.rows is not None, "the parser asks for them"
        written = self.text(call.rows)
        if written.startswith("'"):
            file = open_for_scoring(self._space, entry, Script(written).tokens[0].text)
            return file, file.query
        if written.startswith("("):
            rows = render("select", query=sql.verbatim(written))
        else:
            rows = render("select", table=sql.verbatim(written.replace("`", active().quotes[0])))
        alone = rows
        for scope in reversed(call.scopes):
            alone = render("in_scope", clause=sql.verbatim(self.text(scope)), query=alone)
        label = "the query" if written.startswith("(") else written
        return Source(alone, label, self._space.engine.columns(alone)), rows


def _offset_in(text: str, error: SqlminerError) -> int | None:
    """DuckDB and PostgreSQL both quote part of a line, with a caret under the fault."""
    pointer = _POINTER.search(str(error.__cause__))
    if not (isinstance(error, EngineError) and error.sql and pointer and text in error.sql):
        return None
    opening, line, excerpt, spaces = pointer.groups()
    line_start = sum(len(each) + 1 for each in error.sql.split("\n")[: int(line) - 1])
    place = error.sql.replace("\t", " ").find(excerpt.replace("\t", " ").rstrip(), line_start)
    if place < 0:
        return None
    # The caret is placed by the width on a terminal, where a tab may have none.
    widths = accumulate(map(cell_len, excerpt), initial=len(opening))
    before = sum(width < len(spaces) for width in widths)
    return place + len(excerpt) - len(excerpt[before:].lstrip()) - error.sql.index(text)
