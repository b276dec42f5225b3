"""The commands. Results go to stdout, messages to stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from sqlminer.api.connecting import connect
from sqlminer.api.model import Model
from sqlminer.api.warehouse import Warehouse
from sqlminer.cli.arguments import (
    Algorithm,
    AsJson,
    Database,
    From,
    Holdout,
    Keep,
    Name,
    Prefix,
    Replace,
    Settings,
    Target,
    Version,
    parse_settings,
    parse_value,
)
from sqlminer.cli.printing import print_frame, print_result, to_json
from sqlminer.data.files import is_path
from sqlminer.engines.connecting import IN_MEMORY
from sqlminer.errors import OptionError
from sqlminer.report.tables import frame_records
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.parsing import is_query


def train(
    database: Database,
    source: From,
    target: Target,
    algorithm: Algorithm = "cart",
    name: Annotated[str | None, Option(help="Default: named after the target.")] = None,
    holdout: Holdout = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, store it and print its summary."""
    options = {"holdout": parse_value("holdout", holdout)} | parse_settings(settings)
    if name is None:
        name = (
            target
            if target.isidentifier()
            else safe_suffixes([target.replace("+", " plus ").replace("-", " minus ")])[0]
        )
    with opened_for_training(database, source) as warehouse:
        print_result(warehouse.train(source, target, algorithm, name=name, **options), as_json)


def show(database: Database, name: Name, version: Version = None, as_json: AsJson = False) -> None:
    """Print a stored model's summary."""
    with stored_model(database, name, version) as model:
        print_result(model, as_json)


def rules(
    database: Database,
    name: Name,
    view: Annotated[str | None, Option(help="Also publish them as this view.")] = None,
    replace: Replace = False,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print a tree's rules."""
    with stored_model(database, name, version, writes=view is not None) as model:
        if view is not None:
            model.create_rules_view(view, replace=replace)
            echo(f"Created the view {view}.", err=True)
        echo(to_json(frame_records(model.rules())) if as_json else model.rules_text())


def tables(
    database: Database,
    name: Name,
    view: Annotated[str | None, Option(help="Also publish them as this view.")] = None,
    replace: Replace = False,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print the probability tables of a naive Bayes model."""
    with stored_model(database, name, version, writes=view is not None) as model:
        if view is not None:
            model.create_tables_view(view, replace=replace)
            echo(f"Created the view {view}.", err=True)
        echo(to_json(frame_records(model.tables())) if as_json else model.tables_text())


def evaluate(
    database: Database,
    name: Name,
    source: Annotated[
        str | None, Option("--from", help="Labelled rows. Default: the holdout.")
    ] = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on labelled rows."""
    with stored_model(database, name, version) as model:
        print_result(model.evaluate(source), as_json)


def explain(
    database: Database,
    name: Name,
    source: From,
    view: Annotated[str | None, Option(help="Create this view in place of printing.")] = None,
    replace: Replace = False,
    prefix: Prefix = "",
    keep: Keep = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Say for each row why it got its prediction."""
    layout = {"prefix": prefix, "keep": parse_value("keep", keep)}
    with stored_model(database, name, version, writes=view is not None) as model:
        if view is None:
            print_frame(model.explain(source, **layout), as_json)
        else:
            model.create_view(source, view, replace=replace, explain=True, **layout)
            echo(f"Created the view {view}.", err=True)


def score(
    database: Database,
    name: Name,
    source: From,
    into: Annotated[str | None, Option(help="Write this table.")] = None,
    view: Annotated[str | None, Option(help="Create this view.")] = None,
    output: Annotated[Path | None, Option(help="Write this Parquet or CSV file.")] = None,
    replace: Replace = False,
    prefix: Prefix = "",
    keep: Keep = None,
    version: Version = None,
) -> None:
    """Score rows into a table, a view or a file."""
    destination = into or output
    if [into, view, output].count(None) != 2:
        raise OptionError("Say where the scores go, with one of --into, --view and --output.")
    layout = {"replace": replace, "prefix": prefix, "keep": parse_value("keep", keep)}
    with stored_model(database, name, version, writes=output is None) as model:
        if destination:
            echo(
                f"Wrote {model.score(source, destination, **layout):,} rows to {destination}.",
                err=True,
            )
        else:
            model.create_view(source, view or "", **layout)
            echo(f"Created the view {view}.", err=True)


def export(
    database: Database,
    name: Name,
    source: Annotated[str | None, Option("--from", help="What the SELECT reads.")] = None,
    case: Annotated[bool, Option("--case", help="Print the bare CASE expression.")] = False,
    dialect: str = "duckdb",
    prefix: Prefix = "",
    keep: Keep = None,
    version: Version = None,
) -> None:
    """Print a model as SQL."""
    if case == (source is not None) or (case and (prefix or keep)):
        raise OptionError(
            "Give either --from, for a SELECT, or --case alone, for the bare expression."
        )
    with stored_model(database, name, version) as model:
        if source is None:
            echo(model.to_case(dialect))
        else:
            echo(model.to_sql(source, dialect, prefix=prefix, keep=parse_value("keep", keep)))


def rank(
    database: Database,
    source: From,
    target: Target,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Rank columns by gain, with gain ratio and Gini."""
    with connect(database, read_only=True) as warehouse:
        ranking = warehouse.rank_features(source, target, **parse_settings(settings))
    print_frame(ranking, as_json)
    for column, reason in ranking.attrs["left_out"].items():
        echo(f"Left out {column}: {reason}", err=True)


def models(
    database: Database,
    all_versions: Annotated[bool, Option("--all-versions", help="Not only the live ones.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the stored models."""
    with connect(database, read_only=True) as warehouse:
        listing = warehouse.models(all_versions=all_versions)
    if as_json or len(listing):
        print_frame(listing, as_json)
    else:
        echo("There are no stored models.", err=True)


def drop(database: Database, name: Name) -> None:
    """Drop a model's versions and views. Score tables stay."""
    with connect(database) as warehouse:
        views = warehouse.drop_model(name)
    echo(f"Dropped {name}{' and its views: ' if views else ''}{', '.join(views)}.", err=True)


ALL = (train, show, rules, tables, evaluate, explain, score, export, rank, models, drop)


@contextmanager
def stored_model(
    database: str, name: str, version: int | None, *, writes: bool = False
) -> Iterator[Model]:
    """Read-only where it can be, so that other readers are not locked out."""
    with connect(database, read_only=not writes) as warehouse:
        yield warehouse.model(name, version)


@contextmanager
def opened_for_training(database: str, source: str) -> Iterator[Warehouse]:
    """Training from a file may make the database, which a failure then removes."""
    file = Path(database).expanduser()
    is_new = database != IN_MEMORY and not file.exists()
    warehouse = connect(database, create=is_path(source) and not is_query(source))
    try:
        with warehouse:
            yield warehouse
    except BaseException:
        if is_new:
            file.unlink(missing_ok=True)
        raise
