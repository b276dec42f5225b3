"""A model's versions as plain text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sqlminer.models.conditions import printable
from sqlminer.report.tables import records_text

_TOO_WIDE = ("target", "source", "options", "views")


def versions_text(records: Sequence[Mapping[str, Any]]) -> str:
    """A table of figures, and then each version's recipe."""
    table = [
        {name: value for name, value in each.items() if name not in _TOO_WIDE}
        | {"live": "*" * each["live"], "views": ", ".join(each["views"])}
        for each in records
    ]
    recipes = [
        printable(
            f"{each['version']}: {each['target']} from {' '.join(each['source'].split())}"
            + "".join(
                f"; {name}={json.dumps(value, ensure_ascii=False)}"
                for name, value in each["options"].items()
            )
        )
        for each in records
    ]
    return "\n".join([records_text(table), "", *recipes])
