"""Starts PostgreSQL and Spark on loopback, for the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
_ROLE = "analyst"
# For tiny tables, where time goes to compiling and to empty tasks.
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
QUICK_SPARK = {
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.locality.wait": "0",
}


@dataclass(frozen=True)
class PostgresServer:
    url: str
    """An ordinary role with a password, which owns its database."""
    admin_url: str
    """The superuser, to set up failures and other roles."""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@contextmanager
def postgres_server(
    settings: Mapping[str, str] | None = None, kept: Path | None = None
) -> Iterator[PostgresServer]:
    """A cluster that is deleted afterwards, unless it is `kept` in a folder.

    Its collation is not code point order.
    """
    import psycopg
    from psycopg import sql

    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = max(versions, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    if initdb is None:
        raise RuntimeError("PostgreSQL is not installed. Run .ci/system-packages engines.")
    owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    settings = {"listen_addresses": LOOPBACK, "port": port, "fsync": "off", **(settings or {})}
    options = " ".join(f"-c {name}={value}" for name, value in settings.items())

    with nullcontext(kept) if kept else tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=owner, stdout=subprocess.DEVNULL)

        password_file = Path(folder, "password")
        if is_new := not password_file.exists():
            password_file.parent.mkdir(mode=0o700, exist_ok=True)
            password_file.write_text(secrets.token_hex(8))
            if owner:
                shutil.chown(folder, owner)
            run(
                "initdb",
                *("--username=admin", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"),
                *("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"),
            )
        run("pg_ctl", "start", "--log=server.log", f"--options={options} -k ''")
        try:
            admin = f"postgresql://admin:{password_file.read_text()}@{LOOPBACK}:{port}"
            role, password = sql.Identifier(_ROLE), secrets.token_hex(8)
            with psycopg.connect(f"{admin}/postgres", autocommit=True) as connection:
                if is_new:
                    connection.execute(sql.SQL("CREATE USER {}").format(role))
                    connection.execute(sql.SQL("CREATE DATABASE shop OWNER {}").format(role))
                connection.execute(sql.SQL("ALTER USER {} PASSWORD {}").format(role, password))
            url = f"postgresql://{_ROLE}:{password}@{LOOPBACK}:{port}/shop"
            yield PostgresServer(url, f"{admin}/shop")
        finally:
            run("pg_ctl", "stop", "--mode=fast")


@contextmanager
def spark_cluster(settings: Mapping[str, str] | None = None, executor_mb: int = 1536) -> Iterator:
    """A SparkSession with two executors, each a process of its own, and an empty warehouse.

    It also serves Spark Connect, at `connect_url`.
    """
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_LOCAL_IP=LOOPBACK,
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    with tempfile.TemporaryDirectory(prefix="sqlminer-spark-") as folder:
        defaults = {
            "spark.master": f"local-cluster[2,1,{executor_mb}]",
            "spark.executor.memory": f"{executor_mb}m",
            "spark.driver.memory": "2g",
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": LOOPBACK,
            "spark.connect.grpc.binding.port": str(free_port()),
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
        }
        session = SparkSession.builder.config(map=defaults | dict(settings or {})).getOrCreate()
        try:
            yield session
        finally:
            session.stop()


def connect_url(session) -> str:
    return f"sc://{LOOPBACK}:{session.conf.get('spark.connect.grpc.binding.port')}"
