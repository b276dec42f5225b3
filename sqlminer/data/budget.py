"""How much work a learner does: the rows that it samples and validates on, and when it stops.

Each rule reads the data and holds at every size. A table's size changes how a result is computed,
and never the split rule, the penalty, the loss or the model's capacity.
"""

import math
from dataclasses import dataclass, field

FIRST_SAMPLE_ROWS = 100_000
"""Where a sample starts. `rows_needed` says how far it must grow."""
BAYES_ROWS, NETWORK_ROWS, NEIGHBOUR_ROWS = 3_000_000, 1_000_000, 200_000
"""The most that naive Bayes, a network and knn learn from by default."""
MIN_ROWS_TO_VALIDATE = 50
TRIAL_SHARE = 0.3
"""The share of the rows that a trial fit validates on."""
LEAST_ROWS_FOR_A_TREE = 50
"""A smaller random sample could lose a class or a category, or come out empty."""

# A sample is large enough when its noise costs less than this share of the model's loss.
_TOLERANCE = 0.01
_VALIDATION_SHARE = 0.1
_MOST_VALIDATION_ROWS = 30_000
_LEAST_VALIDATION_ROWS = 5_000
_FIRST_POOL_ROWS = 300_000
# A larger sample must bring this many times the rows. A pool is only staged again; a tree is regrown.
_LEAST_POOL_GROWTH, _LEAST_TREE_GROWTH = 1.25, 2
_LEAVES_PER_FIRST_SAMPLE, _MOST_FIRST_SAMPLES = 128, 10
# A weaker signal than this share of the loss is taken to be so strong, or noise would ask for every row.
_WEAKEST_SIGNAL = 0.02
_ROWS_PER_LEAF, _MEMBERS_PER_POOL = 60, 8
_ROUND_ROWS, _ROUND_SHARES = 48_000, (0.1, 0.7)


def rows_needed(rows: float, noise_cost: float, loss_removed: float, loss_left: float) -> int:
    """The size of sample beyond which more rows would no longer change a model's quality.

    `noise_cost` is the part of the loss that is due to fitting only `rows` rows, which falls as
    1 / rows. It must be small beside the loss that is left, and beside the loss that the model
    removes from the baseline's, since a weak signal is the easier to drown.
    """
    scale = min(loss_removed, loss_left)
    if noise_cost <= 0:
        return math.ceil(rows)
    return math.ceil(rows * noise_cost / max(_TOLERANCE * scale, noise_cost * 1e-9))


def first_tree_rows(table_rows: int, leaves: int) -> int:
    """A guess from the tree's size, which spares most trees from being grown twice."""
    rows = FIRST_SAMPLE_ROWS * min(max(leaves // _LEAVES_PER_FIRST_SAMPLE, 1), _MOST_FIRST_SAMPLES)
    return table_rows if table_rows < _LEAST_TREE_GROWTH * rows else rows


def is_worth_regrowing(rows: int, needed: int) -> bool:
    return needed >= _LEAST_TREE_GROWTH * rows


def first_pool_rows(table_rows: int) -> int:
    """The rows that an ensemble starts on."""
    return min(table_rows, _FIRST_POOL_ROWS)


def pool_rows(
    table_rows: int, rows: int, noise_cost: float, loss_removed: float, loss_left: float
) -> int:
    """The rows that an ensemble goes on with, having started on `rows`. See `rows_needed`."""
    signal = max(loss_removed, _WEAKEST_SIGNAL * loss_left)
    needed = rows_needed(rows, noise_cost, signal, loss_left)
    needed = min(math.ceil(needed / 1_000) * 1_000, table_rows)
    return needed if needed > _LEAST_POOL_GROWTH * rows else rows


def rows_for_a_round(pool_rows: int) -> float:
    """The rows that choose a boosted tree's splits. Each tree leaves some out, so that they differ."""
    least, most = (share * pool_rows for share in _ROUND_SHARES)
    return max(min(max(_ROUND_ROWS, least), most), LEAST_ROWS_FOR_A_TREE)


def rows_for_a_member(leaves: float) -> int:
    """The size of a bootstrap. Averaging removes its noise, so each leaf needs only a few rows."""
    return round(max(leaves * _ROWS_PER_LEAF, _ROUND_ROWS))


def forest_pool_rows(table_rows: int, member_rows: int) -> int:
    """Enough rows that two trees share few of theirs."""
    return min(table_rows, max(first_pool_rows(table_rows), _MEMBERS_PER_POOL * member_rows))


def validates_by_trial(rows: int) -> bool:
    """Whether too few rows can be spared, so that a second fit beside the model's must validate."""
    return rows * validation_share(rows) < _LEAST_VALIDATION_ROWS


def validation_share(rows: int) -> float:
    """The share of the rows whose loss ends an iterative learner."""
    return min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / rows)


@dataclass
class EarlyStopping:
    """Ends training when the validation loss has had no new best for `patience` checks."""

    patience: int
    losses: list[float] = field(default_factory=list)

    def record(self, loss: float) -> None:
        self.losses.append(loss)

    @property
    def best(self) -> int:
        """The check with the lowest loss, counted from 0."""
        return self.losses.index(min(self.losses))

    @property
    def has_stalled(self) -> bool:
        return len(self.losses) - 1 - self.best >= self.patience
