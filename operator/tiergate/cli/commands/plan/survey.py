"""Builds the plan: what would become of each agent, and how the manifests change the gate itself."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.commands.plan.catalog_edits import loosenings, remaps
from tiergate.cli.commands.plan.cost import monthly_cost
from tiergate.cli.commands.plan.evalset_edits import evalset_edit
from tiergate.cli.commands.plan.model import (
    AgentPlan,
    CatalogEdit,
    EvalSetEdit,
    Findings,
    Loosening,
    Plan,
    PlannedHold,
)
from tiergate.cli.commands.plan.summary import effects, with_calls
from tiergate.cli.live.comparison import AgentChange, ManifestEffects, catalogs_of
from tiergate.costs.traffic import Traffic
from tiergate.evals.evalset.files import APPLY_LOGGED, LOGGED_FOLDER, logged_config_maps

_UNCOMPARED = "it is new or was invalid, so all of its policy needs a review"


def survey(comparison: ManifestEffects, traffic: Mapping[ObjectKey, Traffic] | None) -> Plan:
    changes = list(comparison.agents())
    planned = {change.key: _agent_plan(comparison, change) for change in changes}
    agents = [plan for key, plan in planned.items() if plan.changed or key in comparison.manifests.agents]
    eval_sets = list(_eval_set_edits(comparison, changes))
    catalogs = [
        _catalog_edit(
            comparison, name, [planned[each.key] for each in changes if name in catalogs_of(each.agent)]
        )
        for name in comparison.edited_catalogs
    ]
    pairs = [
        (comparison.before.catalog(n), comparison.manifests.catalogs[n]) for n in comparison.edited_catalogs
    ]
    loosened = [
        Loosening(catalog=new.metadata.name, change=change)
        for old, new in pairs
        for change in (
            loosenings(old, new, comparison.now) if isinstance(old, TierCatalog) else [_UNCOMPARED]
        )
    ]
    unseen = list(_with_unseen_cases(comparison))
    runs = [agent.run for agent in agents if agent.run]
    return Plan(
        agents=agents,
        eval_sets=eval_sets,
        catalogs=catalogs,
        remaps=[remap for old, new in pairs if isinstance(old, TierCatalog) for remap in remaps(old, new)],
        loosenings=loosened,
        monthly_cost=None if traffic is None else monthly_cost(comparison, changes, traffic),
        calls=sum(run.calls or 0 for run in runs),
        max_calls=sum(run.max_calls or 0 for run in runs),
        findings=Findings(
            hold=[str(change.key) for change in changes if change.is_newly_held],
            stale=[agent.key for agent in agents if agent.stale],
            weakened=[f"{edit.namespace}/{edit.name}" for edit in eval_sets if edit.weakened]
            + [str(key) for key in unseen if _replaces_a_set(comparison, key)],
            loosened=sorted({each.catalog for each in loosened}),
        ),
        warnings=[*comparison.warnings, *_broken_eval_sets(comparison, unseen), *_unsent_cases(comparison)],
    )


def _agent_plan(comparison: ManifestEffects, change: AgentChange) -> AgentPlan:
    plan, stale, status = effects(change.after), change.stale is not None, change.agent.status
    changed = change.before is None or stale or change.is_newly_held or plan != effects(change.before)
    if not changed and status.hold and status.hold.reason == Reason.EVAL_ERROR:
        # The back-off depends on the operator's own settings, which only its status shows.
        ready = status.condition("Ready")
        held = PlannedHold(reason=Reason.EVAL_ERROR, message=ready.message if ready else "")
        return plan.replace(outcome="Held", held=held, run=None)
    if plan.run and (changed or change.key in comparison.manifests.agents):
        plan = plan.replace(run=with_calls(plan.run, comparison.after, change.after))
    return plan.replace(changed=changed, stale=stale)


def _eval_set_edits(comparison: ManifestEffects, changes: list[AgentChange]) -> Iterator[EvalSetEdit]:
    """An agent that is pointed at another EvalSet counts as an edit from the one to the other."""
    users: defaultdict[tuple[ObjectKey, ObjectKey], list[AgentChange]] = defaultdict(list)
    for change in changes:
        earlier = change.before.facts.agent if change.before else None
        old, new = (
            ObjectKey(change.key.namespace, (agent or change.agent).eval_set_name)
            for agent in (earlier, None)
        )
        if old != new or comparison.after.overlays(new):
            users[old, new].append(change)
    used = {new for _, new in users}
    users |= {(key, key): [] for key in comparison.manifests.eval_sets if key not in used}
    for (old, new), agents in sorted(users.items()):
        with suppress(Problem):  # A hold or a warning says that the new one cannot be run.
            if edit := evalset_edit(comparison, old, new, agents):
                yield edit


def _catalog_edit(comparison: ManifestEffects, name: str, users: list[AgentPlan]) -> CatalogEdit:
    return CatalogEdit(name=name, agents=len(users), touched=[user.key for user in users if user.changed])


def _with_unseen_cases(comparison: ManifestEffects) -> Iterator[ObjectKey]:
    """The EvalSets whose logged cases are neither in this checkout nor in the cluster."""
    for key, eval_set in comparison.manifests.eval_sets.items():
        names = logged_config_maps(eval_set.spec)
        if not all(comparison.after.config_map(ObjectKey(key.namespace, name)) for name in names):
            yield key


def _replaces_a_set(comparison: ManifestEffects, key: ObjectKey) -> bool:
    """An edit that cannot be compared may be a weakening."""
    old = comparison.before.eval_set(key)
    return old is not None and old.spec != comparison.manifests.eval_sets[key].spec


def _unsent_cases(comparison: ManifestEffects) -> Iterator[str]:
    for key in comparison.manifests.logged:
        if not comparison.before.config_map(key):
            yield (
                f"The cluster lacks the logged cases in the ConfigMap {key}. This plan takes them to be "
                f"there, and a downgrade is held until they are: {APPLY_LOGGED}"
            )


def _broken_eval_sets(comparison: ManifestEffects, unseen: list[ObjectKey]) -> Iterator[str]:
    for key in comparison.manifests.eval_sets:
        if key in unseen:
            yield (
                f"The logged cases of the EvalSet {key} are neither in {LOGGED_FOLDER} nor in the cluster, "
                "so this plan could not see how the set changes, or what its eval would cost. A downgrade "
                f"is held until their owner runs: {APPLY_LOGGED}"
            )
        elif isinstance(content := comparison.after.content(key), Problem):
            yield f"The EvalSet {key} cannot be run: {content.message}."
