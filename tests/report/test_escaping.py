"""Users' text changes the words of a page or a diagram, and never its structure."""

import re
from html import unescape

from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.models.conditions import printable
from sqlminer.report.notebook import evaluation_html
from tests.report.pages import HOSTILE, Page, train_on_text

PIECES = [*"<>&\"'\\$`|{}[]()#;%*_\n\x1b\u202e 退", "</", "-->", "&lt;", "<b>", "{{", "\\n"]
texts = st.lists(
    st.sampled_from(PIECES) | st.characters(codec="utf-8", min_codepoint=1), max_size=4
).map("".join)


def shown(folder, text, algorithm):
    with sqlminer.connect() as wh:
        labels, name = ["a" + text, "b" + text], "m" + printable(text)
        model = train_on_text(wh, "x" + text + "x", labels, name=name, algorithm=algorithm)
        report = model.report(folder / "report.html").read_text("utf-8")
        trained = model._entry.trained
        return model, [
            report,
            model._repr_html_(),
            evaluation_html(trained.training, trained.predictor.target),
        ]


def squeezed(text):
    return "".join(text.split())


def test_text_stays_text(tmp_path):
    algorithms = ["id3", "naive_bayes"]
    plain = {algorithm: shown(tmp_path, "", algorithm) for algorithm in algorithms}

    @seed(7)
    @settings(max_examples=12)
    @given(texts, st.sampled_from(algorithms))
    @example(HOSTILE[1], "id3")
    @example(HOSTILE[4], "naive_bayes")
    def check(text, algorithm):
        model, pages = shown(tmp_path, text, algorithm)
        plain_model, plain_pages = plain[algorithm]
        words = squeezed(printable(text))
        for page, expected in zip(map(Page, pages), map(Page, plain_pages), strict=True):
            assert page.tags == expected.tags
            assert [name for name, _ in page.attributes] == [n for n, _ in expected.attributes]
            assert "a" + words in squeezed(page.text)
        chart = re.search("<svg.*?</svg>", pages[0], re.S)[0]
        assert "x" + words in squeezed(Page(chart).text)
        if algorithm == "id3":
            check_diagrams(model, plain_model, "a" + words)

    check()


def check_diagrams(model, plain, words):
    string = r'"(?:[^"\\\n]|\\.)*"'
    dot = model.to_graphviz()
    assert re.sub(string, "", dot) == re.sub(string, "", plain.to_graphviz())
    unquoted = re.sub(r"\\(.)", lambda escape: escape[1].replace("n", " "), dot)
    assert words in squeezed(unescape(unquoted))

    string = r'"(?:[^"\n<>&`$*#\\]|<br>|#\d+;)*"'
    chart = model.to_mermaid()
    assert re.sub(string, "", chart) == re.sub(string, "", plain.to_mermaid())
    decoded = re.sub(r"#(\d+);", lambda code: chr(int(code[1])), chart.replace("<br>", " "))
    assert words in squeezed(decoded)
