"""Loads a model file, and tries the model out before it is stored."""

from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np

from sqlminer.api.model import Model
from sqlminer.catalog.model_files import read_file
from sqlminer.catalog.store import Entry
from sqlminer.catalog.vetting import Damaged, check_structure, without_code
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import Layout, scoring_query
from sqlminer.engines.relations import TEMPORARY
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import CatalogError, DataError, EngineError, OptionError
from sqlminer.learners.reference_rows import copy_reference_rows, drop_reference_rows
from sqlminer.sql import expressions as sql
from sqlminer.sql.types import Column, comparable_type

# What lists of the wrong length, or numbers out of range, lead to.
_SIGNS_OF_DAMAGE = (
    *(Damaged, msgspec.MsgspecError, DataError, EngineError, OptionError),
    *(ArithmeticError, AssertionError, LookupError, RecursionError, StopIteration),
    *(TypeError, ValueError),
)


def load_file(space: Workspace, path: Path, *, trust: bool) -> Entry:
    """With the name that it was saved under, and no version."""
    try:
        entry, rows = read_file(path)
        check_structure(entry.trained)
        trained = entry.trained if trust else without_code(entry.trained)
        with ExitStack() as undo, np.errstate(divide="raise", invalid="raise", over="raise"):
            # Whatever table the file names, the model reads only the rows that came with it.
            trained = copy_reference_rows(space.engine, trained, TEMPORARY, exported=rows)
            undo.callback(drop_reference_rows, space.engine, trained)
            _try_out(space, Entry(trained))
            undo.pop_all()
    except _SIGNS_OF_DAMAGE as error:
        raise CatalogError(
            f"{path} is damaged, or is not a model file: {str(error)[:200].rstrip('.')}. "
            "Save the model again."
        ) from error
    return Entry(trained, entry.name)


def _try_out(space: Workspace, entry: Entry) -> None:
    """Describes the model, and scores and explains a row of missing values."""
    model = Model(space.engine, entry)
    repr(model), model.to_dict()
    features = entry.trained.predictor.used_features
    types = {feature.column: comparable_type(feature.column_type) for feature in features}
    nulls = [sql.alias(sql.cast(sql.null(), kind), name) for name, kind in types.items()]
    columns = tuple(Column(name, kind) for name, kind in types.items())
    source = Source(sql.select(nulls or [sql.alias(sql.number(1), "one")]), "a row", columns)
    space.engine.run(scoring_query(space, entry, source, Layout(keep=[], explain=True)))
