"""The dialects that models can be written in."""

from sqlminer.errors import OptionError

DIALECTS = ("duckdb",)


def check_dialect(dialect: str) -> None:
    if dialect not in DIALECTS:
        raise OptionError(
            f"Models cannot be written in the dialect {dialect!r}. Use: {', '.join(DIALECTS)}."
        )
