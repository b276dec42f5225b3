"""Turns pyspark's exceptions into one message with a next step."""

import re

from py4j.protocol import Py4JError, Py4JNetworkError

from sqlminer.errors import EngineError

_GONE = "The connection to Spark is gone. Connect again: scratch data went with the session."
_NEXT_STEPS = {
    "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND": "An executor was lost with its scratch data. Run it again.",
    "OutOfMemory": "Give the driver or the executors more memory, or train with a smaller sample.",
    "Permission denied": "Ask the owner for that privilege.",
    "cancelled": "Something else stopped the job. Run it again.",
    "timeout|timed out": "Raise that timeout, or train on fewer rows.",
}
# How the first line starts. What follows may quote a user's values, or another server's error.
_SIGNS_OF_LOSS = re.compile(
    r"\[(INVALID_HANDLE\.SESSION|NO_ACTIVE_SESSION|RETRIES_EXCEEDED)|<_\w+ of RPC"
    r"|([\w.]+: )?(Cannot call methods on a stopped SparkContext|SparkContext has been shutdown)"
)


def explain_failure(error: Exception, sql: str | None) -> EngineError:
    text = str(error)
    # What follows the first line is a plan or a stack trace.
    lines = re.sub(r"^An error occurred while calling \S+\n: ", "", text).strip().splitlines()
    if lines and lines[0].endswith("Boxed Exception"):  # Scala's wrapper of a fatal error
        lines = re.findall(r"^Caused by: (.*)", text, re.M) or lines
    cause = re.split(r" ?SQLSTATE|; line \d+", lines[0] if lines else "")[0][:500].rstrip(".")
    is_unanswered = (
        isinstance(error, ConnectionError | Py4JNetworkError) or type(error) is Py4JError
    )
    if is_unanswered or _SIGNS_OF_LOSS.match(cause):
        return EngineError(_GONE, sql)
    step = next((step for sign, step in _NEXT_STEPS.items() if re.search(sign, cause)), "")
    return EngineError(f"Spark: {cause}. {step}".strip(), sql)
