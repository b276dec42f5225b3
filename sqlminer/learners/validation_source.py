"""The source that a user gives as `validation`, to a tree or to boosting."""

from sqlminer.data.dataset import Dataset
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.data.target import Target
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.models.binding import expected_types


def open_validation(space: Workspace, data: Dataset, given: SourceLike) -> Source:
    return open_source(space, given, expected_types(data.candidates, data.target))


def no_known_labels(source: Source, target: Target) -> DataError:
    return DataError(
        f"No row of {source.label} has one of the training classes of {target.expression!r}. "
        "Give validation rows that are labelled as the training rows are."
    )
