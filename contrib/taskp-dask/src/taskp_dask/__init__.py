"""`taskp run --each FILE --pool dask`: the rows of a batch on a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import ConfigKey, hookimpl, lazy
from taskp_batch import Pool


@hookimpl(optionalhook=True)
def taskp_pools() -> Iterator[Pool]:
    yield Pool(name="dask", open=lazy("taskp_dask.pool:open_pool"), remote=True)


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name="dask.scheduler",
        type=str,
        description="The scheduler for --pool dask. DASK_SCHEDULER_ADDRESS goes before it.",
        example='"tls://scheduler.example.com:8786"',
        needs_trust=True,
    )
