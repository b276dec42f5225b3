"""The report in headless Chromium, inside a frame of a page that plays the reader."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.report.pages import HOSTILE, train_on_text

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
READER = """<!DOCTYPE html><meta charset="utf-8"><output></output>
<iframe src="shown.html" width="%d" height="800"></iframe>
<script>onload = () => {
  const page = frames[0].document, all = (query) => [...page.querySelectorAll(query)];
  document.querySelector("output").textContent = JSON.stringify((() => { %s })());
}</script>"""


@pytest.fixture
def browse(tmp_path):
    """Shows a page, and returns what a script returns about it."""

    def run(page, script, width=1200):
        (tmp_path / "shown.html").write_text(page, "utf-8")
        reader = tmp_path / "reader.html"
        reader.write_text(READER % (width, script), "utf-8")
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        dom = subprocess.run(
            [*command, reader.as_uri()], capture_output=True, check=True, timeout=90
        ).stdout.decode()
        return json.loads(html.unescape(re.search("<output>(.*?)</output>", dom, re.S)[1]))

    return run


@pytest.fixture
def report(tmp_path):
    return lambda model: model.report(tmp_path / "report.html").read_text("utf-8")


def test_a_large_tree_starts_short_folds_and_unfolds(browse, report, large):
    at_first, folded, again, whole = browse(
        report(large),
        """const shown = () => all(".node").filter((node) => node.checkVisibility()).length;
        const counts = [shown()], root = all(".tree summary")[0];
        root.click(); counts.push(shown());
        root.click(); counts.push(shown());
        all(".tree details:not([open]) > summary").forEach((summary) => summary.click());
        return [...counts, shown()];""",
    )
    assert 20 < at_first == again < 40
    assert (folded, whole) == (1, 999)


def test_hostile_text_runs_no_script_and_fits_a_phone(browse, report, wh):
    model = train_on_text(wh, HOSTILE[2], [*HOSTILE, "w" * 300], name=HOSTILE[3])
    # Without the page's policy, which would hide a slip in the escaping.
    page, policies = re.subn('<meta http-equiv="Content-Security-Policy".*?>', "", report(model))
    assert policies == 1
    ran, elements, text, title, overflow = browse(
        page,
        """const root = page.documentElement;
        return [window.ran ?? 0, all("script, img, [onload]").length, page.body.innerText,
                page.title, root.scrollWidth - root.clientWidth];""",
        width=360,
    )
    assert (ran, elements, overflow) == (0, 0, 0)
    assert all(label in text for label in HOSTILE)
    assert title.startswith(HOSTILE[3])


def test_the_reader_would_notice_a_script(browse):
    assert browse(HOSTILE[1], "return window.ran ?? 0") == 1


def test_a_cell_styles_nothing_but_itself(browse, churn):
    selectors = browse(
        churn._repr_html_(),
        """const of = (rule) => rule.selectorText?.split(",") ?? [...rule.cssRules].flatMap(of);
        return [...page.styleSheets].flatMap(of);""",
    )
    assert len(selectors) > 20
    assert [s for s in selectors if not s.strip().startswith(".sqlminer")] == []
