"""A model's quality as the tables and charts of a page."""

from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup

from sqlminer.data.target import Target
from sqlminer.metrics.figures import Figures
from sqlminer.metrics.frames import calibration_frame, confusion_frame, roc_frame
from sqlminer.metrics.summaries import baseline_scalars, class_records, scalars
from sqlminer.report.charts import Line, curves
from sqlminer.report.colours import PALETTE, class_colour
from sqlminer.report.quality import BY_CLASS, digits_of, shown_figure, title_of

_MOST_LABELS = 20


@dataclass(frozen=True)
class Table:
    """Each row starts with its name."""

    header: list[str]
    rows: list[list[str]]
    aside: str = ""


@dataclass(frozen=True)
class Matrix:
    labels: list[str]
    rows: list[list[float]]
    pooled: int


@dataclass(frozen=True)
class Chart:
    title: str
    aside: str
    svg: Markup
    lines: list[Line]


def quality_table(parts: Mapping[str, Figures], target: Target) -> Table:
    """A column for each set of rows, with the baseline beside the first."""
    (name, first), *others = parts.items()
    columns = [
        (name, first.rows, scalars(first, target)),
        ("baseline", first.rows, baseline_scalars(first, target)),
        *((other, figures.rows, scalars(figures, target)) for other, figures in others),
    ]
    rows = [["rows", *(f"{count:,}" for _, count, _ in columns)]]
    for figure in columns[0][2]:
        digits = digits_of(figure)
        rows.append(
            [title_of(figure), *(shown_figure(values[figure], digits) for *_, values in columns)]
        )
    aside = "The baseline always predicts the mean of the training rows."
    if target.classes:
        aside = "The baseline always predicts the commonest class of the training rows. "
        if target.positive is None:
            aside += "Precision, recall, specificity and F1 are macro averages."
        else:
            aside += f"The positive class is {target.classes[target.positive]}."
    return Table(["", *(name for name, _, _ in columns)], rows, aside)


def class_values(figures: Figures, target: Target) -> dict[str, object]:
    """The confusion matrix and the figures by class, for a template."""
    if not target.classes:
        return {"matrix": None, "classes": None}
    records = class_records(figures, target)
    kept = _commonest({place: r["support"] for place, r in enumerate(records)}, _MOST_LABELS)
    rows = [
        [
            figures.labels[place],
            shown_figure(round(records[place]["support"], 2), ",.10g"),
            *(shown_figure(records[place][name]) for name in BY_CLASS),
        ]
        for place in kept
    ]
    aside = f"The {len(kept)} commonest of {len(records):,}." if len(kept) < len(records) else ""
    header = ["class", "support", *map(title_of, BY_CLASS)]
    return {"matrix": _matrix(figures, target, kept), "classes": Table(header, rows, aside)}


def class_charts(figures: Figures, target: Target) -> list[Chart]:
    """None where the rows have only one class, since nothing can then be ranked."""
    supports = {
        place: max(curve.true_positives)
        for place, curve in enumerate(figures.curves)
        if figures.class_aucs[place] is not None
    }
    if len(target.classes) == 2:
        supports = {place: size for place, size in supports.items() if place == target.positive}
    roc, calibration = [], []
    for number, place in enumerate(_commonest(supports, len(PALETTE))):
        label = target.classes[place]
        # Past the palette's end, two classes' own colours could be the same.
        few = len(target.classes) <= len(PALETTE)
        colour = class_colour(target, place) if few else PALETTE[number]
        points, bins = roc_frame(figures, target, label), calibration_frame(figures, target, label)
        x, y = list(points["false_positive_rate"]), list(points["true_positive_rate"])
        roc.append(Line(f"{label}, AUC {shown_figure(figures.class_aucs[place])}", colour, x, y))
        calibration.append(Line(label, colour, list(bins["predicted"]), list(bins["actual"])))
    if not roc:
        return []
    some = f" The {len(roc)} commonest classes are shown." if len(roc) < len(supports) else ""
    return [
        Chart(
            "ROC",
            "Nearer the top left is better. The diagonal is chance." + some,
            curves(roc, "False positive rate", "True positive rate"),
            roc,
        ),
        Chart(
            "Calibration",
            "On the diagonal, probabilities are as often right as they say." + some,
            curves(calibration, "Predicted probability", "Actual share", dots=True),
            calibration,
        ),
    ]


def _commonest(sizes: Mapping[int, float], most: int) -> list[int]:
    return sorted(sorted(sizes, key=lambda place: -sizes[place])[:most])


def _matrix(figures: Figures, target: Target, kept: list[int]) -> Matrix:
    weights = confusion_frame(figures, target).to_numpy()
    labels, groups = [figures.labels[place] for place in kept], [[place] for place in kept]
    if rest := sorted(set(range(len(weights))) - set(kept)):
        labels, groups = [*labels, "(others)"], [*groups, rest]
    rows = [[float(weights[a][:, p].sum()) for p in groups] for a in groups]
    return Matrix(labels, rows, len(rest))
