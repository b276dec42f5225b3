"""What a model predicts: classes or a number."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from msgspec import Struct

from sqlminer.data.options import DataOptions, Label
from sqlminer.errors import DataError, OptionError, suggest
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.types import NUMBERS, Kind, comparable_type, kind_of, typed_list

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

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def class_index(self, value: Expr) -> Expr:
        """From 0, or NULL for a label that training did not see."""
        labels = typed_list(self.classes, comparable_type(self.type))
        return sql.minus(sql.call("list_position", labels, value), sql.number(1))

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
    weights = [1.0] * len(classes)
    if isinstance(options.class_weight, dict):
        for label, weight in options.class_weight.items():
            weights[_find_class(plain, label, "class_weight")] = weight
    elif options.class_weight == "balanced":
        weights = [sum(sizes) / len(sizes) / size for size in sizes]
    positive = _positive(plain, sizes, options.positive)
    return Target(name, type_name, plain.classes, tuple(weights), positive, safe_suffixes(classes))


def number_target(name: str, type_name: str, options: DataOptions) -> Target:
    for option in ("class_weight", "positive"):
        if getattr(options, option) is not None:
            raise OptionError(
                f"{option} needs classes, but {name!r} is taken as a number. "
                "Drop the option, or pass task='classification'."
            )
    return Target(name, type_name)


def _positive(target: Target, sizes: Sequence[float], asked: Label | None) -> int | None:
    if asked is not None:
        return _find_class(target, str(asked), "positive")
    if len(target.classes) != 2:
        return None
    for index, label in enumerate(target.classes):
        if label.lower() in ("true", "1", "1.0"):
            return index
    return 0 if sizes[0] < sizes[1] else 1


def _find_class(target: Target, label: str, option: str) -> int:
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
