"""Whole trees on the public tables."""

import pytest

from tests import reference
from tests.conformance.comparing import learned, on_both

pytestmark = reference.needs_reference
_LEARNERS = {"cart": {"prune": "none"}, "c45": {}, "id3": {"prune": "none"}}
_PAIRS = [(table, name) for table in reference.CLASSIFIED for name in _LEARNERS]
_PAIRS += [(table, "cart") for table in reference.NUMERIC]


@pytest.mark.parametrize(("table", "algorithm"), _PAIRS)
def test_an_exact_tree_is_duckdbs(site, table, algorithm):
    if site.name == "duckdb":
        pytest.skip("it is the reference")
    target = reference.load(site.home.connection, table)
    rows = site.load("SELECT * EXCLUDE (row_id) FROM train")
    options = {"target": target, "algorithm": algorithm, "exact": True, **_LEARNERS[algorithm]}
    ours, theirs = on_both(site, rows, **options)
    assert learned(ours) == learned(theirs)
