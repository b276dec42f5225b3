"""ID3: information gain, and one branch for each value."""

from sqlminer.data.dataset import Dataset
from sqlminer.data.target import require_classes
from sqlminer.learners.options import MAX_LEAVES, TreeOptions
from sqlminer.learners.tree_plan import MULTIWAY_LEAVES, Recipe, binning_for, must_beat_chance
from sqlminer.trees import criteria
from sqlminer.trees.chance import chance_under
from sqlminer.trees.multiway import MultiwaySearch

_RANGES = 6


def id3_recipe(data: Dataset, options: TreeOptions) -> Recipe:
    require_classes(data.target, "id3", "Use algorithm='cart'")
    criterion = criteria.gini if options.criterion == "gini" else criteria.entropy
    min_leaf_rows = options.min_leaf_rows or 1
    return Recipe(
        search=lambda bins, statistics, limits: MultiwaySearch(
            bins,
            statistics,
            criterion,
            min_leaf_rows,
            limits.max_leaves,
            chance_under(statistics, criterion) if must_beat_chance(options) else None,
        ),
        criterion=criterion,
        binning=binning_for(data, options, _RANGES, multiway=True),
        default_leaves=MAX_LEAVES if options.exact else MULTIWAY_LEAVES,
        min_leaf_rows=min_leaf_rows,
    )
