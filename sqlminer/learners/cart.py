"""CART: binary splits by Gini, entropy or squared error."""

from sqlminer.data.dataset import Dataset
from sqlminer.learners.options import TreeOptions
from sqlminer.learners.tree_plan import Recipe, binning_for, must_beat_chance, serves_rare_class
from sqlminer.trees import criteria
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import chance_under

_ROWS_FOR_A_MEAN = 5  # squared error would otherwise spend its splits on single outliers
_LEAVES_TO_ALLOW = 10  # however few the rows


def cart_recipe(data: Dataset, options: TreeOptions) -> Recipe:
    criterion, min_leaf_rows = _criterion(data, options), 1
    if not data.target.classes and options.prune != "none":
        min_leaf_rows = min(_ROWS_FOR_A_MEAN, max(data.rows // _LEAVES_TO_ALLOW, 1))
    min_leaf_rows = options.min_leaf_rows or min_leaf_rows
    return Recipe(
        search=lambda bins, statistics, _: BinarySearch(
            bins,
            statistics,
            criterion,
            min_leaf_rows,
            chance_under(statistics, criterion) if must_beat_chance(options) else None,
        ),
        criterion=criterion,
        binning=binning_for(data, options),
        min_leaf_rows=min_leaf_rows,
    )


def _criterion(data: Dataset, options: TreeOptions) -> criteria.Criterion:
    if not data.target.classes:
        return criteria.squared_error
    usual = "entropy" if serves_rare_class(data, options) else "gini"
    return criteria.entropy if (options.criterion or usual) == "entropy" else criteria.gini
