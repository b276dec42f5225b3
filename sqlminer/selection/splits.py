"""The pairs of training and test rows that a cross-validation runs through."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from sqlminer.data.dataset import Dataset, prepare
from sqlminer.data.labelled import Labelled
from sqlminer.data.options import DataOptions
from sqlminer.data.resampling import with_folds
from sqlminer.data.sources import Source
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError
from sqlminer.learners.options import parse_options

MAX_FOLDS = 1000


class Resampling(Struct, frozen=True, kw_only=True):
    folds: Annotated[int, Meta(ge=2, le=MAX_FOLDS)] | Literal["loo"] | None = None
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1


@dataclass(frozen=True)
class Round:
    """One dealing of the rows: into folds or, if `folds` is 0, into training rows and a holdout."""

    data: Dataset
    folds: int

    def training(self, fold: int) -> Labelled:
        rows = self.data.training
        return rows.outside_fold(fold) if self.folds else rows

    def test(self, fold: int) -> Labelled:
        if self.data.holdout:
            return self.data.holdout.usable()
        return self.data.training.in_fold(fold)


def parse_resampling(
    given: Mapping[str, object], options: DataOptions, default_folds: int
) -> Resampling:
    asked = parse_options(Resampling, given, "Cross-validation")
    if options.holdout is not None and asked.folds is not None:
        raise OptionError("Give folds for k-fold, or holdout for random subsampling, but not both.")
    if asked.repeats > 1 and (asked.folds == "loo" or isinstance(options.holdout, str)):
        raise OptionError("These splits are the same every time. Drop repeats.")
    return (
        asked if options.holdout is not None else replace(asked, folds=asked.folds or default_folds)
    )


def describe(resampling: Resampling, options: DataOptions) -> str:
    if resampling.folds is None:
        kind = f"holdout of {options.holdout}"
    else:
        kind = (
            "leave-one-out"
            if resampling.folds == "loo"
            else f"{resampling.folds}-fold cross-validation"
        )
    by_group = f" by {options.group}" if options.group else ""
    return (
        kind
        + by_group
        + (f", repeated {resampling.repeats} times" if resampling.repeats > 1 else "")
    )


def rounds(
    space: Workspace, source: Source, target: str, options: DataOptions, resampling: Resampling
) -> Iterator[Round]:
    for repeat in range(resampling.repeats):
        seed = (options.seed + repeat) % 2**63
        with space.nested() as inner:
            data = prepare(inner, source, target, replace(options, seed=seed))
            if resampling.folds is None:
                yield Round(data, 0)
                continue
            asked = None if resampling.folds == "loo" else resampling.folds
            rows, folds = with_folds(
                inner,
                data.training,
                data.rows,
                asked,
                stratify=bool(data.target.classes),
                seed=seed,
            )
            if folds > MAX_FOLDS:
                raise DataError(
                    f"Leave-one-out would train {folds:,} models, and the limit is {MAX_FOLDS:,}. "
                    "Use folds=10."
                )
            yield Round(data.with_training(rows), folds)
