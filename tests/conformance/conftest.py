"""One suite for every engine. A statement costs Spark far more than the others, so models are small."""

import pytest

from tests.conformance.sites import PostgresSite, Site, SparkSite

_SITES = {
    "duckdb": (Site, None),
    "postgres": (PostgresSite, "postgres_url"),
    "spark": (SparkSite, "spark"),
}
ENGINES = [
    "duckdb",
    *(pytest.param(name, marks=pytest.mark.engines) for name in ("postgres", "spark")),
]


@pytest.fixture(scope="session", params=ENGINES)
def open_site(request, tmp_path_factory):
    kind, server = _SITES[request.param]
    site = kind(server and request.getfixturevalue(server), tmp_path_factory.mktemp(request.param))
    yield site
    site.close()


@pytest.fixture
def site(open_site):
    """Every test also checks that it left no scratch table."""
    open_site.trace.clear()
    yield open_site
    assert open_site.scratch_tables() == []


@pytest.fixture
def server(site):
    if site.name == "duckdb":
        pytest.skip("only PostgreSQL and Spark refuse this")
    return site


@pytest.fixture(scope="session")
def shop(open_site):
    """600 rows of several types, with gaps: classes `y` and `tier`, and the number `amount`."""
    return open_site.load("""
        SELECT *, CASE WHEN amount > 62 THEN 'yes' ELSE 'no' END AS y,
            CASE WHEN amount > 75 THEN 'Gold' WHEN amount > 45 THEN 'silver' ELSE 'Tin' END AS tier
        FROM (
            SELECT *, round(30 + 40 * coalesce(x, 0.9) + 25 * (plan = 'b')::INT - age / 10
                + hash(x, age) % 1000 / 100, 3) AS amount
            FROM (
                SELECT CASE WHEN i % 11 > 0 THEN hash(i) % 100000 / 100000 END AS x,
                    (18 + hash(i, 1) % 60)::INT AS age, ['a', 'b', 'B', 'é'][(1 + hash(i * 7) % 4)::INT] AS plan,
                    (hash(i * 3) % 9999 / 100)::DECIMAL(6, 2) AS fee, i % 3 = 0 AS member,
                    DATE '2024-01-01' + (hash(i * 5) % 400)::INT AS joined,
                    0.5 + i % 4 / 3 AS w, CASE WHEN i % 40 > 0 THEN i % 40 END AS store
                FROM range(600) AS r(i)
            )
        )""")
