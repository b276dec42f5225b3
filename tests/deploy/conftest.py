import pytest


@pytest.fixture
def events(wh, run):
    """The table `events`, of 2,000 rows, and a function that adds more."""
    run("""
        CREATE MACRO make_events(first, last) AS TABLE
        SELECT i AS id, i // 500 AS week, i % 97 AS customer, (hash(i) % 1000) / 10 AS x,
            (hash(i, 'z') % 50)::INT AS z, ['red', 'green', 'blue'][i % 3 + 1] AS colour,
            x + z + (colour = 'red')::INT * 20 + hash(i, 'noise') % 30 > 100 AS y
        FROM range(first, last) r(i);
        CREATE TABLE events AS FROM make_events(0, 2000)
    """)
    return lambda first, last: run(f"INSERT INTO events FROM make_events({first}, {last})")
