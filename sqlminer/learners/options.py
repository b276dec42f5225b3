"""The options of each learner, and the one place where users' options are checked."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from sqlminer.data.options import DataOptions
from sqlminer.errors import OptionError, suggest
from sqlminer.segmentation.model import WordModel

MAX_LEAVES = 20_000
MAX_DEPTH = 200
MAX_TREES = 5_000
MAX_UNITS = 512
MAX_NEIGHBOURS = 1_000

Options = TypeVar("Options", bound=msgspec.Struct)
Portion = Annotated[float, Meta(gt=0, le=1)]
Pruning = Literal["cost_complexity", "reduced_error", "error_based", "none"]

_COLUMN_LISTS = ("features", "exclude", "categorical", "text", "algorithms")
_COST_FORMS = "{actual: {predicted: cost}} or a list of rows, with finite costs up to 1e100 in size"


class SampledOptions(DataOptions, frozen=True, kw_only=True, omit_defaults=True):
    max_bins: int | None = None
    sample: Literal["auto", "all"] | Annotated[int, Meta(ge=10)] | None = None

    def sample_rows(self, rows: int, usual: int) -> int:
        """How many of `rows` to learn from. sample="auto" takes `usual`."""
        if isinstance(self.sample, int):
            return min(self.sample, rows)
        return rows if self.sample == "all" else min(usual, rows)


class BinOptions(SampledOptions, frozen=True, kw_only=True, omit_defaults=True):
    max_bins: Annotated[int, Meta(ge=2, le=65_000)] | None = None
    exact: bool = False

    def __post_init__(self) -> None:
        for name in ("sample", "max_bins"):
            if self.exact and getattr(self, name) is not None:
                raise OptionError(f"exact=True uses every row and value. Drop it, or drop {name}.")

    def sample_rows(self, rows: int, usual: int) -> int:
        return rows if self.exact else super().sample_rows(rows, usual)


class BayesOptions(BinOptions, frozen=True, kw_only=True, omit_defaults=True):
    smoothing: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    numbers: Literal["auto", "gaussian", "binned"] = "auto"
    text: tuple[str, ...] = ()
    max_words: Annotated[int, Meta(ge=1, le=200_000)] = 20_000
    segmenter: WordModel | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.segmenter and not self.text:
            raise OptionError("A segmenter splits the columns in text. Name them with text=.")
        if self.by is not None and self.text:
            raise OptionError("by does not go with text. Train one model for each group instead.")
        _settle_by(self, self.by)


class GrowthOptions(BinOptions, frozen=True, kw_only=True, omit_defaults=True):
    max_depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH)] | None = None
    max_leaves: Annotated[int, Meta(ge=2, le=MAX_LEAVES)] | None = None
    min_leaf_rows: Annotated[int, Meta(ge=1)] | None = None
    min_split_rows: Annotated[int, Meta(ge=2)] = 2
    min_gain: Annotated[float, Meta(ge=0)] = 0.0
    criterion: Literal["gini", "entropy"] | None = None


class TreeOptions(GrowthOptions, frozen=True, kw_only=True, omit_defaults=True):
    max_purity: Portion = 1.0
    prune: Pruning | None = None
    validation: Any = None
    alpha: Annotated[float, Meta(ge=0)] | None = None
    confidence_factor: Annotated[float, Meta(gt=0, le=0.5)] = 0.25
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_by(self, self.by)
        if self.validation is not None and self.prune in ("error_based", "none"):
            raise OptionError(f"prune={self.prune!r} uses no validation rows. Drop one of the two.")
        if self.alpha is not None and self.prune not in (None, "cost_complexity"):
            raise OptionError(f"alpha belongs to cost_complexity, not to prune={self.prune!r}.")


class C45Options(TreeOptions, frozen=True, kw_only=True, omit_defaults=True):
    missing: Literal["fractional", "branch"] = "fractional"


class EnsembleOptions(GrowthOptions, frozen=True, kw_only=True, omit_defaults=True):
    trees: Annotated[int, Meta(ge=1, le=MAX_TREES)] | None = None


class VotingOptions(EnsembleOptions, frozen=True, kw_only=True, omit_defaults=True):
    voting: Literal["average", "majority"] = "average"
    row_share: Portion | None = None


class BaggingOptions(VotingOptions, frozen=True, kw_only=True, omit_defaults=True):
    base: Literal["cart", "c45", "id3"] = "cart"


class ForestOptions(VotingOptions, frozen=True, kw_only=True, omit_defaults=True):
    column_share: Portion | None = None


class AdaBoostOptions(EnsembleOptions, frozen=True, kw_only=True, omit_defaults=True):
    learning_rate: Annotated[float, Meta(gt=0, le=2)] = 1.0


class BoostingOptions(EnsembleOptions, frozen=True, kw_only=True, omit_defaults=True):
    loss: Literal["squared", "absolute", "logistic", "softmax"] | None = None
    learning_rate: Portion | None = None
    l2: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    row_share: Portion | None = None
    column_share: Portion | None = None
    main_effects: bool | None = None
    target_loss: Annotated[float, Meta(ge=0)] | None = None
    early_stopping: bool | None = None
    patience: Annotated[int, Meta(ge=1)] = 10
    validation: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.criterion is not None:
            raise OptionError("gbdt splits by its loss. Drop criterion, or set loss.")
        if self.validation is not None and self.early_stopping is False:
            raise OptionError("validation is for early stopping. Drop one of the two.")


class EncodedOptions(SampledOptions, frozen=True, kw_only=True, omit_defaults=True):
    max_bins: Annotated[int, Meta(ge=1, le=10_000)] | None = None


class LinearOptions(EncodedOptions, frozen=True, kw_only=True, omit_defaults=True):
    l2: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    standardize: bool = True
    tolerance: Annotated[float, Meta(ge=1e-20, le=0.01)] | None = None


class NetworkOptions(EncodedOptions, frozen=True, kw_only=True, omit_defaults=True):
    hidden: (
        Annotated[
            tuple[Annotated[int, Meta(ge=1, le=MAX_UNITS)], ...], Meta(min_length=1, max_length=8)
        ]
        | None
    ) = None
    epochs: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    batch_rows: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    learning_rate: Portion | None = None
    l2: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    early_stopping: bool | None = None
    patience: Annotated[int, Meta(ge=1)] = 5


class NeighbourOptions(EncodedOptions, frozen=True, kw_only=True, omit_defaults=True):
    k: Literal["auto"] | Annotated[int, Meta(ge=1, le=MAX_NEIGHBOURS)] = "auto"
    weights: Literal["uniform", "distance"] = "uniform"
    distance: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    standardize: bool = True
    max_comparisons: Annotated[float, Meta(ge=1, le=1e18)] = 2e10


class AutoOptions(DataOptions, frozen=True, kw_only=True, omit_defaults=True):
    time_limit: Annotated[float, Meta(ge=1, le=1e7)] = 60.0
    algorithms: tuple[str, ...] | None = None


def _settle_by(options: BinOptions, by: str | None) -> None:
    """The model reads that column, whichever others are listed."""
    if by is None:
        return
    if isinstance(options.sample, int):
        raise OptionError("by uses every row, so that small groups keep theirs. Drop sample.")
    if options.features is not None and by not in options.features:
        msgspec.structs.force_setattr(options, "features", (*options.features, by))


def parse_options(kind: type[Options], given: Mapping[str, object], owner: str) -> Options:
    fields = {field.name: field.type for field in msgspec.inspect.type_info(kind).fields}  # type: ignore[attr-defined]
    values = {}
    for name, value in given.items():
        if name not in fields:
            raise OptionError(f"{owner} has no option {name!r}. {suggest(name, fields)}")
        if value is not None:
            values[name] = _plain(name, value)
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        name = re.findall(r"`\$\.(\w+)", str(error))[0]
        wanted = _COST_FORMS if name == "costs" else _describe(fields[name])
        raise OptionError(f"{name}={given[name]!r} is not valid. Give {wanted}.") from error


def _plain(name: str, value: Any) -> object:
    """Accepts what notebooks have to hand: numpy numbers, an Index of columns, a single name."""
    if name == "validation":
        return value
    if isinstance(value, Mapping):
        return {str(label): _plain(name, weight) for label, weight in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    if name == "hidden" and isinstance(value, int):
        return [value]
    return [value] if name in _COLUMN_LISTS and isinstance(value, str) else value


def _describe(kind: msgspec.inspect.Type) -> str:
    types = msgspec.inspect
    if isinstance(kind, types.UnionType):
        return ", or ".join(_describe(t) for t in kind.types if not isinstance(t, types.NoneType))
    if isinstance(kind, types.LiteralType):
        return " or ".join(map(repr, kind.values))
    if isinstance(kind, types.IntType | types.FloatType):
        bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
        limits = " and ".join(f"{word} {at:,}" for word, at in bounds.items() if at is not None)
        noun = "a whole number" if isinstance(kind, types.IntType) else "a number"
        return f"{noun} that is {limits}" if limits else noun
    if isinstance(kind, types.DictType):
        return f"a mapping from each label to {_describe(kind.value_type)}"
    if isinstance(kind, types.VarTupleType):
        if isinstance(kind.item_type, types.IntType):
            return f"a list of 1 to {kind.max_length} items, each {_describe(kind.item_type)}"
        return "a list of names"
    return "True or False" if isinstance(kind, types.BoolType) else "text"
