"""A whole run of the command line on a small table, beside only importing scikit-learn."""

import subprocess
import sys
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

from benchmarks.tables import HERE, orders
from benchmarks.timing import Contender, race


def start(rows, repeats):
    def process(name, *arguments):
        command = [sys.executable, *arguments]
        return Contender(name, lambda: subprocess.run(command, check=True, capture_output=True))

    orders(rows).close()
    with TemporaryDirectory() as folder:
        path = copy(HERE / "data" / f"orders_{rows}.duckdb", Path(folder))
        training = ["train", path, "--from", "train", "--target", "y", "--name", "m"]
        contenders = [
            process("sqlminer train", "-m", "sqlminer", *training),
            process("sqlminer --help", "-m", "sqlminer", "--help"),
            process("import sklearn.tree", "-c", "import sklearn.tree"),
        ]
        race(f"Start, and train a tree on {rows:,} rows", contenders, repeats)
