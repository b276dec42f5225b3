"""A drift check as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlminer.models.conditions import printable
from sqlminer.report.tables import records_text

Records = Sequence[Mapping[str, Any]]


def drift_text(
    label: object,
    periods: Records,
    columns: Records,
    unseen: Records,
    alarms: Sequence[str],
    notes: Sequence[str],
) -> str:
    subject = "Means of the target" if label is None else f"Rates of the class {label}"
    filled = [name for name in periods[0] if any(each[name] is not None for each in periods)]
    by_period = [{name: each[name] for name in filled} for each in periods]
    sections = [f"{printable(subject)}\n{records_text(by_period)}"]
    if columns:
        sections.append(f"PSI of each column\n{records_text(_by_column(columns))}")
    if unseen:
        sections.append(f"Unseen categories\n{records_text(unseen)}")
    for title, lines in (("Notes", notes), ("Alarms", alarms)):
        if lines:
            sections.append("\n".join([title, *("  " + printable(line) for line in lines)]))
    return "\n\n".join(sections + ["No alarms."] * (not alarms))


def _by_column(columns: Records) -> Records:
    """The latest period and the worst, most moved column first."""
    summary = []
    for name in dict.fromkeys(each["column"] for each in columns):
        own = [each for each in columns if each["column"] == name]
        row = {"column": name, "latest": own[-1]["psi"]}
        if len(own) > 1:
            worst = max(own, key=lambda each: each["psi"])
            row |= {"highest": worst["psi"], "in period": worst["period"]}
        summary.append(row)
    return sorted(summary, key=lambda row: -row["latest"])
