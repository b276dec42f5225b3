"""No column name, value or label changes what the SQL means, and no number loses a bit."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DIALECTS, using
from tests.exports.parity import KEY, assert_export_agrees
from tests.exports.runners import quoted

_PIECES = [
    *"'\"`\\[]{}$%?:;@#. \n\r\taAé東",
    "--",
    "/*",
    "*/",
    "${x}",
    "$(x)",
    "{0}",
    "%s",
    "\\'",
    "\\n",
]
_PIECES += ["' OR 1=1 --", "NULL", "{{ x }}"]


def texts(pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


values = st.lists(
    texts([*_PIECES, "🙂", "\x1a", "\u2028", "__SENTINEL__LB__"], 4),
    min_size=3,
    max_size=3,
    unique=True,
)
# The letters at each end keep a name valid in every engine; Spark's refusal has a test of its own.
names = texts(_PIECES, 3).map(lambda name: f"n{name}n").filter(lambda name: "${" not in name)


@given(
    name=names,
    categories=values,
    labels=values,
    algorithm=st.sampled_from(["cart", "naive_bayes", "gbdt"]),
)
@example(
    name='a\nb`"\\n',
    categories=["\\", "${x}", "'"],
    labels=["", " ", "__SENTINEL__LB__"],
    algorithm="cart",
)
@settings(max_examples=15)
def test_names_values_and_labels_stay_text(engine, name, categories, labels, algorithm):
    with sqlminer.connect() as wh:
        con, target = wh.connection, "y" + name
        con.execute(
            f"CREATE TABLE t AS SELECT ($1)[i % 3 + 1] AS {quoted(name)}, "
            f"($2)[i % 3 + 1] AS {quoted(target)} FROM range(120) r(i)",
            [categories, labels],
        )
        con.execute(f"CREATE TABLE odd AS SELECT rowid AS {KEY}, * FROM t LIMIT 3")
        model = wh.train("t", target, algorithm, **{"trees": 2} if algorithm == "gbdt" else {})
        engine.copy(con, "odd")
        _, rows = engine.run(model.to_sql("odd", engine.dialect, keep=KEY))
        assert [row[1] for row in sorted(rows)] == labels
        assert_export_agrees(engine, con, model, "odd", explain=True)


@given(
    st.lists(
        st.floats(1e-290, 1e290)
        | st.floats(-100, 100, allow_subnormal=False).filter(lambda x: abs(x) > 1e-290),
        min_size=50,
        max_size=50,
    )
)
@settings(max_examples=5)
def test_a_double_comes_back_as_it_was_written(engine, numbers):
    with using(DIALECTS[engine.dialect]):
        items = (sql.alias(sql.double(x), f"x{i}") for i, x in enumerate(numbers))
        query = sql.to_text(sql.select(items))
    assert list(map(float, engine.run(query)[1][0])) == numbers
