"""The options that every algorithm takes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Label = bool | int | float | str
Share = Annotated[float, Meta(gt=0, lt=1)]
Cost = Annotated[float, Meta(ge=-1e100, le=1e100)]
Costs = dict[str, dict[str, Cost]] | tuple[tuple[Cost, ...], ...]
"""By actual class, the cost of each prediction: by label, or as a full matrix."""
ClassWeight = Annotated[float, Meta(gt=0, le=1e12)]


class DataOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    task: Literal["classification", "regression"] | None = None
    weight: str | None = None
    class_weight: Literal["balanced"] | dict[str, ClassWeight] | None = None
    holdout: Share | str | None = None
    group: str | None = None
    key: str | tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    positive: Label | None = None
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    costs: Costs | None = None

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (self.key,) if isinstance(self.key, str) else self.key
