"""The part of `status` that is about canaries, blocks, failovers and retirements, for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from tiergate.api.agenttier import BlockStatus, CanaryStatus, FailoverStatus, RetirementStatus
from tiergate.api.base import format_time
from tiergate.cli.commands.status.summary import AgentSummary, Successor
from tiergate.cli.ui.output import Block, Fields, age, counted, some


def block_note(item: AgentSummary, block: BlockStatus) -> str:
    who = "The watch" if block.by == "Watch" else "A request"
    choice = f" --model {block.model}" if len(item.blocked) > 1 else ""
    return (
        f"{block.model} is blocked. {who} rolled it back: {block.reason.rstrip('.')}. "
        f"To lift that: kubectl tiergate unblock {item.name} -n {item.namespace}{choice}"
    )


def canary_note(canary: CanaryStatus, now: datetime) -> str:
    step = f"step {canary.step} of {canary.steps}"
    return f"{canary.tier} ({canary.model}) has {canary.weight}%, at {step}, for {age(now - canary.since)}"


def failover_note(failover: FailoverStatus) -> str:
    until = format_time(failover.until)
    subject = f"The Failover {failover.name} avoids the endpoint {failover.endpoint} until {until}"
    if failover.model is None:
        return f"{subject}, but there is no fallback, so the model stays."
    return f"{subject}, and {failover.tier} ({failover.model}) is published."


def retirement_note(retirement: RetirementStatus, now: datetime) -> str:
    if retirement.at <= now:
        return f"{retirement.model} was retired at {format_time(retirement.at)}."
    return f"{retirement.model} retires in {age(retirement.at - now)}, at {format_time(retirement.at)}."


def successor_label(successor: Successor) -> str:
    return f"{successor.phase} on {successor.name} ({successor.model})" + ", stale" * successor.stale


def successors_note(item: AgentSummary) -> str:
    if item.successors is None:
        return "Unknown: the TierTrials cannot be read."
    return "; ".join(map(successor_label, item.successors)) or "None has been tried."


def retirement_blocks(items: Sequence[AgentSummary], names: Sequence[str], now: datetime) -> Iterator[Block]:
    """For each retiring model, the agents on it by how they did on other models."""
    results: defaultdict[RetirementStatus, defaultdict[str, list[str]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for item, name in zip(items, names, strict=True):
        if item.retirement:
            untried = "Trials unreadable" if item.successors is None else "No trial"
            for label in [successor_label(each) for each in item.successors or ()] or [untried]:
                results[item.retirement][label].append(name)
    for retirement, groups in sorted(results.items(), key=lambda pair: pair[0].at):
        count = len({name for group in groups.values() for name in group})
        yield f"{retirement_note(retirement, now)} It is the model of {counted(count, 'agent')}."
        yield Fields([(label, some(groups[label], 50)) for label in sorted(groups, reverse=True)])
