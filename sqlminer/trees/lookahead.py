"""Finds a root split that gains nothing itself, but opens an interaction to the level below.

Greedy growth meets such a split only by luck, which a few dozen trees cannot count on.
"""

from collections.abc import Sequence

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Branching, Kernel
from sqlminer.counting.splits import Split
from sqlminer.data.bins import Ranges
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.grower import Search
from sqlminer.trees.nodes import Node, Proposal

_CLEARLY_BETTER = 1.3


def hidden_root(
    kernel: Kernel, root: Histograms, search: BinarySearch, features: Sequence[int]
) -> int | None:
    """The feature whose median makes a clearly better two-level tree than the greedy split does."""
    candidates = [*search(root), *(_at_median(root, search, feature) for feature in features)]
    tried = [proposal for proposal in candidates if proposal]
    if not candidates[0]:
        return None
    branchings = [
        Branching(0, p.split, [child.rows for child in p.children], [True, True]) for p in tried
    ]
    level, places = kernel.descend(root, branchings)
    gains = np.array([proposal.gain for proposal in tried])
    for (position, _), below in zip(places, search(level), strict=True):
        gains[position] += below.gain if below else 0.0
    best = int(gains.argmax())
    return tried[best].split.feature if gains[best] > _CLEARLY_BETTER * gains[0] > 0 else None


def starting_at(feature: int, root: Histograms, search: BinarySearch) -> Search:
    """A search that cuts the root at this feature's median, and is greedy below it."""
    first = [_at_median(root, search, feature)]
    return lambda level: [first.pop()] if first and first[0] else search(level)


def _at_median(root: Histograms, search: BinarySearch, feature: int) -> Proposal | None:
    entries, statistics = root.segment(0, feature), search.statistics
    running = np.cumsum(root.sums[:, entries], axis=1)
    rows = statistics.rows(running)
    middle = int(np.abs(rows - rows[-1] / 2).argmin())
    cut = int(root.codes[entries][middle])
    too_small = min(rows[middle], rows[-1] - rows[middle]) < search.min_leaf_rows
    if too_small or cut == 0 or not isinstance(search.bins[feature], Ranges):
        return None
    sums = np.stack(
        [running[:, middle], running[:, -1] - running[:, middle], running[:, -1]], axis=1
    )
    totals = statistics.totals(sums)
    left, right, whole = search.criterion(totals)
    children = [Node(totals[:, side], float(statistics.rows(sums)[side])) for side in (0, 1)]
    return Proposal(Split(feature, cut, (0, 0, 1), 2), float(left + right - whole), children)
