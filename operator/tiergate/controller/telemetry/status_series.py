"""The series about trials and LiteLLM's model list, read from those objects' status at each scrape."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import Metric
from prometheus_client.registry import Collector
from pydantic import ValidationError

from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import STALE, TierTrial, TrialPhase, TrialSide
from tiergate.controller.telemetry.families import Series, gauge
from tiergate.kube.cache import Cache


@dataclass(kw_only=True, eq=False)
class TrialsAndAliases(Collector):
    """Exports what the TierTrials recommend, and which catalogs' LiteLLM aliases are not in use."""

    trials: Cache
    catalogs: Cache
    installation: str
    leads: Callable[[], bool]

    def collect(self) -> Iterator[Metric]:
        leads = self.leads()
        trials = list(self._trials()) if leads else []
        phases = Counter(trial.status.phase for trial in trials)
        counts = (([phase], phases[phase]) for phase in get_args(TrialPhase) if leads)
        yield gauge("trials", "TierTrials, by phase.", ["phase"], counts)
        newest, labels = _newest_recommendations(trials), ["namespace", "agent", "tier"]
        yield gauge(
            "trial_recommended",
            "1 for the tier that the agent's newest current trial recommends.",
            labels,
            (((*agent, trial.status.recommended or ""), 1) for agent, trial in newest.items()),
        )
        yield gauge(
            "trial_saving_per_thousand_requests",
            "What that tier would save, by the trial's measured tokens.",
            labels,
            _savings(newest),
        )
        yield gauge(
            "litellm_list_incomplete",
            "1 while the proxy does not have a catalog's current aliases.",
            ["catalog", "reason"],
            self._incomplete_lists() if leads else [],
        )

    def _trials(self) -> Iterator[TierTrial]:
        for entry in self.trials:
            try:
                yield TierTrial.model_validate_json(entry.raw)
            except ValidationError:  # One team's object must not fail the whole scrape.
                continue

    def _incomplete_lists(self) -> Iterator[Series]:
        # Installations that divide a cluster each have a condition of their own on a shared catalog.
        own = ("LiteLLM", f"{self.installation}/LiteLLM")
        for entry in self.catalogs:
            conditions = entry.body().get("status", {}).get("conditions", ())
            for reason in {c["reason"] for c in conditions if c["type"] in own and c["status"] == "False"}:
                yield (entry.key.name, reason), 1


def _newest_recommendations(trials: list[TierTrial]) -> dict[ObjectKey, TierTrial]:
    current = [
        (trial.status.finished_at, trial)
        for trial in trials
        if trial.status.finished_at and not trial.status.is_true(STALE)
    ]
    newest = {
        ObjectKey(trial.metadata.namespace, trial.spec.agent): trial
        for _, trial in sorted(current, key=lambda pair: pair[0])
    }
    return {agent: trial for agent, trial in newest.items() if trial.status.recommended}


def _savings(newest: dict[ObjectKey, TierTrial]) -> Iterator[Series]:
    """A saving that is not known has no series, and is never shown as zero."""
    for agent, trial in newest.items():
        status = trial.status
        chosen = next((each for each in status.candidates if each.name == status.recommended), None)
        before, after = _cost(status.baseline), _cost(chosen)
        if chosen and before is not None and after is not None:
            yield (*agent, chosen.name), before - after


def _cost(side: TrialSide | None) -> float | None:
    return side.profile.cost_per_thousand if side and side.profile else None
