"""The connection behind --scheduler."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_CONNECT_SECONDS = 5


@contextmanager
def connected(address: str, note: Callable[[str], object]) -> Iterator[None]:
    """Make a cluster the active one, or raise a ValueError that says why not."""
    if not (address := address.strip()):  # Dask would start a cluster of its own
        raise ValueError("--scheduler needs an address, such as tcp://node1:8786.")
    distributed = import_module("distributed")
    # It would log a traceback on closing while it tries to reach a lost scheduler.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        # A client would wait for ever on a port that accepts and then stays silent.
        asyncio.run(asyncio.wait_for(_greet(distributed, address), _CONNECT_SECONDS))
        client = distributed.Client(address)
    except (OSError, ValueError, RuntimeError) as error:
        raise ValueError(
            f'No Dask scheduler answers at "{address}". Check that it is running, and give its '
            "address as it prints it, such as tcp://node1:8786."
        ) from error
    with client:
        if not client.nthreads():
            note(f"The cluster at {address} has no workers yet. The run waits for them.")
        yield


async def _greet(distributed: Any, address: str) -> None:
    options = distributed.Security().get_connection_args("client")
    connection = await distributed.comm.connect(address, **options)
    await connection.close()
