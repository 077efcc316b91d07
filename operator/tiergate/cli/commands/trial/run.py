"""Says what trials would cost, starts those that are needed, and waits for their results."""

import math
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import digest_of, explain
from tiergate.api.evalset import Gate
from tiergate.api.meta import ObjectKey
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tiertrial import Search, TierTrial, TierTrialSpec
from tiergate.cli.commands.trial.view import AgentTrial, Calls, NotTried, Trials
from tiergate.cli.live.annotations import FIELD_MANAGER
from tiergate.cli.live.cluster import Cluster, parsed
from tiergate.cli.live.forecast import forecast
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.live.trials import trials_by_agent
from tiergate.cli.ui.output import counted
from tiergate.cli.ui.terminal import CommandError, note, progress_bar
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.sequential import looks_for
from tiergate.gate.facts import EvalSetVersion
from tiergate.gate.trial.setup import TrialSetup, setup_for
from tiergate.kube import clock
from tiergate.kube.cache import key_of
from tiergate.kube.client import TIER_TRIAL


@dataclass(frozen=True)
class Wish:
    """What the user asked to try for each agent."""

    candidates: list[str]
    search: Search
    again: bool

    def spec(self, agent: str) -> TierTrialSpec:
        try:
            return TierTrialSpec(agent=agent, candidates=self.candidates, search=self.search)
        except ValidationError as error:
            raise CommandError(f"--to: {explain(error)}") from None


@dataclass
class _Planned:
    key: ObjectKey  # The trial's.
    spec: TierTrialSpec
    setup: TrialSetup
    gate: Gate
    earlier: TierTrial | None
    starts: bool

    def current(self, trial: TierTrial | None) -> TierTrial | None:
        """None while it still shows the results that are being replaced."""
        earlier = self.earlier if self.starts else None
        if trial and earlier and trial.is_finished and trial.status.finished_at == earlier.status.finished_at:
            return None
        return trial


def run_trials(
    cluster: Cluster, agents: Sequence[AgentTier], wish: Wish, *, dry_run: bool, timeout: int
) -> Trials:
    planned, not_tried = _plan(cluster, agents, wish)
    starting = [each for each in planned if each.starts]
    calls = _calls(starting)
    if planned:
        kept = len(planned) - len(starting)
        reused = f" {counted(kept, 'more trial')}: running or fresh, at no cost." if kept else ""
        note(f"{counted(len(starting), 'trial')} to start, with {calls.text}.{reused}")
    found = {each.key: each.earlier for each in planned if each.earlier and not each.starts}
    if planned and not dry_run:
        for each in starting:
            try:
                _start(cluster, each)
            except CommandError as error:  # One namespace's quota or roles must not stop the others.
                planned.remove(each)
                about = {"namespace": each.key.namespace, "agent": each.spec.agent}
                not_tried.append(NotTried(**about, reason=Reason.WRITE_REFUSED, message=error.message))
        found = _wait(cluster, planned, timeout)
    items = [AgentTrial.of(each.key, each.spec.agent, each.setup, found.get(each.key)) for each in planned]
    return Trials(calls=calls, items=items, not_tried=not_tried)


def _plan(cluster: Cluster, agents: Sequence[AgentTier], wish: Wish) -> tuple[list[_Planned], list[NotTried]]:
    world, existing = Overlay(ReadOnce(cluster)), trials_by_agent(cluster, cluster.scope)
    if len(agents) > 1:
        world.stored.preload(cluster.scope)
    planned, not_tried = [], []
    for agent in agents:
        namespace, name = agent.metadata.namespace, agent.metadata.name
        facts, spec = forecast(world, agent, clock.now()).facts, wish.spec(name)
        setup = setup_for(facts, spec)
        if isinstance(setup, Problem):
            not_tried.append(
                NotTried(namespace=namespace, agent=name, reason=setup.reason, message=setup.message)
            )
            continue
        assert isinstance(facts.eval_set, EvalSetVersion)
        earlier = next(
            (t for t in existing.get(ObjectKey(namespace, name), [])[::-1] if t.spec == spec), None
        )
        trial = (
            earlier.metadata.name if earlier else f"{name[:56].rstrip('.-')}-{digest_of(spec.to_json())[-6:]}"
        )
        starts = earlier is None or (earlier.is_finished and (wish.again or not _is_reusable(earlier)))
        planned.append(
            _Planned(ObjectKey(namespace, trial), spec, setup, facts.eval_set.suite.gate, earlier, starts)
        )
    return planned, not_tried


def _is_reusable(trial: TierTrial) -> bool:
    return trial.is_fresh and all(candidate.phase != "Error" for candidate in trial.status.candidates)


def _calls(starting: Sequence[_Planned]) -> Calls:
    """From the earliest possible pass, to every candidate and the baseline on every case."""
    least = most = 0
    for each in starting:
        if (cases := each.setup.eval_set.cases) is None:
            continue
        candidates = len(each.setup.candidates)
        looks = looks_for(each.gate, Terms(trial=True, candidates=candidates), cases)
        earliest = next(look.size for look in looks if math.isfinite(look.bound))
        least += (1 + (candidates if each.spec.search == "All" else 1)) * earliest * each.gate.repeats
        most += (1 + candidates) * cases * each.gate.repeats
    return Calls(
        least=least, most=most, harnesses=sum(each.setup.eval_set.cases is None for each in starting)
    )


def _start(cluster: Cluster, planned: _Planned) -> None:
    if planned.earlier:
        patch = {"metadata": {"annotations": {RERUN_ANNOTATION: secrets.token_hex(6)}}}
        cluster.run(cluster.kube.merge_as(FIELD_MANAGER, TIER_TRIAL, *planned.key, patch))
    else:
        body = TIER_TRIAL.new(planned.key._asdict(), spec=planned.spec.to_json())
        cluster.run(cluster.kube.create(TIER_TRIAL, body))


def _wait(cluster: Cluster, planned: Sequence[_Planned], timeout: int) -> dict[ObjectKey, TierTrial]:
    deadline, changes = time.monotonic() + timeout, cluster.changes([TIER_TRIAL], cluster.scope, patience=2)
    with progress_bar("Trials") as show_progress:
        while True:
            next(changes)
            live = {
                key_of(body): parsed(TierTrial, body) for body in cluster.every(TIER_TRIAL, cluster.scope)
            }
            found = {each.key: trial for each in planned if (trial := each.current(live.get(each.key)))}
            ended = sum(trial.is_finished or trial.status.is_true("Stalled") for trial in found.values())
            ended += sum(each.key not in live for each in planned)  # Somebody deleted it.
            show_progress(ended, len(planned))
            if ended == len(planned) or time.monotonic() >= deadline:
                return found
