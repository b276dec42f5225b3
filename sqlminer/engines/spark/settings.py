"""The session settings that suit generated SQL. One that the user has set is left as it is."""

import re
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
    # The planner's constraints double with each class's probability.
    "spark.sql.constraintPropagation.enabled": "false",
}
# By a statement's length without its strings. Past the first, one method for a whole stage is too
# long to use, and compiling it can take all the driver's memory. Past the second, any code can.
_ABOVE_LENGTH = {
    8_000: {
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.subexpressionElimination.enabled": "false",
    },
    400_000: {"spark.sql.codegen.factoryMode": "NO_CODEGEN"},
}
_STRING = re.compile(r"'[^']*'")
_REFUSALS = PySparkException, Py4JError, ConnectionError


def for_statement(text: str) -> dict[str, str]:
    length = len(_STRING.sub("", text))
    needed = (settings for most, settings in _ABOVE_LENGTH.items() if length > most)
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
