from argparse import ArgumentParser

from benchmarks import bayes, engines, ensembles, numeric, segmenter, starting, trees

JOBS = {
    "score": trees.score,
    "bayes": bayes.train,
    "bayes-folds": bayes.folds,
    "segment": segmenter.segment,
    "score-gbdt": ensembles.score,
    "logistic": numeric.logistic,
    "linear": numeric.linear,
    "mlp": numeric.network,
    "knn": numeric.neighbours,
    "postgres": engines.postgres,
    "spark": engines.spark,
    "postgres-costs": engines.postgres_costs,
    "spark-costs": engines.spark_costs,
    "memory": trees.memory,
    "start": starting.start,
}

parser = ArgumentParser(prog="python -m benchmarks", description="Time sqlminer beside its peers.")
parser.add_argument("--jobs", nargs="+", choices=JOBS, default=["score", "score-gbdt"])
parser.add_argument("--rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
for job in arguments.jobs:
    for rows in arguments.rows:
        JOBS[job](rows, arguments.repeats)
