import os
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings
from sqlminer.warehouse_samples import load_retail, load_textbook

import sqlminer
from tests.servers import QUICK_SPARK, postgres_server, spark_cluster

pytest.register_assert_rewrite("tests.agreement", "tests.conformance.comparing")

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


_MANY_CASES = 10


def pytest_collection_modifyitems(items):
    """Each statement is a job in Spark, so by default it runs a few of a test's many tables."""
    if os.environ.get("SQLMINER_FULL_SPARK"):
        return
    by_test = defaultdict(list)
    for item in items:
        if "spark" in item.name.partition("[")[2]:
            by_test[item.originalname].append(item)
    for name, cases in by_test.items():
        if "1500" in name:
            kept = []
        elif name == "test_an_exact_tree_is_duckdbs":
            kept = [case for case in cases if "vote-c45" in case.name]
        else:
            kept = cases[::_MANY_CASES] if len(cases) > _MANY_CASES else cases
        for case in cases:
            if case not in kept:
                case.add_marker(pytest.mark.skip(reason="needs SQLMINER_FULL_SPARK=1"))


@pytest.fixture
def wh():
    with sqlminer.connect() as warehouse:
        yield warehouse


@pytest.fixture
def run(wh):
    """Runs SQL on the warehouse and returns its rows."""
    return lambda statement: wh.connection.execute(statement).fetchall()


@pytest.fixture
def textbook(wh):
    load_textbook(wh.connection)
    return wh


@pytest.fixture
def retail(wh):
    load_retail(wh.connection)
    wh.connection.execute("CREATE TABLE customers AS FROM retail.customer_activity ORDER BY 1")
    return wh


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_url(postgres):
    return postgres.url


@pytest.fixture(scope="session")
def spark():
    with spark_cluster(QUICK_SPARK) as session:
        yield session
