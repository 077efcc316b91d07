"""Prepares the unblock annotation, which names the records that set the blocks."""

from tiergate.api.agenttier import AgentTier, unblock_value
from tiergate.api.names import UNBLOCK_ANNOTATION, record_name
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.live.annotations import AnnotationReply, AnnotationRequest, key_of_agent, nonce
from tiergate.cli.live.cluster import Cluster

DONE, NOT_BLOCKED = "Unblocked", "NotBlocked"


def unblock_request(cluster: Cluster, agent: AgentTier, model: str) -> AnnotationRequest | AnnotationReply:
    key = key_of_agent(agent)
    newest = cluster.history(key).newest
    blocks = [block for block in newest.blocks if model in ("", block.of.model)] if newest else []
    if newest is None or not blocks:
        return AnnotationReply(NOT_BLOCKED, f"{model} is not blocked." if model else "No model is blocked.")
    numbers, models = {block.sequence for block in blocks}, ", ".join(block.of.model for block in blocks)

    def reply_in(record: TierDecisionSpec) -> AnnotationReply | None:
        if record.sequence <= newest.sequence or any(block.sequence in numbers for block in record.blocks):
            return None
        return AnnotationReply(DONE, f"Unblocked {models}. A move down to it needs a new pass.")

    value = unblock_value([record_name(key.name, number) for number in sorted(numbers)], nonce())
    unanswered = f"Asked to unblock {models}; the operator has not done so yet."
    return AnnotationRequest({UNBLOCK_ANNOTATION: value}, reply_in, unanswered)
