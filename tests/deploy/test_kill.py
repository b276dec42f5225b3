"""After kill -9 at a random moment, the warehouse holds the state before a step or the one after."""

import multiprocessing
import random
import time

import pytest

import sqlminer

SETUP = """
    CREATE TABLE t AS SELECT i AS id, (hash(i) % 64)::INT AS x, hash(i, 1) % 64 < x AS y FROM range(4000) r(i);
    CREATE MODEL m OPTIONS (target = 'y', features = 'x', max_leaves = 2, prune = 'none', holdout = 0.2, key = 'id')
    AS FROM t
"""
VIEWS = ("a", "b", "c")
KILLS = 8


def train(wh):
    wh.train("t", "y", name="m", features="x", max_leaves=len(wh.versions("m")) + 2, prune="none")


def score(wh):
    wh.sql("UPDATE t SET x = (x + 1) % 64 WHERE id % 2 = 0")
    wh.model("m").score("t", "scores", key="id", only_new=True)


def promote(wh):
    wh.promote("m", 3 - wh.model("m").version)


def repeat(step, path, started):
    with sqlminer.connect(path) as wh:
        step(wh)
        began = time.perf_counter()
        step(wh)
        started.send(time.perf_counter() - began)
        while True:
            step(wh)


def assert_whole(wh, step):
    """Version n has n + 1 leaves, which shows the version that an object really holds."""

    def one(query):
        return wh.connection.execute(query).fetchall()[0][0]

    live = wh.model("m")
    assert one("SELECT max(rule_id) FROM sqlminer.predict_m(t)") == live.size == live.version + 1
    assert one("SELECT arg_max(version, step) FROM sqlminer.history") == live.version
    assert set(wh.sql("SHOW TABLES").name) == {"t", "scores", *VIEWS}
    shown = live.version if step is promote else 2
    assert [one(f"SELECT max(rule_id) FROM {view}") for view in VIEWS] == [shown + 1] * 3
    versions = wh.versions("m").set_index("version")
    assert versions.views[shown] == list(VIEWS)
    assert step is promote or live.version == versions.index.max()

    assert one("SELECT [count(*), count(DISTINCT id)] FROM scores") == [4000, 4000]
    stale = one("SELECT count(*) FROM t JOIN scores USING (id) WHERE t.x <> scores.x")
    assert stale in (0, 2000)
    if step is score:
        assert live.score("t", "scores", key="id", only_new=True) == stale
        assert (
            one("SELECT count(*) FROM scores SEMI JOIN a USING (id, x, probability_true)") == 4000
        )


@pytest.mark.parametrize("step", [train, score, promote])
def test_a_killed_process_leaves_the_old_state_or_the_new(tmp_path, step):
    path = tmp_path / "shop.duckdb"
    with sqlminer.connect(path, create=True) as wh:
        wh.sql(SETUP)
        train(wh)
        for view in VIEWS:
            wh.model("m").create_view("t", view)
        wh.model("m").score("t", "scores", key="id")
    # Forks of a clean server start at once, and inherit none of this process's threads.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sqlminer", "pandas", "pytest"])
    moments = random.Random(step.__name__)
    for _ in range(KILLS):
        waiting, started = context.Pipe(duplex=False)
        worker = context.Process(target=repeat, args=(step, path, started))
        worker.start()
        started.close()
        try:
            time.sleep(waiting.recv() * moments.uniform(0, 1.5))
        finally:
            worker.kill()
            worker.join()
        assert worker.exitcode == -9
        with sqlminer.connect(path) as wh:
            assert_whole(wh, step)
