"""Tables on which exports commonly go wrong, and the models trained on them."""

from dataclasses import dataclass, field
from functools import cache

import sqlminer
from tests.exports.parity import number_rows


@dataclass(frozen=True)
class Case:
    training: str
    more: str | None = None
    """Rows that only scoring sees."""
    target: str = "y"
    options: dict = field(default_factory=dict)
    is_number: bool = False
    algorithms: tuple[str, ...] = ()


_KINDS = "SELECT i%3 AS x, {} AS y FROM range(300) r(i)"
_MIXED = """SELECT if(i%11 = 0, NULL, hash(i, 1) % 1000 / 7) AS a, if(i%13 = 0, NULL, i%29) AS b,
    if(i%17 = 0, NULL, 'v' || hash(i, 2) % 70) AS c, i%5 = 0 AS d, {} AS y FROM range(1500) r(i)"""
_SIGNAL = "(coalesce(a, 50) / 30 + coalesce(b, 3) % 7 + hash(c) % 5 + hash(i, 3) % 3)"

CASES = {
    "neighbouring doubles": Case(
        "SELECT (['0.41', '0.41000000000000003'])[i%2+1]::DOUBLE AS x, i%2 AS y FROM range(200) r(i)"
    ),
    "neighbouring floats": Case(
        "SELECT (['0.7', '0.70000005', '0.1', '0.10000001'])[i%4+1]::FLOAT AS x, i%2 AS y FROM range(200) r(i)"
    ),
    "huge integers": Case("SELECT 9007199254740992 + i%2 AS x, i%2 AS y FROM range(200) r(i)"),
    "null high and low": Case("""SELECT a, b, (coalesce(a,9) > 5 AND coalesce(b,1) > 5)::INT AS y
        FROM (VALUES (1),(9),(NULL)) p(a), (VALUES (1),(9),(NULL)) q(b), range(40)"""),
    "decimals": Case("""SELECT (99999999999000 + i%2*900 + i%5*0.0001)::DECIMAL(18,4) AS amount,
        (i%7/1e9)::DECIMAL(38,30) AS rate, i%2 AS y FROM range(200) r(i)"""),
    "neighbouring decimals": Case("""SELECT (99999999.9 + i%3*0.0001)::DECIMAL(18,4) AS amount,
        (i%3 = 1)::INT AS y FROM range(200) r(i)"""),
    "unseen category": Case(
        "SELECT if(i<150, 'bus', 'tram') AS c, if(i<150, 'late', 'early') AS y FROM range(200) r(i)",
        "SELECT unnest(['ferry', NULL, 'TRAM', 'tram ', 'trám']) AS c",
    ),
    "null's look-alikes": Case("""SELECT ([NULL,'','NULL','None','__NULL__',' '])[i%6+1] AS c,
        i%6 AS y FROM range(300) r(i)"""),
    "case and padding": Case("""SELECT v AS c, v AS y
        FROM unnest(['a', 'A', 'a ', 'á', 'b']) u(v), range(40)"""),
    "marks": Case(r"""SELECT v AS c, 'is ' || v AS y FROM unnest(['it''s', 'a"b', 'dir\',
        '5%s {0} ? $1', 'x; -- y', '東京🙂', 'a' || chr(10) || 'b', '${env:HOME}']) u(v), range(40)"""),
    "odd names": Case(
        """SELECT i%2 AS "order", i//2%2 AS "Net ""pay"" (€)", i//4%2 AS "a.b", i//8%2 AS "7%",
        (i%16=15)::INT AS "Group By" FROM range(640) r(i)""",
        target="Group By",
    ),
    "names of our own": Case("""SELECT i%2 AS prediction, i%3 AS probability, i%5 AS n, i%7 AS cnt,
        i%11 AS node, i%13 AS weight, 1 AS rowid, i%3 AS fold, i%4 AS _m_rule, 1-i%2 AS y
        FROM range(600) r(i)"""),
    "identifiers": Case("""SELECT i AS id, md5(i::VARCHAR)::UUID AS ref,
        'caller wrote ' || md5((-i)::VARCHAR) AS note, i%2 AS flag, i%2 AS y FROM range(500) r(i)"""),
    "one class": Case("SELECT i%10 AS x, 'ok' AS y FROM range(100) r(i)", "SELECT NULL AS x"),
    "constants": Case("""SELECT 7.0::DOUBLE AS k, NULL::DOUBLE AS z, NULL::VARCHAR AS s, i%4=0 AS x,
        (i%4=0)::INT AS y FROM range(200) r(i)"""),
    "null targets": Case(
        "SELECT i%2 AS x, CASE WHEN i>=120 THEN i%2 END AS y FROM range(200) r(i)"
    ),
    "no variance": Case("""SELECT if(i<100, 5, 10 + i%20)::DOUBLE AS x, if(i<100, 'a', 'b') AS y
        FROM range(200) r(i) UNION ALL SELECT 90, 'c'"""),
    "underflow": Case(
        "SELECT (i%2*10 + i//2%5 - 2)::DOUBLE AS x, i%2 AS y FROM range(200) r(i)",
        "SELECT unnest([1e6, -1e6, 1e300, -1e300, 1e-300, 5e-324, 60, -60]) AS x",
    ),
    "tie": Case("SELECT 1 AS x, if(i%2=0, 'pear', 'apple') AS y FROM range(100) r(i)"),
    "twins": Case(
        "SELECT x::DOUBLE AS x, y FROM (VALUES (2,'hit'),(2.01,'miss'),(1.99,'miss'),(8,'miss')) v(x,y)"
    ),
    "times": Case(
        """SELECT DATE '1969-12-30' + (i%4)::INT AS d,
        TIMESTAMP '2024-03-31 02:30:00' + to_microseconds(i//4%2) AS ts,
        (i%4>=2 AND i//4%2=1)::INT AS y FROM range(400) r(i)""",
        "SELECT DATE '2030-01-01' AS d, TIMESTAMP '2030-01-01' AS ts",
    ),
    "calendar parts": Case("""SELECT TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_hours(i*29) AS seen,
        TIMESTAMP '2024-03-01' + to_minutes(i*617) AS ts, DATE '1969-06-01' + i::INT AS d,
        (hour(seen) < 3)::INT + (isodow(seen) = 7)::INT + (hour(ts) > 20)::INT + (isodow(d) = 1)::INT
        + (month(d) = 7)::INT AS y FROM range(900) r(i)"""),
    "neighbouring instants": Case("""SELECT TIMESTAMPTZ '2024-11-03 05:59:59.999998+00'
        + to_microseconds(i%4) AS seen, i%2 AS y FROM range(200) r(i)"""),
    "nan and infinities": Case("""SELECT (['-inf','1','2','inf','nan',NULL])[i%6+1]::DOUBLE AS x,
        (['lo','lo','hi','hi','gap','gap'])[i%6+1] AS y FROM range(300) r(i)"""),
    "truth labels": Case(_KINDS.format("i%3=0")),
    "integer labels": Case(_KINDS.format("([-1,10,2])[i%3+1]")),
    "text labels": Case(_KINDS.format("(['01','1','1.0'])[i%3+1]")),
    "date labels": Case(_KINDS.format("DATE '2024-02-28' + (i%3=0)::INT")),
    "rare class": Case("""SELECT CASE WHEN i=0 THEN 9 WHEN i<51 THEN 1 ELSE 0 END AS x,
        CASE WHEN i=0 THEN 'a' WHEN i<51 THEN 'b' ELSE 'c' END AS y FROM range(1000) r(i)"""),
    "numbers as categories": Case(
        """SELECT (i%5/10)::FLOAT AS f, i%7 AS n, (i%3/10)::DECIMAL(4,1) AS p,
        (i%5=1 OR i%7=3 OR i%3=2)::INT AS y FROM range(420) r(i)""",
        options={"categorical": ["f", "n", "p"]},
    ),
    "mixed, two classes": Case(_MIXED.format(_SIGNAL + " > 8"), options={"threshold": 0.4}),
    "mixed, four classes": Case(_MIXED.format(f"'k' || ({_SIGNAL} / 4)::INT % 4")),
    "a model for each group": Case(
        """SELECT ['a', 'A', 'b ', NULL][i%4+1] AS shop, if(i%11 = 0, NULL, i%9) AS x,
        'v' || i%5 AS c, (i%9 > 2 + i%4 OR i%5 = 0)::INT AS y FROM range(1200) r(i)""",
        "SELECT 'b' AS shop, 4 AS x, 'v1' AS c",
        options={"by": "shop"},
        algorithms=("cart", "c45", "naive_bayes"),
    ),
    "mixed, a number": Case(_MIXED.format(_SIGNAL), is_number=True),
}

_SMALL = {
    "bagging": {"trees": 3},
    "random_forest": {"trees": 4, "max_depth": 6},
    "adaboost": {"trees": 4},
    "gbdt": {"trees": 4},
    "mlp": {"hidden": [4, 3], "epochs": 3},
}
_ALL = ["cart", "c45", "id3", "naive_bayes", *_SMALL]
_ALL += ["logistic_regression", "linear_regression"]
_FOR_NUMBERS = {"cart", "bagging", "random_forest", "gbdt", "linear_regression", "mlp"}


@cache
def trained(name):
    """A connection whose table `scores` has the rows to score, and a model of each algorithm."""
    case, wh = CASES[name], sqlminer.connect()
    con = wh.connection
    con.execute("SET TimeZone = 'UTC'")
    con.execute(f"CREATE TABLE t AS {case.training}")
    number_rows(con, "FROM t" + (f" UNION ALL BY NAME {case.more}" if case.more else ""), "scores")
    models = {}
    for algorithm in case.algorithms or _ALL:
        if algorithm in _FOR_NUMBERS if case.is_number else algorithm != "linear_regression":
            size = _SMALL.get(algorithm, {})
            models[algorithm] = wh.train("t", case.target, algorithm, **size, **case.options)
    return con, models
