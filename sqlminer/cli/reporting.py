"""Commands that draw or list a model."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from sqlminer.cli.arguments import AsJson, Database, Name, Version
from sqlminer.cli.commands import stored_model
from sqlminer.cli.printing import print_frame


class Language(StrEnum):
    GRAPHVIZ = "graphviz"
    MERMAID = "mermaid"


def report(
    database: Database,
    name: Name,
    output: Annotated[Path | None, Option(metavar="FILE", help="Default: NAME.html.")] = None,
    source: Annotated[
        str | None, Option("--from", metavar="SOURCE", help="Labelled rows. Default: the holdout.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace a file that is not a report.")
    ] = False,
    version: Version = None,
) -> None:
    """Write a model's report as one HTML page."""
    # A model's name may hold a slash, which must not choose a folder.
    default = re.sub(r"[^\w.-]+", "_", name) + ".html"
    with stored_model(database, name, version) as model:
        echo(f"Wrote {model.report(output or default, source, replace=replace)}.", err=True)


def diagram(
    database: Database,
    name: Name,
    language: Annotated[Language, Option("--format")] = Language.GRAPHVIZ,
    version: Version = None,
) -> None:
    """Print a tree as Graphviz or Mermaid text."""
    with stored_model(database, name, version) as model:
        echo(model.to_mermaid() if language is Language.MERMAID else model.to_graphviz())


def coefficients(
    database: Database, name: Name, version: Version = None, as_json: AsJson = False
) -> None:
    """Print a linear model's coefficients, with their standard errors."""
    with stored_model(database, name, version) as model:
        terms = model.coefficients()
    if not as_json:
        # Fixed decimals would print the slope of a date, or of any large unit, as zero.
        for column in ("coefficient", "standard_error"):
            terms[column] = terms[column].map("{:.6g}".format, na_action="ignore")
    print_frame(terms, as_json)


ALL = (report, diagram, coefficients)
