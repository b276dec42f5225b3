"""Sends staged rows down a tree of two-way splits, with a CASE on their bin codes."""

from collections.abc import Mapping
from functools import lru_cache

from sqlminer.counting.splits import Split
from sqlminer.data.staging import Field, Staged
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import Dialect, active
from sqlminer.sql.expressions import Expr
from sqlminer.trees.nodes import Node

_MASK_BITS = 32


def node_number(root: Node, numbers: Mapping[Node, int], staged: Staged, elsewhere: int) -> Expr:
    """The number of the node that a row reaches, or `elsewhere` if it reaches none of them."""
    dialect, missed = active(), sql.number(elsewhere)

    def case(node: Node) -> Expr:
        if node in numbers:
            return sql.number(numbers[node])
        if node.split is None:
            return missed
        left, right = map(case, node.children)
        if left is right:
            return missed
        test = _goes_right(node.split, staged.fields[node.split.feature], dialect)
        return sql.either(test, right, left)

    return case(root)


def leaf_number(root: Node, staged: Staged, first: int = 1) -> Expr:
    numbers = {leaf: number for number, leaf in enumerate(root.leaves(), first)}
    return node_number(root, numbers, staged, first)


@lru_cache(maxsize=4096)
def _goes_right(split: Split, field: Field, _: Dialect) -> Expr:
    """Kept as text, since each level of a tree repeats the tests of those above it."""
    if split.cut is None:
        test = _in_subset(split.branch_of_slot, field.code())
    else:
        # Masked where it lies, which spares a shift.
        word = sql.column("word_" + str(field.word))
        code = sql.bit_and(word, sql.number(field.mask << field.shift))
        test = sql.greater(code, sql.number(split.cut << field.shift))
        if split.branch_of_slot[0]:
            test = sql.any_of([test, sql.equals(code, sql.number(0))])
    return sql.verbatim(sql.to_text(test))


def _in_subset(is_member: tuple[int, ...], code: Expr) -> Expr:
    if len(is_member) < 2 * _MASK_BITS:
        mask, place = sql.cast(sql.number(_as_bits(is_member)), "BIGINT"), code
    else:
        starts = range(0, len(is_member), _MASK_BITS)
        masks = [_as_bits(is_member[start : start + _MASK_BITS]) for start in starts]
        part = sql.shift_right(code, sql.number(_MASK_BITS.bit_length() - 1))
        mask = sql.look_up(masks, "BIGINT", sql.plus(part, sql.number(1)))
        place = sql.bit_and(code, sql.number(_MASK_BITS - 1))
    return sql.equals(sql.bit_and(sql.shift_right(mask, place), sql.number(1)), sql.number(1))


def _as_bits(flags: tuple[int, ...]) -> int:
    return sum(flag << place for place, flag in enumerate(flags))
