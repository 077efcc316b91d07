"""Records that are in force though the API server refuses them, as the ConfigMap <agent>-model keeps them.

Each is kept as its differences from the one before, since a whole record may not fit in an annotation.
"""

import json
from collections.abc import Sequence
from itertools import pairwise

from tiergate.api.base import Json, canonical_json
from tiergate.api.names import UNRECORDED_ANNOTATION
from tiergate.api.published import Published
from tiergate.api.tierdecision import TierDecisionSpec

_LIMIT = 200 << 10  # An object's annotations hold 256 KiB.


def pack(stored: TierDecisionSpec, waiting: Sequence[TierDecisionSpec]) -> str:
    """The annotation's text. Past its limit the oldest are left out: the last one has all the state."""
    if not waiting:
        return ""
    chain = pairwise(record.to_json() for record in (stored, *waiting))
    text = canonical_json([{"after": _mark(old), "changes": _changes(old, new)} for old, new in chain])
    return pack(stored, waiting[1:]) if len(text.encode()) > _LIMIT and len(waiting) > 1 else text


def unrecorded(stored: TierDecisionSpec | None, published: Published | None) -> list[TierDecisionSpec]:
    """Those that follow the newest stored record, oldest first. Raises ValueError if they cannot be read."""
    if stored is None or published is None or not published.unrecorded:
        return []
    record, waiting = stored.to_json(), []
    try:
        for entry in json.loads(published.unrecorded):
            if entry["after"] == _mark(record):
                record = _changed(record, entry["changes"])
                waiting.append(TierDecisionSpec.model_validate(record))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"it is in the ConfigMap's annotation {UNRECORDED_ANNOTATION}") from None
    return waiting


def _mark(record: Json) -> str:
    """The number alone would also match another writer's record."""
    return f"{record['sequence']} {record['action']} {record['at']}"


def _changes(old: Json, new: Json) -> Json:
    """A field that is gone is null, and an item that a list had before is its index there."""
    changes = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    for key, value in changes.items():
        if isinstance(value, list):
            before = old.get(key, [])
            changes[key] = [before.index(item) if item in before else item for item in value]
    return changes


def _changed(old: Json, changes: Json) -> Json:
    new = old | changes
    for key, value in changes.items():
        if isinstance(value, list):
            new[key] = [old[key][item] if isinstance(item, int) else item for item in value]
    return {key: value for key, value in new.items() if value is not None}
