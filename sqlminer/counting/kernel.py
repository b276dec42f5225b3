"""Counts one whole tree level for each query: every open node and every feature.

The kernel keeps a placement: the staged rows, each with the node that it is in and its weight
there. A row is in several nodes when trees for several folds grow at once, or when C4.5 spreads it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlminer.counting.histograms import Histograms, by_class, with_remainders
from sqlminer.counting.lookups import code_in
from sqlminer.counting.splits import SPREAD, Route, Split, by_level, routing_tables
from sqlminer.counting.statistics import Integers, Statistics
from sqlminer.data.staging import WIDE_FEATURES, Field, Staged
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_MANY_WORDS = 20  # a draw of a few columns can still be spread over many words
_ROWS_PER_CELL_APART = 5_000
_CELLS_FOR_TWO_THREADS = 200_000


@dataclass(frozen=True)
class Branching:
    """A node of the present level that splits, and which of its children are to be counted."""

    node: int
    split: Split
    rows: Sequence[float]
    wanted: Sequence[bool]


Children = list[tuple[int, int]]
"""For each node of a new level, the position of its branching and its branch."""


class Kernel:
    def __init__(self, space: Workspace, staged: Staged, statistics: Statistics) -> None:
        self.staged = staged
        self.statistics = statistics
        self.progress = space.engine.progress
        self._space = space
        # With no features, one that is always missing still lets the roots be counted.
        self._offsets = np.cumsum([0] + ([bins.size for bins in staged.bins] or [1]))
        self._fields = staged.fields or [Field(-1, 0, 0)]
        self._columns = {"words": range(staged.words), "carried": list(statistics.columns)}
        self._shape = {
            "measures": statistics.measures,
            "classes": statistics.classes,
            **self._columns,
        }
        self._placement: Expr | None = None
        self._scratch: Expr | None = None

    def count_roots(self, folds: int = 0) -> Histograms:
        """Node 0 has every row, and node k + 1 the rows outside fold k."""
        self._placement = self._in_roots(folds)
        return self.start(self._placement, folds + 1) if folds else self._count(1)

    def start(self, placement: Expr, nodes: int) -> Histograms:
        """Counts nodes whose rows have been placed and weighted."""
        previous, self._scratch = self._scratch, self._space.store(placement, deferred=True)
        self._placement = render("select", table=self._scratch)
        histograms = self._count(nodes)
        if previous:
            self._space.drop(previous)
        return histograms

    def count(self, placement: Expr, nodes: int, rows: float) -> Histograms:
        """As `start`, in one statement that stores nothing. About `rows` rows are in the nodes."""
        cells = render("gather", placement=placement, nodes=nodes, **self._shape)
        return self._histograms(self._sum_together(cells, rows))

    def count_folds(self, folds: int) -> Histograms:
        """Node k has the rows of fold k."""
        self._placement = self._in_folds()
        return self._count(folds)

    def descend(
        self,
        level: Histograms,
        branchings: Sequence[Branching],
        place: Callable[[Children], Expr] | None = None,
    ) -> tuple[Histograms, Children]:
        """The next level. `place` gives the placement of some children, which spares storing one."""
        counted, derived = [], []
        branchings = [_without_idle_spreading(level, each) for each in branchings]
        for position, branching in enumerate(branchings):
            direct, remainder = _plan_counts(branching)
            counted += [(position, branch) for branch in direct]
            derived += [(position, branch) for branch in remainder]
        if place:
            rows = sum(branchings[position].rows[branch] for position, branch in counted)
            histograms = self.count(place(counted), len(counted), rows)
        else:
            histograms = self.start(self._moved(branchings, counted + derived), len(counted))
        if derived:
            places = {position: place for place, (position, _) in enumerate(derived)}
            parents = level.of_nodes(np.array([branchings[position].node for position in places]))
            above = np.array([places.get(position, -1) for position, _ in counted])
            histograms = with_remainders(histograms, parents, above)
        return histograms, counted + derived

    def count_nodes(
        self, routes: Sequence[Route], nodes: int, *, by_fold: bool = False
    ) -> Integers:
        """Sends the staged rows through whole trees, and sums each node that they pass.

        Rows start at node 0 or, `by_fold`, at the node that has their fold's number.
        """
        engine = self._space.engine
        if engine.is_embedded:  # only DuckDB can sum inside a recursion
            tables = routing_tables(self.staged, routes) if routes else {}
            shape = {"staged": self.staged.table, "by_fold": by_fold, **tables, **self._shape}
            found = engine.arrays(render("count_nodes", **shape))
        else:
            found = self._count_levels(routes, nodes, by_fold)
        node, label = np.divmod(found["key"], self.statistics.classes)
        return by_class(np.array(self._sums(found)), self.statistics.classes, label, node, nodes)

    def _moved(self, branchings: Sequence[Branching], children: Children) -> Expr:
        numbers = {child: number for number, child in enumerate(children)}
        routes = [
            Route(b.node, b.split, [numbers.get((p, i), -1 - i) for i in range(b.split.branches)])
            for p, b in enumerate(branchings)
        ]
        tables = routing_tables(self.staged, routes)
        return render("descend", placement=self._placement, **tables, **self._columns)

    def _count_levels(
        self, routes: Sequence[Route], nodes: int, by_fold: bool
    ) -> dict[str, Integers]:
        placements = [self._in_folds() if by_fold else self._in_roots(0)]
        with self._space.nested() as inner:
            for level in by_level(routes):
                tables = routing_tables(self.staged, level)
                moved = render("descend", placement=placements[-1], **tables, **self._columns)
                placements.append(render("select", table=inner.store(moved)))
            levels = [render("gather", placement=p, nodes=nodes, **self._shape) for p in placements]
            return inner.engine.arrays(render("count_levels", levels=levels, **self._shape))

    def _in_roots(self, folds: int) -> Expr:
        roots = render("each_number", name="root", start=0, end=folds + 1)
        return render("place", staged=self.staged.table, folds=folds, roots=roots, **self._columns)

    def _in_folds(self) -> Expr:
        columns = [sql.star(), sql.alias(sql.column("fold"), "node")]
        return render("select", columns=columns, table=self.staged.table)

    def _count(self, nodes: int) -> Histograms:
        """The histograms of the nodes numbered below `nodes`."""
        engine = self._space.engine
        cells = render("gather", placement=self._placement, nodes=nodes, **self._shape)
        placed = self._space.rows_in(self._scratch or self.staged.table)
        are_many = placed > engine.few_rows
        found = self._sum_apart(cells, nodes) if are_many else self._sum_together(cells, placed)
        if not len(found["key"]):
            raise DataError("The sample has no rows. Raise sample, or leave it out.")
        return self._histograms(found)

    def _sum_together(self, cells: Expr, rows: float) -> dict[str, Integers]:
        """With one GROUP BY for all the features, or for each half of them."""
        engine = self._space.engine
        is_large = rows * len(self._fields) > _CELLS_FOR_TWO_THREADS
        parts = 2 if is_large and engine.runs_unions_side_by_side else 1
        layout = [
            (first, f.word, f.shift, f.mask)
            for f, first in zip(self._fields, self._offsets.tolist(), strict=False)
        ]
        is_wide = engine.is_embedded and (
            len(layout) > WIDE_FEATURES or self.staged.words > _MANY_WORDS
        )
        template = "histograms_of_wide_rows" if is_wide else "histograms_of_few_rows"
        shape = {"layout": layout, "shares": _shares(layout, parts), "bins": int(self._offsets[-1])}
        return engine.arrays(render(template, cells=cells, **shape, **self._shape))

    def _sum_apart(self, query: Expr, nodes: int) -> dict[str, Integers]:
        """With one GROUP BY for each feature."""
        engine, cells = self._space.engine, self._space.store(query)
        apart = self._space.rows_in(cells) > _ROWS_PER_CELL_APART * nodes * self.statistics.classes
        shape = {"fields": self._fields, "offsets": self._offsets.tolist(), "apart": apart}
        with engine.counting():
            found = engine.arrays(render("histograms", cells=cells, **shape, **self._shape))
        self._space.drop(cells)
        return found

    def _histograms(self, found: dict[str, Integers]) -> Histograms:
        classes, bins, cells = self.statistics.classes, self._offsets[-1], found["key"]
        if classes > 1:
            cell, place = np.divmod(cells, bins)
            node, label = np.divmod(cell, classes)
            cells = (node * bins + place) * classes + label
        order = _in_order(cells)
        sums = np.array([measure[order] for measure in self._sums(found)], dtype=np.int64)
        return Histograms(self._offsets, classes, cells[order].astype(np.int64), sums)

    def _sums(self, found: dict[str, Integers]) -> list[Integers]:
        return [found[measure] for measure in ("row_count", *self.statistics.measures)]


def _shares(layout: Sequence[Sequence[int]], count: int) -> list[dict[str, object]]:
    """The features in runs, each with what finds its codes."""
    step, shares = -(-len(layout) // count), list[dict[str, object]]()
    for first in range(0, len(layout), step):
        rows = layout[first : first + step]
        words = sorted({row[1] for row in rows} - {-1})
        fields = sql.integer_table(("first_bin", "word", "shift", "mask"), rows)
        shares.append({"fields": fields, "words": words, "code": code_in(words)})
    return shares


def _without_idle_spreading(level: Histograms, branching: Branching) -> Branching:
    """Where a node has no row to spread, a plain split routes quicker and allows subtraction."""
    split = branching.split
    if not split.spreads:
        return branching
    own = level.part(branching.node, branching.node + 1)
    codes = own.codes[own.segment(0, split.feature)]
    slots = codes if split.cut is None else np.sign(codes) + (codes > split.cut)
    if SPREAD in np.take(split.branch_of_slot, slots):
        return branching
    branches = tuple(0 if branch == SPREAD else branch for branch in split.branch_of_slot)
    return replace(branching, split=replace(split, branch_of_slot=branches))


def _plan_counts(branching: Branching) -> tuple[list[int], list[int]]:
    """The branches to count, and the one, if any, to get by subtracting those from the parent."""
    rows = branching.rows
    wanted = [branch for branch, is_wanted in enumerate(branching.wanted) if is_wanted]
    largest = max(wanted, key=lambda branch: rows[branch])
    others = [branch for branch in range(len(rows)) if branch != largest and rows[branch] > 0]
    unwanted_rows = sum(rows[branch] for branch in others if not branching.wanted[branch])
    # A spread row is counted in several children, so their counts do not add up to the parent's.
    if branching.split.spreads or unwanted_rows >= rows[largest]:
        return wanted, []
    return others, [largest]


def _in_order(cells: Integers) -> Integers:
    """What sorts these distinct numbers."""
    span = int(cells.max(initial=0)) + 1
    if span > 8 * len(cells):
        return np.argsort(cells)
    places = np.full(span, -1)  # placing is several times faster than sorting
    places[cells] = np.arange(len(cells))
    return places[places >= 0]
