"""Judges a tree on the source that the user gave as `validation`."""

from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import number_range
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.data.units import covering
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.learners.tree_pruning import Trial, Validation
from sqlminer.metrics.scored import labelled_for
from sqlminer.models.binding import expected_types
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import tally


def open_validation(space: Workspace, data: Dataset, given: "SourceLike | None") -> Source | None:
    if given is None:
        return None
    return open_source(space, given, expected_types(data.candidates, data.target))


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
        raise DataError(
            f"No row of {source.label} has one of the training classes of {target.expression!r}. "
            "Give validation rows that are labelled as the training rows are."
        )
    judged = {node: each.totals(target) for node, each in counted.items()}
    return Validation([Trial(root, judged)], counted[root].mean_square())
