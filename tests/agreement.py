"""Checks that many tests share: all forms of a model agree, and a refusal leaves nothing behind."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import sqlminer


def assert_agrees(wh, model, source):
    """predict, the exported SELECT, the view and the bare CASE give the same valid outputs."""
    con = wh.connection
    predicted = model.predict(source, prefix="out_", keep=[])
    model.create_view(source, "agreement", prefix="out_", keep=[], replace=True)
    exported = model.to_sql(source, prefix="out_", keep=[], include_rows=True)
    for query in (exported, "FROM agreement"):
        pd.testing.assert_frame_equal(con.execute(query).df(), predicted, atol=1e-9, rtol=0)
    con.execute("DROP VIEW agreement")
    predicted.columns = predicted.columns.str.removeprefix("out_")
    assert predicted["prediction"].notna().all()
    if "rule_id" in predicted:
        rows = source if " " not in source else f"({source})"
        bare = ", ".join(f'{model.to_case(output=name)} AS "{name}"' for name in predicted)
        from_case = con.execute(f"SELECT {bare} FROM {rows}").df()
        pd.testing.assert_frame_equal(from_case, predicted, atol=1e-9, rtol=0, check_dtype=False)
    if model.classes:
        shares = predicted.filter(regex="^probability_").to_numpy()
        assert shares.shape[1] == len(model.classes)
        assert ((shares >= 0) & (shares <= 1)).all()
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-9)
        chosen = [model.classes.index(label) for label in predicted["prediction"]]
        np.testing.assert_allclose(
            shares[np.arange(len(shares)), chosen], predicted["confidence"], atol=1e-9
        )
    return predicted


def wrong_rows(wh, model, source):
    scored = model.to_sql(source, prefix="out_", include_rows=True)
    query = (
        f'SELECT count(*) FROM ({scored}) WHERE out_prediction IS DISTINCT FROM "{model.target}"'
    )
    return wh.connection.execute(query).fetchall()[0][0]


def everything_in(con):
    tables = con.execute("SELECT * FROM information_schema.tables ORDER BY ALL").fetchall()
    return tables, con.execute("SELECT * FROM information_schema.schemata ORDER BY ALL").fetchall()


@contextmanager
def refused(wh, match):
    before = everything_in(wh.connection)
    with pytest.raises(sqlminer.SqlminerError, match=match):
        yield
    assert everything_in(wh.connection) == before
