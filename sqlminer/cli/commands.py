"""The commands. Results go to stdout, messages to stderr."""

from collections.abc import Callable, Iterator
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
    Dialect,
    From,
    Holdout,
    IncludeRows,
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
from sqlminer.engines.connecting import IN_MEMORY, is_address
from sqlminer.errors import OptionError
from sqlminer.report.tables import frame_records
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.parsing import is_query

AlsoView = Annotated[str | None, Option(help="Also publish them as this view.")]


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
    view: AlsoView = None,
    replace: Replace = False,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print a tree's rules."""
    with stored_model(database, name, version, writes=view is not None) as model:
        _publish(model.create_rules_view, view, replace)
        echo(to_json(frame_records(model.rules())) if as_json else model.rules_text())


def tables(
    database: Database,
    name: Name,
    view: AlsoView = None,
    replace: Replace = False,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print the probability tables of a naive Bayes model."""
    with stored_model(database, name, version, writes=view is not None) as model:
        _publish(model.create_tables_view, view, replace)
        echo(to_json(frame_records(model.tables())) if as_json else model.tables_text())


def _publish(create_view: Callable[..., None], view: str | None, replace: bool) -> None:
    if view is not None:
        create_view(view, replace=replace)
        echo(f"Created the view {view}.", err=True)


def evaluate(
    database: Database,
    name: Name,
    source: Annotated[
        str | None, Option("--from", help="Labelled rows. Default: the holdout.")
    ] = None,
    costs: Annotated[
        str | None,
        Option(
            metavar="JSON", help="Print the cheapest threshold for {actual: {predicted: cost}}."
        ),
    ] = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on labelled rows."""
    with stored_model(database, name, version) as model:
        evaluation = model.evaluate(source)
    if costs is None:
        print_result(evaluation, as_json)
    else:
        print_frame(evaluation.decisions(parse_value("costs", costs)), as_json)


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
    key: Annotated[
        str | None, Option(metavar="A,B", help="Stamp each score, by these columns.")
    ] = None,
    only_new: Annotated[
        bool, Option("--only-new", help="Score new and changed rows only.")
    ] = False,
    print_sql: Annotated[
        bool, Option("--print-sql", help="Print the --only-new job as SQL, and do not run it.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Add the reasons.")] = False,
    replace: Replace = False,
    prefix: Prefix = "",
    keep: Keep = None,
    version: Version = None,
) -> None:
    """Score rows into a table, a view or a file."""
    if [into, view, output].count(None) != 2:
        raise OptionError("Say where the scores go, with one of --into, --view and --output.")
    if (key or only_new) and into is None:
        raise OptionError("--key and --only-new keep a table up to date. Name it with --into.")
    if print_sql and not (only_new and key and not replace):
        raise OptionError("--print-sql needs --key and --only-new, and takes no --replace.")
    layout = {"prefix": prefix, "keep": parse_value("keep", keep), "explain": explain}
    keys = parse_value("key", key)
    with stored_model(database, name, version, writes=output is None and not print_sql) as model:
        if print_sql:
            echo(model.nightly_sql(source, into or "", key=keys, **layout))
        elif destination := into or output:
            rows = model.score(
                source, destination, key=keys, only_new=only_new, replace=replace, **layout
            )
            which = "new or changed rows" if only_new else "rows"
            echo(f"Wrote {rows:,} {which} to {destination}.", err=True)
        else:
            model.create_view(source, view or "", replace=replace, **layout)
            echo(f"Created the view {view}.", err=True)


def export(
    database: Database,
    name: Name,
    source: Annotated[str | None, Option("--from", help="What the SELECT reads.")] = None,
    case: Annotated[bool, Option("--case", help="Print the bare CASE expression.")] = False,
    dialect: Dialect = None,
    explain: Annotated[bool, Option("--explain", help="Add the reasons.")] = False,
    include_rows: IncludeRows = False,
    check_limits: Annotated[bool, Option(help="Refuse SQL too large for the dialect.")] = True,
    prefix: Prefix = "",
    keep: Keep = None,
    version: Version = None,
) -> None:
    """Print a model as SQL."""
    if case == (source is not None) or (case and (prefix or keep or explain)):
        raise OptionError(
            "Give either --from, for a SELECT, or --case alone, for the bare expression."
        )
    with stored_model(database, name, version) as model:
        if source is None:
            echo(model.to_case(dialect, check_limits=check_limits))
        else:
            layout = {"prefix": prefix, "keep": parse_value("keep", keep), "explain": explain}
            echo(
                model.to_sql(
                    source, dialect, check_limits=check_limits, include_rows=include_rows, **layout
                )
            )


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
    is_new = database != IN_MEMORY and not is_address(database) and not file.exists()
    warehouse = connect(database, create=is_path(source) and not is_query(source))
    try:
        with warehouse:
            yield warehouse
    except BaseException:
        if is_new:
            file.unlink(missing_ok=True)
        raise
