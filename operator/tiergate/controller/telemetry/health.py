"""/metrics, /healthz and /readyz."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from tiergate.controller.telemetry.metrics import Metrics
from tiergate.kube.watches import Watches

# Long enough to outlast an API server restart, which restarting the operator would not cure.
_DEAD_AFTER_SECONDS = 300


def _answer(down: list[str]) -> web.Response:
    return (
        web.Response(status=503, text=f"no watch on {', '.join(down)}\n")
        if down
        else web.Response(text="ok\n")
    )


@asynccontextmanager
async def serving(address: tuple[str, int] | None, metrics: Metrics, watches: Watches) -> AsyncIterator[None]:
    async def live(_: web.Request) -> web.Response:
        return _answer([watch.name for watch in watches.all if watch.down_for() > _DEAD_AFTER_SECONDS])

    async def ready(_: web.Request) -> web.Response:
        return _answer([watch.name for watch in watches.all if not watch.is_up])

    app = web.Application()
    app.router.add_get("/healthz", live)
    app.router.add_get("/readyz", ready)
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.registry))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if address:
            await web.TCPSite(runner, *address).start()
        yield
    finally:
        await runner.cleanup()
