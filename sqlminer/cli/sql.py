"""`sqlminer sql`: a string, a script or a prompt."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from sqlminer.api.connecting import connect
from sqlminer.api.model import Model
from sqlminer.api.warehouse import Warehouse
from sqlminer.cli.arguments import AsJson, Database
from sqlminer.cli.printing import print_result, print_table
from sqlminer.errors import OptionError, SqlminerError
from sqlminer.sql.dialects import Dialect, dialect_named, using
from sqlminer.statements.tokens import Script


def sql(
    database: Database,
    statements: Annotated[
        str | None, Argument(metavar="[SQL]", help="Default: standard input, or a prompt.")
    ] = None,
    file: Annotated[Path | None, Option(help="Run this script.")] = None,
    create: Annotated[bool, Option("--create", help="Make DB if it is not there.")] = False,
    read_only: Annotated[
        bool, Option("--read-only", help="Leave DB open to other readers.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run SQL, with CREATE MODEL, ML.PREDICT and their kin."""
    if statements is not None and file is not None:
        raise OptionError("Give either SQL or --file, not both.")
    if statements is None and (file is not None or not sys.stdin.isatty()):
        statements = _read_script(file)
    with connect(database, create=create, read_only=read_only) as warehouse:
        if statements is None:
            _prompt(warehouse, as_json)
        else:
            _run(warehouse, statements, as_json)


def _read_script(file: Path | None) -> str:
    try:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except OSError as error:
        raise OptionError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise OptionError(f"{file or 'The script'} is not UTF-8 text. Save it as that.") from error


def _run(warehouse: Warehouse, script: str, as_json: bool) -> None:
    results = (result for result in warehouse.sql_results(script) if result is not None)
    for place, result in enumerate(results):
        if place and not as_json:
            echo()
        if isinstance(result, Model):
            print_result(result, as_json)
        else:
            print_table(*result, as_json)


def _prompt(warehouse: Warehouse, as_json: bool) -> None:
    with suppress(ImportError):  # Windows edits lines without it
        import readline  # noqa: F401 (gives input() editing and history)
    echo(
        "End each statement with a semicolon. Ctrl-C cancels, and Ctrl-D or exit leaves.", err=True
    )
    for script in _typed_statements(dialect_named(warehouse.dialect)):
        try:
            _run(warehouse, script, as_json)
        except SqlminerError as error:
            echo(f"Error: {error}", err=True)
        except KeyboardInterrupt:
            echo("Cancelled.", err=True)


def _typed_statements(dialect: Dialect) -> Iterator[str]:
    typed = ""
    while True:
        try:
            typed += input("     ...> " if typed else "sqlminer> ") + "\n"
        except KeyboardInterrupt:
            typed = ""
            echo(err=True)
        except EOFError:
            echo(err=True)
            return
        if typed.strip().rstrip(";").lower() in ("exit", "quit"):
            return
        with using(dialect):
            is_complete = Script(typed).is_complete
        if is_complete:
            yield typed
            typed = ""
