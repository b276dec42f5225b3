import copy
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.catalog.model_files import checksum
from sqlminer.catalog.vetting import is_plain_expression
from tests.agreement import everything_in, refused

ROWS = """
    CREATE TABLE t AS
    SELECT i % 11 / 2 AS x, ['it''s', 'b', NULL][i % 3 + 1] AS c, (i % 2)::VARCHAR::ENUM('0', '1') AS e,
        x + i % 3 + i % 2 AS amount, (['lo', 'hi'][(amount > 4)::INT + 1])::ENUM('lo', 'hi') AS y
    FROM range(132) r(i);
    CREATE SEQUENCE tripwire
"""
KINDS = {
    "c45": ("y", {}),
    "naive_bayes": ("y", {}),
    "gbdt": ("amount", {"trees": 2, "max_depth": 2}),
    "logistic_regression": ("amount > 4", {}),
    "knn": ("y", {"k": 3}),
    "grouped": ("y", {"algorithm": "naive_bayes", "by": "c"}),
}
ATTACKS = [
    "INT) + nextval('tripwire') + CAST(1 AS INT",
    "ENUM('a')) || nextval('tripwire') || CAST('a' AS ENUM('a')",
    "ENUM(" + "'" * 200 + "x",
    "x + nextval('tripwire')",
    "SELECT *, nextval('tripwire') FROM t",
    "cart\nSELECT nextval('tripwire');",
    "' || nextval('tripwire') || '",
    "\" + nextval('tripwire') + \"x",
    "1e999999999",
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For each kind of model, its file and its predictions."""
    folder, found = tmp_path_factory.mktemp("models"), {}
    with sqlminer.connect() as wh:
        wh.sql(ROWS)
        for algorithm, (target, options) in KINDS.items():
            options = (
                {"algorithm": algorithm}
                | options
                | {"features": ["x", "c", "e"], "holdout": "x = 1"}
            )
            model = wh.train("t", target, name=algorithm, **options)
            found[algorithm] = model.save(folder / algorithm, include_rows=True), model.explain("t")
    return found


def rewritten(file, content):
    file.write_text(
        json.dumps(content | {"checksum": checksum([content["model"], content["rows"]])})
    )
    return file


@pytest.mark.parametrize("algorithm", KINDS)
def test_a_model_moves_to_another_warehouse_whole(wh, saved, algorithm):
    file, expected = saved[algorithm]
    wh.sql(ROWS)
    wh.load_model(file)
    pd.testing.assert_frame_equal(wh.model(algorithm).explain("t"), expected)
    assert wh.sql(f"FROM sqlminer.predict_{algorithm}(t)").shape[0] == 132
    assert wh.model(algorithm).drift("t").columns.psi.max() < 0.5
    assert wh.retrain(algorithm).new.rows == 12
    assert wh.load_model(file, "other").name == "other"


def test_a_file_is_written_over_only_by_its_own_model(textbook, tmp_path):
    file = tmp_path / "m.json"
    for _ in range(2):
        textbook.train("buys_computer", "buys_computer", name="m").save(file)
    other = textbook.train("buys_computer", "student")
    with refused(textbook, "did not write it"):
        other.save(file)
    assert textbook.load_model(other.save(file, replace=True)).name is None
    assert [each.name for each in tmp_path.iterdir()] == ["m.json"]


def test_training_rows_leave_only_on_request(textbook, tmp_path):
    model = textbook.train("buys_computer", "buys_computer", "knn", k=1)
    with refused(textbook, "include_rows=True"):
        model.save(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"a": 1}', "not a model file"),
        (lambda text: text.replace('"rows":120', '"rows":121'), "changed since it was saved"),
        (lambda text: text.replace('"format_version":3', '"format_version":99'), "Upgrade"),
    ],
)
def test_a_damaged_file_is_refused(wh, saved, tmp_path, damage, message):
    (tmp_path / "m.json").write_text(damage(saved["c45"][0].read_text()))
    with refused(wh, message):
        wh.load_model(tmp_path / "m.json")


def test_a_file_may_be_indented_and_saved_by_windows(wh, saved, tmp_path):
    text = json.dumps(json.loads(saved["c45"][0].read_text()), indent=2, sort_keys=True)
    (tmp_path / "m.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert wh.load_model(tmp_path / "m.json").rows == 120


def test_sql_in_a_file_is_run_only_with_trust(wh, tmp_path):
    wh.sql(ROWS)
    file = wh.train("FROM t", "y", name="m", validation="FROM t").save(tmp_path / "m.json")
    wh.load_model(file)
    with refused(wh, "does not keep"):
        wh.retrain("m")
    with refused(wh, "validation"):
        wh.retrain("m", "t")
    wh.load_model(file, trust=True)
    assert wh.retrain("m").model.rows == 132
    wh.train("t", "reverse(c)", name="m").save(file)
    with refused(wh, "trust=True"):
        wh.load_model(file)
    assert wh.load_model(file, trust=True).evaluate("t").rows == 88


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [
        *(
            (text, True)
            for text in (
                "Group By",
                "a > 1.5 AND (b IN ('x;', 'it''s') OR \"c(\" = -1)",
                "ln (x::DOUBLE)",
            )
        ),
        *(
            (text, False)
            for text in ("f(x)", "f\n(x)", '"abs"(x)', "s.abs(x)", "x) OR (1", "x; y", "x -- y")
        ),
        *(
            (text, False)
            for text in (
                "(FROM t)",
                "E'\\'' || f(1) || ''",
                "$$'$$ || f(1) --'",
                "f\u00a0(x)",
                "'a",
            )
        ),
    ],
)
def test_a_plain_expression_calls_nothing_and_reads_no_table(text, is_plain):
    assert is_plain_expression(text) == is_plain


def paths_in(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from paths_in(value[key], (*path, key))


def assert_refused_or_harmless(wh, file, content, path, value):
    content = copy.deepcopy(content)
    holder = content
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    before = everything_in(wh.connection)
    try:
        model = wh.load_model(rewritten(file, content), "m")
    except sqlminer.SqlminerError:
        assert everything_in(wh.connection) == before
    else:
        uses = (model.predict, model.evaluate, model.drift, lambda _: wh.retrain("m"))
        for use in (*uses, lambda _: wh.sql("FROM sqlminer.predict_m(t)")):
            try:
                use("t")
            except sqlminer.SqlminerError:
                continue
        wh.drop_model("m")
    assert wh.sql("SELECT last_value FROM duckdb_sequences()").last_value.isna().all()
    assert len(wh.sql("FROM t")) == 132


@pytest.fixture(scope="module")
def victim():
    with sqlminer.connect() as wh:
        wh.sql(ROWS)
        yield wh


@pytest.mark.parametrize(
    ("algorithm", "path", "value"),
    [
        ("c45", ("predictor", "target", "type"), ATTACKS[1]),
        ("c45", ("predictor", "target", "type"), ATTACKS[2]),
        ("c45", ("predictor", "features", 0, "column_type"), ATTACKS[0]),
        ("c45", ("reference", "columns", 0, "feature", "column_type"), ATTACKS[0]),
        ("gbdt", ("predictor", "target", "expression"), ATTACKS[3]),
        ("c45", ("options", "holdout"), ATTACKS[3] + " > 5"),
        ("c45", ("options", "validation"), ATTACKS[4]),
        ("gbdt", ("options", "validation"), ATTACKS[4]),
        ("c45", ("origin",), ATTACKS[4]),
        ("c45", ("algorithm",), ATTACKS[5]),
        ("c45", ("predictor", "nodes", 1, "parent"), 1),
        ("gbdt", ("predictor", "members", 0, 1, "condition", "up_to"), ATTACKS[8]),
        ("knn", ("predictor", "table"), ["main", "t"]),
    ],
)
def test_no_stored_text_is_a_way_in(victim, saved, tmp_path, algorithm, path, value):
    content = json.loads(saved[algorithm][0].read_text())
    assert_refused_or_harmless(victim, tmp_path / "m.json", content, ("model", *path), value)


@pytest.mark.filterwarnings("ignore::sqlminer.SqlminerWarning")
@settings(max_examples=80)
@given(data=st.data())
def test_any_change_to_a_file_is_refused_or_harmless(victim, saved, tmp_path, data):
    content = json.loads(saved[data.draw(st.sampled_from(sorted(KINDS)))][0].read_text())
    places = [(p, v) for p, v in paths_in(content) if len(p) > 1]
    path, old = data.draw(st.sampled_from(places))
    values = [None, [], {}]
    if isinstance(old, str):
        values = ["", *ATTACKS]
    elif isinstance(old, int | float):
        values = [0, -1, 7, 2**70, 1e308]
    elif isinstance(old, list):
        values = [[], old[:-1], old + old[:1]]
    value = data.draw(st.sampled_from(values))
    assert_refused_or_harmless(victim, tmp_path / "m.json", content, path, value)
