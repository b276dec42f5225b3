"""Sends staged rows down trees of two-way splits, with one expression on their bin codes.

A nested CASE is quick for each row, but slow to plan for each node. A loop over a list of tests is
the other way round. DuckDB gets whichever costs less, and both send every row the same way.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from sqlminer.counting.splits import Split
from sqlminer.data.staging import Field, Staged
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, Dialect, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.nodes import Node

_MASK_BITS = 32
# Measured in DuckDB, in nanoseconds.
_CASE_PER_NODE, _CASE_PER_STEP = 150_000, 6
_LOOP_AT_ALL, _LOOP_PER_STEP, _LOOP_PER_WORD = 1_000_000, 20, 2
# What the fields of a packed test can hold. See walk.sql.j2.
_MOST_WORDS, _LARGEST_MASK, _MOST_BITS, _MOST_NODES = 2**6, 2**11 - 1, 2**24, 2**16


def node_number(
    starts: Sequence[Node],
    start: Expr,
    numbers: Mapping[Node, int],
    elsewhere: int,
    staged: Staged,
    rows: float,
) -> Expr:
    """The number of the node that a row reaches, or `elsewhere` if it reaches none of them.

    `start` is the place in `starts`, from 0, at which a row sets out. There are `rows` rows.
    """
    heights: dict[Node, int] = {}

    def height(node: Node) -> int:
        """Down to the furthest numbered node, or -1."""
        if node in numbers:
            return 0
        below = max(map(height, node.children), default=-1)
        if below >= 0:
            heights[node] = below + 1
        return below + (below >= 0)

    levels = max(map(height, starts))
    if active() is DUCKDB and _loop_is_quicker(heights, len(starts), levels, staged, rows):
        return _loop(starts, start, numbers, elsewhere, staged, heights, levels)
    dialect = active()

    def case(node: Node) -> Expr:
        if node.split is None or node not in heights:
            return sql.number(numbers.get(node, elsewhere))
        test = _goes_right(node.split, staged.fields[node.split.feature], dialect)
        return sql.either(test, case(node.children[1]), case(node.children[0]))

    def among(first: int, end: int) -> Expr:
        if end - first == 1:
            return case(starts[first])
        middle = (first + end) // 2
        is_later = sql.greater(start, sql.number(middle - 1))
        return sql.either(is_later, among(middle, end), among(first, middle))

    return among(0, len(starts))


def leaf_number(roots: Sequence[Node], tree: Expr, staged: Staged, rows: float) -> Expr:
    """From 1, through all the trees. `tree` is the one that a row goes down."""
    if (split := roots[0].split) and split.branches != 2:
        position = sql.plus(staged.fields[split.feature].code(), sql.number(1))
        return sql.look_up((branch + 1 for branch in split.branch_of_slot), "INTEGER", position)
    leaves = (leaf for root in roots for leaf in root.leaves())
    return node_number(roots, tree, {leaf: n for n, leaf in enumerate(leaves, 1)}, 0, staged, rows)


def placement(
    table: Expr,
    starts: Sequence[Node],
    start: Expr,
    nodes: Sequence[Node],
    staged: Staged,
    rows: float,
) -> Expr:
    """The rows of `table`, for the kernel to count in these nodes."""
    numbers = {node: number for number, node in enumerate(nodes)}
    reached = node_number(starts, start, numbers, len(nodes), staged, rows)
    return render("walked", rows=table, node=reached)


def can_walk(root: Node) -> bool:
    """Whether `leaf_number` takes this tree: one of two-way splits, or of a single split."""
    splits = [node.split for node in root.walk() if node.split]
    return len(splits) == 1 or all(split.branches == 2 for split in splits)


def _loop_is_quicker(
    tested: Mapping[Node, int], starts: int, levels: int, staged: Staged, rows: float
) -> bool:
    fields = [staged.fields[node.split.feature] for node in tested if node.split]
    words = len({field.word for field in fields})
    masks = [field.mask for field in fields]
    if not 0 < words <= _MOST_WORDS or max(masks) > _LARGEST_MASK:
        return False
    if sum(masks) + len(masks) >= _MOST_BITS or starts + 2 * len(tested) >= _MOST_NODES:
        return False
    by_case = _CASE_PER_NODE * (len(tested) + starts) + rows * levels * _CASE_PER_STEP
    return _LOOP_AT_ALL + rows * levels * (_LOOP_PER_STEP + _LOOP_PER_WORD * words) < by_case


def _loop(
    starts: Sequence[Node],
    start: Expr,
    numbers: Mapping[Node, int],
    elsewhere: int,
    staged: Staged,
    tested: Mapping[Node, int],
    levels: int,
) -> Expr:
    nodes, tests, sides, used, words = list(starts), [], ["0"], 1, dict[int, int]()
    for place, node in enumerate(nodes, 1):  # grows as it goes
        if node.split is None or node not in tested:
            tests.append(place << 47)  # leads to itself, whatever the row
            continue
        field = staged.fields[node.split.feature]
        word = words.setdefault(field.word, len(words))
        tests.append(word | field.shift << 6 | field.mask << 12 | used << 23 | len(nodes) + 1 << 47)
        sides.append(_sides(node.split, field.mask + 1))
        used += len(sides[-1])
        nodes += node.children
    return render(
        "walk",
        levels=sql.packed_list(range(levels), "BIGINT"),
        tests=sql.packed_list(tests, "BIGINT"),
        first_tests=sql.packed_list(tests[: len(starts)], "BIGINT"),
        start=start,
        sides=sql.verbatim("'" + "".join(sides) + "'"),
        words=list(words),
        numbers=sql.packed_list((numbers.get(node, elsewhere) for node in nodes), "INTEGER"),
    )


@lru_cache(maxsize=4096)
def _sides(split: Split, codes: int) -> str:
    """For each code, 1 if it goes right."""
    if split.cut is None:
        return "".join(map(str, split.branch_of_slot))
    return (str(split.branch_of_slot[0]) + "0" * split.cut).ljust(codes, "1")


@lru_cache(maxsize=4096)
def _goes_right(split: Split, field: Field, _: Dialect) -> Expr:
    """Kept as text, since each level of a tree repeats the tests of those above it."""
    if split.cut is None:
        return sql.verbatim(sql.to_text(_in_subset(split, field.code())))
    word, cut = sql.column("word_" + str(field.word)), split.cut
    if split.branch_of_slot[0]:  # one less than the code of a missing value wraps to the highest
        word, cut = sql.minus(word, sql.number(1 << field.shift)), cut - 1
    # Masked where it lies, which spares a shift.
    code = sql.bit_and(word, sql.number(field.mask << field.shift))
    return sql.verbatim(sql.to_text(sql.greater(code, sql.number(cut << field.shift))))


def _in_subset(split: Split, code: Expr) -> Expr:
    sides = _sides(split, len(split.branch_of_slot))
    if active() is DUCKDB:
        side = sql.call("get_bit", sql.cast(sql.text(sides), "BIT"), sql.cast(code, "INTEGER"))
        return sql.equals(side, sql.number(1))
    masks = [int(sides[at : at + _MASK_BITS][::-1], 2) for at in range(0, len(sides), _MASK_BITS)]
    part = sql.shift_right(code, sql.number(_MASK_BITS.bit_length() - 1))
    mask = sql.look_up(masks, "BIGINT", sql.plus(part, sql.number(1)))
    side = sql.shift_right(mask, sql.bit_and(code, sql.number(_MASK_BITS - 1)))
    return sql.equals(sql.bit_and(side, sql.number(1)), sql.number(1))
