"""A plan, for people."""

from collections import Counter
from collections.abc import Iterator

from tiergate.api.base import Json
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, counted

_OUTCOMES = {
    "Held": "held",
    "Gated": "gated",
    "Reverified": "checked again",
    "Immediate": "at once",
    "NoChange": "unchanged",
}


def _placement(brief: Json | None) -> str:
    return f"{brief['tier']} ({brief['model']})" if brief else "-"


def _calls(counts: Json | None) -> str:
    if counts is None or counts["calls"] == 0:
        return "-"
    if counts["calls"] is None:
        return "unknown"
    return f"{counts['calls']:,}" + (
        f" to {counts['maxCalls']:,}" if counts["maxCalls"] > counts["calls"] else ""
    )


def _explained(agent: Json) -> Iterator[str]:
    if agent["superseded"]:
        yield f"The run {agent['superseded']} is stopped."
    for move in agent["moves"]:
        yield "At once:" + move["message"].removeprefix("Applied")
    if agent["republished"]:
        yield f"At once: the published {' and '.join(agent['republished'])} would change."
    if held := agent["held"]:
        yield f"{'Held' if agent['changed'] else 'Already held'} ({held['reason']}): {held['message']}"
    if run := agent["run"]:
        used = run["evalSet"]
        size = f", {counted(used['cases'], 'case')}" if used.get("cases") else ""
        against = f" against {_placement(run['baseline'])}" if run["baseline"] else ""
        task = "must first pass" if run["purpose"] == "Change" else "is checked again on"
        candidate = _placement(run["candidate"])
        yield f"{candidate} {task} the EvalSet {used['name']} ({used['rule']}{size}){against}."
        if run["inFlight"]:
            yield "That run is already under way."
        if run["baselineReused"]:
            yield "The baseline's stored answers are reused."
    if agent["unverified"]:
        yield f"Not verified: {agent['unverified']}"


def blocks(plan: Json) -> Iterator[Block]:
    agents = sorted(plan["agents"], key=lambda agent: list(_OUTCOMES).index(agent["outcome"]))
    counts = Counter(_OUTCOMES[agent["outcome"]] for agent in agents)
    total = ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "no agent changes"
    calls = f" About {_calls(plan)} model calls." if plan["calls"] else ""
    if any(agent["run"] and agent["run"]["calls"] is None for agent in agents):
        calls += " A harness's calls cannot be counted beforehand."
    yield Heading(f"Plan: {total}.{calls}")
    rows, notes = [], []
    for agent in agents:
        name, text = f"{agent['namespace']}/{agent['name']}", " ".join(_explained(agent))
        if text:
            now = agent["moves"][0]["from"] if agent["moves"] else agent["inService"]
            rows.append(
                [name, _placement(now), agent["wanted"], State(agent["outcome"]), _calls(agent["run"])]
            )
            notes.append((name, text))
    if rows:
        yield Table(["Agent", "In service", "Wanted", "Outcome", "Calls"], rows)
        yield Fields(notes)
    for catalog in plan["catalogs"]:
        users = counted(catalog["agents"], "agent")
        touched = len(catalog["touched"])
        yield f"The edit of the TierCatalog {catalog['name']} touches {touched} of its {users}."
    for warning in plan["warnings"]:
        yield f"Warning: {warning}"
