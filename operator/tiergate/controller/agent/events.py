"""Posts each Event once."""

import logging
from datetime import datetime

from tiergate.api import names
from tiergate.api.agenttier import AgentTier
from tiergate.api.base import format_time
from tiergate.gate.status.events import EVENT_WINDOW, Event
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, EVENT, Conflict, Kube, NotFound, Rejected
from tiergate.stored.labels import role

log = logging.getLogger(__name__)


class EventPoster:
    """Creates Events, and remembers their names so that none is posted twice."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._posted: dict[str, datetime] = {}  # Oldest first. A name includes its agent's uid, as a digest.

    async def recall(self) -> None:
        """Learns what was posted before, so that a restart writes nothing."""
        async for event in self._kube.list(EVENT, labels=role("event")):
            self._posted.setdefault(event["metadata"]["name"], clock.now())

    async def post(self, agent: AgentTier, events: list[Event]) -> None:
        for event in events:
            if event.name not in self._posted:
                await self._create(agent, event)
                self._remember(event.name)

    def _remember(self, name: str) -> None:
        now = self._posted[name] = clock.now()
        while now - self._posted[oldest := next(iter(self._posted))] > 2 * EVENT_WINDOW:
            del self._posted[oldest]

    async def _create(self, agent: AgentTier, event: Event) -> None:
        about = {"name": agent.metadata.name, "namespace": agent.metadata.namespace}
        body = EVENT.new(
            {
                "name": event.name,
                "namespace": agent.metadata.namespace,
                "labels": {names.ROLE_LABEL: "event"},
            },
            involvedObject={
                "apiVersion": AGENT_TIER.api_version,
                "kind": AGENT_TIER.name,
                "uid": agent.metadata.uid,
                **about,
            },
            type="Warning" if event.warning else "Normal",
            reason=event.reason,
            message=event.message,
            source={"component": names.FIELD_MANAGER},
            firstTimestamp=format_time(event.at),
            lastTimestamp=format_time(event.at),
            count=1,
        )
        try:
            await self._kube.create(EVENT, body)
        except Conflict:
            return
        except (Rejected, NotFound) as error:
            log.warning("The Event %s cannot be posted: %s", event.name, error)
