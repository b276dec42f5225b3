"""An additive model of the columns, which boosting fits beside its first trees.

A tree learns a column's effect anew in each of its branches, from a fraction of the rows. One
histogram of all rows learns every column's effect at once, and leaves the trees the interactions.
"""

from copy import deepcopy

import numpy as np

from sqlminer.counting.gradients import Gradients, gradients_of, hessians_of
from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats
from sqlminer.data.bins import Categories
from sqlminer.data.units import significant
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.boosting import samples
from sqlminer.learners.boosting.effects import Effect, category_step, range_step
from sqlminer.learners.boosting.state import BoostingState, Measures, Step, looked_up
from sqlminer.learners.ensemble_parts import is_drawn
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render

_ROWS_FOR_A_LINE_SEARCH = 50_000
# A far larger effect is noise to the others until it is learned, so they wait for it.
_LEAST_MOVE = 0.02


class MainEffects:
    def __init__(self, fits: int, outputs: int) -> None:
        self.intercepts = np.zeros((fits, outputs))
        self.effects: dict[int, Effect] = {}
        """By feature, for those that have beaten chance."""

    def step(
        self, space: Workspace, state: BoostingState, last: Measures, rate: float, l2: float
    ) -> "MainEffects":
        """The effects one step on. The state's scores take that step too."""
        rows, statistics = samples.by_share(state, last, 0, 1.0)
        placement = render(
            "select", columns=[sql.star(), sql.alias(sql.column("fit"), "node")], query=rows
        )
        level = Kernel(space, state.staged, statistics).count(placement, state.fits, state.rows)
        stepped = deepcopy(self)
        totals = statistics.totals(level.node_sums)
        shifts = (gradients_of(totals) / (hessians_of(totals) + l2 + 1e-12)).T
        stepped.intercepts += rate * np.clip(shifts, -1, 1)
        moves = stepped._moves(state, level, statistics, l2)
        if moves:
            # Correlated columns each make the whole of a move that they share.
            lengths = rate * _line_search(state, moves)
            for feature, move in moves.items():
                stepped.effects[feature].add(lengths[:, None, None] * move)
        state.add(stepped.as_step(state, since=self))
        state.write()
        return stepped

    def as_step(self, state: BoostingState, since: "MainEffects | None" = None) -> Step:
        earlier = since or MainEffects(*self.intercepts.shape)
        changes = {
            feature: effect.values
            - (earlier.effects[feature].values if feature in earlier.effects else 0)
            for feature, effect in self.effects.items()
        }
        constant = looked_up(
            self.intercepts - earlier.intercepts, sql.plus(sql.column("fit"), sql.number(1))
        )
        return _summed(
            state, {f: change for f, change in changes.items() if change.any()}, [constant]
        )

    def _moves(
        self, state: BoostingState, level: Histograms, statistics: Gradients, l2: float
    ) -> dict[int, Floats]:
        """Each feature's own Newton step, by fit, code and output."""
        found, columns = [], len(state.staged.bins)
        for feature, bins in enumerate(state.staged.bins):
            sums = np.zeros((len(level.sums), state.fits, bins.size), dtype=np.int64)
            for fit in range(level.nodes):
                entries = level.segment(fit, feature)
                sums[:, fit, level.codes[entries]] = level.sums[:, entries]
            totals = statistics.totals(sums)
            effect = self.effects.get(feature) or Effect.flat(bins, totals)
            step = category_step if isinstance(bins, Categories) else range_step
            move = np.array(
                [step(totals[:, fit], effect.values[fit], l2, columns) for fit in range(state.fits)]
            )
            sizes = np.einsum("kfc,fck->f", hessians_of(totals), move**2)
            found.append((feature, effect, move, sizes))
        largest, moves = np.max([sizes for *_, sizes in found], axis=0), {}
        for feature, effect, move, sizes in found:
            move[sizes < _LEAST_MOVE * largest] = 0
            if move.any():
                moves[feature], self.effects[feature] = move, effect
        return moves


def _line_search(state: BoostingState, moves: dict[int, Floats]) -> Floats:
    """For each fit, the share of the moves that a Newton step along them takes."""
    share = _ROWS_FOR_A_LINE_SEARCH / state.rows
    moved, gradients, hessians = map(state.each_output, ("move_", "gradient_", "hessian_"))
    query = render(
        "boosting/line_search",
        rows=state.training_rows(is_drawn(sql.column("identity"), -2, share)),
        moves=[
            sql.alias(move, "move_" + str(k)) for k, move in enumerate(_summed(state, moves, []))
        ],
        slope=sql.total(list(map(sql.times, moved, gradients))),
        curvature=sql.total(
            [sql.times(sql.times(m, m), h) for m, h in zip(moved, hessians, strict=True)]
        ),
    )
    lengths = np.zeros(state.fits)
    for fit, slope, curvature in state.engine.rows(query):
        lengths[fit] = significant(slope / curvature, 4) if curvature else 0.0
    return np.clip(lengths, 0, 1)


def _summed(state: BoostingState, by_feature: dict[int, Floats], others: list[Step]) -> Step:
    """The sum of the values that a row's fit and codes look up."""
    terms = list(others)
    for feature, values in by_feature.items():
        fits, codes, outputs = values.shape
        position = sql.plus(state.staged.fields[feature].code(), sql.number(1))
        if fits > 1:
            position = sql.plus(position, sql.times(sql.column("fit"), sql.number(codes)))
        terms.append(looked_up(values.reshape(-1, outputs), position))
    return [sql.total(own) for own in zip(*terms, strict=True)]
