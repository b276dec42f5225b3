"""Turns psycopg's exceptions into one message with a next step."""

import psycopg

from sqlminer.errors import EngineError

# By SQLSTATE.
_NEXT_STEPS = {
    "25006": "Connect to the primary server, without read_only and as a role that may write.",
    "25P02": "Roll back the transaction that is open on this connection.",
    "2BP01": "Drop what depends on it first, or choose another name.",
    "42501": "Ask the owner for that privilege, or connect as a role that has it.",
    "53100": "Free some space on the server, or train with a smaller sample.",
    "53200": "Train with a smaller sample.",
    "55P03": "Another session holds a lock. Try again when it has finished.",
    "57014": "Raise statement_timeout for this role, or train on fewer rows.",
}


def explain_failure(error: psycopg.Error, sql: str | None, *, is_lost: bool) -> EngineError:
    cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
    if is_lost:
        return EngineError(
            f"The connection to PostgreSQL is gone: {cause}. Connect again. Nothing is half "
            "written, and the next run removes this one's scratch tables.",
            sql,
        )
    step = _NEXT_STEPS.get(error.sqlstate or "", error.diag.message_hint or "")
    return EngineError(f"PostgreSQL: {cause}. {step}".strip(), sql)
