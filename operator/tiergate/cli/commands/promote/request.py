"""Prepares the promote annotation, which names the run that the canary passed."""

from tiergate.api.agenttier import AgentTier
from tiergate.api.names import PROMOTE_ANNOTATION
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.live.annotations import AnnotationReply, AnnotationRequest, key_of_agent
from tiergate.cli.live.cluster import Cluster

DONE, NO_CANARY = "Promoted", "NoCanary"


def promote_request(cluster: Cluster, agent: AgentTier) -> AnnotationRequest | AnnotationReply:
    newest = cluster.history(key_of_agent(agent)).newest
    if newest is None or newest.canary is None:
        return AnnotationReply(NO_CANARY, "It has no canary. A model becomes one only by passing its eval.")
    passed, model = newest.canary.evidence, newest.canary.placement.model

    def reply_in(record: TierDecisionSpec) -> AnnotationReply | None:
        if record.sequence <= newest.sequence or (record.canary and record.canary.evidence == passed):
            return None
        return AnnotationReply(DONE if record.applied.evidence == passed else "Refused", record.message)

    unanswered = f"Asked to promote {model}; the operator does so once it can confirm that model's pass."
    return AnnotationRequest({PROMOTE_ANNOTATION: passed.run.name}, reply_in, unanswered)
