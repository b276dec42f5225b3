"""A model's quality as plain text."""

from collections.abc import Mapping

from sqlminer.data.target import Target
from sqlminer.metrics.figures import Figures
from sqlminer.metrics.summaries import average_records, baseline_scalars, class_records, scalars
from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned

_MOST_LABELS_SHOWN = 12
BY_CLASS = ("precision", "recall", "specificity", "f1", "auc")
_TITLES = {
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


def quality_lines(parts: Mapping[str, Figures]) -> str:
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
    rows = [["class", "support", "precision", "recall", "specificity", "F1", "AUC"]]
    if len(figures.labels) <= _MOST_LABELS_SHOWN:
        for label, record in zip(figures.labels, class_records(figures, target), strict=True):
            support = shown_figure(record["support"], ",.10g")
            rows.append(
                [printable(label), support, *(shown_figure(record[name]) for name in BY_CLASS)]
            )
    for record in average_records(figures, target):
        rows.append(
            [record["average"] + " average", "", *(shown_figure(record[n]) for n in BY_CLASS)]
        )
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
        shown = (shown_figure(each, digits_of(name)) for each in (value, baseline[name]))
        rows.append([title_of(name), *shown])
    return aligned(rows)


def title_of(figure: str) -> str:
    return _TITLES.get(figure, figure.replace("_", " "))


def digits_of(figure: str) -> str:
    return ".6g" if figure in ("rmse", "mae") else "z.4f"


def shown_figure(value: float | None, digits: str = "z.4f") -> str:
    return "-" if value is None else format(value, digits)
