import shlex

import duckdb
import pytest
from sqlminer.warehouse_samples import load_retail

from sqlminer.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with shop.duckdb, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("shop.duckdb") as con:
        load_retail(con)
        con.execute("CREATE TABLE t AS FROM retail.customer_activity; COPY t TO 't.csv'")

    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run
