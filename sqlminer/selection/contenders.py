"""Turns the arguments of `compare` and `tune` into contenders."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod

from sqlminer.errors import OptionError, suggest
from sqlminer.learners.options import parse_options
from sqlminer.learners.registry import find_learner
from sqlminer.selection.cross_validation import Contender

Options = Mapping[str, object]

MAX_CONTENDERS = 500
# These settle the rows, the columns and the splits, so all contenders must share them.
_SHARED = (
    "features",
    "exclude",
    "categorical",
    "task",
    "weight",
    "holdout",
    "group",
    "key",
    "seed",
    "positive",
)


def contender(
    algorithm: str, options: Options, own: Options | None = None, label: str = ""
) -> Contender:
    if clash := [name for name in own or {} if name in _SHARED]:
        raise OptionError(
            f"{clash[0]} must be the same for every model. Give it as a plain option."
        )
    parsed = parse_options(find_learner(algorithm).options, {**options, **(own or {})}, algorithm)
    return Contender(label or algorithm, algorithm, parsed)


def to_compare(algorithms: Sequence[str | Options], options: Options) -> list[Contender]:
    """Each is a name, or a mapping with `algorithm` and its own options.

    A plain option goes to every algorithm that has it.
    """
    if isinstance(algorithms, str) or not isinstance(algorithms, Sequence) or not algorithms:
        raise OptionError("Give algorithms as a list, such as ['cart', 'naive_bayes'].")
    contenders, known = [], set[str]()
    for each in algorithms:
        own = dict(each) if isinstance(each, Mapping) else {"algorithm": each}
        algorithm = str(own.pop("algorithm", "cart"))
        fields = find_learner(algorithm).options.__struct_fields__
        known.update(fields)
        label = " ".join([algorithm, *(f"{name}={value}" for name, value in own.items())])
        contenders.append(
            contender(algorithm, {n: v for n, v in options.items() if n in fields}, own, label)
        )
    if unknown := [name for name in options if name not in known]:
        raise OptionError(
            f"No algorithm here has an option {unknown[0]!r}. {suggest(unknown[0], known)}"
        )
    return contenders


def grid_points(grid: Mapping[str, Iterable[object]]) -> list[dict[str, object]]:
    axes = {}
    for name, values in grid.items() if isinstance(grid, Mapping) else ():
        axes[name] = (
            [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        )
    if not axes or not all(axes.values()):
        raise OptionError(
            "Give grid as a list of values for each option: {'max_depth': [2, 4, 8]}."
        )
    if (size := prod(map(len, axes.values()))) > MAX_CONTENDERS:
        raise OptionError(
            f"The grid has {size:,} points, and the limit is {MAX_CONTENDERS}. Thin it."
        )
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
