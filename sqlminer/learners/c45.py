"""C4.5: gain ratio, thresholds on numbers, fractional rows and error-based pruning."""

from dataclasses import replace

from sqlminer.counting.statistics import Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.target import require_classes
from sqlminer.errors import OptionError
from sqlminer.learners.options import MAX_DEPTH, MAX_LEAVES, C45Options
from sqlminer.learners.tree_plan import MULTIWAY_LEAVES, Recipe, binning_for, must_beat_chance
from sqlminer.trees.chance import chance_under
from sqlminer.trees.criteria import entropy
from sqlminer.trees.gain_ratio_search import GainRatioSearch
from sqlminer.trees.grower import GrowthLimits

_MIN_BRANCH_ROWS = 2
_MAX_BLENDED_DEPTH = 48  # a blend nests at every level, and SQL can only nest so far


def c45_recipe(data: Dataset, options: C45Options) -> Recipe:
    require_classes(data.target, "c45", "Use algorithm='cart'")
    if options.criterion == "gini":
        raise OptionError("c45 always splits by gain ratio. Use algorithm='cart' for Gini.")
    fractional = options.missing == "fractional"
    min_rows = options.min_leaf_rows or _MIN_BRANCH_ROWS

    def search(bins: list[Bins], statistics: Statistics, limits: GrowthLimits) -> GainRatioSearch:
        sampled = float(statistics.rates @ data.class_rows)
        return GainRatioSearch(
            bins,
            statistics,
            min_branch_weight=max(min_rows * sampled / data.rows, min(min_rows, _MIN_BRANCH_ROWS)),
            max_branches=limits.max_leaves,
            training_rows=round(sampled),
            spread_missing=fractional,
            spread_unseen=fractional and options.exact,
            chance=chance_under(statistics, entropy) if must_beat_chance(options) else None,
        )

    return Recipe(
        search=search,
        criterion=entropy,
        binning=replace(binning_for(data, options, multiway=True), cut_at_values=options.exact),
        prune="error_based",
        default_leaves=MAX_LEAVES if options.exact else MULTIWAY_LEAVES,
        min_leaf_rows=min_rows,
        max_depth=_MAX_BLENDED_DEPTH if fractional else MAX_DEPTH,
        fractional=fractional,
        always_collapse=True,
        limits_every_leaf=False,
    )
