"""Grows one tree for each fit in each round.

A round counts the lower levels of its own trees and the top levels of the next round's in the same
statements, which nearly halves their number. Leaf values always come from the latest gradients.
"""

import math
from dataclasses import replace

import numpy as np

from sqlminer.counting.gradients import Gradients
from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.data import budget
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.boosting import samples
from sqlminer.learners.boosting.chance import GradientChance
from sqlminer.learners.boosting.columns import ActiveColumns
from sqlminer.learners.boosting.leaf_values import Shrinkage
from sqlminer.learners.boosting.settings import Settings
from sqlminer.learners.boosting.state import BoostingState, Measures
from sqlminer.learners.options import BoostingOptions
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.criteria import newton
from sqlminer.trees.grower import GrowingTree, Placed, extend
from sqlminer.trees.nodes import Node, Proposal
from sqlminer.trees.walking import node_number, placement

_LEVELS_IN_A_ROUND = 5
_ROWS_PER_LIMIT = 25
# Steps shrink where the gain is doubtful, so a split need only reach this share of chance's gain.
# The allowance is at most the second number of fixed splits' gains, or many categories would pass.
_BAR, _MOST_ALLOWED = 0.4, 4.5


class Rounds:
    def __init__(
        self, space: Workspace, settings: Settings, options: BoostingOptions, columns: ActiveColumns
    ) -> None:
        self._space, self._settings, self._options = space, settings, options
        self._columns = columns
        # A small tree would be chosen whole a round early, and a draw of columns must hold for a tree.
        is_small = settings.limits.max_leaves <= 2**_LEVELS_IN_A_ROUND
        grows_whole = is_small or options.exact or (options.column_share or 1) < 1
        depth = 0 if grows_whole else settings.limits.max_depth
        self._head_levels = int(np.clip(depth - _LEVELS_IN_A_ROUND, 0, _LEVELS_IN_A_ROUND))
        self._heads: list[GrowingTree] = []
        self._searched: dict[Node, tuple[float, float]] = {}
        self._sample: Expr | None = None

    def next_trees(
        self, state: BoostingState, last: Measures, number: int, pool_rows: int
    ) -> tuple[list[Node], list[Shrinkage]]:
        sample, statistics = self._draw(state, last, number, pool_rows)
        chance = GradientChance(statistics, self._settings.l2 * state.typical_weight)

        def planted() -> list[GrowingTree]:
            roots = (Node(last.totals, math.inf) for _ in range(state.fits))
            return [GrowingTree(root, self._settings.limits, statistics) for root in roots]

        trees = self._heads or planted()
        waiting = [(t, n) for t in trees for n in (t.resume() if self._heads else [t.root])]
        has_next = self._head_levels and number < self._settings.trees - 1
        self._heads = planted() if has_next else []
        for head in self._heads:
            head.horizon = self._head_levels
        starts = waiting + [(head, head.root) for head in self._heads]
        if starts:
            self._store(state, sample, statistics, trees, [node for _, node in waiting], pool_rows)
            self._grow(state, chance, starts, f"Tree {number + 1}")

        roots, shrinkages = [tree.finish() for tree in trees], []
        for tree in trees:
            searched = {n: self._searched.pop(p.children[0]) for n, p in tree.proposals.items()}
            shrinkages.append(Shrinkage(chance, searched, self._settings.shrinks))
        return roots, shrinkages

    def _draw(
        self, state: BoostingState, last: Measures, number: int, pool_rows: int
    ) -> tuple[Expr, Gradients]:
        options, rows = self._options, budget.rows_for_a_round(pool_rows)
        # Row limits count sampled rows, so the sample must dwarf them.
        rows = max(rows, _ROWS_PER_LIMIT * max(options.min_leaf_rows or 0, options.min_split_rows))
        if options.row_share:
            share = max(options.row_share, budget.LEAST_ROWS_FOR_A_TREE / pool_rows)
            return samples.by_share(state, last, number, share)
        if options.sample == "all" or options.exact or rows >= pool_rows:
            return samples.by_share(state, last, number, 1.0)
        return samples.by_importance(state, last, number, rows)

    def _store(
        self,
        state: BoostingState,
        sample: Expr,
        statistics: Gradients,
        trees: list[GrowingTree],
        waiting: list[Node],
        pool_rows: int,
    ) -> None:
        """Rows that reach no waiting node start beyond all the others."""
        roots, numbers = [tree.root for tree in trees], {node: n for n, node in enumerate(waiting)}
        rows = state.fits * budget.rows_for_a_round(pool_rows)
        beyond = len(waiting) + len(self._heads)
        words = ["word_" + str(word) for word in range(state.staged.words)]
        query = render(
            "boosting/started",
            rows=sample,
            start=node_number(roots, sql.column("fit"), numbers, beyond, state.staged, rows),
            next_roots=len(waiting) if self._heads else None,
            columns=[sql.column(name) for name in [*words, *statistics.measures]],
        )
        if self._sample is None:
            self._sample = self._space.store(query)
        else:
            self._space.rewrite(self._sample, query)

    def _grow(
        self, state: BoostingState, chance: GradientChance, waiting: Placed, what: str
    ) -> None:
        table = self._sample
        assert table
        starts = [*(node for _, node in waiting), Node(np.zeros(0), 0)]
        start, rows = sql.column("start"), self._space.rows_in(table)
        drawn = self._columns.draw()
        staged, judged = state.staged.only(drawn), not self._options.exact
        kernel = Kernel(self._space, staged, chance.statistics)
        best_splits = BinarySearch(
            staged.bins,
            chance.statistics,
            newton(chance.l2),
            self._settings.min_leaf_rows,
            chance if judged else None,
            features=drawn,
        )

        def search(level: Histograms) -> list[Proposal | None]:
            noises = chance.node_noise(level.node_sums)[0].tolist()
            return [
                p and self._barred(p, noise)
                for p, noise in zip(best_splits(level), noises, strict=True)
            ]

        def place(nodes: Placed) -> Expr:
            return placement(table, starts, start, [node for _, node in nodes], state.staged, rows)

        # A node that an earlier sample chose may have no row in this one.
        placed = render("walked", rows=table, node=start)
        level, filled = kernel.count(placed, len(waiting), rows).without_empty_nodes()
        nodes = [waiting[number] for number in filled]
        if nodes:
            totals, counts = chance.statistics.totals(level.node_sums), level.node_sums[0].tolist()
            for (_, node), own, count in zip(nodes, totals.T, counts, strict=True):
                node.totals, node.rows = own, count
            extend(kernel, level, nodes, search, what, place)

    def _barred(self, proposal: Proposal, noise: float) -> Proposal:
        """With the gain that it must exceed in place of chance's own."""
        chance = proposal.chance
        self._searched[proposal.children[0]] = noise, chance
        if proposal.gain > chance:
            self._columns.keep(proposal.split.feature)
        return replace(proposal, chance=max(_BAR * chance, chance - _MOST_ALLOWED * noise))
