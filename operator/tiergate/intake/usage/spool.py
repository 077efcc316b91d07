"""Calls that wait on disk until cases are drawn from them, so that a log is read only once."""

import os
import pickle
import random
from array import array
from collections.abc import Iterable, Iterator
from typing import IO

from tiergate.intake.logs.call import Call

POOL_SIZE = 20_000  # Of one agent and model. Past it, a random choice of its calls is kept.


class Spool:
    """`file` is a temporary one with no name, which nothing else can write to."""

    def __init__(self, file: IO[bytes], pool_size: int = POOL_SIZE) -> None:
        self._file, self._pool_size = file, pool_size
        self._end = 0
        self._chance = random.Random(0)  # A second scan must draw the same cases.

    def pool(self) -> "Pool":
        return Pool(self, self._pool_size, self._chance)

    def put(self, call: Call) -> tuple[int, int]:
        """Where it is, and its size."""
        size = self._file.write(pickle.dumps(call))
        self._end += size
        return self._end - size, size

    def calls(self, pools: Iterable["Pool"]) -> Iterator[Call]:
        """In the log's order."""
        self._file.flush()
        for start, size in sorted(
            pair for pool in pools for pair in zip(pool.starts, pool.sizes, strict=True)
        ):
            yield pickle.loads(os.pread(self._file.fileno(), size, start))


class Pool:
    """A reservoir: each call that it is offered is as likely to stay as any other."""

    def __init__(self, spool: Spool, size: int, chance: random.Random) -> None:
        self.starts, self.sizes = array("Q"), array("L")
        self._spool, self._size, self._chance = spool, size, chance
        self._offered = 0

    def offer(self, call: Call) -> None:
        self._offered += 1
        full = len(self.starts) == self._size
        if full and (place := self._chance.randrange(self._offered)) >= self._size:
            return
        try:
            start, size = self._spool.put(call)
        except RecursionError:  # It is nested too deeply to be a case.
            return
        if full:
            self.starts[place], self.sizes[place] = start, size
        else:
            self.starts.append(start)
            self.sizes.append(size)
