"""Tables of awkward shapes. Each is a file with the sources train and test, and the label y."""

import duckdb

from benchmarks.tables import HERE

_WIDE_COLUMNS = ", ".join(f"gauss(i * 17 + {k // 30}, {k % 30}) AS x{k}" for k in range(1000))
_WIDE_SIGNAL = " + ".join(f"x{k} / {1 + k // 50}" for k in range(0, 500, 50)) + " + x1 * x2"
_NUMBERED = "SELECT *, row_number() OVER () + first AS i FROM orders_with_both_labels(first, n)"

# For each, the rows as a share of those asked for, and a query over `first` and `n`.
SHAPES = {
    "plain": (1, "FROM orders(first, n)"),
    "wide": (
        0.02,
        f"""SELECT * EXCLUDE (i), ({_WIDE_SIGNAL} + gauss(i, 31) > 0)::INT AS y
        FROM (SELECT i, {_WIDE_COLUMNS} FROM range(first, first + n) r(i))""",
    ),
    "classes": (
        0.2,
        f"""SELECT * EXCLUDE (y, amount, i),
            'class_' || least(9, greatest(0, (x0 * 2 + 4.5)::INT)) || least(9, (x6 * 9 + u(i, 1))::INT) AS y
        FROM ({_NUMBERED})""",
    ),
    "rare": (1, f"SELECT * EXCLUDE (y, amount, i), (amount > 208)::INT AS y FROM ({_NUMBERED})"),
    "categories": (
        1,
        f"""SELECT * EXCLUDE (y, amount, i, shop), 'shop_' || shop AS shop,
            (amount + 30 * sin(shop) > 100)::INT AS y
        FROM (SELECT *, floor(pow(1e6, u(i, 2)))::INT AS shop FROM ({_NUMBERED}))""",
    ),
    "sorted": (1, "FROM orders(first, n) ORDER BY y"),
    "joined": (1, "FROM orders(first, n)"),
    "parquet": (1, "FROM orders(first, n)"),
}
_TEST_ROWS = 100_000
_DIMENSIONS = ("c2", "c3", "c4", "c5")


def shape_file(shape, rows):
    """Built once and kept."""
    path = HERE / "data" / f"{shape}_{rows}.duckdb"
    if path.exists():
        return path
    path.parent.mkdir(exist_ok=True)
    share, query = SHAPES[shape]
    size, draft = max(round(rows * share), min(rows, 1000)), path.with_stem("draft")
    draft.unlink(missing_ok=True)
    with duckdb.connect(draft) as con:
        con.execute((HERE / "orders.sql").read_text())
        con.execute(f"CREATE TEMP MACRO shaped(first, n) AS TABLE {query}")
        con.execute(f"CREATE TABLE train AS FROM shaped(0, {size})")
        con.execute(f"CREATE TABLE test AS FROM shaped(900000000, {min(size, _TEST_ROWS)})")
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
