"""What `failover` did or would do, as typed data and for a terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from tiergate.api.base import Time, format_time
from tiergate.api.catalog import Placement
from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.cli.live.in_service import Serving, serving_blocks
from tiergate.cli.ui.output import Block, State, Table, counted

_WORDS = {
    "FailedOver": "failed over",
    "NoFallback": "with no fallback",
    "Returned": "back",
    "Pending": "pending",
}


class AgentRoute(OutputModel):
    """An agent whose placement is on the endpoint, and what is published for it."""

    namespace: str
    name: str
    result: Literal["FailedOver", "NoFallback", "Returned", "Pending"]
    applied: Placement
    served: Placement
    record: int
    serving: Serving | None = None  # Null where no change was published.

    @property
    def key(self) -> ObjectKey:
        return ObjectKey(self.namespace, self.name)


class FailoverResult(OutputModel):
    """A failover with its agents. `until` is null once it has ended."""

    catalog: str
    endpoint: str
    until: Time | None
    dry_run: bool
    agents: list[AgentRoute]

    @property
    def is_complete(self) -> bool:
        return all(
            agent.result != "Pending" and (agent.serving is None or agent.serving.is_complete)
            for agent in self.agents
        )


def blocks(result: FailoverResult) -> Iterator[Block]:
    if result.agents:
        rows = [
            [
                f"{agent.namespace}/{agent.name}",
                f"{agent.applied.tier} ({agent.applied.model})",
                f"{agent.served.tier} ({agent.served.model})",
                agent.served.endpoint,
                State(agent.result),
            ]
            for agent in result.agents
        ]
        yield Table(["Agent", "Applied", "Would get" if result.dry_run else "Gets", "At", "Result"], rows)
    counts = Counter(agent.result for agent in result.agents)
    total = counted(len(result.agents), "agent") + ": " * bool(counts)
    total += ", ".join(f"{count} {_WORDS[word]}" for word, count in counts.most_common())
    subject = f"The failover of {result.endpoint} in the catalog {result.catalog}"
    if result.dry_run:
        yield f"Dry run: nothing was changed. {total}."
    elif result.until:
        ending = f"kubectl tiergate failover {result.endpoint} --catalog {result.catalog} --end"
        yield f"{subject} lasts until {format_time(result.until)}. {total}. To end it sooner: {ending}"
    else:
        yield f"{subject} has ended. {total}."
    yield from serving_blocks({agent.key: agent.serving for agent in result.agents if agent.serving})
    if counts["NoFallback"]:
        yield (
            f"An agent with no fallback stays on {result.endpoint}. Give its tier a fallback "
            "in the catalog that is at another endpoint, and that the agent has not failed."
        )
