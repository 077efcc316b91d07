"""Shortening a text for a report."""

_GAP = " [...] "


def abridge(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end, since a long reply gives its answer last."""
    if len(text) <= limit:
        return text
    end = (limit - len(_GAP)) // 2
    return text[: limit - len(_GAP) - end] + _GAP + text[-end:] if end > 0 else text[:limit]
