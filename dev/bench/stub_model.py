"""PORT [RATE]: a model that echoes after 50 ms, and answers 429 above RATE requests a second."""

import asyncio
import math
import sys
import time

from aiohttp import web

from dev.testbed.scripted_models import completion


class Stub:
    def __init__(self, rate):
        self._rate = self._tokens = rate
        self._filled_at = time.monotonic()
        self._counts = {"received": 0, "answered": 0, "refused": 0}

    def _allows(self):
        now = time.monotonic()
        self._tokens = min(self._rate, self._tokens + (now - self._filled_at) * self._rate)
        self._filled_at = now
        allowed = self._tokens >= 1
        self._tokens -= allowed
        return allowed

    async def chat(self, request):
        body = await request.json()
        self._counts["received"] += 1
        if not self._allows():
            self._counts["refused"] += 1
            return web.json_response(
                {"error": {"message": "Slow down."}}, status=429, headers={"Retry-After": "1"}
            )
        await asyncio.sleep(0.05)
        self._counts["answered"] += 1
        return web.json_response(completion(body, body["messages"][-1]["content"]))

    async def counts(self, _request):
        return web.json_response(self._counts)


if __name__ == "__main__":
    stub, app = Stub(float(sys.argv[2]) if sys.argv[2:] else math.inf), web.Application()
    app.add_routes([web.post("/v1/chat/completions", stub.chat), web.get("/v1/counts", stub.counts)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=1024, print=None, access_log=None)
