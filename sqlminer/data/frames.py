"""pandas DataFrames as sources."""

from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql.expressions import Expr


def register_frame(space: Workspace, given: object) -> tuple[Expr, frozenset[str]]:
    """The frame's name in the engine, and its Categorical columns, which numbers do not show."""
    if not space.engine.is_embedded:
        return space.register(given), frozenset()
    import pandas as pd  # slow to import, and a caller with a DataFrame has done so already

    if not isinstance(given, pd.DataFrame):
        raise DataError(
            f"A {type(given).__name__} is not a source. Give a table or view name, a SELECT, "
            "a Parquet or CSV path, or a pandas DataFrame."
        )
    frame = given.set_axis([str(name) for name in given.columns], axis="columns")
    if (repeated := frame.columns.str.lower().duplicated()).any():
        raise DataError(
            f"The DataFrame has two columns named {frame.columns[repeated][0]!r}. Rename one."
        )
    categorical = frozenset(frame.select_dtypes("category").columns)
    for name, dtype in frame.dtypes.items():
        held = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
        if isinstance(held, pd.PeriodDtype | pd.IntervalDtype):  # DuckDB has neither
            frame[name] = frame[name].astype("string")
        elif isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].to_numpy()
    return space.register(frame), categorical
