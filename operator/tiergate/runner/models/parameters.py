"""An EvalSet's parameters, which have Chat Completions' names, at an endpoint of any API."""

import re
from collections.abc import Callable
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.runner.faults import BadRequest, RequestError, WrongRequest

_REFUSES = (
    r"(?i)unsupported|not (\w+ )?(support|permit|allow)|n't support|unknown|unrecognized|unexpected"
    r"|deprecated|only (be|the default|supported)|cannot (both )?be"
    r"|extra_forbidden|invalid (value|parameter)"
)
_EVERYDAY_WORDS = ("stop", "user", "store", "n", "seed", "reasoning", "thinking")
_AS_A_NAME = r"(['\"`]|: |support )"


def _function_named(choice: Any) -> Any:
    function = choice.get("function") if isinstance(choice, dict) else None
    return function.get("name") if isinstance(function, dict) else None


def _responses_choice(choice: Any) -> Json:
    return {
        "tool_choice": {"type": "function", "name": name} if (name := _function_named(choice)) else choice
    }


def _responses_format(wanted: Any) -> Json:
    schema = wanted.get("json_schema") if isinstance(wanted, dict) else None
    return {"text": {"format": {"type": "json_schema"} | schema if isinstance(schema, dict) else wanted}}


def _anthropic_choice(choice: Any) -> Json:
    if name := _function_named(choice):
        choice = {"type": "tool", "name": name}
    elif isinstance(choice, str):
        choice = {"type": "any" if choice == "required" else choice}
    return {"tool_choice": choice}


# What has no counterpart is sent as it is, since a gateway may know it.
_SPELLINGS: dict[str, dict[str, Callable[[Any], Json]]] = {
    "OpenAIResponses": {
        "reasoning_effort": lambda effort: {"reasoning": {"effort": effort}},
        "verbosity": lambda verbosity: {"text": {"verbosity": verbosity}},
        "response_format": _responses_format,
        "tool_choice": _responses_choice,
    },
    "Anthropic": {
        "reasoning_effort": lambda effort: {"output_config": {"effort": effort}},
        "stop": lambda stop: {"stop_sequences": [stop] if isinstance(stop, str) else stop},
        "parallel_tool_calls": lambda allowed: {
            "tool_choice": {"type": "auto", "disable_parallel_tool_use": not allowed}
        },
        "tool_choice": _anthropic_choice,
    },
}


def _spelled(api: str, name: str, value: Any) -> Json:
    spell = _SPELLINGS.get(api, {}).get(name)
    return spell(value) if spell and value is not None else {name: value}


def for_api(api: str, own: Json, fixed: Json) -> Json:
    """`fixed` is the platform's, which is sent as written and wins.

    An object of the API may hold several parameters, so what is moved into one joins what is there.
    """
    moved: Json = {}
    written: Json = {}
    for name, value in sorted(own.items()):
        for key, spelled in _spelled(api, name, value).items():
            into = written if key == name != "tool_choice" else moved
            into[key] = _joined(into.get(key), spelled)
    return moved | {key: _joined(moved.get(key), value) for key, value in (written | fixed).items()}


def _joined(under: Any, over: Any) -> Any:
    return under | over if isinstance(under, dict) and isinstance(over, dict) else over


def explained(fault: BadRequest, api: str, own: Json, tier: str) -> RequestError:
    """Where the endpoint's words show that it refuses one of `own`, a fault that says how to remove it."""
    said = fault.excerpt[:4000]
    if not re.search(_REFUSES, said):
        return fault

    def is_named(name: str) -> bool:
        keys = {name, *_spelled(api, name, own[name])} - {"text"}
        starts = {key: _AS_A_NAME if key in _EVERYDAY_WORDS else r"(?<![\w.])" for key in keys}
        return any(re.search(rf"{start}{re.escape(key)}\b", said) for key, start in starts.items())

    if not (refused := [clip(name, 40) for name in own if own[name] is not None and is_named(name)][:4]):
        return fault
    setting = ", ".join(f"{name}: null" for name in refused)
    cure = f"parameters: {{{setting}}} on the tier {tier} removes {'them' if refused[1:] else 'it'}"
    return WrongRequest(f"{fault.reason}: the model refuses {' and '.join(refused)}; {cure}", fault.excerpt)
