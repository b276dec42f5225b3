"""The report: one HTML page that needs no network and no script."""

from dataclasses import dataclass

from sqlminer.catalog.store import Entry
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import Layout, scoring_query
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.metrics.figures import Figures
from sqlminer.models.importance import as_shares
from sqlminer.models.predictor import Predictor
from sqlminer.report import charts
from sqlminer.report.markup import render_html
from sqlminer.report.model_parts import leaderboard_sections, sections, summary_values
from sqlminer.report.page_files import OPENING
from sqlminer.report.quality_parts import class_charts, class_values, quality_table
from sqlminer.sql import expressions as sql
from sqlminer.sql.names import unused_prefix
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

_PLACEHOLDER = "new_rows"
_MOST_BARS = 15
_MOST_SQL = 1_000_000


@dataclass(frozen=True)
class Measured:
    """Quality on rows that the user chose."""

    label: str
    figures: Figures


def report_html(entry: Entry, measured: Measured | None, query: str) -> str:
    trained, target = entry.trained, entry.trained.predictor.target
    parts = trained.measured
    measured_on = "the training rows only"
    if measured:
        parts, measured_on = {"evaluated": measured.figures} | parts, measured.label
        if measured.label == trained.source:
            measured_on += ", which may include the training rows"
    elif trained.holdout:
        measured_on = "the holdout, rows that training never saw"
    elif trained.out_of_bag:
        measured_on = "the training rows, each scored only by the trees that never saw it"
    figures = next(iter(parts.values()))
    return render_html(
        "report",
        opening=OPENING,
        title=entry.name or target.expression,
        **summary_values(entry),
        quality=quality_table(parts, target),
        measured_on=measured_on,
        only_training=len(parts) == 1,
        sections=leaderboard_sections(trained) + sections(trained.predictor),
        **_importance(trained.predictor),
        **class_values(figures, target),
        charts=class_charts(figures, target),
        query=query,
        placeholder=_PLACEHOLDER,
        most_sql=_MOST_SQL,
    )


def example_sql(space: Workspace, entry: Entry) -> str:
    """Reads a stand-in, since the training source may be a DataFrame or be gone."""
    types = {f.column: f.column_type for f in entry.trained.predictor.used_features}
    columns = tuple(Column(name, type_name) for name, type_name in types.items())
    source = Source(render("select", table=sql.qualified(_PLACEHOLDER)), _PLACEHOLDER, columns)
    try:
        query = scoring_query(space, entry, source, Layout())
    except DataError:  # a column is named like an output
        query = scoring_query(space, entry, source, Layout("new" + unused_prefix(types)))
    return sql.to_text(query)


def _importance(predictor: Predictor) -> dict[str, object]:
    shares = as_shares(predictor.importance())
    top = {name: share for name, share in list(shares.items())[:_MOST_BARS] if share > 0}
    chart = charts.bars(top, "Importance of each column") if top else None
    return {"importance": chart, "unlisted": len(shares) - len(top)}
