import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, MultinomialNB

from tests import reference
from tests.agreement import assert_agrees, refused

PACKER = "SELECT '包装' AS 工作内容, '大学' AS 学历, '30-40' AS 年龄, '20000-30000' AS 薪水"


def test_the_employees_example(textbook):
    model = textbook.train("employees", "性别", "naive_bayes", smoothing=0)
    scored = assert_agrees(textbook, model, PACKER).iloc[0]
    assert (scored.prediction, scored.confidence) == ("男", pytest.approx(0.586, abs=0.001))
    tables = model.tables()
    used = tables[
        tables.value.isin(["包装", "大学", "30-40", "20000-30000"]) | (tables.statistic == "prior")
    ]
    products = used.groupby("class").estimate.prod()
    assert dict(products) == pytest.approx({"女": 0.0222, "男": 0.0315}, abs=0.0001)


def test_a_row_that_every_class_finds_impossible_still_has_probabilities(wh):
    model = wh.train(
        "SELECT (i % 2)::BOOL AS a, a AS b, a AS y FROM range(8) r(i)",
        "y",
        "naive_bayes",
        smoothing=0,
    )
    assert assert_agrees(
        wh, model, "SELECT true AS a, false AS b"
    ).confidence.item() == pytest.approx(0.5)


@reference.needs_reference
@pytest.mark.parametrize("table", [t for t in reference.CLASSIFIED if t != "hypothyroid"])
def test_it_predicts_as_e1071_does(wh, table):
    target = reference.load(wh.connection, table)
    model = wh.train("train", target, "naive_bayes", exact=True, exclude=["row_id"])
    ours = model.predict("test").set_index("row_id").prediction
    assert (ours == reference.predictions(table, "e1071_naive_bayes")[ours.index]).mean() >= 0.99


@pytest.mark.parametrize("rows", [500, 120_000])
def test_weighted_frequencies_equal_scikit_learns(wh, rows):
    rng = np.random.default_rng(0)
    y, w = rng.integers(3, size=rows), rng.uniform(0.1, 2, rows)
    x = pd.DataFrame(
        {"a": rng.integers(2, size=rows) + y, "b": rng.integers(3, size=rows) * (y > 0)}
    )
    options = {"smoothing": 0.5, "weight": "w", "categorical": "a", "numbers": "binned"}
    model = wh.train(x.assign(y=y, w=w), "y", "naive_bayes", **options)
    oracle = CategoricalNB(alpha=0.5).fit(x, y, sample_weight=w / w.mean())
    np.testing.assert_allclose(
        model.predict(x).filter(like="probability"), oracle.predict_proba(x), atol=1e-9
    )
    assert model.training.accuracy == pytest.approx(oracle.score(x, y, sample_weight=w), abs=0.01)


def test_word_counts_equal_scikit_learns(wh):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    words = ["Free", "prize!", "it's", "naïve", "42", "lunch,", "meeting", "x_y"]
    texts = [" ".join(rng.choice(words[label : label + 6], rng.integers(0, 9))) for label in y]
    wh.train(pd.DataFrame({"body": texts, "y": y}), "y", "naive_bayes", text="body", name="m")
    counter = CountVectorizer(token_pattern=r"[^\W_]+").fit(texts)
    oracle = MultinomialNB().fit(counter.transform(texts), y)
    new = pd.DataFrame({"body": [*texts, "unheard of FREE free", None]})
    wh.connection.from_df(new).create("new")
    shares = assert_agrees(wh, wh.model("m"), "new").filter(like="probability")
    np.testing.assert_allclose(
        shares, oracle.predict_proba(counter.transform(new.body.fillna(""))), atol=1e-9
    )


def test_text_with_no_words_gives_the_prior(wh):
    model = wh.train(
        "SELECT '!' AS body, i % 4 = 0 AS y FROM range(8) r(i)", "y", "naive_bayes", text="body"
    )
    assert model.predict("SELECT 'word' AS body").probability_true.item() == pytest.approx(0.25)


def test_the_tables_are_printed_and_can_be_queried(retail, run):
    model = retail.train("customers", "churned", "naive_bayes")
    assert all(word in str(model) for word in ("prior", "monthly", "deviation", "signed_up <= "))
    model.create_tables_view("estimates")
    query = "SELECT estimate FROM estimates WHERE feature = 'age' AND class AND statistic = '{}'"
    for statistic, function in (("mean", "avg"), ("deviation", "stddev_samp")):
        ((expected,),) = run(f"SELECT {function}(age) FROM customers WHERE churned")
        assert run(query.format(statistic)) == [(pytest.approx(expected),)]
    assert model.importance().feature[0] == "support_tickets"
    with refused(retail, "for trees"):
        model.rules()
    with refused(retail, "'age', which is not a text column"):
        retail.train("customers", "churned", "naive_bayes", text="age")


def shaped_rows(rows):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.3
    bell, skewed = rng.normal(y, 1), rng.lognormal(y, 2)
    counts = np.where(rng.random(rows) < 0.01, 98, rng.poisson(0.2 + y))
    return pd.DataFrame({"bell": bell, "skewed": skewed, "counts": counts, "y": y})


def with_densities(tables):
    return set(tables.feature[tables.statistic == "mean"])


@pytest.mark.parametrize("rows", [2_000, 60_000])
def test_the_default_uses_a_density_only_where_it_fits(wh, rows):
    frame = shaped_rows(rows)
    default, gaussian, binned = (
        wh.train(frame, "y", "naive_bayes", numbers=numbers)
        for numbers in (None, "gaussian", "binned")
    )
    assert with_densities(default.tables()) == {"bell"}
    assert with_densities(gaussian.tables()) == {"bell", "skewed", "counts"}
    assert with_densities(binned.tables()) == set()
    assert default.training.log_loss < binned.training.log_loss + 0.005
    assert default.training.log_loss < gaussian.training.log_loss - 0.05


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [(None, {"bell"}), ("gaussian", {"bell", "skewed"}), ("binned", set())],
)
def test_each_group_chooses_its_own_densities_unless_told(wh, numbers, expected):
    frame = shaped_rows(3_000).melt("y", ["bell", "skewed"], "g", "x")
    wh.connection.from_df(frame).create("t")
    wh.train("t", "y", "naive_bayes", by="g", numbers=numbers, name="m")
    model = wh.model("m")
    assert set(model.tables().query("statistic == 'mean'").group) == expected
    assert_agrees(wh, model, "t")
    assert len(model.explain("t")) == len(frame)
    for group in expected:
        rows = f"FROM t WHERE g = '{group}'"
        alone = wh.train(rows, "y", "naive_bayes", numbers="gaussian")
        pd.testing.assert_frame_equal(model.predict(rows), alone.predict(rows), atol=1e-9)


def test_a_stored_segmenter_splits_text_without_spaces(wh, run):
    run("""CREATE TABLE mail AS FROM (VALUES ('免费 领取 大奖', true), ('明天 下午 开会', false),
        ('领取 免费 礼物', true), ('下午 一起 吃饭', false)) v(words, spam), range(3)""")
    source = "SELECT replace(words, ' ', '') AS body, spam FROM mail"
    unnamed = wh.train_segmenter("mail", column="words")
    with refused(wh, "stored segmenter"):
        wh.train(source, "spam", "naive_bayes", text="body", segmenter=unnamed)
    wh.train_segmenter("mail", column="words", name="zh")
    wh.train(source, "spam", "naive_bayes", text="body", segmenter="zh", name="m")
    assert "免费" in set(wh.model("m").tables().value)
    scored = assert_agrees(wh, wh.model("m"), "SELECT unnest(['免费大奖', '明天吃饭']) AS body")
    assert list(scored.prediction) == [True, False]
    assert (
        wh.cross_validate(
            source, "spam", "naive_bayes", text="body", segmenter="zh", folds=2
        ).accuracy
        == 1
    )


def test_a_sample_estimates_the_same_tables_and_keeps_a_rare_class(wh):
    source = """SELECT hash(i) % 500 = 0 AS y, 'c' || (i % 3 + y::INT) AS c,
        i % 10 + 5 * y::INT AS x FROM range(200000) r(i)"""
    sampled, whole = (
        wh.train(source, "y", "naive_bayes", numbers="gaussian", sample=size)
        for size in (20_000, "all")
    )
    assert list(sampled.tables().estimate) == pytest.approx(
        list(whole.tables().estimate), rel=0.06, abs=0.001
    )
    assert wh.cross_validate(source, "y", "naive_bayes", sample=20_000, folds=2).rows == 200_000
