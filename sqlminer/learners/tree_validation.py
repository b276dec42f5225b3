"""Counts the rows that judge a tree's pruning: those of its folds, those held apart, or the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sqlminer.counting.statistics import Integers, Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import number_range
from sqlminer.data.sources import Source
from sqlminer.data.target import Target
from sqlminer.data.units import covering
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.tree_growth import Grown
from sqlminer.learners.tree_pruning import Trial, Validation
from sqlminer.learners.validation_source import no_known_labels
from sqlminer.metrics.scored import labelled_for
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import Tally, tally


def validations_of(
    space: Workspace,
    data: Dataset,
    grown: Grown,
    counted: Mapping[Node, Tally],
    given: Source | None,
) -> Sequence[Validation | None]:
    """One for each of the roots."""
    roots, run = grown.roots, grown.plan.folds_run
    statistics, sums = grown.kernel.statistics, grown.level.node_sums
    if given:
        whole = _on_source(space, given, grown.root, grown.bins, data)
        return [replace(whole, trials=[Trial(root, whole.trials[0].judged)]) for root in roots]
    if run:
        judged = {node: held.totals for node, held in grown.count_held_out(space).items()}
        trials = [Trial(root, judged) for root in grown.fold_roots]
        validations = []
        for number, root in enumerate(roots):
            own = Validation(trials[number * run : (number + 1) * run], counted[root].mean_square())
            if run < grown.plan.folds:
                rows = statistics.sampled_rows(sums[:, number]) * run / grown.plan.folds
                own = replace(own, rows=float(rows))
            validations.append(own)
        return validations
    if grown.plan.holds_apart:
        return [
            _on_rows_apart(statistics, root, sums[:, [number]], counted, data.target)
            for number, root in enumerate(roots)
        ]
    return [None] * len(roots)


def _on_rows_apart(
    statistics: Statistics,
    root: Node,
    sums: Integers,
    counted: Mapping[Node, Tally],
    target: Target,
) -> Validation:
    """All rows have been counted anyway, so those outside the sample come by subtraction."""
    class_weights, judged = np.array(target.class_weights or [1.0]), {}
    for node in root.walk():
        apart = counted[node].totals(target) - node.totals / statistics.emphasis * class_weights
        judged[node] = apart / (1 - statistics.rates)
    mean_square = 0.0
    if not target.classes:
        sampled = statistics.squares(sums) / statistics.emphasis
        apart = (counted[root].squares - sampled) / (1 - statistics.rates)
        mean_square = float(apart[0] / (judged[root][0] or 1.0))
    rows = counted[root].rows.sum() - statistics.sampled_rows(sums)[0]
    return Validation([Trial(root, judged, counted)], mean_square, max(float(rows), 1))


def _on_source(
    space: Workspace, source: Source, root: Node, bins: list[Bins], data: Dataset
) -> Validation:
    engine, target = space.engine, data.target
    features = [each.feature for each in bins]
    rows, census = labelled_for(engine, source, target, features, data.options.weight)
    bounds = (0.0, 0.0) if target.classes else number_range(engine, rows, target.expression)
    counted = tally(
        space, root, bins, target, covering(data.units, census.max_weight, *bounds), rows
    )
    if not counted[root].weights.any():
        raise no_known_labels(source, target)
    judged = {node: each.totals(target) for node, each in counted.items()}
    return Validation([Trial(root, judged)], counted[root].mean_square())
