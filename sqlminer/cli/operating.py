"""Commands that keep a model running: versions, drift, and moving it elsewhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from sqlminer.api.connecting import connect
from sqlminer.cli.arguments import (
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
    Version,
    parse_settings,
    parse_value,
)
from sqlminer.cli.commands import stored_model
from sqlminer.cli.printing import print_result, to_json
from sqlminer.cli.selecting import Metric
from sqlminer.errors import OptionError, without_passwords
from sqlminer.report.tables import frame_records
from sqlminer.report.versions_text import versions_text

Period = Annotated[str | None, Option(help="A column or an SQL expression.")]

DRIFTED = 3
"""The exit status of a failed check. 1 is an error, and 2 a mistyped command."""


def versions(database: Database, name: Name, as_json: AsJson = False) -> None:
    """List a model's versions, with their sources, options and quality."""
    with connect(database, read_only=True) as warehouse:
        records = frame_records(warehouse.versions(name))
    records = [each | {"source": without_passwords(str(each["source"]))} for each in records]
    echo(to_json(records) if as_json else versions_text(records))


def retrain(
    database: Database,
    name: Name,
    source: Annotated[
        str | None, Option("--from", metavar="SOURCE", help="Default: the live version's source.")
    ] = None,
    promote: Annotated[
        bool, Option("--promote", help="Go live if better on rows that neither version trained on.")
    ] = False,
    new_rows: Annotated[
        str | None, Option(metavar="CONDITION", help="Rows that came after the live version.")
    ] = None,
    if_drifted: Annotated[
        str | None, Option(metavar="SOURCE", help="Only if drift raises an alarm on these rows.")
    ] = None,
    period: Period = None,
    holdout: Holdout = None,
    metric: Metric = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Train the live version's recipe on today's rows, as a new version."""
    options = parse_settings(settings, flags=("promote", "new_rows", "metric"))
    if holdout is not None:
        options["holdout"] = parse_value("holdout", holdout)
    if period is not None and if_drifted is None:
        raise OptionError("--period is for the rows of --if-drifted. Give those too, or drop it.")
    with connect(database) as warehouse:
        if if_drifted is not None:
            found = warehouse.model(name).drift(if_drifted, period)
            if found.ok:
                print_result(found, as_json)
                echo("There is no alarm, so nothing was trained.", err=True)
                return
            echo(found, err=True)
        result = warehouse.retrain(
            name, source, promote=promote, metric=metric, new_rows=new_rows, **options
        )
        print_result(result, as_json)


def promote(
    database: Database,
    name: Name,
    version: Annotated[int | None, Option(help="Default: the newest.")] = None,
) -> None:
    """Make a version live, and put it behind the model's views."""
    with connect(database) as warehouse:
        echo(warehouse.promote(name, version), err=True)


def rollback(database: Database, name: Name) -> None:
    """Go back to the version that the live one replaced."""
    with connect(database) as warehouse:
        echo(warehouse.rollback(name), err=True)


def drift(
    database: Database,
    name: Name,
    source: From,
    period: Period = None,
    label: Annotated[str | None, Option(help="The class to watch. Default: the positive.")] = None,
    check: Annotated[bool, Option("--check", help=f"Exit with {DRIFTED} on an alarm.")] = False,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A limit, such as max_gap=0.3.")
    ] = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Compare rows, period by period, with those that the model was trained on."""
    limits = parse_settings(settings, flags=("period", "label"))
    with stored_model(database, name, version) as model:
        found = model.drift(source, period, label=label, **limits)
    print_result(found, as_json)
    if check and not found.ok:
        raise Exit(DRIFTED)


def save(
    database: Database,
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE")],
    replace: Replace = False,
    include_rows: IncludeRows = False,
    version: Version = None,
) -> None:
    """Write a model as a JSON file."""
    with stored_model(database, name, version) as model:
        echo(f"Wrote {model.save(file, replace=replace, include_rows=include_rows)}.", err=True)


def load(
    database: Database,
    file: Annotated[Path, Argument(metavar="FILE")],
    name: Annotated[str | None, Option(help="Default: the name that it was saved under.")] = None,
    trust: Annotated[bool, Option("--trust", help="Keep the SQL that the file holds.")] = False,
) -> None:
    """Store the model of a JSON file."""
    with connect(database) as warehouse:
        model = warehouse.load_model(file, name, trust=trust)
        if model.name is None:
            raise OptionError("That model was saved without a name. Give it one with --name.")
    echo(f"Stored {file} as version {model.version} of {model.name}.", err=True)


def dbt(
    database: Database,
    name: Name,
    source: Annotated[str, Option("--from", metavar="TABLE", help="What a dbt model built.")],
    output: Annotated[Path, Option(metavar="FOLDER", help="Where the two files go.")] = Path(
        "models"
    ),
    dbt_name: Annotated[str | None, Option("--name", help="Default: NAME_scores.")] = None,
    ref: Annotated[str | None, Option(help="The dbt model to score. Default: TABLE.")] = None,
    materialized: Annotated[str, Option(help="view or table.")] = "view",
    dialect: Dialect = None,
    replace: Replace = False,
    prefix: Prefix = "",
    keep: Keep = None,
    include_rows: IncludeRows = False,
    version: Version = None,
) -> None:
    """Write a model as a dbt model and its schema file."""
    layout = {"prefix": prefix, "keep": parse_value("keep", keep), "dialect": dialect}
    layout["include_rows"] = include_rows
    with stored_model(database, name, version) as model:
        files = model.to_dbt(
            source,
            output,
            name=dbt_name,
            ref=ref,
            materialized=materialized,
            replace=replace,
            **layout,
        )
    echo(f"Wrote {' and '.join(map(str, files))}.", err=True)


ALL = (versions, retrain, promote, rollback, drift, save, load, dbt)
