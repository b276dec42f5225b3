"""Small tables on which classifiers and model-to-SQL exporters commonly fail."""

import duckdb
import pytest

import sqlminer
from tests.agreement import assert_agrees, refused, wrong_rows

TREES = ["cart", "c45", "id3"]
EXACT = ["cart", "c45"]
ENSEMBLES = ["bagging", "random_forest", "adaboost", "gbdt"]
NUMERIC = ["knn", "logistic_regression", "mlp"]
ALL = [*TREES, "naive_bayes", *ENSEMBLES, *NUMERIC, "auto"]
QUICK = {name: {"trees": 8} for name in ("bagging", "random_forest", "gbdt")} | {
    "knn": {"name": "snapshot"},
    "mlp": {"hidden": 8, "epochs": 30},
    "auto": {"algorithms": ["logistic_regression", "cart"]},
}

every_algorithm = pytest.mark.parametrize("algorithm", ALL)
every_tree = pytest.mark.parametrize("algorithm", TREES)


def train(wh, table, algorithm, target="y", *, must_be_exact=EXACT, **options):
    if algorithm not in TREES:
        options.pop("max_depth", None)
    model = wh.train(table, target, algorithm, **QUICK.get(algorithm, {}) | options)
    scored = assert_agrees(wh, model, table)
    if algorithm in must_be_exact:
        assert wrong_rows(wh, model, table) == 0
    return model, scored


@every_algorithm
@pytest.mark.parametrize(
    "x", ["(['0.41', '0.41000000000000003'])[i % 2 + 1]::DOUBLE", "9007199254740992 + i % 2"]
)
def test_neighbouring_doubles_and_huge_integers_are_told_apart(wh, run, algorithm, x):
    run(f"CREATE TABLE t AS SELECT {x} AS x, i % 2 AS y FROM range(200) r(i)")
    train(wh, "t", algorithm)


@every_algorithm
def test_null_goes_high_on_one_column_and_low_on_another(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT a, b, (coalesce(a, 9) > 5 AND coalesce(b, 1) > 5)::INT AS y
        FROM (VALUES (1), (9), (NULL)) p(a), (VALUES (1), (9), (NULL)) q(b), range(40)""")
    model, scored = train(wh, "t", algorithm, must_be_exact=["cart", "id3"])
    assert model.rows == len(scored) == 360


@every_algorithm
def test_decimals_neither_overflow_nor_lose_digits(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT (99999999999000 + i%2*900 + i%5*0.0001)::DECIMAL(18,4) AS amount,
        (i%7/1e9)::DECIMAL(38,30) AS rate, i%2 AS y FROM range(200) r(i)""")
    model, _ = train(wh, "t", algorithm, must_be_exact=ALL)
    assert run(
        f"SELECT DISTINCT typeof(probability_1) FROM ({model.to_sql('t', include_rows=True)})"
    ) == [("DOUBLE",)]


@every_tree
@pytest.mark.parametrize("exact", [False, True])
def test_category_or_null_first_seen_at_scoring_gets_the_larger_branch(wh, run, algorithm, exact):
    run("""CREATE TABLE t AS SELECT if(i < 150, 'bus', 'tram') AS c, if(i < 150, 'late', 'early') AS y
        FROM range(200) r(i)""")
    model, _ = train(wh, "t", algorithm, exact=exact)
    scored = assert_agrees(wh, model, "SELECT unnest(['bus', 'tram', 'ferry', NULL]) AS c")
    assert list(scored.prediction) == ["late", "early", "late", "late"]


@every_algorithm
def test_null_and_its_look_alikes_are_six_categories(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT ([NULL, '', 'NULL', 'None', '__NULL__', ' '])[i%6+1] AS c,
        i%6 AS y FROM range(300) r(i)""")
    train(wh, "t", algorithm, max_depth=6, must_be_exact=["cart", "id3"])


@every_algorithm
def test_quotes_backslashes_and_unicode_survive_storage(wh, run, algorithm):
    run(r"""CREATE TABLE t AS SELECT v AS c, 'is ' || v AS y FROM unnest(['it''s', 'a"b', 'dir\',
        '5%s {0} ? $1', 'x; -- y', '東京🙂', 'a' || chr(10) || 'b', 'a' || chr(0)]) u(v), range(40)""")
    train(wh, "t", algorithm, max_depth=8, name="marks")
    stored = wh.model("marks")
    assert wrong_rows(wh, stored, "t") == 0
    assert set(stored.classes) == {label for (label,) in run("SELECT y FROM t")}


@every_algorithm
def test_odd_column_names_are_shown_unchanged(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT i%2 AS "order", i//2%2 AS "Net ""pay"" (€)", i//4%2 AS "a.b",
        i//8%2 AS "7%", (i%16=15)::INT AS "Group By" FROM range(640) r(i)""")
    model, _ = train(wh, "t", algorithm, "Group By", max_depth=4)
    if algorithm in TREES:
        names = {"order", 'Net "pay" (€)', "a.b", "7%"}
        assert set(model.importance().feature) == names
        assert all(name in model.rules().rule.iloc[-1] for name in names)


@every_algorithm
def test_names_that_generated_sql_uses_are_never_shadowed(wh, run, algorithm):
    run("""CREATE TABLE source AS SELECT i%2 AS prediction, i%3 AS probability, i%5 AS n, i%7 AS cnt,
        i%11 AS node, i%13 AS weight, 1 AS rowid, i%3 AS fold, i%3 AS c0, i%4 AS draw, 7 AS _m_rule,
        1-i%2 AS y FROM range(600) r(i)""")
    model, _ = train(wh, "source", algorithm)
    few = {"trees": 20} if algorithm in ENSEMBLES else QUICK.get(algorithm, {})
    few = {name: value for name, value in few.items() if name != "name"}
    assert wh.cross_validate("source", "y", algorithm, folds=3, **few).accuracy == 1
    assert model.rows == 600
    with refused(wh, "'prediction'.*prefix="):
        model.create_view("source", "v")
    model.create_view("source", "v", prefix="new_")
    assert run("SELECT COLUMNS(lambda c: c NOT LIKE 'new_%') FROM v") == run("FROM source")


@every_algorithm
def test_identifiers_and_free_text_are_left_out(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT i AS id, md5(i::VARCHAR)::UUID AS ref,
        'caller wrote ' || md5((-i)::VARCHAR) AS note, i%2 AS flag, i%2 AS y FROM range(50000) r(i)""")
    model, _ = train(wh, "t", algorithm)
    assert set(model.left_out) == {"id", "ref", "note"}
    for name, reason in model.left_out.items():
        assert f"{name}: {reason}" in str(model)
        assert f'"{name}"' not in model.to_sql("t", include_rows=True)
    if algorithm in TREES:
        assert len(model.rules()) == 2


@every_algorithm
def test_nothing_to_learn_from_is_refused_but_can_be_scored(wh, run, algorithm):
    run("CREATE TABLE hollow (x DOUBLE, y VARCHAR)")
    model = wh.train(
        "SELECT i / 3 AS x, if(i < 30, 'a', 'b') AS y FROM range(99) r(i)",
        "y",
        algorithm,
        **QUICK.get(algorithm, {}),
    )
    scored = model.predict("hollow")
    assert len(scored) == 0
    assert {"x", "y", "prediction", "confidence", "probability_a"} <= set(scored)
    with refused(wh, "no labelled rows in hollow"):
        wh.train("hollow", "y", algorithm, name="m")
    run("INSERT INTO hollow VALUES (1, NULL)")
    with refused(wh, "no labelled rows in hollow.*'y' is NULL"):
        wh.train("hollow", "y", algorithm, name="m")


@every_algorithm
def test_one_class_warns_and_gives_a_constant_model(wh, run, algorithm):
    run("CREATE TABLE t AS SELECT i%10 AS x, 'ok' AS y FROM range(100) r(i)")
    with pytest.warns(sqlminer.SqlminerWarning, match="only one class"):
        model, _ = train(wh, "t", algorithm)
    scored = assert_agrees(wh, model, "SELECT unnest([3, NULL]) AS x")
    assert list(scored.prediction) == ["ok", "ok"]
    assert list(scored.probability_ok) == [1, 1]


@every_algorithm
def test_constant_and_all_null_columns_do_no_harm(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT 7.0::DOUBLE AS k, NULL::DOUBLE AS z, NULL::VARCHAR AS s,
        i%4=0 AS x, (i%4=0)::INT AS y FROM range(200) r(i)""")
    model, _ = train(wh, "t", algorithm, must_be_exact=ALL)
    assert model.left_out == {"k": "constant", "z": "all NULL", "s": "all NULL"}
    train(wh, "t", algorithm, features=["x"], must_be_exact=ALL)
    with pytest.warns(sqlminer.SqlminerWarning, match="No column"):
        _, scored = train(wh, "t", algorithm, features=["k", "z", "s"], must_be_exact=[])
    assert set(scored.prediction) == {0}
    assert list(scored.probability_0) == pytest.approx([0.75] * 200)


@every_algorithm
def test_null_targets_are_skipped_and_counted(wh, run, algorithm):
    run(
        "CREATE TABLE t AS SELECT i%2 AS x, CASE WHEN i>=120 THEN i%2 END AS y FROM range(200) r(i)"
    )
    model, scored = train(wh, "t", algorithm, must_be_exact=[])
    assert (model.rows, model.skipped_rows, model.classes, len(scored)) == (80, 120, [0, 1], 200)
    assert "Skipped 120 rows with a NULL target" in str(model)
    quality = model.evaluate("t")
    assert (quality.rows, quality.accuracy) == (80, 1)


@pytest.mark.filterwarnings("ignore::sqlminer.SqlminerWarning")
@every_algorithm
@pytest.mark.parametrize("order", ["ASC", "DESC"])
@pytest.mark.parametrize("threads", [1, 8])
def test_a_tied_vote_goes_to_the_first_label(wh, run, algorithm, order, threads):
    run(f"SET threads = {threads}")
    run(f"""CREATE TABLE t AS SELECT 1 AS x, if(i%2=0, 'pear', 'apple') AS y
        FROM range(100) r(i) ORDER BY i {order}""")
    everyone = {"k": 100} if algorithm == "knn" else {}
    _, scored = train(wh, "t", algorithm, must_be_exact=[], **everyone)
    assert set(scored.prediction) == {"apple"}
    assert set(scored.probability_apple) == {0.5}


@every_tree
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize(
    "stamp", ["TIMESTAMP '2024-03-31 02:30:00'", "TIMESTAMPTZ '2024-03-31 02:30:00+00'"]
)
def test_dates_and_timestamps_are_ordered_in_any_time_zone(wh, run, algorithm, zone, stamp):
    run(f"""CREATE TABLE t AS SELECT DATE '1969-12-30' + (i%4)::INT AS d,
        {stamp} + to_microseconds(i//4%2) AS ts, (i%4>=2 AND i//4%2=1)::INT AS y FROM range(400) r(i)""")
    run(f"SET TimeZone = '{zone}'")
    model, scored = train(wh, "t", algorithm)
    assert scored.prediction.sum() == 100
    later = f"SELECT DATE '2030-01-01' AS d, {stamp.split()[0]} '2030-01-01 00:00' AS ts"
    assert list(assert_agrees(wh, model, later).prediction) == [1]
    run("SET TimeZone = 'Asia/Tokyo'")
    assert wrong_rows(wh, model, "t") == 0


@every_algorithm
def test_nan_is_missing_and_infinities_are_values(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT (['-inf','1','2','inf','nan',NULL])[i%6+1]::DOUBLE AS x,
        (['lo','lo','hi','hi','gap','gap'])[i%6+1] AS y FROM range(300) r(i)""")
    _, scored = train(wh, "t", algorithm, must_be_exact=["cart", "id3"])
    assert scored.iloc[4].equals(scored.iloc[5])


@every_algorithm
@pytest.mark.parametrize(
    ("target", "type_name", "classes"),
    [
        ("yb", "BOOLEAN", [False, True]),
        ("yi", "INTEGER", [-1, 2, 10]),
        ("yt", "VARCHAR", ["01", "1", "1.0"]),
    ],
)
def test_predictions_have_the_type_of_the_labels(wh, run, algorithm, target, type_name, classes):
    run("""CREATE TABLE t AS SELECT i%3 AS x, i%3=0 AS yb, ([-1,10,2])[i%3+1] AS yi,
        (['01','1','1.0'])[i%3+1] AS yt FROM range(300) r(i)""")
    model, _ = train(wh, "t", algorithm, target, features=["x"])
    assert model.classes == classes
    assert run(
        f"SELECT DISTINCT typeof(prediction) FROM ({model.to_sql('t', include_rows=True)})"
    ) == [(type_name,)]


def test_a_class_that_some_folds_lack(wh, run):
    run("""CREATE TABLE t AS SELECT CASE WHEN i=0 THEN 9 WHEN i<51 THEN 1 ELSE 0 END AS x,
        CASE WHEN i=0 THEN 'a' WHEN i<51 THEN 'b' ELSE 'c' END AS y FROM range(1000) r(i)""")
    with pytest.warns(sqlminer.SqlminerWarning, match="'a'"):
        result = wh.cross_validate("t", "y", folds=5)
    assert [split.confusion.loc["b"].sum() for split in result.splits] == [10] * 5
    assert result.confusion.to_numpy().tolist() == [[0, 1, 0], [0, 50, 0], [0, 0, 949]]
    assert list(result.per_class().recall) == [0, 1, 1]
    assert result.spread.notna().all(axis=None)
    assert result.folds.notna().all(axis=None)


def test_naive_bayes_gives_the_prior_for_an_unseen_category_or_null(wh):
    source = "SELECT if(i < 150, 'bus', 'tram') AS c, if(i < 150, 'late', 'early') AS y FROM range(200) r(i)"
    model = wh.train(source, "y", "naive_bayes")
    scored = assert_agrees(wh, model, "SELECT unnest(['bus', 'tram', 'ferry', NULL]) AS c")
    assert list(scored.prediction) == ["late", "early", "late", "late"]
    assert list(scored.probability_late[2:]) == pytest.approx([0.75, 0.75])


def test_naive_bayes_with_a_constant_class_and_a_class_of_one_row(wh, run):
    run("""CREATE TABLE t AS SELECT (CASE WHEN i<100 THEN 5 ELSE 10 + i%20 END)::DOUBLE AS x,
        if(i < 100, 'a', 'b') AS y FROM range(200) r(i) UNION ALL SELECT 90, 'c'""")
    model, _ = train(wh, "t", "naive_bayes")
    assert list(assert_agrees(wh, model, "SELECT unnest([5, 20, 90]) AS x").prediction) == [
        "a",
        "b",
        "c",
    ]


@pytest.mark.parametrize("algorithm", ["naive_bayes", "logistic_regression"])
def test_nothing_underflows_far_from_the_data(wh, run, algorithm):
    run("CREATE TABLE t AS SELECT (i%2*10 + i//2%5)::DOUBLE AS x, i%2 AS y FROM range(200) r(i)")
    model, _ = train(wh, "t", algorithm)
    scored = assert_agrees(wh, model, "SELECT unnest([1e6, -1e6, 1e300, '-inf'::DOUBLE]) AS x")
    assert list(scored.prediction) == [1, 0, 1, 0]
    certain = scored.confidence if algorithm == "naive_bayes" else scored.confidence[:2]
    assert list(certain) == pytest.approx([1] * len(certain), abs=1e-9)


@pytest.mark.parametrize(
    ("weights", "label", "confidence"), [("distance", "hit", 1), ("uniform", "miss", 2 / 3)]
)
def test_a_neighbour_at_distance_zero(wh, run, weights, label, confidence):
    run("""CREATE TABLE t AS SELECT x::DOUBLE AS x, y
        FROM (VALUES (2, 'hit'), (2.01, 'miss'), (1.99, 'miss'), (8, 'miss')) v(x, y)""")
    model, _ = train(wh, "t", "knn", k=3, weights=weights)
    scored = assert_agrees(wh, model, "SELECT 2 AS x")
    assert (scored.prediction[0], scored.confidence[0]) == (label, pytest.approx(confidence))


@every_algorithm
def test_columns_may_move_and_widen_but_not_vanish_or_turn_to_text(wh, run, algorithm):
    run(
        "CREATE TABLE t AS SELECT (i%2*8 + 2)::INT AS a, (i%3*50)::INT AS b, i%2 AS y FROM range(300) r(i)"
    )
    model, scored = train(wh, "t", algorithm)
    for copy in ("SELECT b, a, 'new' AS extra FROM t", "SELECT a::DOUBLE AS A, b FROM t"):
        assert list(model.predict(copy).prediction) == list(scored.prediction)
    with refused(wh, "'a' is VARCHAR.*was INTEGER"):
        model.predict("SELECT a::VARCHAR AS a, b FROM t")
    with refused(wh, "no column 'a'"):
        model.predict("SELECT b FROM t")


def test_a_view_works_on_a_connection_that_knows_nothing_of_training(tmp_path):
    with sqlminer.connect(tmp_path / "a.duckdb", create=True) as wh:
        wh.connection.execute("CREATE TABLE t AS SELECT i % 7 AS x, x > 3 AS y FROM range(99) r(i)")
        wh.train("t", "y", name="m").create_view("t", "scores")
    with duckdb.connect((tmp_path / "a.duckdb").rename(tmp_path / "b.duckdb")) as con:
        assert con.execute("SELECT bool_and(prediction = y) FROM scores").fetchall() == [(True,)]
