"""The SQL test for each branch of a tree.

Many IN lists on text are slow, so a column that is tested often is coded once: each value that
the tree mentions becomes one bit of a helper column, and each list becomes a mask. Likewise a
float that is tested often has NaN turned into NULL once, which spares each test a check.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sqlminer.data.features import Feature
from sqlminer.models.conditions import Among, Between, Condition, condition_sql
from sqlminer.models.scoring import Inputs
from sqlminer.models.tree import TreeNode
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.types import Kind, kind_of, literal, may_be_nan, nan_as_null, position_in

_BITS = 63
# Below this many mentions of values, plain lists are as fast and easier to read.
_MENTIONS_WORTH_CODING = 12
_CUTS_WORTH_CLEANING = 100


class BranchTests:
    def __init__(
        self,
        features: Sequence[Feature],
        nodes: Iterable[TreeNode],
        inputs: Inputs,
        prefix: str | None = None,
    ) -> None:
        """Without a `prefix` for helper columns, every test stands on its own."""
        self.helper_columns: dict[str, Expr] = {}
        self._features = features
        self._inputs = inputs
        self._bits: dict[tuple[int, str], tuple[str, int]] = {}
        mentions: dict[int, list[str]] = defaultdict(list)
        self._without_nan: dict[int, Expr] = {}
        cuts: Counter[int] = Counter()
        for node in nodes:
            if isinstance(node.condition, Between):
                cuts[node.condition.feature] += 1
            if isinstance(node.condition, Among):
                mentions[node.condition.feature] += node.condition.values
        for feature, count in sorted(cuts.items()):
            type_name = features[feature].type
            if prefix and count >= _CUTS_WORTH_CLEANING and may_be_nan(type_name):
                name = prefix + "known" + str(feature)
                self.helper_columns[name] = nan_as_null(self._value(feature), type_name)
                self._without_nan[feature] = sql.column(name)
        for feature, values in mentions.items():
            is_text = kind_of(features[feature].type) is Kind.TEXT
            if prefix and is_text and active().has("&") and len(values) >= _MENTIONS_WORTH_CODING:
                self._code(feature, sorted(set(values)), prefix)

    def test(self, condition: Condition) -> Expr:
        member = None
        if isinstance(condition, Among) and condition.values:
            member = self._masked(condition)
        type_name = self._features[condition.feature].type
        if cleaned := self._without_nan.get(condition.feature):
            return condition_sql(condition, cleaned, type_name, is_never_nan=True)
        return condition_sql(condition, self._value(condition.feature), type_name, member)

    def _value(self, index: int) -> Expr:
        feature = self._features[index]
        return feature.value(self._inputs[feature.column])

    def _code(self, feature: int, values: list[str], prefix: str) -> None:
        """Like the value, the helper is NULL if that is; it is 0 for a value with no bit in it."""
        value = self._value(feature)
        for first in range(0, len(values), _BITS - 1):
            name = prefix + "bits" + str(len(self.helper_columns))
            group = values[first : first + _BITS - 1]
            bit = _bit(group, value)
            other = sql.case([(sql.negation(sql.is_null(value)), sql.number(0))])
            self.helper_columns[name] = sql.call("coalesce", bit, other)
            self._bits |= {(feature, text): (name, 1 << i) for i, text in enumerate(group, 1)}

    def _masked(self, condition: Among) -> Expr | None:
        if (condition.feature, condition.values[0]) not in self._bits:
            return None
        masks: dict[str, int] = defaultdict(int)
        for value in condition.values:
            name, bit = self._bits[condition.feature, value]
            masks[name] |= bit
        overlaps = (sql.bit_and(sql.column(name), sql.number(mask)) for name, mask in masks.items())
        return sql.any_of([sql.differs(overlap, sql.number(0)) for overlap in overlaps])


def _bit(values: list[str], value: Expr) -> Expr:
    bits = [1 << place for place in range(1, len(values) + 1)]
    if active() is DUCKDB:
        place = sql.call("list_position", sql.array(map(sql.text, values)), value)
        return sql.shift_left(sql.cast(sql.number(1), "BIGINT"), place)
    if active().has_arrays:
        return sql.look_up(bits, "BIGINT", position_in(values, "VARCHAR", value))
    texts = (literal(text, "VARCHAR") for text in values)
    return sql.switch(value, list(zip(texts, map(sql.number, bits), strict=True)))
