import pytest

from tests.report.pages import Page


@pytest.fixture
def churn(retail):
    return retail.train("customers", "churned", name="churn", holdout=0.2, max_depth=3)


@pytest.fixture
def read(tmp_path):
    """Writes a model's report and reads it back."""
    return lambda model, *source: Page(
        model.report(tmp_path / "report.html", *source).read_text("utf-8")
    )


@pytest.fixture
def large(wh):
    """A tree of 500 leaves."""
    rows = "SELECT i % 97 AS a, i % 89 AS b, hash(i) % 3 = 0 AS y FROM range(6000) t(i)"
    return wh.train(rows, "y", prune="none", max_leaves=500)
