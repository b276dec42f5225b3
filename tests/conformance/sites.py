"""The engines under test, each with a way to copy a DuckDB table into it."""

from pathlib import Path
from uuid import uuid4

import sqlminer
from sqlminer.engines.engine import SCRATCH_PREFIX
from sqlminer.sql.dialects import POSTGRES


class Site:
    """`wh` is the engine under test, and `home` is a DuckDB that has the same tables."""

    name = "duckdb"

    def __init__(self, database, folder: Path):
        self.database, self.folder, self.trace = database, folder, []
        self.wh = sqlminer.connect(database, trace=self.trace.append, progress=False)
        self.home = sqlminer.connect(progress=False)
        self.home.connection.execute("SET TimeZone = 'UTC'").fetchall()

    def load(self, query: str) -> str:
        """Makes a table of a DuckDB query's rows in both, and returns its name."""
        table = "t_" + uuid4().hex[:8]
        self.home.connection.execute(f"CREATE TABLE {table} AS {query}").fetchall()
        self._copy(table)
        return table

    def run(self, statement: str) -> list[tuple]:
        return self.wh.connection.execute(statement).fetchall()

    def tables(self) -> set[str]:
        return {name for (name,) in self.run("SELECT table_name FROM information_schema.tables")}

    def scratch_tables(self) -> list[str]:
        return [name for name in self.tables() if name.startswith(SCRATCH_PREFIX)]

    def close(self):
        self.wh.close()
        self.home.close()

    def _copy(self, table):
        self.run(f"CREATE TABLE {table} AS FROM '{self._written(table, 'parquet')}'")

    def _written(self, table, suffix):
        path = self.folder / f"{table}.{suffix}"
        self.home.connection.execute(f"COPY {table} TO '{path}'").fetchall()
        return path


class PostgresSite(Site):
    name = "postgres"

    def run(self, statement):
        cursor = self.wh.connection.execute(statement)
        return cursor.fetchall() if cursor.description else []

    def _copy(self, table):
        described = self.home.connection.execute(f"DESCRIBE {table}").fetchall()
        columns = (f"{POSTGRES.quoted_name(n)} {POSTGRES.type_name(t)}" for n, t, *_ in described)
        self.run(f"CREATE TABLE {table} ({', '.join(columns)})")
        with self.wh.connection.cursor().copy(f"COPY {table} FROM STDIN CSV HEADER") as copy:
            copy.write(self._written(table, "csv").read_bytes())


class SparkSite(Site):
    name = "spark"

    def run(self, statement):
        return [tuple(row) for row in self.wh.connection.sql(statement).collect()]

    def tables(self):
        return {name for _, name, _ in self.run("SHOW TABLES")}

    def _copy(self, table):
        self.run(f"CREATE TABLE {table} USING parquet LOCATION '{self._written(table, 'parquet')}'")
