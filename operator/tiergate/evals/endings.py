"""Why a reply ended, in each provider's words. Gateways and logs pass those on, whichever API they speak."""

from tiergate.evals.exchange.report import Lapse

FINISHED = {
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
}
PAUSED = "pause_turn"
PASSING_FAULTS = frozenset(["error", "network_error", "insufficient_system_resource", "timeout"])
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
LAPSES_BY_WORD = {word: lapse for lapse, words in _WORDS.items() for word in words.split()}


def word_of(reason: object) -> str:
    return str(reason).partition(":")[0].strip().casefold()  # Gemini adds a detail.
