import gzip

import pandas as pd
import pytest

from sqlminer.data.csv_types import csv_query
from sqlminer.sql.expressions import to_text
from tests.agreement import refused

CLEAN = "age,price,region,day,bought\n" + "".join(
    f"{20 + i % 40},{i % 7}.5,{['NA', 'EU', '#1'][i % 3]},2024-01-{i % 28 + 1:02},"
    f"{'yes' if i % 3 == 0 and i % 7 > 2 else 'no'}\n"
    for i in range(210)
)


def test_every_kind_of_source_gives_the_same_tree(retail, run, tmp_path):
    run("""CREATE SCHEMA s; CREATE TABLE s."my.table" AS SELECT plan, age, support_tickets, churned FROM customers;
        CREATE VIEW "from here" AS FROM s."my.table" """)
    run(f"""COPY "from here" TO '{tmp_path}/t.csv'; COPY "from here" TO '{tmp_path}/t.parquet'""")
    run(f"""COPY "from here" TO '{tmp_path}/parts' (FORMAT parquet, PER_THREAD_OUTPUT)""")
    sources = [
        's."my.table"',
        "from here",
        "SELECT plan, age, support_tickets, churned FROM retail.customers JOIN retail.stores USING (store_id); -- end",
        tmp_path / "t.csv",
        f"{tmp_path}/*.parquet",
        tmp_path / "parts",
        retail.connection.execute('FROM "from here"').df().astype({"plan": "category"}),
    ]
    texts = {
        retail.train(source, "churned", max_depth=3, prune="none").rules_text()
        for source in sources
    }
    assert len(texts) == 1


def test_a_random_source_is_read_once(wh):
    model = wh.train(
        "SELECT x, x > 0.5 AS y FROM (SELECT random() AS x FROM range(200000)) WHERE random() < 0.5",
        "y",
    )
    assert model.rules().rows.sum() == model.rows


def test_predicting_a_dataframe_keeps_its_index_and_order(wh, run):
    frame = pd.DataFrame({"x": [i % 10 for i in range(300_000)]}, index=range(300_000, 0, -1))
    model = wh.train(frame.assign(y=frame.x > 4), "y")
    run("SET preserve_insertion_order = false")
    assert model.predict(frame, keep=[]).prediction.equals(frame.x > 4)
    assert run("SELECT current_setting('preserve_insertion_order')") == [(False,)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "Sales export\n\n" + text,
        lambda text: text.replace("\n", "\n\n", 5) + ",,,,\n",
        lambda text: text.replace("\n21,", "\nNA,", 1),
        lambda text: text.replace(",", ";").replace(".5", ",5"),
        lambda text: "Sales export,,,,\n,,,,\n" + text,
        lambda text: "Who,,Where,,\n" + text,
        lambda text: text.replace("\n", "\n   \n", 2),
        lambda text: text.replace("\n", "\r\n", 9),
        lambda text: text.replace("\n", "\r\n").replace("\r\n", "\n \n", 3),
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_same_rules(wh, tmp_path, save):
    (tmp_path / "clean.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "saved.csv").write_bytes(save(CLEAN).encode())
    clean, saved = (wh.train(tmp_path / name, "bought") for name in ("clean.csv.gz", "saved.csv"))
    assert saved.rules_text() == clean.rules_text()
    assert "region = 'NA' AND price > 3 THEN bought = yes" in saved.rules_text()
    assert list(saved.predict(tmp_path / "saved.csv").region) == ["NA", "EU", "#1"] * 70


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (
            lambda text: text.replace(",", ";").replace(".5", ",500").replace(";0,", ";7,"),
            "'price'.*decimal_separator",
        ),
        (
            lambda text: text.replace(".5", "").replace("\n21,", "\n1.841,"),
            "'age'.*'1.841'.*thousands",
        ),
        (lambda text: text + "Total,735,,,\n", "row of totals.*'age'"),
        (lambda text: text.replace("\n", "\n   \n", 2) + "1,2\n", "5 fields, and the line '1,2'"),
        (lambda text: text.replace("\n", "\r\n", 9) + "1,2\n", "uneven length"),
        (lambda text: text.replace("\n", "\r\n", 9) + "1,2,3,4,5,6\n", "uneven length"),
        (lambda text: text.replace("\n21,", '\n"2"1,', 1), "quote|fields"),
        (lambda text: "", "is empty"),
        (lambda text: text.replace("2024-01-", "01/02/20"), "'day'.*dateformat"),
        (lambda text: text.replace("\n21,", "\n2l,", 1), "'age'.*'2l'"),
    ],
)
def test_an_ambiguous_csv_column_is_refused_by_name(wh, tmp_path, save, message):
    (tmp_path / "saved.csv").write_text(save(CLEAN))
    with refused(wh, message):
        wh.train(tmp_path / "saved.csv", "bought")


def test_a_late_fraction_in_a_csv_file_is_not_rounded(wh, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 30_000 + "1.7,b\n")
    assert wh.train(tmp_path / "t.csv", "y").predict(tmp_path / "t.csv").x.iloc[-1] == 1.7


def test_scoring_a_csv_file_reads_columns_as_the_model_did(wh, tmp_path):
    source = "SELECT (i % 2)::VARCHAR AS code, i % 3 = 0 AS flag, code = '1' AND flag AS y FROM range(99) r(i)"
    (tmp_path / "new.csv").write_text("code,flag\n1,true\n0,true\n1,false\n")
    assert list(wh.train(source, "y").predict(tmp_path / "new.csv").prediction) == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("day", ["%d/%m/%y", "%d-%m-%y"])
def test_two_digit_years_are_refused(wh, tmp_path, day):
    days = pd.date_range("2023-01-01", periods=730)
    pd.DataFrame({"day": days.strftime(day), "y": days.year > 2023}).to_csv(tmp_path / "t.csv")
    with refused(wh, "'day'.*dateformat"):
        wh.train(tmp_path / "t.csv", "y")


def test_scoring_a_csv_file_keeps_long_identifiers_and_reads_truth_in_any_case(wh, tmp_path):
    (tmp_path / "t[1].csv").write_text("flag,y\n" + "True,True\nFalse,False\n" * 9)
    (tmp_path / "new.csv").write_text("id,code,flag\n12345678901234567891,1E5,true\n2,2E3, FALSE\n")
    scored = wh.train(tmp_path / "t[1].csv", "y").predict(tmp_path / "new.csv")
    assert scored[["id", "code", "prediction"]].to_numpy().tolist() == [
        ["12345678901234567891", "1E5", True],
        ["2", "2E3", False],
    ]


def test_random_in_a_view_cannot_put_a_row_on_both_sides(wh, run):
    run("CREATE TABLE t AS SELECT i % 9 AS x, i % 2 AS y FROM range(999) r(i)")
    run("CREATE VIEW v AS SELECT *, random() AS r FROM t")
    for source, holdout in (("v", "r < 0.3"), ("t", "random() < 0.3")) * 2:
        model = wh.train(source, "y", holdout=holdout, max_depth=1, prune="none")
        assert model.rows + model.holdout.rows == 999


def test_awkward_dataframe_columns_are_read_whole(wh):
    frame = pd.DataFrame(
        {0: pd.Series([0.4 if i % 5 == 2 else 0 for i in range(5001)], dtype=object)}
    )
    frame["month"] = pd.period_range("2020-01", periods=5001, freq="M")
    frame["band"] = pd.cut(frame.index, 3)
    frame[1] = pd.Categorical((frame[0] > 0) * 100 + frame.index % 60)
    model = wh.train(frame, 1, max_depth=1)
    assert (model.task, model.rules().condition[0][:8]) == ("classification", '"0" <= 0')
    with refused(wh, "two columns named 'band'"):
        wh.train(pd.concat([frame, frame.band], axis=1), 1)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1,5", "12", "NA"], ["1.5", "12.0", None]),
        (["1 234", "12\u00a0345", "7"], ["1234", "12345", "7"]),
        (["1,234.5", "1,234", "0.25"], ["1234.5", "1234.0", "0.25"]),
        (["1.234,5", "1.234", "-3"], ["1234.5", "1234.0", "-3.0"]),
        (["1.234", "5.678", "2.000"], ["1.234", "5.678", "2.0"]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/2024", "1/2/2024"], ["2024-01-31", "2024-01-02"]),
        (["03.09.2023", "04.10.2023"], ["2023-09-03", "2023-10-04"]),
        (["12 Jan 2023", "March 3, 2024"], ["2023-01-12", "2024-03-03"]),
        (["1/31/2024 1:30 PM", "1/2/2024"], ["2024-01-31 13:30:00", "2024-01-02 00:00:00"]),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        (["45:10", "12:00"], ["45:10", "12:00"]),
        (["0000-00-00", "2024-01-31"], ["0000-00-00", "2024-01-31"]),
        (["+4912345678", "+12"], ["+4912345678", "+12"]),
        (["31/01/24", "13/04/24"], ["31/01/24", "13/04/24"]),
        (["Zu\u0308rich", "Bern"], ["Z\u00fcrich", "Bern"]),
    ],
)
def test_local_spellings_are_read_where_they_have_one_meaning(wh, run, tmp_path, written, read):
    (tmp_path / "t.csv").write_text("v;y\n" + "".join(f"{v};a\n" for v in written), "utf-8")
    query = to_text(csv_query(wh._engine, str(tmp_path / "t.csv"), {}))
    assert [value for (value,) in run(f"SELECT v::VARCHAR FROM ({query})")] == read


def test_a_clear_column_settles_the_custom_of_an_ambiguous_one(wh, tmp_path):
    rows = "".join(f"{i},5;{i % 2 + 1}.500;{i % 2}\n" for i in range(60))
    (tmp_path / "t.csv").write_text("price;visits;y\n" + rows)
    assert "visits <= 2000" in wh.train(tmp_path / "t.csv", "y").rules_text()


def test_categories_and_carried_columns_keep_their_text(wh, tmp_path):
    rows = "".join(f"555 123 45{i % 3};{['1,1', '1,10'][i % 2]};{i % 2}\n" for i in range(60))
    (tmp_path / "t.csv").write_text("phone;items;y\n" + rows)
    model = wh.train(tmp_path / "t.csv", "y", categorical="items", exclude="phone")
    scored = model.predict(tmp_path / "t.csv")
    assert (scored.prediction == scored.y).all()
    assert scored.phone[0] == "555 123 450"


def test_one_word_in_two_spellings_is_named(wh):
    source = "SELECT ['Late', 'late', 'early'][i % 3 + 1] AS c, i % 3 = 2 AS y FROM range(30) r(i)"
    assert "c has 'Late' and 'late'" in str(wh.train(source, "y"))


@pytest.mark.parametrize("ending", ["3,b\r\n4,b\r\n", "  \n3,b\n4,b\n"])
def test_untidy_lines_late_in_a_csv_file_lose_no_row(wh, tmp_path, ending):
    (tmp_path / "t.csv").write_bytes(("x,y\n" + "1,a\n2,b\n" * 15_000 + ending).encode())
    model = wh.train(tmp_path / "t.csv", "y", prune="none")
    assert (model.rows, model.classes) == (30_002, ["a", "b"])


def test_carried_csv_columns_keep_their_text_or_their_differences(wh, run, tmp_path):
    model = wh.train("SELECT i AS x, i > 4 AS y FROM range(10) r(i)", "y")
    lines = ["id,release,price,seen,x", "007,1.10,2.50,2024/1/2,1", "8,1.1,NA,2024/1/3,9"]
    source = tmp_path / "new.csv"
    source.write_text("\n".join(lines))
    model.score(source, tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(",")[:5] for line in written] == [line.split(",") for line in lines]
    model.score(source, "scores", keep=["id", "release", "price"])
    assert run("SELECT id, release, price FROM scores") == [
        ("007", "1.10", 2.5),
        ("8", "1.1", None),
    ]
    assert model.predict(source, keep="release").release.tolist() == ["1.10", "1.1"]


def test_full_width_digits_in_a_csv_file_are_numbers(wh, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "\uff11\uff0e\uff15,a\n20,b\n" * 9, "utf-8")
    model = wh.train(tmp_path / "t.csv", "y")
    assert model.predict(tmp_path / "t.csv").x.tolist() == [1.5, 20] * 9


def test_scoring_names_the_csv_value_that_is_no_number(wh, tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\nNA\n#DIV/0!\n")
    with refused(wh, "'x' was BIGINT.*'#DIV/0!'"):
        wh.train("SELECT i AS x, i > 4 AS y FROM range(10) r(i)", "y").predict(tmp_path / "t.csv")


@pytest.mark.parametrize("broken", ['3,"open', '"3"0,b', '3,"12" pizza'])
def test_a_broken_quote_is_refused_in_a_file_with_mixed_line_ends(wh, tmp_path, broken):
    lines = "1,a\n2,b\n" * 12_000
    (tmp_path / "t.csv").write_bytes(f"x,y\n{lines}1,a\r\n{broken}\n{lines}".encode())
    with refused(wh, "quote|line"):
        wh.train(tmp_path / "t.csv", "y")


def test_sound_quotes_are_read_in_a_file_with_mixed_line_ends(wh, tmp_path):
    lines = '1,"a, ""b"""\n2,"c\nd"\r\n' * 30
    (tmp_path / "t.csv").write_bytes(f'\ufeff"x","y"\n{lines}'.encode())
    assert wh.train(tmp_path / "t.csv", "y").classes == ['a, "b"', "c\nd"]


def test_a_csv_column_that_is_mostly_none_is_used_with_a_note(wh, tmp_path):
    kids = ["None"] * 60 + ["1"] * 20 + ["2"] * 17 + ["3+"] * 3
    (tmp_path / "t.csv").write_text("kids,y\n" + "".join(f"{k},{k == 'None'}\n" for k in kids))
    assert "looks like numbers" in " ".join(wh.train(tmp_path / "t.csv", "y").notes)
