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
