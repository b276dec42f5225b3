"""Every feature on every shape of table, ranked by its ratio to the peer, worst first.

Each side runs in a process of its own, so that it can be stopped and its memory measured.
"""

import math
import resource
import subprocess
import sys
from argparse import ArgumentParser
from functools import cache
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import duckdb

import sqlminer
from benchmarks.shapes import SHAPES, shape_file, test_rows

LEARNERS = {
    "cart": {"max_depth": 8},
    "c45": {},
    "id3": {},
    "naive_bayes": {},
    "bagging": {},
    "random_forest": {},
    "adaboost": {},
    "gbdt": {},
    "logistic_regression": {},
    "mlp": {},
    "knn": {},
}
# What each does with the stored model m: in Python, on the command line and in SQL.
USES = {
    "evaluate": (
        lambda wh, _: wh.model("m").evaluate("train"),
        ["evaluate", "m", "--from", "train"],
        "FROM ML.EVALUATE(MODEL m, TABLE train)",
    ),
    "score": (
        lambda wh, _: wh.model("m").score("train", "scores", keep="x10"),
        ["score", "m", "--from", "train", "--into", "scores", "--keep", "x10"],
        "CREATE TABLE scores AS FROM ML.PREDICT(MODEL m, TABLE train, STRUCT(['x10'] AS keep))",
    ),
    "explain": (
        lambda wh, _: wh.model("m").score("train", "scores", keep="x10", explain=True),
        ["score", "m", "--from", "train", "--into", "scores", "--keep", "x10", "--explain"],
        "CREATE TABLE scores AS FROM ML.EXPLAIN_PREDICT(MODEL m, TABLE train, STRUCT(['x10'] AS keep))",
    ),
    "drift": (
        lambda wh, _: wh.model("m").drift("train", label=wh.model("m").classes[-1]),
        ["drift", "m", "--from", "train"],
        None,
    ),
    "report": (
        lambda wh, folder: wh.model("m").report(folder / "m.html", "train"),
        ["report", "m", "--from", "train"],
        None,
    ),
    "cross_validate": (
        lambda wh, _: wh.cross_validate("train", "y", folds=3, max_depth=8),
        [
            "cross-validate",
            "--from",
            "train",
            "--target",
            "y",
            "--folds",
            "3",
            "--set",
            "max_depth=8",
        ],
        None,
    ),
}
USES["evaluate_bayes"] = USES["evaluate"]
_SAME_PEER = {"c45": "cart", "id3": "cart", "report": "evaluate"}
INTERFACES = ("python", "cli", "sql")


def ways_of(feature):
    if feature in USES:
        return dict(zip(INTERFACES, USES[feature], strict=True))
    options = LEARNERS[feature]
    settings = [f"{name}={value}" for name, value in options.items()]
    listed = ", ".join([f"algorithm = '{feature}'", "target = 'y'", *settings])
    return {
        "python": lambda wh, _: wh.train("train", "y", feature, name="m", **options),
        "cli": ["train", "--from", "train", "--target", "y", "--algorithm", feature, "--name", "m"]
        + [word for setting in settings for word in ("--set", setting)],
        "sql": f"CREATE MODEL m OPTIONS ({listed}) AS SELECT * FROM train",
    }


def ours(path, feature, interface):
    way, wh = ways_of(feature)[interface], sqlminer.connect(path, progress=False)
    if feature in USES:
        # Naive Bayes gives each row a score of its own, which makes the exact AUC a large sort.
        algorithm = "naive_bayes" if feature == "evaluate_bayes" else "cart"
        wh.train("train", "y", algorithm, name="m", **LEARNERS[algorithm])

    def run():
        if interface == "cli":
            wh.close()
            command = [sys.executable, "-m", "sqlminer", way[0], path, *way[1:]]
            subprocess.run(command, check=True, capture_output=True, cwd=path.parent)
        else:
            wh.sql(way) if interface == "sql" else way(wh, path.parent)

    def quality():
        with sqlminer.connect(path, progress=False) as reopened:
            return reopened.model("m").evaluate(f"SELECT * {test_rows(feature)}").auc

    return run, quality if feature in LEARNERS else None


def theirs(path, feature):
    from benchmarks import survey_peers

    return survey_peers.job(duckdb.connect(path), feature)


def _measure(results, prepare, path, feature, *more):
    run, quality = prepare(path, feature, *more)
    started, used = perf_counter(), process_time()
    run()
    auc = quality() if feature == "knn" else None  # its work is in the scoring
    seconds, cpu = perf_counter() - started, process_time() - used
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    figures = f"{cpu:7.1f} cpu {megabytes:6,} MB"
    results.send((seconds, figures + (f"  AUC {auc or quality():.4f}" if quality else "")))


def measure(file, limit, prepare, *arguments):
    """The seconds, and a line of other figures. A job that is stopped counts as the limit."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with TemporaryDirectory() as folder:
        path = Path(copy(file, Path(folder, "shape.duckdb")))
        process = context.Process(target=_measure, args=(sender, prepare, path, *arguments))
        process.start()
        process.join(limit)
        was_stopped = process.is_alive()
        process.kill()
        process.join()
    if receiver.poll():
        return receiver.recv()
    return (limit, "stopped") if was_stopped else (math.nan, "failed")


@cache
def _peer(file, limit, feature):
    return measure(file, limit, theirs, feature)


def main():
    features = [*LEARNERS, *USES]
    parser = ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 10_000_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--features", nargs="+", choices=features, default=features)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=["python"])
    parser.add_argument("--limit", type=float, default=600, help="Seconds for each job.")
    parser.add_argument("--no-peers", action="store_true")
    asked, lines = parser.parse_args(), []
    for rows, shape, feature in product(asked.rows, asked.shapes, asked.features):
        file = shape_file(shape, rows)
        peer = (
            (0, "")
            if asked.no_peers
            else _peer(file, asked.limit, _SAME_PEER.get(feature, feature))
        )
        for interface in filter(ways_of(feature).get, asked.interfaces):
            seconds, figures = measure(file, asked.limit, ours, feature, interface)
            job = f"{feature:<20}{shape:<11}{rows:>11,} {interface:<7}"
            line = f"{job}{peer[0] / seconds:6.2f}x {seconds:7.2f} s {figures} | {peer[0]:7.2f} s {peer[1]}"
            print(line, file=sys.stderr, flush=True)
            lines.append((0 if math.isnan(peer[0] / seconds) else peer[0] / seconds, line))
    print("\n".join(line for _, line in sorted(lines)))


if __name__ == "__main__":
    main()
