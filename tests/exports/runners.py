"""The real engines that exports run on: each copies a table from DuckDB, and runs a query.

They are set up to be unkind: text columns ignore case, and the time zone is not UTC.
"""

import json
import math
import sqlite3
import sys
from contextlib import contextmanager
from pathlib import Path

from sqlminer.sql.types import Kind, kind_of


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


def columns_of(con, table):
    return [row[:2] for row in con.execute(f"DESCRIBE {quoted(table)}").fetchall()]


def rows_of(con, table, *, instants="TIMESTAMPTZ"):
    """Floats, integers and truth values as they are, and the rest as text."""
    items = []
    for name, type_name in columns_of(con, table):
        kind, item = kind_of(type_name), quoted(name)
        item += f"::{instants}" * (kind is Kind.INSTANT)
        items.append(
            item if kind in (Kind.FLOAT, Kind.INTEGER, Kind.BOOLEAN) else f"{item}::VARCHAR"
        )
    return con.execute(f"SELECT {', '.join(items)} FROM {quoted(table)}").fetchall()


def definitions(con, table, types, mark='"'):
    """`types` are by DuckDB's name or by kind. Others keep their names."""
    return ", ".join(
        f"{quoted(name, mark)} {types.get(own) or types.get(kind_of(own), own)}"
        for name, own in columns_of(con, table)
    )


def fetched(cursor):
    return [column[0] for column in cursor.description], [tuple(row) for row in cursor.fetchall()]


class Sqlite:
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def copy(self, con, table):
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        types = {Kind.TEXT: "TEXT COLLATE NOCASE"}
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({definitions(con, table, types)})")
        marks = ", ".join("?" for _ in columns_of(con, table))
        con.execute("SET TimeZone = 'Asia/Kolkata'")
        rows = rows_of(con, table)
        con.execute("SET TimeZone = 'UTC'")
        self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)

    def run(self, query):
        return fetched(self.connection.execute(query))


class Postgres:
    dialect = "postgres"

    def __init__(self, connection):
        self.connection = connection
        connection.execute("""
            CREATE SCHEMA exports;
            SET search_path = exports;
            SET TimeZone = 'America/New_York';
            SET standard_conforming_strings = off;
            SET jit = off;
            CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false)
        """)

    def copy(self, con, table):
        types = {Kind.TEXT: "TEXT COLLATE caseless", "UUID": "UUID", "HUGEINT": "NUMERIC(39)"}
        types |= {"DOUBLE": "FLOAT8", "FLOAT": "FLOAT4", "UBIGINT": "NUMERIC(20)"}
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({definitions(con, table, types)})")
        with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in rows_of(con, table):
                copy.write_row(row)

    def run(self, query):
        return fetched(self.connection.execute(query))


class MariaDb:
    dialect = "mysql"

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def copy(self, con, table):
        types = {Kind.TEXT: "VARCHAR(200)", "TIMESTAMP": "DATETIME(6)", "TIME": "TIME(6)"}
        types |= {Kind.INSTANT: "TIMESTAMP(6) NULL", "UBIGINT": "BIGINT UNSIGNED"}
        name = quoted(table, "`")
        self.cursor.execute(f"DROP TABLE IF EXISTS {name}")
        self.cursor.execute(f"CREATE TABLE {name} ({definitions(con, table, types, '`')})")
        rows = [tuple(map(_finite, row)) for row in rows_of(con, table, instants="TIMESTAMP")]
        marks = ", ".join("%s" for _ in columns_of(con, table))
        self.cursor.execute("SET time_zone = '+00:00'")
        self.cursor.executemany(f"INSERT INTO {name.replace('%', '%%')} VALUES ({marks})", rows)
        self.cursor.execute("SET time_zone = '-05:00'")

    def run(self, query):
        self.cursor.execute(query)
        return fetched(self.cursor)


def _finite(value):
    """MariaDB has no NaN and no infinity."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else math.copysign(sys.float_info.max, value)


class ClickHouse:
    dialect = "clickhouse"

    def __init__(self, session, folder):
        self.session = session
        self._file = Path(folder, "rows.parquet")
        session.query("SET session_timezone = 'America/New_York'")
        session.query("SET output_format_json_quote_64bit_integers = 0")

    def copy(self, con, table):
        con.execute(f"COPY {quoted(table)} TO '{self._file}'")
        # Without a zone of their own, instants are shown in the session's.
        own = {"TIMESTAMP WITH TIME ZONE": "DateTime64(6)", "TIMESTAMP": "DateTime64(6, 'UTC')"}
        items = ", ".join(
            f"CAST({self._name(name)} AS Nullable({own[type_name]})) AS {self._name(name)}"
            if type_name in own
            else self._name(name)
            for name, type_name in columns_of(con, table)
        )
        self.session.query(
            f"CREATE OR REPLACE TABLE {self._name(table)} ENGINE = Memory "
            f"AS SELECT {items} FROM file('{self._file}')"
        )

    def run(self, query):
        result = json.loads(self.session.query(query, "JSONCompact").bytes())
        return [column["name"] for column in result["meta"]], list(map(tuple, result["data"]))

    @contextmanager
    def raised_limits(self):
        settings = ["max_query_size", "max_ast_elements", "max_expanded_ast_elements"]
        self.session.query("SET " + ", ".join(f"{name} = 100000000" for name in settings))
        yield
        self.session.query("SET " + ", ".join(f"{name} = DEFAULT" for name in settings))

    @staticmethod
    def _name(name):
        return quoted(name.replace("\\", "\\\\"), "`")


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        self.session = session.newSession()
        self.session.conf.set("spark.sql.session.timeZone", "America/New_York")
        self._folder = Path(folder)

    def copy(self, con, table):
        file = self._folder / f"{len(list(self._folder.iterdir()))}.parquet"
        columns = columns_of(con, table)
        is_text = [kind_of(type_name) is Kind.TEXT for _, type_name in columns]
        items = [
            f"{quoted(name)}{'::VARCHAR' * is_text[i]} AS c{i}"
            for i, (name, _) in enumerate(columns)
        ]
        con.execute(f"COPY (SELECT {', '.join(items)} FROM {quoted(table)}) TO '{file}'")
        rows = self.session.read.parquet(str(file))
        rows = rows.selectExpr(
            *(f"c{i}" + " COLLATE UTF8_LCASE" * t for i, t in enumerate(is_text))
        )
        rows.toDF(*(name for name, _ in columns)).createOrReplaceTempView(quoted(table, "`"))

    def run(self, query):
        result = self.session.sql(query)
        return result.columns, list(map(tuple, result.collect()))
