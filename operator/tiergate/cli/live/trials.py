"""The TierTrials in a cluster, by agent, and which of them still describe it."""

from collections import defaultdict

from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import STALE, TierTrial
from tiergate.cli.live.cluster import Cluster, parsed
from tiergate.kube.client import TIER_TRIAL


def trials_by_agent(cluster: Cluster, namespace: str | None) -> dict[ObjectKey, list[TierTrial]]:
    """Oldest first."""
    found: defaultdict[ObjectKey, list[TierTrial]] = defaultdict(list)
    for body in sorted(
        cluster.every(TIER_TRIAL, namespace), key=lambda b: b["metadata"]["creationTimestamp"]
    ):
        trial = parsed(TierTrial, body)
        found[ObjectKey(trial.metadata.namespace, trial.spec.agent)].append(trial)
    return dict(found)


def is_finished(trial: TierTrial) -> bool:
    return trial.status.phase == "Finished" and trial.status.observed_generation == trial.metadata.generation


def is_fresh(trial: TierTrial) -> bool:
    """It has finished, and the operator vouches that nothing has changed since."""
    stale = trial.status.condition(STALE)
    return is_finished(trial) and stale is not None and stale.status == "False"
