"""The search finds the most probable words, whatever the text and the query around it."""

import math
from collections import Counter
from itertools import pairwise, product

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.segmentation.viterbi import with_words
from sqlminer.sql import expressions as sql

CORPUS = [
    "我们 研究 生命 起源",
    "他 是 研究生",
    "1998年 有 12 个 月",
    "我们 用 SQL 研究 数据 。",
] * 3


def train(wh, sentences=CORPUS, **options):
    return wh.train_segmenter(pd.DataFrame({"s": sentences}), column="s", **options)


def split(segmenter, *texts):
    return list(segmenter.segment(pd.DataFrame({"t": texts}), column="t")["words"])


class Oracle:
    """The textbook formulas, applied to every way to cut a text."""

    def __init__(self, sentences, order):
        self.order = order
        self.grams = Counter(
            tuple(line[start:stop])
            for line in (["$", *words, "$"] for words in sentences)
            for stop in range(2, len(line) + 1)
            for start in range(max(0, stop - order), stop)
        )
        self.known = {word for words in sentences for word in words}
        self.places = Counter(pair for word in self.known for pair in self.spelling(word))

    @staticmethod
    def spelling(word):
        return zip("S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E", word, strict=True)

    def probability(self, word, history):
        seen = {gram[-1]: n for gram, n in self.grams.items() if gram[:-1] == history}
        if not seen:
            return self.probability(word, history[1:])
        total = sum(seen.values())
        own, spare = max(seen.get(word, 0) - 0.75, 0) / total, 0.75 * len(seen) / total
        if history:
            return own + spare * self.probability(word, history[1:])
        return own or spare * self.if_new(word)

    def if_new(self, word):
        alike = sum(len(known) == len(word) for known in self.known)
        return (len(word) <= 4) * math.prod(
            [(alike + 0.5) / (len(self.known) + 2)]
            + [
                (self.places[place, character] + 0.5)
                / (sum(n for (other, _), n in self.places.items() if other == place) + 50)
                for place, character in self.spelling(word)
            ]
        )

    def sentence(self, words):
        line = ("$", *words, "$")
        return math.prod(
            self.probability(line[n], line[max(0, n - self.order + 1) : n])
            for n in range(1, len(line))
        )

    def best(self, text):
        return max(
            self.sentence([word for words in choice for word in words])
            for choice in product(*map(self.cuts, text.split()))
        )

    @staticmethod
    def cuts(text):
        for marks in product([False, True], repeat=len(text) - 1):
            stops = [n + 1 for n, mark in enumerate([*marks, True]) if mark]
            yield [text[start:stop] for start, stop in pairwise([0, *stops])]


WORDS = st.text("甲乙丙", min_size=1, max_size=2) | st.text("甲乙", min_size=3, max_size=5)
TEXTS = st.text("甲乙丙丁 ", min_size=3, max_size=7).filter(str.strip)


@pytest.mark.parametrize("order", [1, 2, 3])
@settings(max_examples=10)
@given(
    st.lists(st.lists(WORDS, min_size=2, max_size=6), min_size=1, max_size=12),
    st.lists(TEXTS, min_size=8, max_size=8),
)
@example(
    [["甲", "乙", "丙", "甲"], ["丙", "乙", "丙甲"]] * 3, ["甲乙丙甲", "丙乙丙甲", "丙 乙 丙甲"]
)
def test_no_other_way_to_cut_is_more_probable(order, sentences, texts):
    texts = texts + ["".join(words)[:7] for words in sentences]
    oracle = Oracle(sentences, order)
    with sqlminer.connect() as wh:
        found = split(train(wh, sentences, order=order), *texts)
    for text, words in zip(texts, found, strict=True):
        assert "".join(words) == text.replace(" ", "")
        assert oracle.sentence(words) == pytest.approx(oracle.best(text), rel=0.02, abs=0)


def test_only_triples_see_two_words_back(wh):
    sentences = ["甲 乙 丙 丁", "戊 乙 丙丁"] * 5
    texts = ["甲乙丙丁", "戊乙丙丁"]
    assert split(train(wh, sentences, order=3), *texts) == [s.split() for s in sentences[:2]]
    first, second = split(train(wh, sentences, order=2), *texts)
    assert first[1:] == second[1:]


def test_whitespace_is_always_a_boundary(wh):
    assert split(train(wh), " 研\u3000究\t生\r\n命\xa0") == [["研", "究", "生", "命"]]


def test_numbers_and_latin_runs_stay_whole(wh):
    assert split(train(wh), "2024年有3.25个月", "我们用Café9研究H5N1。") == [
        ["2024年", "有", "3.25", "个", "月"],
        ["我们", "用", "Café9", "研究", "H5N1", "。"],
    ]


def test_a_language_in_latin_letters_is_split_between_them(wh):
    segmenter = train(wh, ["the cat sat on the mat", "the dog sat"] * 2)
    assert split(segmenter, "thedogsatonthecat") == [["the", "dog", "sat", "on", "the", "cat"]]


def test_no_character_is_lost(wh):
    text = "'\"\\\x00%_😀e\u0301[,]我们\x01"
    assert "".join(*split(train(wh), text)) == text


def test_windows_join_up_at_every_length(wh):
    sentence = ["我们", "研究", "生命", "起源", "他", "是", "研究生", "。"] * 20
    expected = [["。"] * pad + sentence[: 8 * n] for pad in range(14) for n in range(5, 19)]
    assert split(train(wh), *map("".join, expected)) == expected


def test_a_very_long_text_fits_in_little_memory(wh, run):
    segmenter = train(wh)
    run("SET memory_limit = '400MB'")
    assert split(segmenter, "我们研究生命起源" * 25_000) == [CORPUS[0].split() * 25_000]


def test_ties_fall_the_same_way_on_any_number_of_threads(wh, run):
    run("CREATE TABLE t AS SELECT repeat('哈', n % 9 + 1) AS t FROM range(3000) AS r(n)")
    results = []
    for threads in (1, 4):
        run(f"SET threads = {threads}")
        results.append(list(train(wh, ["哈 哈哈"], order=1).segment("t", column="t")["words"]))
    assert results[0] == results[1] == results[0][:9] * 333 + results[0][:3]


def test_a_collation_does_not_merge_words(wh, run):
    run("CREATE TABLE c (s VARCHAR COLLATE nocase); INSERT INTO c VALUES ('ab AB ab'), ('Ab c')")
    assert wh.train_segmenter("c", column="s").word_model.vocabulary == 4


def test_the_query_nests_and_hides_no_names(wh, run):
    model = train(wh).word_model
    run(
        "CREATE TABLE paths AS SELECT '研究生命' AS units, '他是' AS given, 7 AS text_id, 8 AS found"
    )
    inner = with_words(model, sql.verbatim("FROM paths"), sql.column("units"), "words")
    outer = with_words(model, inner, sql.column("given"), "part")
    assert run(sql.to_text(outer)) == [("研究生命", "他是", 7, 8, ["研究", "生命"], ["他", "是"])]
