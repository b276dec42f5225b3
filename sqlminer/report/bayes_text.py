"""The probability tables of naive Bayes as text."""

from itertools import groupby, islice

from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_tables import table_rows
from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned


def tables_text(model: NaiveBayes, most: int | None = None) -> str:
    """One column for each class. A feature shows its `most` likeliest values."""
    lines = [["", *map(printable, model.target.classes)]]
    for feature, group in groupby(table_rows(model), key=lambda row: row[0]):
        rows = list(group)
        if most and len(rows) > most:
            rows.sort(key=lambda row: -max(row[3]))
        lines += [[printable(feature)]] if feature is not None else []
        for _, value, statistic, estimates in islice(rows, most):
            name = statistic if value is None else printable(value) or "''"
            lines.append(["  " * (feature is not None) + name, *(f"{e:.4g}" for e in estimates)])
        if most and len(rows) > most:
            lines.append([f"  and {len(rows) - most:,} more"])
    return aligned([line + [""] * (len(lines[0]) - len(line)) for line in lines])
