"""URL FILE CONCURRENCY: the least that an eval can do. Ask each case, and compare the text."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url, file, concurrency):
    cases = map(json.loads, Path(file).read_text().splitlines())  # noqa: ASYNC240

    async def work(session):
        for case in cases:
            body = {"model": "small", "messages": [{"role": "user", "content": case["input"]}]}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                assert (await response.json())["choices"][0]["message"]["content"] == case["expected"]

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(int(concurrency))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
