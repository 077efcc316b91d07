"""Whether the model that answered is another tier's. Equality cannot be required: aliases resolve."""

import re
from collections.abc import Iterable

_VENDOR = re.compile(r"^(.*/)?([a-z]+\.(?=[a-z]))*")  # openai/NAME, us.anthropic.NAME
_RELEASE = re.compile(  # -2024-07-18, -20241022-v2:0, -0613, -05-20, -002, :latest
    r"[-_@:](\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{8}|\d{3,4}|0|latest|preview)(-v\d+(:\d+)?)?$"
)


def tier_model_behind(answered: str, *, asked: str, others: Iterable[str]) -> str | None:
    """The other tier's model that the name in a reply fits better than it fits the one asked for."""
    if not answered or answered == asked:
        return None
    closest = max(others, key=lambda other: _closeness(answered, other), default=None)
    return closest if closest and _closeness(answered, closest) > _closeness(answered, asked) else None


def _closeness(answered: str, model: str) -> int:
    if answered.casefold() == model.casefold():
        return 4
    answered_names, model_names = _name_variants(answered), _name_variants(model)
    if answered_names[0] == model_names[0]:
        return 3
    if model_names[0] in answered_names:
        return 2
    return int(answered_names[-1] == model_names[-1])


def _name_variants(model: str) -> list[str]:
    """The name without its vendor, and then with one release suffix after another taken off."""
    names = [_VENDOR.sub("", model.casefold(), count=1).removesuffix(":latest")]
    while (shorter := _RELEASE.sub("", names[-1])) != names[-1]:
        names.append(shorter)
    return names
