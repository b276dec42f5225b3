"""The handle, the catalog and the command line."""

import json
import shlex
from pathlib import Path

import duckdb
import msgspec
import pandas as pd
import pytest

import sqlminer
from sqlminer.cli.main import main
from sqlminer.errors import CatalogError, DataError, OptionError

TABLES = """
CREATE TABLE corpus AS SELECT unnest(['我们 研究 生命', '他 是 研究生', NULL, ' ']) AS s FROM range(3);
CREATE TABLE notes AS
SELECT unnest([5, 4, 3, 2, 1]) AS id, unnest(['他是研究生', NULL, '', ' ', '他是研究生']) AS body
"""
WORDS = [["他", "是", "研究生"], None, [], [], ["他", "是", "研究生"]]


@pytest.fixture
def zh(wh, run):
    run(TABLES)
    return wh.train_segmenter("corpus", column="s", name="zh")


@pytest.fixture
def tables(run):
    return lambda: run("SELECT table_name FROM duckdb_tables() ORDER BY ALL")


def database(path):
    with duckdb.connect(path) as con:
        con.execute(TABLES)
    return path


def test_rows_keep_their_order_nulls_and_duplicates(zh, run):
    frame = zh.segment("notes", column="body")
    assert list(frame) == ["id", "body", "words"]
    assert list(frame["words"]) == WORDS
    assert zh.segment("notes", column="body", into="out") == 5
    assert [row[2] for row in run("FROM out")] == WORDS
    assert run(zh.to_sql("notes", column="body")) == run("FROM out")


@pytest.mark.parametrize(("texts", "words"), [([], []), ([None], [None]), ([""], [[]])])
def test_a_frame_without_words_keeps_its_index(zh, texts, words):
    frame = zh.segment(pd.DataFrame({"t": texts}, index=[7] * len(texts)), column="t")
    assert list(frame["words"].items()) == [(7, cell) for cell in words]


def test_lists_train_as_sentences_do(wh, zh):
    lists = wh.train_segmenter("SELECT string_split(s, ' ') || [NULL] AS s FROM corpus", column="s")
    assert (lists.word_model.sentences, lists.word_model.words) == (6, 18)
    assert list(lists.segment("notes", column="body")["words"]) == WORDS


def test_a_word_is_correct_when_both_ends_are(zh):
    quality = zh.evaluate("SELECT unnest(['他 是 研究 生', NULL]) AS s", column="s")
    assert (quality.precision, quality.recall, quality.f1) == (2 / 3, 2 / 4, 4 / 7)


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("corpus", {"column": "s", "order": 4}, OptionError, "1, 2 or 3"),
        ("corpus", {"column": "s", "name": ""}, OptionError, "name="),
        ("corpus", {"column": ["s"]}, OptionError, "one column"),
        ("notes", {"column": "bdy"}, DataError, "Did you mean 'body'"),
        ("notes", {"column": "id"}, DataError, "not text"),
        ("notes", {"column": "body"}, DataError, "two words"),
        ("FROM corpus LIMIT 0", {"column": "s"}, DataError, "no words"),
    ],
)
def test_bad_training_is_explained(wh, zh, tables, source, options, error, message):
    before = tables()
    with pytest.raises(error, match=message):
        wh.train_segmenter(source, **options)
    assert tables() == before


@pytest.mark.parametrize("name", ["zh", None])
def test_an_interrupted_training_leaves_nothing(wh, zh, tables, name):
    def interrupt(statement):
        if statement.sql.startswith("CREATE") and "_characters" in statement.sql:
            raise KeyboardInterrupt

    before = tables()
    with pytest.raises(KeyboardInterrupt):
        sqlminer.connect(wh.connection, trace=interrupt).train_segmenter("corpus", "s", name=name)
    assert tables() == before
    assert wh.segmenter("zh").version == 1


def test_the_output_never_shadows_a_column(zh):
    source = "SELECT body AS Words FROM notes"
    with pytest.raises(DataError, match="output="):
        zh.segment(source, column="words")
    assert list(zh.segment(source, column="words", output="tokens")["tokens"]) == WORDS


def test_only_its_own_objects_are_replaced(zh, run):
    for _ in range(2):
        zh.segment("notes", column="body", into="out")
    with pytest.raises(CatalogError, match="replace=True"):
        zh.create_view("notes", column="body", name="corpus")
    with pytest.raises(CatalogError, match="source itself"):
        zh.segment("notes", column="body", into="notes", replace=True)
    assert zh.segment("notes", column="body", into="corpus", replace=True) == 5


def test_versions_are_kept_until_the_drop(wh, zh, run, tables):
    zh.create_view("notes", column="body", name="v")
    zh.segment("notes", column="body", into="out")
    wh.train_segmenter("SELECT '他是 研究 生' AS s", column="s", name="zh", order=3)
    other = wh.train_segmenter("corpus", column="s", name="ZH")
    assert [row[2] for row in run("FROM v")] == WORDS
    assert wh.segmenter("zh", 1).word_model == zh.word_model
    assert wh.segmenters()[["name", "version", "order"]].to_numpy().tolist() == [
        ["ZH", 1, 2],
        ["zh", 2, 3],
    ]
    assert wh.drop_segmenter("zh") == ["v"]
    assert list(other.segment("notes", column="body")["words"]) == WORDS
    wh.drop_segmenter("ZH")
    assert tables() == [("corpus",), ("notes",), ("out",), ("segmenters",)]
    with pytest.raises(CatalogError, match="no segmenter named"):
        wh.segmenter("zh")
    with pytest.raises(CatalogError, match="dropped"):
        zh.segment("notes", column="body")


def test_a_segmenter_in_use_is_not_dropped(wh, zh, run):
    wh.train("SELECT n, n > 4 AS y FROM range(10) AS r(n)", "y", name="spam")
    embedded = msgspec.json.encode({"segmenter": zh.word_model}).decode()
    run(f"UPDATE sqlminer.models SET model = json_merge_patch(model, '{embedded}')")
    with pytest.raises(CatalogError, match="stored model 'spam'"):
        wh.drop_segmenter("zh")
    wh.drop_model("spam")
    run("CREATE VIEW mine AS " + zh.to_sql("notes", column="body"))
    with pytest.raises(CatalogError, match="view 'mine'"):
        wh.drop_segmenter("zh")


@pytest.mark.parametrize(("name", "later"), [("shop", "renamed"), ("sqlminer", "sqlminer")])
def test_a_plain_connection_reads_the_view(tmp_path, name, later):
    path = database(tmp_path / f"{name}.duckdb")
    with sqlminer.connect(path) as wh:
        wh.train_segmenter("corpus", "s", name="zh").create_view("notes", "body", name="v")
    with duckdb.connect(path.rename(path.with_stem(later))) as con:
        con.execute("ALTER TABLE notes ADD words INTEGER; INSERT INTO notes (body) VALUES ('生命')")
        assert [row[2] for row in con.execute("FROM v").fetchall()] == [*WORDS, ["生命"]]


def test_a_read_only_database_takes_only_unnamed_segmenters(tmp_path):
    with sqlminer.connect(database(tmp_path / "shop.duckdb"), read_only=True) as wh:
        assert wh.segmenters().empty
        with pytest.raises(CatalogError, match="without a name"):
            wh.train_segmenter("corpus", column="s", name="zh")
        segmenter = wh.train_segmenter("corpus", column="s")
        assert list(segmenter.segment("notes", column="body")["words"]) == WORDS
        with pytest.raises(CatalogError, match="name="):
            segmenter.create_view("notes", column="body", name="v")


def test_the_commands_train_and_segment(tmp_path, monkeypatch, capsys):
    def cli(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    monkeypatch.chdir(tmp_path)
    database("db.duckdb")
    trained = cli("train-segmenter db.duckdb --from corpus --column s --name zh --json")
    assert json.loads(trained.out)["words"] == 18
    command = "segment db.duckdb zh --from notes --column body"
    assert "one of --into" in cli(command, 1).err
    assert "5 rows" in cli(command + " --into out --as tokens").err
    cli(command + " --view v")
    cli(command + " --output words.parquet")
    assert Path("words.parquet").exists()
    assert "--replace" in cli(command + " --into corpus", 1).err


def test_a_file_of_another_kind_is_not_taken_for_a_table(zh):
    with pytest.raises(OptionError, match=r"Give a local \.parquet"):
        zh.segment("notes", column="body", into="out.json")
