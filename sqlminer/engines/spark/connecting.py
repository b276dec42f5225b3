"""Opens a Spark Connect session, and keeps the URL's token out of every message."""

from contextlib import suppress
from typing import Any

import grpc
from pyspark.errors import PySparkException
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

from sqlminer.errors import EngineError

_CONNECT_SECONDS = 10
_RETRIES = 5  # about 20 s in all, where the client's own policy tries for ten minutes


def open_session(url: str) -> Any:
    """Errors are raised outside their handlers, so that they keep no link to the URL."""
    address = None
    with suppress(PySparkException, ValueError):
        address = DefaultChannelBuilder(url)
    if address is None:
        raise EngineError("That is not a valid Spark Connect URL. Write sc://host:15002.")
    with suppress(grpc.FutureTimeoutError, grpc.RpcError, PySparkException):
        with address.toChannel() as channel:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
        # Made directly, so that it does not become the process's default session.
        session = SparkSession(address)
        session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
        if session.version:
            return session
    raise EngineError(
        f"Cannot connect to Spark at {address.endpoint}. Check the URL, its token and the server."
    )
