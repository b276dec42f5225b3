"""The commands for word segmentation."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from sqlminer.api.connecting import connect
from sqlminer.cli.arguments import AsJson, Database, From, Version
from sqlminer.cli.commands import opened_for_training
from sqlminer.cli.printing import print_result
from sqlminer.errors import OptionError


def train_segmenter(
    database: Database,
    source: From,
    column: Annotated[str, Option(help="Sentences with spaces between words, or lists of words.")],
    order: Annotated[int, Option(help="1, 2 or 3: the words counted together.")] = 2,
    name: Annotated[str | None, Option(help="Default: named after the column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a word segmenter, store it and print its summary."""
    name = column if name is None else name
    with opened_for_training(database, source) as warehouse:
        print_result(warehouse.train_segmenter(source, column, order=order, name=name), as_json)


def segment(
    database: Database,
    name: Annotated[str, Argument(metavar="NAME", help="A stored segmenter.")],
    source: From,
    column: Annotated[str, Option(help="The text to split.")],
    into: Annotated[str | None, Option(help="Write this table.")] = None,
    view: Annotated[str | None, Option(help="Create this view.")] = None,
    output: Annotated[Path | None, Option(help="Write this Parquet or CSV file.")] = None,
    words: Annotated[str, Option("--as", help="The name of the new column.")] = "words",
    replace: Annotated[
        bool, Option("--replace", help="Replace what this segmenter did not make.")
    ] = False,
    version: Version = None,
) -> None:
    """Split text into words, in a table, a view or a file."""
    if [into, view, output].count(None) != 2:
        raise OptionError("Say where the words go, with one of --into, --view and --output.")
    with connect(database, read_only=output is not None) as warehouse:
        segmenter = warehouse.segmenter(name, version)
        if destination := into or output:
            rows = segmenter.segment(
                source, column, into=destination, replace=replace, output=words
            )
            echo(f"Wrote {rows:,} rows to {destination}.", err=True)
        else:
            segmenter.create_view(source, column, view or "", replace=replace, output=words)
            echo(f"Created the view {view}.", err=True)


ALL = (train_segmenter, segment)
