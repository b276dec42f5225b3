"""Judges a tree on the source that the user gave as `validation`."""

from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import number_range
from sqlminer.data.sources import Source
from sqlminer.data.units import covering
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.tree_pruning import Trial, Validation
from sqlminer.learners.validation_source import no_known_labels
from sqlminer.metrics.scored import labelled_for
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import tally


def validate_on(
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
