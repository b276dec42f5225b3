"""The `sqlminer` command: its commands, and how it ends on an error."""

import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from importlib import metadata
from typing import Annotated

import typer

from sqlminer.cli import commands, operating, reporting, segmenting, selecting
from sqlminer.cli.arguments import as_flags
from sqlminer.cli.demo import demo
from sqlminer.cli.printing import WithoutPasswords
from sqlminer.cli.sql import sql
from sqlminer.errors import SqlminerError

app = typer.Typer(
    help="Train models inside the database, and publish them as SQL.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Callable[..., None]] = [demo, *commands.ALL, sql, *operating.ALL]
_COMMANDS += [*selecting.ALL, *reporting.ALL, *segmenting.ALL]
for command in _COMMANDS:
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo("sqlminer " + metadata.version("sqlminer"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        with warnings.catch_warnings(), redirect_stderr(WithoutPasswords(sys.stderr)):
            warnings.showwarning = lambda message, *_, **__: typer.echo(
                f"Warning: {message}", err=True
            )
            app(arguments, prog_name="sqlminer")
    except SqlminerError as error:
        typer.echo(f"Error: {as_flags(str(error))}", err=True)
        sys.exit(1)
    except OSError as error:  # such as output that is sent to a full disk
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
