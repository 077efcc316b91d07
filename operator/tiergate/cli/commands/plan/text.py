"""The output of `plan` for a terminal or a pull request."""

from collections import Counter
from collections.abc import Iterator

from tiergate.api.base import format_duration
from tiergate.cli.commands.plan.model import (
    AgentPlan,
    CatalogEdit,
    EvalSetEdit,
    MonthlyCost,
    Plan,
    PlannedRun,
    Remap,
)
from tiergate.cli.ui.notes import grouped
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, counted, some
from tiergate.costs.model import money

_CASES_NAMED = 10
_OUTCOMES = {
    "Held": "held",
    "Gated": "gated",
    "Reverified": "checked again",
    "Immediate": "at once",
    "NoChange": "unchanged",
}


def _calls(counts: Plan | PlannedRun | None) -> str:
    if counts is None or counts.calls == 0:
        return "-"
    if counts.calls is None or counts.max_calls is None:
        return "unknown"
    return f"{counts.calls:,}" + (f" to {counts.max_calls:,}" if counts.max_calls > counts.calls else "")


def _explained(agent: AgentPlan) -> Iterator[str]:
    if agent.superseded:
        yield f"The run {agent.superseded} is stopped."
    if agent.canary_stopped:
        yield f"At once: {agent.canary_stopped}"
    for move in agent.moves:
        yield "At once:" + move.message.removeprefix("Applied")
    if agent.republished:
        yield f"At once: the published {' and '.join(agent.republished)} would change."
    if held := agent.held:
        yield f"{'Held' if agent.changed else 'Already held'} ({held.reason}): {held.message}"
    if run := agent.run:
        used = run.eval_set
        size = f", {counted(used.cases, 'case')}" if used.cases else ""
        against = f" against {run.baseline}" if run.baseline else ""
        task = "must first pass" if run.purpose == "Change" else "is checked again on"
        yield f"{run.candidate} {task} the EvalSet {used.name} ({used.rule}{size}){against}."
        if run.in_flight:
            yield "That run is already under way."
        if run.baseline_reused:
            yield "The baseline's stored answers are reused."
    if canary := agent.canary:
        steps = ", ".join(f"{step.weight}% for {format_duration(step.lasting)}" for step in canary.steps)
        if canary.weight is None:
            yield f"It then gets its traffic in steps: {steps}, and then all of it."
        else:
            yield f"{canary.candidate} has passed, and has {canary.weight}% as a canary. Its steps: {steps}."
    if agent.known_failure:
        yield f"Warning, a known failure: {agent.unverified}"
    elif agent.stale:
        yield f"Evidence goes stale: {agent.unverified}"
    elif agent.unverified:
        yield f"Not verified: {agent.unverified}"


def _wanted(agent: AgentPlan) -> str:
    """With its model where that is known, since a remap wants the tier that it already has."""
    known = [agent.run.candidate if agent.run else None, *(move.to for move in agent.moves)]
    remapped = agent.in_service is not None and agent.in_service.tier == agent.wanted
    return str(
        next((each for each in known if each and remapped and each.tier == agent.wanted), agent.wanted or "-")
    )


def _eval_set(edit: EvalSetEdit) -> Iterator[Block]:
    def cases(ids: list[str]) -> str:
        return f"{counted(len(ids), 'case')}: {some(ids, _CASES_NAMED)}" if ids else ""

    instead = f", in place of {edit.replaces}" if edit.replaces else ""
    yield Heading(f"EvalSet {edit.namespace}/{edit.name}{instead}{': weakened' * edit.weakened}")
    yield Fields(
        [
            ("Agents", some(edit.agents)),
            ("Added", cases(edit.cases.added)),
            ("Removed", cases(edit.cases.removed)),
            ("Altered", cases(edit.cases.altered)),
            ("Renamed", counted(edit.cases.renamed, "case") if edit.cases.renamed else ""),
            ("Also changed", ", ".join(edit.fields)),
            ("Now in the prompt", cases(edit.quoted)),
            *[
                ("Eased", f"{each.model} had failed, for {each.agent}, {cases(each.cases)}")
                for each in edit.eased
            ],
            ("Looser gate", "; ".join(edit.looser)),
            *[("The operator", f"would say that {message}.") for message in edit.weakenings],
            ("Approved", "by the catalog's policy.approvals" * edit.approved),
            ("Digest", edit.digest * (edit.weakened or bool(edit.weakenings))),
        ]
    )


def _catalog(edit: CatalogEdit, plan: Plan) -> Iterator[Block]:
    users = counted(edit.agents, "agent")
    yield f"The edit of the TierCatalog {edit.name} touches {len(edit.touched)} of its {users}."
    remaps = [("Remap", _remap(each)) for each in plan.remaps if each.to.catalog == edit.name]
    yield Fields(
        [*remaps, *(("Looser", each.change) for each in plan.loosenings if each.catalog == edit.name)]
    )


def _remap(remap: Remap) -> str:
    old, new = remap.replaced, remap.to
    models = f"{old.model} -> {new.model}" if old.model != new.model else new.model
    endpoints = f", endpoint {old.endpoint} -> {new.endpoint}" * (old.endpoint != new.endpoint)
    return f"{new.tier}: {models}{endpoints}{', with other parameters' * (old.parameters != new.parameters)}"


def _cost(cost: MonthlyCost) -> Iterator[Block]:
    left_out = (
        f", without {counted(cost.unknown, 'agent')}" if cost.unknown and cost.change is not None else ""
    )
    whole = money(cost.change, cost.currency, form="+,.2f") if cost.agents else "no change"
    yield Heading(f"Monthly cost: {whole}{left_out}")
    rows = []
    for agent in cost.agents:
        change = None if agent.now is None or agent.after is None else agent.after - agent.now
        notes = [
            agent.why_unknown,
            "if it passes" * agent.needs_pass,
            "at today's tokens" * agent.same_tokens_assumed,
            "an upper bound: cached input is priced in full" * agent.upper_bound,
        ]
        amounts = [money(each, agent.currency) for each in (agent.now, agent.after)]
        amounts.append(money(change, agent.currency, form="+,.2f"))
        rows.append(
            [f"{agent.namespace}/{agent.name}", agent.model, *amounts, "; ".join(filter(None, notes))]
        )
    if rows:
        yield Table(["Agent", "On", "Now", "After", "Change", "Note"], rows)
    yield from cost.notes


def blocks(plan: Plan) -> Iterator[Block]:
    agents = sorted(plan.agents, key=lambda agent: list(_OUTCOMES).index(agent.outcome))
    counts = Counter(_OUTCOMES[agent.outcome] for agent in agents)
    total = ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "no agent changes"
    calls = f" About {_calls(plan)} model calls." if plan.calls else ""
    if any(agent.run and agent.run.calls is None for agent in agents):
        calls += " A harness's calls cannot be counted beforehand."
    yield Heading(f"Plan: {total}.{calls}")
    rows, notes = [], []
    for agent in agents:
        name, text = agent.key, " ".join(_explained(agent))
        if text:
            now = agent.moves[0].replaced if agent.moves else agent.in_service
            rows.append([name, str(now or "-"), _wanted(agent), State(agent.outcome), _calls(agent.run)])
            notes.append((name, text))
    if rows:
        yield Table(["Agent", "In service", "Wanted", "Outcome", "Calls"], rows)
        yield from grouped(notes)
    for eval_set in plan.eval_sets:
        yield from _eval_set(eval_set)
    for catalog in plan.catalogs:
        yield from _catalog(catalog, plan)
    if plan.monthly_cost:
        yield from _cost(plan.monthly_cost)
    for warning in plan.warnings:
        yield f"Warning: {warning}"
