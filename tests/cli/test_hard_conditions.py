"""The command in a process of its own: on a full disk, and in an ASCII locale."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import sqlminer

resource = pytest.importorskip("resource")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sqlminer.connect("shop.duckdb", create=True) as wh:
        wh.sql("""CREATE VIEW t AS SELECT i AS id, ['Zürich', 'Bern'][i % 2 + 1] AS town,
            i % 2 = 0 AS y FROM range(9000) r(i)""")
        wh.train("t", "y", name="m")

    def run(line, **options):
        name, *rest = line.split()
        arguments = [sys.executable, "-B", "-m", "sqlminer", name, "shop.duckdb", *rest]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run(arguments, encoding="utf-8", check=False, **options)

    return run


@pytest.mark.parametrize(
    "line",
    [
        "train --from t --target y --name m",
        "score m --from t --into scores",
        "score m --from t --into old.csv --replace",
        "report m --output old.csv --replace",
    ],
)
def test_a_full_disk_gives_one_line_and_loses_nothing(command, line):
    Path("old.csv").write_text("kept")
    done = command(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "File too large. " in message
    assert "space" in message
    with sqlminer.connect("shop.duckdb") as wh:
        assert (len(wh.versions("m")), wh.sql("SHOW TABLES").name.tolist()) == (1, ["t"])
    assert sorted(path.name for path in Path().iterdir()) == ["old.csv", "shop.duckdb"]
    assert Path("old.csv").read_text() == "kept"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_gives_no_traceback(command):
    with Path("/dev/full").open("w") as full:
        done = command("rules m", stdout=full)
    assert done.returncode
    assert done.stderr.startswith("Error: [Errno 28]")
    assert "Traceback" not in done.stderr


def test_an_ascii_locale_prints_any_text(command):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "Zürich" in command("rules m", env=os.environ | ascii_only).stdout
