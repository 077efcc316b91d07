"""Who gets a worker next. Namespaces take turns, and long tasks never take the last worker."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

_HALF_LIFE_SECONDS = 60


@dataclass(eq=False)
class Turn:
    """One task's wish for a worker."""

    namespace: str
    long: bool
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    """A free worker goes to the namespace that holds the fewest, and then has lately used the least time."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._waiting: list[Turn] = []
        self._holding: list[Turn] = []
        self._used: dict[str, tuple[float, float]] = {}  # Seconds, and when they were counted.

    @asynccontextmanager
    async def take(self, namespace: str, *, long: bool = False) -> AsyncIterator[Turn]:
        turn, began = Turn(namespace, long), None
        self._waiting.append(turn)
        self._grant()
        try:
            await turn.granted.wait()
            began = time.monotonic()
            yield turn
        finally:
            (self._holding if turn.granted.is_set() else self._waiting).remove(turn)
            if began is not None:
                now = time.monotonic()
                self._used[namespace] = (self._recent_use(namespace, now) + now - began, now)
            self._grant()

    def extend(self, turn: Turn) -> bool:
        """Whether a task that has proved long may keep its worker. If not, it must queue as a long one."""
        turn.long = turn.long or self._has_room_for_long()
        return turn.long

    def _has_room_for_long(self) -> bool:
        return sum(turn.long for turn in self._holding) < max(1, self._workers - 1)

    def _recent_use(self, namespace: str, now: float) -> float:
        seconds, counted = self._used.get(namespace, (0.0, now))
        return float(seconds * 0.5 ** ((now - counted) / _HALF_LIFE_SECONDS))

    def _grant(self) -> None:
        while len(self._holding) < self._workers:
            room, now = self._has_room_for_long(), time.monotonic()
            held = Counter(turn.namespace for turn in self._holding)
            turn = min(
                (turn for turn in self._waiting if room or not turn.long),
                key=lambda turn: (held[turn.namespace], self._recent_use(turn.namespace, now)),
                default=None,
            )
            if turn is None:
                return
            self._waiting.remove(turn)
            self._holding.append(turn)
            turn.granted.set()
