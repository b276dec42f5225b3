import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import sqlminer
from sqlminer import SqlminerError
from sqlminer.cli.main import main
from tests.report.pages import Page, train_on_text

TRAINING_ONLY = "from the training rows only"


def test_a_report_has_every_part_and_the_holdouts_figures(read, churn):
    page, holdout = read(churn), churn.evaluate()
    assert {"summary", "tree", "rules", "importance", "quality", "sql"} <= set(page.values("id"))
    assert page.tags.count("svg") == 3
    assert f"{holdout.accuracy:.4f}" in page.text
    assert f"{holdout.baseline_accuracy:.4f}" in page.text
    assert f"AUC {holdout.auc:.4f}" in page.text
    assert "false {:,} {:,} true {:,} {:,}".format(*holdout.confusion.to_numpy().flat) in page.text
    assert all(rule in page.text for rule in churn.rules()["rule"])
    assert f"customer_id: {churn.left_out['customer_id']}" in page.text
    assert TRAINING_ONLY not in page.text


def test_a_report_points_only_inside_itself(read, churn):
    page = read(churn)
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert {*page.values("href"), *page.values("xlink:href")} <= {"#" + name for name in ids}
    assert not {"script", "link", "img", "image"} & set(page.tags)


def test_figures_of_training_rows_are_called_so_until_a_source_is_given(read, retail):
    model = retail.train("customers", "churned", max_depth=2)
    assert TRAINING_ONLY in read(model).text
    assert TRAINING_ONLY in Page(model._repr_html_()).text
    assert "may include the training rows" in read(model, "customers").text
    source = "FROM customers WHERE age > 50"
    text = read(model, source).text
    assert TRAINING_ONLY not in text
    assert f"measured on ({source})" in text
    assert f"AUC {model.evaluate(source).auc:.4f}" in text


def test_a_stored_model_has_a_report_after_its_table_is_gone(read, churn, retail, run):
    before = read(churn).text
    run("DROP TABLE customers")
    assert read(retail.model("churn")).text == before


def test_a_regression_model_gets_what_applies(read, retail):
    model = retail.train("customers", "spend", holdout=0.2, max_depth=2)
    text = read(model).text
    assert f"RMSE {model.holdout.rmse:.6g}" in text
    assert f"{model.holdout.baseline_rmse:.6g}" in text
    assert "ROC" not in text
    assert "Confusion" not in text


def test_naive_bayes_shows_the_most_telling_of_many_values(read, wh):
    rows = "SELECT if(i % 4 = 0, 'z', 'v' || i % 199) AS x, i % 2 AS y FROM range(8000) t(i)"
    page = read(wh.train(rows, "y", "naive_bayes"))
    assert "tables" in page.values("id")
    assert "tree" not in page.values("id")
    assert "0 1 z 0.4" in page.text
    assert "The 50 of 200 values" in page.text


@pytest.mark.parametrize("column", ["x", "prediction"])
def test_the_sql_on_the_page_scores_rows(read, wh, run, column):
    page = read(train_on_text(wh, column, ["<a>", "b'"]))
    run(f"CREATE TABLE new_rows AS SELECT '<a>' AS {column}")
    (query,) = (text for text in page.texts if text.startswith("--"))
    assert run(query)[0][:2] == ("<a>", "<a>")


@pytest.mark.filterwarnings("ignore::sqlminer.SqlminerWarning")
@pytest.mark.parametrize(
    "rows",
    [
        "SELECT i % 5 AS x, 'only' AS y FROM range(20) t(i)",
        "SELECT 1 AS x, i % 2 AS y FROM range(20) t(i)",
        "SELECT i % 5 AS x, 0.0 AS y FROM range(20) t(i)",
        "SELECT i % 40 AS x, 'c' || i % 40 AS y FROM range(400) t(i)",
    ],
)
def test_odd_models_have_reports_and_cells(read, wh, rows):
    model = wh.train(rows, "y", holdout=0.2)
    assert "nan" not in read(model).text.split()
    assert "All rows" in model._repr_html_()


def test_rows_of_one_class_or_of_a_new_one_can_be_reported(read, wh):
    model = train_on_text(wh, "x", ["a", "b"])
    assert "ROC" not in read(model, "SELECT 'a' AS x, 'a' AS \"x?\"").text
    assert "brand new" in read(model, "SELECT 'a' AS x, 'brand new' AS \"x?\"").text


def test_the_deepest_tree_has_a_report(read, wh):
    rows = "SELECT i::DOUBLE AS x, i % 2 AS y FROM range(201) t(i)"
    model = wh.train(rows, "y", prune="none", exact=True, max_depth=200)
    assert read(model).tags.count("details") == model.to_dict()["depth"] == 200


def test_the_users_matplotlib_settings_are_neither_used_nor_changed(churn, tmp_path):
    plain = churn.report(tmp_path / "plain.html").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert churn.report(tmp_path / "styled.html").read_bytes() == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_chinese_labels_raise_no_warning_about_fonts(read, wh, recwarn):
    assert "地区" in read(train_on_text(wh, "地区", ["北京", "上海"])).texts
    assert not recwarn.list


def test_matplotlib_is_imported_only_for_a_report_and_pyplot_never(tmp_path):
    code = """if True:
        import sys, sqlminer
        model = sqlminer.connect().train("SELECT i % 4 AS x, i % 2 AS y FROM range(20) t(i)", "y")
        model._repr_html_()
        assert "matplotlib" not in sys.modules
        model.report("r.html")
        assert "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_only_an_earlier_report_is_overwritten_unasked(churn, tmp_path):
    path = tmp_path / "index.html"
    path.write_bytes(b"\xff my own sqlminer report")
    with pytest.raises(SqlminerError, match=r"not a sqlminer report.*replace=True"):
        churn.report(path)
    assert path.read_bytes() == b"\xff my own sqlminer report"
    churn.report(path, replace=True)
    assert "evaluated" in churn.report(path, "customers").read_text("utf-8")
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_leaves_the_earlier_report(churn, tmp_path, monkeypatch):
    path = churn.report(tmp_path / "report.html")
    before = path.read_bytes()

    def fill_the_disk(draft, data):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(SqlminerError, match="No space left"):
        churn.report(path, "customers")
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("path", "cause"), [(".", "is a folder"), ("no/r.html", "Cannot write")])
def test_a_bad_path_is_a_clear_error(churn, tmp_path, path, cause):
    with pytest.raises(SqlminerError, match=cause):
        churn.report(tmp_path / path, replace=True)


def test_the_command_line_writes_reports_and_prints_diagrams(tmp_path, monkeypatch, capsys):
    def cli(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([arguments[0], "shop.duckdb", "a/b", *arguments[1:]])
        assert ended.value.code == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    with sqlminer.connect("shop.duckdb", create=True) as wh:
        wh.connection.execute("CREATE TABLE t AS SELECT i % 4 x, i % 2 y FROM range(40) t(i)")
        model = wh.train("t", "y", name="a/b")
    assert cli("report") == ("", "Wrote a_b.html.\n")
    Path("mine.html").write_text("mine")
    assert "pass --replace" in cli("report", "--output", "mine.html", status=1).err
    cli("report", "--output", "mine.html", "--from", "t", "--replace")
    assert "measured on t" in Path("mine.html").read_text("utf-8")
    assert cli("diagram").out == model.to_graphviz() + "\n"
    assert cli("diagram", "--format", "mermaid").out == model.to_mermaid() + "\n"
