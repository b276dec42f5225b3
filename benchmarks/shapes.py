"""Tables of awkward shapes. Each is a file with the sources train and test, and the label y."""

import duckdb

from benchmarks.tables import HERE, orders

_WIDE_COLUMNS = ", ".join(
    f"3.5 * u(i * 17 + {k // 60}, {k % 60}) - 1.75 AS x{k}" for k in range(1000)
)
_WIDE_SIGNAL = " + ".join(f"x{k} / {1 + k // 50}" for k in range(0, 500, 50)) + " + x1 * x2"
_CORRELATED_COLUMNS = ", ".join(
    f"x{k} + 0.8 * x{k + 1} + 1.5 * x{900 + k % 12} + x999 AS z{k}" for k in range(800)
)

# For each: the share of the rows asked for that it has, the table that it is made from, and a
# query over that table's `given` rows, which are numbered by `i`.
SHAPES = {
    "plain": (1, "orders", "SELECT * EXCLUDE (i) FROM given"),
    "wide": (
        0.02,
        "orders",
        f"""SELECT * EXCLUDE (i), ({_WIDE_SIGNAL} + gauss(i * 17 + 16, 60) > 0)::INT AS y
        FROM (SELECT i, {_WIDE_COLUMNS} FROM given)""",
    ),
    "correlated": (
        0.02,
        "orders",
        f"""SELECT {_CORRELATED_COLUMNS}, ({_WIDE_SIGNAL} + gauss(i * 17 + 16, 60) > 0)::INT AS y
        FROM (SELECT i, {_WIDE_COLUMNS} FROM given)""",
    ),
    "classes": (
        0.1,
        "orders",
        """SELECT * EXCLUDE (y, i),
            'class_' || least(9, greatest(0, (x0 * 2 + 4.5)::INT)) || least(9, (x6 * 9 + u(i, 40))::INT) AS y
        FROM given""",
    ),
    "rare": (
        1,
        "order_amounts",
        "SELECT * EXCLUDE (amount, i), (amount > 208)::INT AS y FROM given",
    ),
    "categories": (
        1,
        "order_amounts",
        """SELECT * EXCLUDE (amount, i, shop), 'shop_' || shop AS shop,
            (amount + 30 * sin(shop) > 100)::INT AS y
        FROM (SELECT *, floor(pow(2e6, u(i, 41)))::INT AS shop FROM given)""",
    ),
    "sorted": (1, "orders", "SELECT * EXCLUDE (i) FROM given ORDER BY y"),
    "joined": (1, "orders", "SELECT * EXCLUDE (i) FROM given"),
    "parquet": (1, "orders", "SELECT * EXCLUDE (i) FROM given"),
}
_LEAST_ROWS, _TEST_ROWS = 1_000, 20_000
_DIMENSIONS = ("c2", "c3", "c4", "c5")


def test_rows(feature):
    return f"FROM test LIMIT {2_000 if feature == 'knn' else _TEST_ROWS}"


def shape_file(shape, rows):
    """Built once and kept."""
    path = HERE / "data" / f"{shape}_{rows}.duckdb"
    if path.exists():
        return path
    share, base, query = SHAPES[shape]
    draft = path.with_stem("draft")
    with orders(rows, base) as con:
        draft.unlink(missing_ok=True)
        con.execute((HERE / "orders.sql").read_text())
        con.execute(f"ATTACH '{draft}' AS draft")
        sizes = {"train": max(round(rows * share), _LEAST_ROWS), "test": _TEST_ROWS}
        for place, (table, size) in enumerate(sizes.items()):
            given = f"SELECT *, rowid + {place * rows} AS i FROM {table} WHERE rowid < {size}"
            con.execute(f"CREATE TABLE draft.{table} AS WITH given AS ({given}) {query}")
    with duckdb.connect(draft) as con:
        if shape == "joined":
            _normalise(con)
        if shape == "parquet":
            folder = path.with_suffix("").resolve()
            con.execute(
                f"COPY train TO '{folder}' (FORMAT parquet, FILE_SIZE_BYTES '16MB', OVERWRITE)"
            )
            con.execute(f"DROP TABLE train; CREATE VIEW train AS FROM '{folder}/*.parquet'")
    return draft.rename(path)


def _normalise(con):
    """Makes train a view that joins five tables."""
    keys = ", ".join(f"hash({name}) AS {name}_key" for name in _DIMENSIONS)
    con.execute(f"CREATE TABLE facts AS SELECT * EXCLUDE {_DIMENSIONS}, {keys} FROM train")
    for name in _DIMENSIONS:
        con.execute(
            f"CREATE TABLE {name}s AS SELECT DISTINCT hash({name}) AS {name}_key, {name} FROM train"
        )
    joins = " ".join(f"JOIN {name}s USING ({name}_key)" for name in _DIMENSIONS)
    columns = ", ".join(row[0] for row in con.execute("DESCRIBE train").fetchall())
    con.execute(f"DROP TABLE train; CREATE VIEW train AS SELECT {columns} FROM facts {joins}")
