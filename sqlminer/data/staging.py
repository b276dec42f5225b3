"""Writes the staged table: each row's bin codes, packed side by side into a few BIGINT words.

Packed rows are several times cheaper to copy than one narrow column for each feature, and the
kernel copies them once for each tree level.
"""

from dataclasses import dataclass

from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.labelled import Labelled
from sqlminer.data.searches import plan_search
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import POSTGRES, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import is_missing, literal, typed_list

WIDE_FEATURES = 100
_FEW_EDGES = 63
_WORD_BITS = 63


@dataclass(frozen=True)
class Field:
    """Where a feature's code is: (word >> shift) & mask."""

    word: int
    shift: int
    mask: int

    def code(self) -> Expr:
        word = sql.column("word_" + str(self.word))
        return sql.bit_and(sql.shift_right(word, sql.number(self.shift)), sql.number(self.mask))


@dataclass(frozen=True)
class Staged:
    table: Expr
    bins: list[Bins]
    fields: list[Field]
    words: int

    def only(self, features: list[int]) -> "Staged":
        bins, fields = [self.bins[i] for i in features], [self.fields[i] for i in features]
        return Staged(self.table, bins, fields, self.words)


def stage(space: Workspace, rows: Labelled, bins: list[Bins], carried: dict[str, Expr]) -> Staged:
    space.engine.progress.step("Binning rows")
    fields = _lay_out(bins)
    most_edges = max((len(each.edges) for each in bins if isinstance(each, Ranges)), default=0)
    is_wide = space.engine.is_embedded and len(bins) > WIDE_FEATURES and most_edges <= _FEW_EDGES
    features = [
        {"index": index, "field": field}
        | _coding(b, b.feature.value(rows.inputs[b.feature.column]), is_wide)
        for index, (b, field) in enumerate(zip(bins, fields, strict=True))
    ]
    query = render(
        "stage_wide" if is_wide else "stage", rows=rows.query, features=features, carried=carried
    )
    return Staged(space.store(query), bins, fields, fields[-1].word + 1 if fields else 0)


def restage(space: Workspace, staged: Staged, features: list[int], carried: list[str]) -> Staged:
    """A copy with these features alone, in fewer words."""
    if len(features) == len(staged.bins):
        return staged
    kept = staged.only(features)
    fields = _lay_out(kept.bins)
    words: list[list[Expr]] = [[] for _ in range(fields[-1].word + 1)]
    for old, new in zip(kept.fields, fields, strict=True):
        words[new.word].append(sql.times(old.code(), sql.number(2**new.shift)))
    columns = [sql.alias(sql.total(codes), "word_" + str(n)) for n, codes in enumerate(words)]
    query = render("select", columns=[*columns, *map(sql.column, carried)], table=staged.table)
    return Staged(space.store(query), kept.bins, fields, len(words))


def _lay_out(bins: list[Bins]) -> list[Field]:
    fields, word, used = [], 0, 0
    for feature_bins in bins:
        bits = (feature_bins.size - 1).bit_length()
        if used + bits > _WORD_BITS:
            word, used = word + 1, 0
        fields.append(Field(word, used, 2**bits - 1))
        used += bits
    return fields


def _coding(bins: Bins, value: Expr, is_wide: bool) -> dict[str, object]:
    common = {
        "value": value,
        "missing": is_missing(value, bins.feature.type),
        "last": bins.size - 1,
    }
    if isinstance(bins, Categories):
        return common | {"categories": typed_list(bins.values, bins.feature.type), "steps": 0}
    if is_wide:
        return common | {"cuts": [literal(edge, bins.feature.type) for edge in bins.edges]}
    return common | _range_coding(bins)


def _range_coding(bins: Ranges) -> dict[str, object]:
    edges = sql.packed_list(bins.edges, bins.feature.type)
    if active() is POSTGRES:
        return {"edges": edges}
    search = plan_search(bins)
    coding: dict[str, object] = {"edges": edges, "steps": search.steps}
    if search.grid:
        coding["grid"] = search.grid
        coding["first_codes"] = sql.packed_list(search.grid.first_codes.tolist(), "BIGINT")
        coding["first_edge"] = literal(bins.edges[0], bins.feature.type)
    return coding
