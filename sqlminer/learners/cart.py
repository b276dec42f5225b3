"""CART: binary splits by Gini, entropy or squared error."""

from sqlminer.data.dataset import Dataset
from sqlminer.learners.options import TreeOptions
from sqlminer.learners.tree_plan import TOO_FEW_TO_VALIDATE, Recipe, binning_for
from sqlminer.trees import criteria
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import chance_under

_ROWS_FOR_A_MEAN = 5  # squared error would otherwise spend its splits on single outliers


def cart_recipe(data: Dataset, options: TreeOptions) -> Recipe:
    criterion = criteria.entropy if options.criterion == "entropy" else criteria.gini
    min_leaf_rows = 1
    if not data.target.classes:
        criterion = criteria.squared_error
        if options.prune != "none" and data.rows >= TOO_FEW_TO_VALIDATE:
            min_leaf_rows = _ROWS_FOR_A_MEAN
    min_leaf_rows = options.min_leaf_rows or min_leaf_rows
    # Small tables and exact=True give the textbook tree.
    discounts = not (data.is_small or options.exact)
    return Recipe(
        search=lambda bins, statistics, _: BinarySearch(
            bins,
            statistics,
            criterion,
            min_leaf_rows,
            chance_under(statistics, criterion) if discounts else None,
        ),
        criterion=criterion,
        binning=binning_for(data, options),
        min_leaf_rows=min_leaf_rows,
    )
