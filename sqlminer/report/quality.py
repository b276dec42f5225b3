"""A model's quality as plain text."""

from collections.abc import Mapping

from sqlminer.data.target import Target
from sqlminer.metrics.figures import Figures
from sqlminer.metrics.summaries import average_records, baseline_scalars, class_records, scalars
from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned

_MOST_LABELS_SHOWN = 12
TITLES = {
    "recall": "recall (sensitivity)",
    "f1": "F1",
    "auc": "AUC",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
}


def evaluation_text(figures: Figures, target: Target) -> str:
    sections = [heading(figures, target) + "\n" + _beside_baseline(figures, target)]
    if target.classes:
        sections.append(classes_table(figures, target))
        sections.append(confusion_table(figures))
    return "\n\n".join(filter(None, sections))


def quality_table(parts: Mapping[str, Figures]) -> str:
    """The main figures, in one line for each set of rows."""
    rows = []
    for name, f in parts.items():
        if f.labels:
            header = ["", "rows", "accuracy", "majority baseline", "AUC"]
            cells = [shown_figure(value) for value in (f.accuracy, f.baseline_accuracy, f.auc)]
        else:
            header = ["", "rows", "RMSE", "mean baseline", "R2"]
            cells = [
                shown_figure(f.rmse, ".6g"),
                shown_figure(f.baseline_rmse, ".6g"),
                shown_figure(f.r2),
            ]
        rows.append([name, f"{f.rows:,}", *cells])
    return aligned([header, *rows])


def classes_table(figures: Figures, target: Target) -> str:
    """Each label, where there are few, and the averages."""
    names = ("precision", "recall", "specificity", "f1", "auc")
    rows = [["class", "support", "precision", "recall", "specificity", "F1", "AUC"]]
    if len(figures.labels) <= _MOST_LABELS_SHOWN:
        for label, record in zip(figures.labels, class_records(figures, target), strict=True):
            support = shown_figure(record["support"], ",.10g")
            rows.append(
                [printable(label), support, *(shown_figure(record[name]) for name in names)]
            )
    for record in average_records(figures, target):
        rows.append([record["average"] + " average", "", *(shown_figure(record[n]) for n in names)])
    return aligned(rows)


def confusion_table(figures: Figures) -> str:
    if len(figures.labels) > _MOST_LABELS_SHOWN:
        return f"The {len(figures.labels):,} labels are in per_class() and confusion."
    cells = {(actual, predicted): weight for actual, predicted, weight in figures.cells}
    places, labels = range(len(figures.labels)), list(map(printable, figures.labels))
    rows = [[labels[a], *(f"{cells.get((a, p), 0):,.10g}" for p in places)] for a in places]
    return aligned([["actual \\ predicted", *labels], *rows])


def heading(figures: Figures, target: Target) -> str:
    text = f"{target.expression} on {figures.rows:,} {'row' if figures.rows == 1 else 'rows'}"
    if target.positive is not None:
        text += f", positive {target.classes[target.positive]}"
    elif target.classes:
        text += ", rates as macro averages"
    return printable(text)


def _beside_baseline(figures: Figures, target: Target) -> str:
    baseline = baseline_scalars(figures, target)
    rows = [["", "model", "majority baseline" if target.classes else "mean baseline"]]
    for name, value in scalars(figures, target).items():
        digits = ".6g" if name in ("rmse", "mae") else "z.4f"
        title = TITLES.get(name, name.replace("_", " "))
        rows.append([title, shown_figure(value, digits), shown_figure(baseline[name], digits)])
    return aligned(rows)


def shown_figure(value: float | None, digits: str = "z.4f") -> str:
    return "-" if value is None else format(value, digits)
