"""Turns pyspark's exceptions into one message with a next step."""

import re

from sqlminer.errors import EngineError

_GONE = "The connection to Spark is gone. Connect again: scratch data went with the session."
_NEXT_STEPS = {
    "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND": "An executor was lost with its scratch data. Run it again.",
    "OutOfMemory": "Give the executors more memory, or train with a smaller sample.",
    "Permission denied": "Ask the owner for that privilege.",
    "cancelled": "Something else stopped the job. Run it again.",
    "timeout|timed out": "Raise that timeout, or train on fewer rows.",
}
_SIGNS_OF_LOSS = re.compile(
    r"stopped SparkContext|SparkContext.* (shut down|stopped)|SESSION_(CLOSED|NOT_FOUND|CHANGED)"
    r"|NO_ACTIVE_SESSION|RETRIES_EXCEEDED|UNAVAILABLE|Java side is empty|Connection re(fused|set)"
    r"|Error while (sending|receiving)|An error occurred while calling \S+$"
)


def explain_failure(error: Exception, sql: str | None) -> EngineError:
    text = str(error)
    if _SIGNS_OF_LOSS.search(text):
        return EngineError(_GONE, sql)
    # What follows the first line is a plan or a stack trace.
    lines = re.sub(r"^An error occurred while calling \S+\n: ", "", text).strip().splitlines()
    cause = re.split(r" ?SQLSTATE|; line \d+", lines[0] if lines else "")[0][:500].rstrip(".")
    step = next((step for sign, step in _NEXT_STEPS.items() if re.search(sign, cause)), "")
    return EngineError(f"Spark: {cause}. {step}".strip(), sql)
