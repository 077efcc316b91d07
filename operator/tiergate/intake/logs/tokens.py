"""A call's tokens, as each API and each store counts them."""

from typing import Any

from tiergate.api.base import Json
from tiergate.intake.logs.call import Tokens
from tiergate.intake.logs.values import count_in, object_in


def tokens_of(asked: int | None, cached: int | None, written: int | None) -> Tokens | None:
    """More cached tokens than input shows that the input was counted without them."""
    if asked is None and written is None:
        return None
    asked, cached = asked or 0, cached or 0
    return Tokens(asked + cached if cached > asked else asked, cached, written or 0)


def cached_in(usage: Json) -> int | None:
    details = object_in(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    return count_in(
        details.get("cached_tokens")
        or usage.get("cache_read_input_tokens")
        or usage.get("prompt_cache_hit_tokens")
    )


def _gemini(usage: Json) -> Tokens | None:
    counts = {key.replace("_", "").lower(): count_in(value) or 0 for key, value in usage.items()}
    written = counts.get("candidatestokencount", 0) + counts.get("thoughtstokencount", 0)
    return tokens_of(counts.get("prompttokencount"), counts.get("cachedcontenttokencount"), written)


def tokens_in_body(body: Json) -> Tokens | None:
    if not (usage := object_in(body.get("usage"))):
        usage = object_in(body.get("usageMetadata") or body.get("usage_metadata"))
        return _gemini(usage) if usage else None
    asked, cached = count_in(usage.get("prompt_tokens")), cached_in(usage)
    if asked is None and (asked := count_in(usage.get("input_tokens"))) is not None:
        # Anthropic counts what it reads from its cache, and writes to it, apart.
        asked += sum(count_in(usage.get(f"cache_{use}_input_tokens")) or 0 for use in ("read", "creation"))
    return tokens_of(asked, cached, count_in(usage.get("completion_tokens"), usage.get("output_tokens")))


def tokens_in_span(attributes: Json) -> Tokens | None:
    def first(*keys: str) -> int | None:
        return count_in(*map(attributes.get, keys))

    return tokens_of(
        first("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        first(
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "gen_ai.usage.input_tokens.cached",
            "llm.token_count.prompt_details.cache_read",
        ),
        first("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    )


def tokens_in_buckets(details: Any) -> Tokens | None:
    """Langfuse counts each token under one key. Where the total shows otherwise, `input` holds them all."""
    counts = {key: count_in(value) or 0 for key, value in object_in(details).items()}
    if not counts.keys() & {"input", "output"}:
        return tokens_in_body({"usage": details})
    asked, written = counts.get("input", 0), counts.get("output", 0)
    cached = sum(count for key, count in counts.items() if "cache_read" in key or "cached" in key)
    if counts.get("total") != asked + written:
        asked = sum(n for key, n in counts.items() if "input" in key or key.startswith(("prompt_d", "cache")))
        written = sum(n for key, n in counts.items() if key.startswith(("output", "completion_d", "reason")))
    return tokens_of(asked, cached, written)
