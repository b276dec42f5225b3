"""The benchmark tables inside PostgreSQL and Spark. They are loaded once and kept."""

import sys
from contextlib import contextmanager

import duckdb
import psycopg
import pyarrow.csv

from benchmarks.tables import HERE, orders
from sqlminer.sql.dialects import POSTGRES
from tests.servers import postgres_server, spark_cluster

_TABLES = ("train", "test")


@contextmanager
def orders_in_postgres(rows):
    """A URL under which there are the tables train and test. The server has default settings,
    but for memory to cache them in."""
    settings = {"shared_buffers": "3GB", "max_wal_size": "4GB"}
    with postgres_server(settings, kept=HERE / "data" / f"postgres_{rows}") as server:
        with psycopg.connect(server.url, autocommit=True) as con:
            for table in _TABLES:
                if con.execute("SELECT to_regclass(%s)", [table]).fetchone() == (None,):
                    _copy_in(con, rows, table)
        yield server.url


@contextmanager
def orders_in_spark(rows):
    """A session with the tables train and test, which are Parquet files."""
    with spark_cluster({"spark.driver.memory": "3g"}, executor_mb=5120) as spark:
        for table in _TABLES:
            spark.sql(f"CREATE TABLE {table} USING parquet LOCATION '{parquet_file(rows, table)}'")
        yield spark


def parquet_file(rows, table):
    path = (HERE / "data" / f"orders_{rows}_{table}.parquet").resolve()
    if not path.exists():
        with _source(rows) as con:
            con.sql(f"FROM {table}").to_parquet(str(path))
    return path


def _source(rows):
    path = HERE / "data" / f"orders_{rows}.duckdb"
    return duckdb.connect(path, read_only=True) if path.exists() else orders(rows)


def _copy_in(con, rows, table):
    print(f"Loading {table} into PostgreSQL", file=sys.stderr)
    with _source(rows) as source, con.transaction():
        described = source.sql(f"DESCRIBE {table}").fetchall()
        columns = ", ".join(f"{name} {POSTGRES.type_name(kind)}" for name, kind, *_ in described)
        con.execute(f"CREATE TABLE {table} ({columns})")
        with con.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, FREEZE)") as copy:
            for batch in source.sql(f"FROM {table}").to_arrow_reader(100_000):
                text = pyarrow.BufferOutputStream()
                pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue().to_pybytes())
    con.execute(f"VACUUM ANALYZE {table}")
