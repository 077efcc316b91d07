"""URL FILE CONCURRENCY: the least that a scan can do. Send each request in the file."""

import asyncio
import sys
from pathlib import Path

import aiohttp


async def main(url, bodies, concurrency):
    async def work(session):
        for body in bodies:
            async with session.post(f"{url}/chat/completions", data=body) as response:
                assert (await response.json())["choices"]

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], iter(Path(sys.argv[2]).read_bytes().splitlines()), int(sys.argv[3])))
