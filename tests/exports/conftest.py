import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.exports import runners

pytest.register_assert_rewrite("tests.exports.parity")

_SERVERS = ("postgres", "mariadb", "clickhouse", "spark")


@pytest.fixture(
    scope="session",
    params=["sqlite", *(pytest.param(name, marks=pytest.mark.engines) for name in _SERVERS)],
)
def engine(request):
    return request.getfixturevalue("on_" + request.param)


@pytest.fixture(scope="session")
def on_sqlite():
    runner = runners.Sqlite()
    yield runner
    runner.connection.close()


@pytest.fixture(scope="session")
def on_postgres(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield runners.Postgres(connection)
        connection.execute("DROP SCHEMA exports CASCADE")


@pytest.fixture(scope="session")
def on_spark(spark, tmp_path_factory):
    return runners.Spark(spark, tmp_path_factory.mktemp("spark"))


@pytest.fixture(scope="session")
def on_clickhouse(tmp_path_factory):
    from chdb.session import Session

    with Session() as session:
        yield runners.ClickHouse(session, tmp_path_factory.mktemp("clickhouse"))


@pytest.fixture(scope="session")
def on_mariadb():
    """A new server that listens only on a socket in its own folder."""
    import pymysql

    program = shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "MariaDB is not installed. Run .ci/system-packages engines."
    with tempfile.TemporaryDirectory(prefix="sqlminer-mariadb-") as folder:
        socket = Path(folder, "socket")
        options = [f"--datadir={folder}", f"--socket={socket}", "--user=root"]
        options += [
            "--skip-networking",
            "--skip-grant-tables",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        server = subprocess.Popen([program, "--no-defaults", *options], stderr=subprocess.DEVNULL)
        try:
            while not socket.exists():
                assert server.poll() is None, "MariaDB did not start."
                time.sleep(0.1)
            with pymysql.connect(unix_socket=str(socket), autocommit=True) as connection:
                connection.query("CREATE DATABASE shop COLLATE utf8mb4_general_ci")
                connection.select_db("shop")
                yield runners.MariaDb(connection)
        finally:
            server.kill()
            server.wait()
