"""Real dbt builds. dbt pins libraries that clash with ours, so $DBT names it in its own environment."""

import json
import os
import re
import subprocess
from pathlib import Path

import duckdb
import jinja2
import pandas as pd
import pytest

import sqlminer
from sqlminer.sql.dialects import DIALECTS
from tests.agreement import refused

PAGE = Path(__file__).parents[2] / "docs" / "dbt.md"
TAGS = ["{{ 1 / 0 }}", "{% endraw %}", "{# it's #}", "plain"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "seeds").mkdir()
    rows = [(i, i % 11, TAGS[i % 4], TAGS[(i % 11 > 4) + 2 * (i % 4 == 1)]) for i in range(400)]
    frame = pd.DataFrame(rows, columns=["customer_id", "visits", "plan", "churned"])
    frame.to_csv(tmp_path / "seeds" / "customers.csv", index=False)
    with duckdb.connect(tmp_path / "training.duckdb") as con:
        con.execute("CREATE SCHEMA dev; CREATE TABLE dev.customers AS FROM frame")
    output = {"type": "duckdb", "path": str(tmp_path / "shop.duckdb")}
    files = {
        "dbt_project.yml": {
            "name": "shop",
            "profile": "shop",
            "flags": {"send_anonymous_usage_stats": False},
        },
        "profiles.yml": {"shop": {"target": "prod", "outputs": {"prod": output}}},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    return tmp_path


@pytest.mark.skipif(
    "DBT" not in os.environ, reason="Set DBT to a dbt executable, as make test does"
)
def test_dbt_builds_the_exported_model_and_the_documented_python_model(project):
    with sqlminer.connect(project / "training.duckdb") as wh:
        model = wh.train("dev.customers", "churned", name="{{ tree }}")
        model.to_dbt("dev.customers", project / "models", name="scores", explain=True)
        expected = model.explain("dev.customers")
    blocks = dict(re.findall(r"```(python|sql)\n(.*?)```", PAGE.read_text("utf-8"), re.S))
    (project / "models" / "churn_model.py").write_text(blocks["python"])
    (project / "models" / "by_macro.sql").write_text(blocks["sql"])

    built = subprocess.run(
        [os.environ["DBT"], "build", "--profiles-dir", ".", "--no-send-anonymous-usage-stats"],
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1"},
        capture_output=True,
        text=True,
    )
    assert "PASS=5 WARN=0 ERROR=0" in built.stdout, built.stdout
    with sqlminer.connect(project / "shop.duckdb") as wh:
        pd.testing.assert_frame_equal(wh.sql("FROM scores"), expected, check_dtype=False)
        assert wh.sql("FROM by_macro").equals(wh.model("churn").predict("customers"))
        assert list(wh.sql("FROM churn_model").rule) == list(wh.model("churn").rules().rule)
    nodes = json.loads((project / "target" / "manifest.json").read_text("utf-8"))["nodes"]
    scores = nodes["model.shop.scores"]
    assert scores["depends_on"]["nodes"] == ["seed.shop.customers"]
    assert list(scores["columns"]) == list(expected)[4:]
    assert "churned is {{ 1 / 0 }}." in json.dumps(scores["columns"])


def test_an_export_writes_over_its_own_files_only(project):
    with sqlminer.connect(project / "training.duckdb") as wh:
        for _ in range(2):
            model = wh.train("dev.customers", "churned", name="m")
            files = model.to_dbt("dev.customers", project / "models")
        assert all("version 2" in file.read_text("utf-8") for file in files)
        files[0].unlink()
        files[1].write_text("mine")
        with refused(wh, "m_scores.yml exists"):
            model.to_dbt("dev.customers", project / "models")
        assert [file.read_text() for file in (project / "models").iterdir()] == ["mine"]
        for mistake in (
            {"ref": "a') }}"},
            {"name": "../x"},
            {"materialized": "'"},
            {"name": "customers"},
        ):
            with refused(wh, "dbt|materialized"):
                model.to_dbt("dev.customers", project / "models", **mistake)


@pytest.mark.parametrize(
    ("algorithm", "dialect"), [("knn", "duckdb"), *(("cart", d) for d in DIALECTS)]
)
def test_the_model_is_the_export_with_ref_in_place_of_the_table(project, algorithm, dialect):
    with sqlminer.connect(project / "training.duckdb") as wh:
        model = wh.train("dev.customers", "churned", algorithm)
        how = {"dialect": dialect, "include_rows": True}
        file, _ = model.to_dbt("dev.customers", project / "models", **how)
        rendered = jinja2.Template(file.read_text("utf-8")).render(
            ref=lambda name: f"<{name}>", config=lambda **_: ""
        )
        exported = re.sub(
            r"(?i)FROM .dev.\..customers.", "FROM <customers>", model.to_sql("dev.customers", **how)
        )
    assert rendered.count("<customers>") == 1
    assert rendered.endswith(exported.split("\n", 1)[1])
