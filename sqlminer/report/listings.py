"""A linear model's coefficients and auto's leaderboard, as records and as cells of text."""

from sqlminer.learners.fitted import Trained
from sqlminer.models.coefficients import Coefficient, coefficients_of
from sqlminer.models.conditions import printable
from sqlminer.models.network import Network
from sqlminer.report.tables import aligned


def coefficient_cells(model: Network, most: int) -> tuple[list[list[str]], str]:
    """A header and the rows of the most important columns, and a line on what is not shown."""
    rows, importance = coefficients_of(model), model.importance()
    ranks = {feature.name: -importance[feature.column] for feature in model.features}
    rows.sort(key=lambda row: ranks.get(row.feature or "", -2.0))
    by_class = len(model.target.classes) > 2
    unit = f"log-odds of {printable(rows[0].label)}" if rows[0].label and not by_class else None
    cells = [["term", *["class"] * by_class, unit or "coefficient", "standard error"]]
    for row in rows[:most]:
        error = "-" if row.standard_error is None else f"{row.standard_error:.3g}"
        label = [printable(row.label or "")] * by_class
        cells.append([printable(_term(row)), *label, f"{row.coefficient:.6g}", error])
    more = len(rows) - most
    return cells, f"{more:,} more are in coefficients()." if more > 0 else ""


def coefficients_text(model: Network, most: int) -> str:
    cells, more = coefficient_cells(model, most)
    return "\n".join(filter(None, [aligned(cells), more]))


def leaderboard_records(trained: Trained) -> list[dict[str, object]]:
    """Best first."""
    board = trained.leaderboard
    metrics = dict.fromkeys(name for standing in board for name in standing.figures)
    return [
        {
            "algorithm": " ".join([s.algorithm, *(f"{n}={v}" for n, v in s.options.items())]),
            **{name: s.figures.get(name) for name in metrics},
            "folds": s.folds,
            "seconds": s.seconds,
            "remark": s.remark,
        }
        for s in board
    ]


def _term(row: Coefficient) -> str:
    ending = {
        "value": f" = {row.value!r}",
        "other": " is another value",
        "missing": " is missing",
        "wild": " is wild",
    }
    return "intercept" if row.feature is None else row.feature + ending.get(row.term, "")
