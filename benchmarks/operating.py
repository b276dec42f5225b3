"""Living with a model of the flights: one row through its view, and a night with no new rows.

Run it with: python -m benchmarks.operating
"""

import math

import msgspec
from sqlminer.warehouse_samples import load_flights

import sqlminer
from benchmarks.timing import Contender, race
from sqlminer.learners.fitted import Trained
from sqlminer.models.conditions import condition_sql
from sqlminer.sql import expressions as sql

REPEATS = 5


def nested_case(tree, node=0):
    """A tree as most exporters write it: a CASE for each split, with the leaves' values."""
    if not tree.children[node]:
        return f"({tree.nodes[node].values[0]!r})::DOUBLE"
    left, right = tree.children[node]
    feature = tree.features[tree.condition(left).feature]
    value = feature.value(sql.column(feature.column))
    test = sql.to_text(condition_sql(tree.condition(left), value, feature.type))
    return f"CASE WHEN {test} THEN {nested_case(tree, left)} ELSE {nested_case(tree, right)} END"


def look_up(wh, model):
    con = wh.connection
    ((stored,),) = con.execute("SELECT model FROM sqlminer.models").fetchall()
    ensemble = msgspec.json.decode(stored, type=Trained).predictor
    score = " + ".join([repr(ensemble.start[0]), *map(nested_case, ensemble.trees)])
    plain = f"SELECT *, 1 / (1 + exp(-({score}))) AS probability_true FROM departures"
    con.execute(f"CREATE VIEW plain AS {plain}").fetchall()
    model.create_view("departures", "ours")

    def probability(view):
        query = f"SELECT probability_true FROM {view} WHERE flight_id = 300000"
        return con.execute(query).fetchall()[0][0]

    assert math.isclose(probability("ours"), probability("plain"), abs_tol=1e-9)
    views = {
        "sqlminer's view": ("ours", model.to_sql("departures")),
        "sqlminer's macro": ("sqlminer.predict_late(departures)", None),
        "a view of plain nested CASE": ("plain", plain),
    }
    contenders = [
        Contender(
            name,
            lambda view=view: probability(view),
            lambda _, text=text: f"{len(text) // 1000} KB" if text else "",
        )
        for name, (view, text) in views.items()
    ]
    race(
        f"Look up one row through {model.trees} trees of {model.size:,} leaves", contenders, REPEATS
    )


def quiet_night(wh, model):
    job = {"source": "departures", "into": "scores", "key": "flight_id", "keep": "flight_id"}
    rows = model.score(**job)
    script = model.nightly_sql(**job)
    contenders = [
        Contender(
            "only_new, loading the model too", lambda: wh.model("late").score(**job, only_new=True)
        ),
        Contender("the same job as plain SQL", lambda: wh.connection.execute(script).fetchall()),
        Contender("scoring every row again", lambda: model.score(**job)),
    ]
    race(f"A night with none of {rows:,} rows new", contenders, REPEATS)


if __name__ == "__main__":
    with sqlminer.connect(progress=False) as warehouse:
        load_flights(warehouse.connection)
        warehouse.sql(
            "CREATE TABLE departures AS SELECT row_number() OVER () AS flight_id, * FROM flight_facts"
        )
        options = {"trees": 100, "max_leaves": 31, "early_stopping": False, "exclude": "month"}
        late = warehouse.train("departures", "arr_delay > 15", "gbdt", name="late", **options)
        look_up(warehouse, late)
        quiet_night(warehouse, late)
