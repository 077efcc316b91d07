"""PORT FILE: the models of the scan's fleet. Each request is added to FILE."""

import asyncio
import json
import sys
from pathlib import Path

from aiohttp import web

from dev.bench.scan import LATENCY, fleet
from dev.testbed.scripted_models import completion


def serve(port, file):
    shop, counts = fleet(), {"answered": 0}

    async def chat(request):
        file.write((sent := await request.read()) + b"\n")
        await asyncio.sleep(LATENCY)
        counts["answered"] += 1
        body = json.loads(sent)
        return web.json_response(completion(body, shop.reply(body)))

    async def count(_request):
        return web.json_response(counts)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.get("/v1/counts", count)])
    web.run_app(app, host="127.0.0.1", port=port, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    with Path(sys.argv[2]).open("wb", buffering=0) as requests:
        serve(int(sys.argv[1]), requests)
