"""Sending joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

#: How long to wait for the scheduler, and then for its first worker.
PATIENCE_SECONDS = 10.0


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the block's joblib work on the workers of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A scheduler needs Dask. Install the extra "ecoc[dask]".') from None
    try:
        client = Client(address, timeout=PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}. Check the address, as in tcp://HOST:8786, "
            f"and that `dask scheduler` is running there. ({error})"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            raise ConnectionError(
                f"The Dask scheduler at {address} has no workers. Run `dask worker {address}`."
            ) from None
        with joblib.parallel_config(backend="dask"):
            yield
