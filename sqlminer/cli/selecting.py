"""Commands that choose among algorithms and options."""

from typing import Annotated, Any

from typer import Option, echo

from sqlminer.api.connecting import connect
from sqlminer.cli.arguments import (
    Algorithm,
    AsJson,
    Database,
    From,
    Holdout,
    Settings,
    Target,
    parse_settings,
    parse_value,
)
from sqlminer.cli.printing import print_frame, print_result, to_json
from sqlminer.report.tables import frame_records

Folds = Annotated[str | None, Option(help="A number of folds, or loo for leave-one-out.")]
Repeats = Annotated[int, Option(help="Deal the rows again this many times.")]
Metric = Annotated[str | None, Option(help="Rank by this. Default: brier, or rmse.")]


def cross_validate(
    database: Database,
    source: From,
    target: Target,
    algorithm: Algorithm = "cart",
    folds: Folds = None,
    holdout: Holdout = None,
    repeats: Repeats = 1,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Measure an algorithm on rows that it did not train on."""
    with connect(database, read_only=True) as warehouse:
        options = _options(folds, holdout, repeats, settings)
        print_result(warehouse.cross_validate(source, target, algorithm, **options), as_json)


def compare(
    database: Database,
    source: From,
    target: Target,
    algorithms: Annotated[str, Option(metavar="A,B")] = "cart,gbdt",
    folds: Folds = None,
    holdout: Holdout = None,
    repeats: Repeats = 1,
    metric: Metric = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate several algorithms on the same folds."""
    with connect(database, read_only=True) as warehouse:
        options = _options(folds, holdout, repeats, settings)
        names = parse_value("algorithms", algorithms)
        print_frame(warehouse.compare(source, target, names, metric=metric, **options), as_json)


def tune(
    database: Database,
    source: From,
    target: Target,
    grid: Annotated[list[str], Option(metavar="KEY=A,B", help="An option's values to try.")],
    algorithm: Algorithm = "cart",
    name: Annotated[str | None, Option(help="Store the best model under this name.")] = None,
    folds: Folds = None,
    holdout: Holdout = None,
    repeats: Repeats = 1,
    metric: Metric = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Try a grid of options by cross-validation."""
    axes = {
        key: [parse_value(key, value) for value in values.split(",") if value]
        for key, _, values in (axis.partition("=") for axis in grid)
    }
    with connect(database, read_only=name is None) as warehouse:
        options = _options(folds, holdout, repeats, settings)
        tuning = warehouse.tune(
            source, target, algorithm, grid=axes, metric=metric, name=name, **options
        )
    echo(
        to_json({"best": tuning.best, "results": frame_records(tuning.results)})
        if as_json
        else tuning
    )


ALL = (cross_validate, compare, tune)


def _options(
    folds: str | None, holdout: str | None, repeats: int, settings: list[str] | None
) -> dict[str, Any]:
    splits = {"folds": parse_value("folds", folds), "holdout": parse_value("holdout", holdout)}
    return splits | {"repeats": repeats} | parse_settings(settings)
