"""The session settings that suit generated SQL. One that the user has set is left as it is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

FOR_A_CALL = {
    # The JVM never compiles a longer method, and by default Spark runs it all the same.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # Up to the default of 200, each task writes a file for each partition, and above it just one.
    "spark.sql.shuffle.partitions": "201",
}
# Compiling a long CASE as one method takes the driver's memory as the square of its branches.
_ABOVE_BRANCHES = {
    1_000: {
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.subexpressionElimination.enabled": "false",
    },
    10_000: {"spark.sql.codegen.factoryMode": "NO_CODEGEN"},
}
_REFUSALS = PySparkException, Py4JError, ConnectionError


def for_statement(text: str) -> dict[str, str]:
    branches = text.count(" WHEN ")
    needed = (settings for most, settings in _ABOVE_BRANCHES.items() if branches > most)
    return {name: value for settings in needed for name, value in settings.items()}


@contextmanager
def applied(session: Any, settings: Mapping[str, str]) -> Iterator[None]:
    """They change no result, so a server that refuses them is no reason to stop."""
    changed = []
    try:
        for name, value in settings.items():
            with suppress(*_REFUSALS):
                if session.conf.get(name, None) is None:
                    changed.append(name)
                    session.conf.set(name, value)
        yield
    finally:
        for name in changed:
            with suppress(*_REFUSALS):
                session.conf.unset(name)
