"""A model's quality as plain text."""

from collections.abc import Mapping

from sqlminer.metrics.evaluation import Figures
from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned

_MOST_LABELS_SHOWN = 12


def evaluation_text(figures: Figures) -> str:
    text = quality_table({"model": figures})
    if not 0 < len(figures.labels) <= _MOST_LABELS_SHOWN:
        return text
    cells = {(actual, predicted): weight for actual, predicted, weight in figures.cells}
    places, labels = range(len(figures.labels)), list(map(printable, figures.labels))
    rows = [[labels[a], *(f"{cells.get((a, p), 0):,.10g}" for p in places)] for a in places]
    return text + "\n\n" + aligned([["actual \\ predicted", *labels], *rows])


def quality_table(parts: Mapping[str, Figures]) -> str:
    def shown(value: float | None, digits: str = ".4f") -> str:
        return "-" if value is None else format(value, digits)

    rows = []
    for name, f in parts.items():
        if f.rmse is None:
            header = ["", "rows", "accuracy", "majority baseline", "AUC"]
            rows.append(
                [name, f"{f.rows:,}", *map(shown, (f.accuracy, f.baseline_accuracy, f.auc))]
            )
        else:
            header = ["", "rows", "RMSE", "mean baseline"]
            rows.append([name, f"{f.rows:,}", shown(f.rmse, ".6g"), shown(f.baseline_rmse, ".6g")])
    return aligned([header, *rows])
