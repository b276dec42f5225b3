import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from sqlminer import SqlminerError
from tests.report.pages import HOSTILE, train_on_text

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="dot is not on PATH")


def drawn(model, kind):
    """The text of each node or edge, as Graphviz draws it."""
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=model.to_graphviz().encode(), capture_output=True, check=True
    ).stdout
    groups = ElementTree.fromstring(svg).iterfind(f".//{{*}}g[@class='{kind}']")
    return [" ".join(text.text for text in group.iterfind("{*}text")) for group in groups]


@needs_dot
def test_graphviz_draws_the_textbook_tree(textbook):
    model = textbook.train("buys_computer", "buys_computer", "id3")
    _, *branches = drawn(model, "node")
    assert len(branches) == len(drawn(model, "edge")) == 7
    assert sum("rule" in branch for branch in branches) == 5
    assert {branch.split()[0] for branch in branches} == {"age", "student", "credit_rating"}


@needs_dot
def test_graphviz_draws_hostile_text_as_it_is(wh):
    model = train_on_text(wh, 'a"b\\', HOSTILE, algorithm="id3")
    text = "".join(drawn(model, "node")).replace(" ", "")
    assert all(f"a\"b\\='{label}'".replace(" ", "") in text for label in HOSTILE)


@needs_dot
def test_a_very_long_condition_is_cut_short(wh):
    model = train_on_text(wh, "x", ["a" * 20_000, "b " * 10_000])
    assert all(len(node) < 800 for node in drawn(model, "node"))


def test_mermaid_has_an_edge_for_each_branch(churn):
    lines = churn.to_mermaid().splitlines()
    assert lines[0] == "flowchart LR"
    assert sum("-->" in line for line in lines) == 2 * len(churn.rules()) - 2


@pytest.mark.parametrize("markup", ["direction TB", "%%{init}%%", "fa:fa-car", "$$x$$", "_a_"])
def test_mermaid_gets_none_of_its_own_markup_from_a_label(wh, markup):
    text = train_on_text(wh, "x", [markup, "plain"]).to_mermaid()
    assert markup not in text
    assert markup in re.sub(r"#(\d+);", lambda code: chr(int(code[1])), text)


def test_a_single_leaf_and_a_numeric_target_have_diagrams(retail):
    model = retail.train("customers", "spend", min_leaf_rows=5000)
    assert "rule 1" in model.to_graphviz()
    assert "rule 1" in model.to_mermaid()


def test_other_models_say_that_they_have_no_diagram(textbook):
    model = textbook.train("buys_computer", "buys_computer", "naive_bayes")
    with pytest.raises(SqlminerError, match="Only a single tree"):
        model.to_graphviz()
