"""The TierTrials in a cluster, by agent."""

from collections import defaultdict

from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import TierTrial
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
