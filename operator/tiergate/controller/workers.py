"""The workers that empty the queue."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import datetime

from tiergate.controller.telemetry.metrics import Metrics
from tiergate.kube import clock
from tiergate.kube.client import ApiError, Conflict, NotFound
from tiergate.kube.queue import Item, WorkQueue

log = logging.getLogger(__name__)

Reconcile = Callable[[Item], Awaitable[datetime | None]]
_RECONCILE_SECONDS = 120


async def work(queue: WorkQueue, reconcile: Reconcile, metrics: Metrics) -> None:
    while True:
        item = await queue.take()
        try:
            with metrics.reconcile_seconds.labels(item.kind).time():
                async with asyncio.timeout(_RECONCILE_SECONDS):
                    again_at = await reconcile(item)
        except asyncio.CancelledError:
            queue.done(item)
            raise
        except Exception as error:
            _report(item, error, metrics)
            queue.failed(item)
        else:
            queue.done(item, again_in=clock.seconds_until(again_at) if again_at else None)
        await asyncio.sleep(0)  # A reconcile that writes nothing never yields, and the watches must go on.


def _report(item: Item, error: Exception, metrics: Metrics) -> None:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    about = {"kind": item.kind, "namespace": item.key.namespace, "object": item.key.name}
    if isinstance(error, Conflict | NotFound):
        log.debug("The facts were stale: %s", error, extra=about)
        return
    metrics.reconcile_errors.labels(item.kind).inc()
    if isinstance(error, ApiError):
        log.warning("The reconcile failed, and is tried again: %s", error, extra=about)
    else:
        log.error("The reconcile failed, and is tried again.", exc_info=error, extra=about)
