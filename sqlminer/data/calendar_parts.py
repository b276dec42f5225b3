"""Finds the calendar parts that only restate their date, as the month does within one year."""

import msgspec

from sqlminer.data.features import Feature
from sqlminer.data.labelled import Labelled
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.sql.unpivoting import unpivoted

_DAY = 86_400
CYCLE_SECONDS = {"month": 365.25 * _DAY, "isodow": 7 * _DAY, "hour": _DAY}
# On average, of a part's values. Up to here, at least half of them were seen in one cycle only.
_FEW_CYCLES = 1.5


def date_of(part: Feature) -> Feature:
    """The time that a calendar part is taken from, as a number of seconds."""
    return msgspec.structs.replace(part, ordered=True, part="epoch")


def without_restating_parts(
    engine: Engine, rows: Labelled, features: list[Feature]
) -> list[Feature]:
    """Keeps a calendar part only if its values recur from one year, week or day to another.

    Otherwise each value stands for one stretch of dates. A learner that can follow any curve of
    the date gains nothing from it, and would take next January for the last one.
    """
    parts = [feature for feature in features if feature.part in CYCLE_SECONDS]
    if not parts:
        return features
    lists = {
        "slot": [sql.number(slot) for slot in range(len(parts))],
        "part": [sql.cast(part.value(rows.inputs[part.column]), "BIGINT") for part in parts],
        "cycles": [
            sql.over(
                date_of(part).value(rows.inputs[part.column]),
                sql.double(CYCLE_SECONDS[str(part.part)]),
            )
            for part in parts
        ],
    }
    found = engine.rows(render("numeric/cycles", entries=unpivoted(rows.query, [], lists)))
    restating = {parts[slot] for slot, values, cycles in found if cycles <= _FEW_CYCLES * values}
    return [feature for feature in features if feature not in restating]
