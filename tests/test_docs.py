"""The examples in the README and docs/ run, and the docs name every command and option."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sqlminer.cli.main import app
from sqlminer.learners.registry import LEARNERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path):
    text = page.read_text("utf-8")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.S):
        command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
    for link in re.findall(r"\]\(([\w./-]+\.md)", text):
        assert (page.parent / link).exists()


def test_every_command_algorithm_and_option_is_documented():
    documented = set(re.findall(r"`([\w-]+)", "".join(page.read_text("utf-8") for page in PAGES)))
    names = {
        command.name or command.callback.__name__.replace("_", "-")
        for command in app.registered_commands
    }
    names |= {
        option for learner in LEARNERS.values() for option in learner.options.__struct_fields__
    }
    assert (names | set(LEARNERS)) - documented == set()
