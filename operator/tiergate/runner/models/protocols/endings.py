"""Why a reply ended, in each provider's words. Gateways pass those on, whichever API they speak."""

from typing import Any

from tiergate.evals.exchange.report import Lapse
from tiergate.runner.faults import RequestError, Transient, lapsed

_FINISHED = {
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
}
_PASSING = frozenset(["error", "network_error", "insufficient_system_resource", "timeout"])
_WORDS: dict[Lapse, str] = {
    "CutOff": "length model_length max_tokens max_output_tokens max_messages reasoning_deadline_exceeded "
    "repetition continuation compaction",
    "TooLong": "model_context_window_exceeded error_limit",
    "Refused": "refusal",
    "Filtered": "content_filter content_filtered guardrail_intervened safety recitation language blocklist "
    "prohibited_content spii image_safety image_prohibited_content sensitive error_toxic",
    "Malformed": "schema_enforcement_failed function_call_filter malformed_function_call malformed_response "
    "malformed_tool_use malformed_model_output unexpected_tool_call too_many_tool_calls",
}
_LAPSES = {word: lapse for lapse, words in _WORDS.items() for word in words.split()}


def check_ending(reason: Any, text: str, *, if_known: bool = False) -> None:
    """Raises a RequestError unless the reply is whole. `if_known` passes over a word that is not."""
    word = str(reason).partition(":")[0].strip().casefold()  # Gemini adds a detail.
    if reason in (None, "") or word in _FINISHED:
        return
    if word in _LAPSES:
        raise lapsed(_LAPSES[word], text)
    if word in _PASSING:
        raise Transient("the endpoint failed while it wrote the reply")
    if word == "pause_turn":
        raise RequestError("the endpoint paused the reply before its end", text)
    if not if_known:
        raise RequestError("the reply ended for a reason that is not known", str(reason))
