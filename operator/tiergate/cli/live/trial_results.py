"""What each agent's trials have found about each candidate."""

from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import TierTrial, TrialCandidate
from tiergate.cli.live.cluster import Cluster
from tiergate.cli.live.trials import trials_by_agent

Tried = tuple[TierTrial, TrialCandidate]


def tried_candidates(cluster: Cluster, namespace: str | None) -> dict[ObjectKey, dict[str, Tried]]:
    """For each agent, the newest ended run of each tier or standby."""
    return {
        key: {
            candidate.name: (trial, candidate)
            for trial in trials
            for candidate in trial.status.candidates
            if candidate.phase not in ("Pending", "Running", "NotTried")
        }
        for key, trials in trials_by_agent(cluster, namespace).items()
    }
