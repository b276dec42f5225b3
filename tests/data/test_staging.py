"""Bin codes agree with a plain count of the edges below each value, however the search is planned."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.data.bins import Ranges
from sqlminer.data.features import Feature
from sqlminer.data.labelled import Labelled
from sqlminer.data.scales import threshold_between
from sqlminer.data.searches import plan_search
from sqlminer.data.staging import stage
from sqlminer.engines.workspace import workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render


@settings(max_examples=40)
@given(
    st.integers(0, 99),
    st.sampled_from(["normal", "lognormal", "standard_cauchy", "uniform"]),
    st.sampled_from([0, -1e3, 1e9]),
    st.sampled_from([1e-5, 1, 1e20]),
    st.sampled_from(["FLOAT", "DOUBLE"]),
)
def test_codes_are_exact_at_and_around_every_edge(seed, shape, centre, scale, type_name):
    dtype = np.float32 if type_name == "FLOAT" else np.float64
    draws = getattr(np.random.default_rng(seed), shape)(size=12_000) * scale + centre
    edges = np.unique(np.sort(draws)[50::100].astype(dtype))
    extremes = np.array([np.inf, -np.inf, np.finfo(dtype).max, np.finfo(dtype).min, 0], dtype)
    values = np.concatenate([edges, *(np.nextafter(edges, e) for e in extremes[:2]), extremes])
    bins = Ranges(Feature("x", type_name, True), tuple(map(str, edges)), (), ())
    with sqlminer.connect() as wh, workspace(wh._engine, "") as space:
        table = space.register(pd.DataFrame({"c0": np.append(values, dtype("nan"))}))
        rows = Labelled(render("select", table=table), {"x": sql.column("c0")}, False)
        staged = stage(space, rows, [bins], {})
        codes = space.engine.arrays(render("select", table=staged.table))["word_0"]
    assert list(codes) == [*(np.searchsorted(edges, values) + 1), 0]


def test_a_bell_of_edges_needs_one_or_two_comparisons():
    edges = np.sort(np.random.default_rng(0).normal(size=12_000))[50::100]
    assert (
        plan_search(Ranges(Feature("x", "DOUBLE", True), tuple(map(str, edges)), (), ())).steps <= 2
    )


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_a_threshold_lies_between_its_neighbours(a, b):
    low, high = sorted((a, b))
    if low < high:
        assert low <= float(threshold_between(repr(low), repr(high), "DOUBLE")) < high


def test_thresholds_are_as_short_as_the_data_allows():
    assert threshold_between("30.0", "31.0", "DOUBLE") == "30"
    assert threshold_between("0.2473", "0.2612", "DOUBLE") == "0.25"
    assert threshold_between("-17", "12", "INTEGER") == "0"
    assert threshold_between("1870.25", "2104.10", "DECIMAL(9,2)") == "2000"
    assert (
        threshold_between("2024-01-01 17:03:00", "2024-01-02 09:00:00", "TIMESTAMP")
        == "2024-01-02 00:00:00"
    )


def test_categories_too_rare_for_a_first_look_are_still_learned(wh):
    shop = "CASE WHEN i % 5 > 0 THEN 0 ELSE i // 5 % 1000 END"
    source = (
        f"SELECT 's' || {shop} AS shop, i / 7 AS x, hash({shop}) % 2 AS y FROM range(200000) r(i)"
    )
    assert wh.train(source, "y", features=["shop", "x"], max_depth=1).training.accuracy == 1


def test_many_long_tails_do_not_swell_the_numeric_encoding(wh):
    shop = "CASE WHEN i % 20 > 0 THEN 0 ELSE i // 20 % 600 END"
    source = f"SELECT 's' || {shop} AS shop, i / 7 AS x, sin(i) AS y FROM range(60000) r(i)"
    assert len(wh.train(source, "y", "linear_regression").coefficients()) < 100
