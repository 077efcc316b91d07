"""Comparing a tool call's arguments with expected ones, in which $anyOf and $optional may stand."""

from typing import Any

from tiergate.evals.checks.values import same

ANY_OF, OPTIONAL = "$anyOf", "$optional"


def _is_choice(expected: Any) -> bool:
    return isinstance(expected, dict) and (ANY_OF in expected or OPTIONAL in expected)


def check_choices(expected: Any, *, is_member: bool = False) -> None:
    """Raises ValueError for a choice that no call could meet, or that any would."""
    if _is_choice(expected):
        options, optional = expected.get(ANY_OF), expected.get(OPTIONAL, False)
        if expected.keys() - {ANY_OF, OPTIONAL}:
            raise ValueError(f"an object with {ANY_OF} or {OPTIONAL} takes no other key")
        if not isinstance(optional, bool) or (optional and not is_member):
            raise ValueError(f"{OPTIONAL} is true or false, and belongs to the value of a key")
        if not (options and isinstance(options, list)) and (ANY_OF in expected or not optional):
            raise ValueError(f"{ANY_OF} needs a list of at least one value")
        check_choices(options)
    elif isinstance(expected, dict):
        for value in expected.values():
            check_choices(value, is_member=True)
    elif isinstance(expected, list):
        for item in expected:
            check_choices(item)


def fits(expected: Any, found: Any, *, more_keys: bool) -> bool:
    """With `more_keys`, an object outside any list may have keys that are not expected."""
    if _is_choice(expected):
        options = expected.get(ANY_OF)
        return options is None or any(fits(option, found, more_keys=more_keys) for option in options)
    if isinstance(expected, dict) and isinstance(found, dict):
        return (more_keys or found.keys() <= expected.keys()) and all(
            fits(value, found[key], more_keys=more_keys)
            if key in found
            else _is_choice(value) and value.get(OPTIONAL)
            for key, value in expected.items()
        )
    if isinstance(expected, list) and isinstance(found, list):
        pairs = zip(expected, found, strict=False)
        return len(expected) == len(found) and all(fits(*pair, more_keys=False) for pair in pairs)
    return same(expected, found)
