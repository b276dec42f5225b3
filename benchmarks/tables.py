"""The benchmark databases, which are built once and kept."""

import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

HERE = Path(__file__).parent
TEST_ROWS = 500_000


def define_shapes(con):
    for script in ("orders.sql", "suite/shapes.sql"):
        con.execute((HERE / script).read_text())


def orders(rows, macro="orders"):
    """A connection to a file with the tables train and test."""
    path = HERE / "data" / f"{macro}_{rows}.duckdb"
    if not path.exists():
        print(f"Building {path.name}, which takes about {rows // 80_000} s", file=sys.stderr)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".draft.duckdb")
        draft.unlink(missing_ok=True)
        with duckdb.connect(draft) as con:
            define_shapes(con)
            con.execute(f"CREATE TABLE train AS FROM {macro}(0, {rows})")
            con.execute(f"CREATE TABLE test AS FROM {macro}(900_000_000, {TEST_ROWS})")
        draft.rename(path)
    return duckdb.connect(path)


@contextmanager
def scores_database(con):
    """Attaches a new file as `scored`, so that the kept tables stay as they are."""
    with TemporaryDirectory() as folder:
        con.execute(f"ATTACH '{Path(folder, 'scored.duckdb')}' AS scored")
        yield
        con.execute("DETACH scored")
