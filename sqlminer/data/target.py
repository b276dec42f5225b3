"""What a model predicts: classes or a number."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from msgspec import Struct
from msgspec.structs import replace

from sqlminer.data.options import Costs, DataOptions, Label
from sqlminer.errors import DataError, OptionError, suggest
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.types import NUMBERS, Kind, comparable_type, kind_of, position_in

MAX_CLASSES = 1000
_MAX_INTEGER_CLASSES = 20


class Target(Struct, frozen=True, omit_defaults=True):
    expression: str
    type: str
    classes: tuple[str, ...] = ()
    """Labels as the engine prints them; none for regression."""
    class_weights: tuple[float, ...] = ()
    positive: int | None = None
    suffixes: tuple[str, ...] = ()
    """What each class is called in the name of its probability column."""
    threshold: float | None = None
    costs: tuple[tuple[float, ...], ...] = ()
    """By actual class, the cost of predicting each class."""

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def decide(self, probabilities: Sequence[float]) -> int:
        """The class to predict. `models.scoring` writes the same choice in SQL."""
        merits = list(probabilities)
        if self.costs:
            pairs = list(zip(probabilities, self.costs, strict=True))
            merits = [sum(-row[k] * p for p, row in pairs) for k in range(len(merits))]
        elif self.threshold is not None and self.positive is not None:
            merits[self.positive] = 2 if probabilities[self.positive] >= self.threshold else -1
        return merits.index(max(merits))

    def class_index(self, value: Expr) -> Expr:
        """From 0, or NULL for a label that training did not see."""
        place = position_in(self.classes, comparable_type(self.type), value)
        return sql.minus(place, sql.number(1))

    def value_of(self, label: str) -> Label:
        """A label as a Python value, where one holds it exactly."""
        kind = kind_of(self.type)
        if kind is Kind.BOOLEAN:
            return label == "true"
        return int(label) if kind is Kind.INTEGER else float(label) if kind is Kind.FLOAT else label


def is_classification(name: str, type_name: str, distinct: int, task: str | None) -> bool:
    """`distinct` need only be exact up to MAX_CLASSES."""
    kind = kind_of(type_name)
    if task is None and kind in NUMBERS:
        return distinct == 2 or (kind is Kind.INTEGER and distinct <= _MAX_INTEGER_CLASSES)
    if task == "regression":
        if kind not in NUMBERS and kind is not Kind.BOOLEAN:
            raise DataError(f"Regression needs numbers, but {name!r} is {type_name}. Cast it.")
        return False
    if task is None and kind not in (Kind.TEXT, Kind.BOOLEAN) and distinct > 2:
        raise DataError(
            f"The target {name!r} is a {type_name}. Turn it into a number or a condition, "
            "or pass task='classification'."
        )
    if distinct > MAX_CLASSES:
        raise DataError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Group them, or cast the target to a number for regression."
        )
    return True


def class_order(label: str, type_name: str) -> Decimal | str:
    return Decimal(label) if kind_of(type_name) in NUMBERS else label


def class_target(
    name: str, type_name: str, classes: Sequence[str], sizes: Sequence[float], options: DataOptions
) -> Target:
    """`sizes` are the classes' total weights in the training rows."""
    plain = Target(name, type_name, tuple(classes))
    positive = _positive(plain, sizes, options.positive)
    return refit_target(replace(plain, positive=positive), sizes, options)


def refit_target(target: Target, sizes: Sequence[float], options: DataOptions) -> Target:
    """The target for rows whose classes have these sizes. A class of size 0 is dropped."""
    if options.threshold is not None and (options.costs is not None or target.positive is None):
        raise OptionError(
            "Give either threshold or costs, not both."
            if options.costs is not None
            else "threshold needs to know which class it is for. Name it with positive=."
        )
    kept = [index for index, size in enumerate(sizes) if size > 0]
    weights = [1.0] * len(sizes)
    if isinstance(options.class_weight, dict):
        for label, weight in options.class_weight.items():
            weights[find_class(target, label, "class_weight")] = weight
    elif options.class_weight == "balanced":
        weights = [sum(sizes) / len(kept) / (size or 1) for size in sizes]
    costs = None if options.costs is None else cost_matrix(target, options.costs)
    classes = tuple(target.classes[index] for index in kept)
    return replace(
        target,
        classes=classes,
        class_weights=tuple(weights[index] for index in kept),
        positive=kept.index(target.positive) if target.positive in kept else None,
        suffixes=safe_suffixes(classes),
        threshold=options.threshold,
        costs=tuple(tuple(costs[i][j] for j in kept) for i in kept) if costs else (),
    )


def cost_matrix(target: Target, costs: Costs) -> Sequence[Sequence[float]]:
    """Actual classes down and predicted ones across. Unlisted mistakes cost 1."""
    size = len(target.classes)
    if isinstance(costs, dict):
        matrix = [[float(i != j) for j in range(size)] for i in range(size)]
        for actual, row in costs.items():
            for predicted, cost in row.items():
                place = find_class(target, actual, "costs")
                matrix[place][find_class(target, predicted, "costs")] = cost
        return matrix
    if [len(row) for row in costs] != [size] * size:
        raise OptionError(
            f"costs needs {size} rows of {size} numbers: actual classes down and predicted across, "
            f"in the order {', '.join(target.classes[:10])}."
        )
    return costs


def number_target(name: str, type_name: str, options: DataOptions) -> Target:
    target = Target(name, type_name)
    for option in ("class_weight", "positive", "threshold", "costs"):
        if getattr(options, option) is not None:
            require_classes(target, option, "Drop the option")
    return target


def require_classes(target: Target, what: str, way_out: str) -> None:
    if not target.classes:
        raise OptionError(
            f"{what} needs classes, but {target.expression!r} is taken as a number. "
            f"{way_out}, or pass task='classification'."
        )


def _positive(target: Target, sizes: Sequence[float], asked: Label | None) -> int | None:
    if asked is not None:
        return find_class(target, str(asked), "positive")
    if len(target.classes) != 2:
        return None
    for index, label in enumerate(target.classes):
        if label.lower() in ("true", "1", "1.0"):
            return index
    return 0 if sizes[0] < sizes[1] else 1


def find_class(target: Target, label: str, option: str) -> int:
    if label in target.classes:
        return target.classes.index(label)
    folded = [known.lower() for known in target.classes]
    if label.lower() in ("true", "false") and label.lower() in folded:
        return folded.index(label.lower())
    if kind_of(target.type) is not Kind.TEXT and _number(label) is not None:
        for index, known in enumerate(target.classes):
            if _number(known) == _number(label):
                return index
    raise OptionError(
        f"{option} names {label!r}, which is not a class of {target.expression!r}. "
        + suggest(label, target.classes)
    )


def _number(label: str) -> Decimal | None:
    try:
        return Decimal({"true": "1", "false": "0"}.get(label.lower(), label))
    except InvalidOperation:
        return None
