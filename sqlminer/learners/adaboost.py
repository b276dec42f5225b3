"""AdaBoost (SAMME). The row weights stay in the engine, and are rewritten after each tree."""

import math
from dataclasses import replace

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, statistics_for
from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.data.staging import stage
from sqlminer.data.target import Target, require_classes
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.column_draws import plan_draws
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import AdaBoostOptions
from sqlminer.learners.tree_plan import binning_for
from sqlminer.models.ensemble import Ensemble
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees import criteria
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import ManyCategoryChance, chance_under
from sqlminer.trees.grower import Placed, grow
from sqlminer.trees.members import publish_member, split_gains
from sqlminer.trees.walking import leaf_number, placement

_TREES = 50
_NO_ERROR = 1e-10


def fit_adaboost(space: Workspace, data: Dataset, options: AdaBoostOptions) -> Fit:
    require_classes(data.target, "adaboost", "Use algorithm='gbdt'")
    pool = parts.draw_pool(
        space, data, options, binning_for(data, options), budget.FIRST_SAMPLE_ROWS
    )
    bins, target, classes = pool.profile.bins, data.target, len(data.target.classes)
    statistics = statistics_for(data, pool.sample, weighted=True)
    staged = stage(space, pool.rows, bins, statistics.columns)
    statistics = replace(statistics, rates=np.ones(classes))
    criterion = criteria.entropy if options.criterion == "entropy" else criteria.gini
    min_leaf_rows = options.min_leaf_rows or 1
    depth = 2 + (classes - 1).bit_length()  # more classes take more splits to beat chance
    limits = parts.member_limits(options, depth, min(2**depth, 64), min_leaf_rows)

    # Emphasis is folded into the weights, which could otherwise outgrow their integers.
    scales = statistics.emphasis / statistics.weight_steps * 2.0**59 / pool.size
    by_class = sql.look_up(scales, "DOUBLE", sql.plus(sql.column("label"), sql.number(1)))
    weighted = space.store(
        render("ensembles/reweigh", staged=staged, rows=staged.table, factor=by_class)
    )
    statistics = replace(statistics, emphasis=np.ones(classes), weight_steps=2.0**59 / pool.size)
    draws = plan_draws(space, data, options, replace(staged, table=weighted), statistics, criterion)

    chance = None if options.exact else ManyCategoryChance(chance_under(statistics, criterion))

    def place(nodes: Placed) -> Expr:
        (root,) = {tree.root for tree, _ in nodes}
        return placement(weighted, [root], sql.number(0), [n for _, n in nodes], staged, pool.size)

    members, roots, notes, random = [], [], [], np.random.default_rng(options.seed)
    trees = options.trees or _TREES
    for number in range(trees if bins and classes > 1 else 0):
        columns = draws.draw(random)
        kernel = Kernel(space, staged.only(columns), statistics)
        search = BinarySearch(
            kernel.staged.bins, statistics, criterion, min_leaf_rows, chance, features=columns
        )
        top = kernel.count(render("walked", rows=weighted, node=0), 1, pool.size)
        root = grow(kernel, top, search, criterion, limits, f"Tree {number + 1}", place).roots[0]
        votes = {leaf: int(leaf.totals.argmax()) for leaf in root.leaves()}
        error = 1 - float(
            sum(leaf.totals[vote] for leaf, vote in votes.items()) / root.totals.sum()
        )
        if error >= 1 - 1 / classes - 1e-9:
            notes.append(f"Stopped after {number} trees: the next was no better than chance.")
            break
        say = options.learning_rate * math.log((1 - error) / max(error, _NO_ERROR) * (classes - 1))
        values = {leaf: say * _ballot(target, vote) for leaf, vote in votes.items()}
        members.append(
            publish_member(
                root, values, split_gains(root, criterion, say), bins, target, statistics
            )
        )
        roots.append(root)
        if error <= _NO_ERROR:
            notes.append(f"Stopped after {number + 1} trees: the last makes no errors.")
            break
        # Wrong rows gain by e^say, and the total is kept.
        right = 1 / (1 - error + error * math.exp(say))
        predicted = sql.look_up(
            votes.values(), "SMALLINT", leaf_number([root], sql.number(0), staged, pool.size)
        )
        is_right = sql.equals(predicted, sql.column("label"))
        factor = sql.case([(is_right, sql.double(right))], sql.double(right * math.exp(say)))
        space.rewrite(
            weighted, render("ensembles/reweigh", staged=staged, rows=weighted, factor=factor)
        )

    notes += draws.notes * bool(members)
    start = parts.log_priors(data) * (not members)
    model = Ensemble(
        target, tuple(b.feature for b in bins), tuple(members), tuple(start.tolist()), "log_odds"
    )
    return parts.finish(space, data, pool, model, notes, roots)


def _ballot(target: Target, vote: int) -> Floats:
    """The softmax of the summed votes is the probability that SAMME's loss implies."""
    classes = len(target.classes)
    return np.array([2.0 * vote - 1]) if classes == 2 else np.eye(classes)[vote]
