"""What only Spark has: DataFrames, cached blocks, jobs, and Spark Connect."""

import time
import traceback

import pytest

import sqlminer
from sqlminer.deploy.writing import _stand_ins
from sqlminer.errors import OutOfTime
from tests.servers import LOOPBACK, connect_url, free_port

pytestmark = pytest.mark.engines

_ROWS = "SELECT id % 7 AS x, id % 7 > 2 AS y FROM range(200)"


def cached(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def test_a_dataframe_is_a_source_and_only_its_own_cache_is_left(spark):
    frame = spark.sql(_ROWS).cache()
    frame.count()
    before, settings = cached(spark), spark.conf.getAll
    with sqlminer.connect(spark) as wh:
        model = wh.train(frame, "y", prune="none")
        scored = model.predict(frame)
        with pytest.raises(sqlminer.SqlminerError, match="DataFrame"):
            model.create_view(frame, "fleeting")
    assert (scored.prediction == scored.y).all()
    assert (cached(spark), spark.conf.getAll) == (before, settings)
    assert frame.storageLevel.useMemory


def test_a_connect_url_trains_and_shares_the_catalog(spark):
    here = sqlminer.connect(spark)
    with sqlminer.connect(connect_url(spark)) as remote:
        remote.train(_ROWS, "y", "naive_bayes", name="remote")
        assert here.model("remote").version == 1
        remote.load_model(
            remote.model("remote").save(f"{spark.conf.get('spark.local.dir')}/m.json")
        )
        assert here.model("remote").version == 2
    with pytest.raises(sqlminer.SqlminerError, match="connection to Spark is gone"):
        remote.train(_ROWS, "y")


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_interrupt_cancels_the_job_and_leaves_nothing(spark, is_remote):
    wh, before = sqlminer.connect(connect_url(spark) if is_remote else spark), cached(spark)
    endless = "SELECT 1 AS x, max(xxhash64(id)) AS y FROM range(1000000000000000)"
    with pytest.raises(OutOfTime), wh._engine.deadline(5):
        wh.train(endless, "y")
    for _ in range(300):
        if not (jobs := spark.sparkContext.statusTracker().getActiveJobsIds()):
            break
        time.sleep(0.1)
    wh.close()
    assert not jobs
    assert cached(spark) <= before


def test_a_failed_job_is_one_short_message(spark):
    with pytest.raises(sqlminer.SqlminerError, match="UNAVAILABLE") as failure:
        sqlminer.connect(spark).train(
            "SELECT id, raise_error('UNAVAILABLE') IS NULL AS y FROM range(9)", "y"
        )
    assert "\n" not in str(failure.value)


@pytest.mark.parametrize("ending", ["/;token=hunter2secret", "/hunter2secret", "/;hunter2secret"])
def test_a_token_is_in_no_error(monkeypatch, ending):
    monkeypatch.setattr("sqlminer.engines.spark.connecting._CONNECT_SECONDS", 0.2)
    url = f"sc://{LOOPBACK}:{free_port()}{ending}"
    with pytest.raises(sqlminer.SqlminerError, match="Spark") as failure:
        sqlminer.connect(url)
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_scores_that_a_killed_run_set_aside_are_put_back(spark):
    wh, batch = sqlminer.connect(spark), "SELECT id, id % 7 AS x FROM range({}, {})"
    model = wh.train(_ROWS, "y", max_depth=1, prune="none")
    model.score(batch.format(0, 5), "killed", key="id", only_new=True)
    (draft,), (aside,) = _stand_ins(("killed",))
    spark.sql(f"CREATE TABLE {draft} USING parquet AS SELECT 1 AS half_written")
    spark.sql(f"ALTER TABLE killed RENAME TO {aside}")
    assert model.score(batch.format(5, 8), "killed", key="id", only_new=True) == 3
    assert spark.table("killed").count() == 8
    assert not spark.catalog.tableExists(draft)
    spark.sql("DROP TABLE killed")


@pytest.mark.parametrize(("first", "second"), [(4000, 1), (110, 110)])
def test_a_tree_too_large_for_one_generated_method_is_counted(spark, first, second):
    size = first * second
    rows = f"SELECT id % {first} AS a, id DIV {first} AS b, hash(id) > 0 AS y FROM range({size})"
    options = {"categorical": ["a", "b"], "exact": True, "prune": "none"}
    before = spark.conf.getAll
    model = sqlminer.connect(spark).train(rows, "y", "id3", **options)
    assert (model.size, model.training.accuracy) == (size, 1)
    assert spark.conf.getAll == before


def test_a_fatal_error_is_named_through_its_wrapper():
    from sqlminer.engines.spark.failures import explain_failure

    text = (
        "An error occurred while calling o155.collectToPython.\n"
        ": java.util.concurrent.ExecutionException: Boxed Exception\n\tat scala.concurrent\n"
        "Caused by: java.lang.OutOfMemoryError: Java heap space\n\tat java.base"
    )
    assert "heap space. Give the driver" in str(explain_failure(RuntimeError(text), None))


def test_a_model_of_many_classes_is_trained_and_measured(spark):
    rows = "SELECT string(id % 30) AS x, string(id % 30) AS y FROM range(300)"
    model = sqlminer.connect(spark).train(rows, "y", "naive_bayes")
    assert model.evaluate(rows).accuracy == 1
