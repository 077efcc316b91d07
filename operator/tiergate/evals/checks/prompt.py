"""What a model is sent for one case, and the placeholders that a case fills in."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from tiergate.api.base import Json, canonical_json, clip, digest_of
from tiergate.api.evalset import Case, ChatMessage, Request, Tool

LITERAL_BRACES = '{{"{{"}}'
PLACEHOLDER = re.compile(r"\{\{ *(\w[\w.-]*(?: [\w.-]+)*) *\}\}")  # With any name.
_BRACES = re.compile(r"""\{\{ *(?:"\{\{"|'\{\{') *\}\}|\{\{([^{}]{0,500})\}(\}?)""")
_STEP = re.compile(r"""\.([\w-]+(?: [\w-]+)*)|\[([0-9]{1,9})\]|\["([^"]*)"\]|\['([^']*)'\]""")
_PATH = re.compile(rf"(input|data)((?:{_STEP.pattern})*)")
# What another template language would fill in. JSON in doubled braces, and prose, match neither.
_MEANT_AS_ONE = re.compile(
    r"""^[-+~&.$#\s]*(?i:input|data)(?![\w"']|-\w|\s*[:=,]|\s+(?!(?:or|if)\s)\w)"""
    r"""|(?<![\w"'-])(?:input|data)(?:\.\w|\[|\s*[|)])"""
)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)


def as_literal(text: str) -> str:
    """The text that `fill` turns into this one."""

    def escaped(found: re.Match[str]) -> str:
        inner = found[1]
        is_inert = inner is not None and not _MEANT_AS_ONE.search(inner)
        return found[0] if is_inert else found[0].replace("{{", LITERAL_BRACES)

    return _BRACES.sub(escaped, text)


def _name_in(found: re.Match[str]) -> str | None:
    """None for braces that are only text. Raises ValueError for a placeholder that cannot be filled."""
    name = found[1].strip()
    if found[2] and _PATH.fullmatch(name):
        return name
    if _MEANT_AS_ONE.search(name):
        raise ValueError(
            "has a placeholder that is no plain path, such as {{input}} or {{data.items[0]}}; "
            f"to send such text as it is, start it with {LITERAL_BRACES}"
        )
    return None


def placeholders_in(text: str) -> list[str]:
    """The paths, such as data.items[0]. Those that `fill` would refuse are left out."""
    names = (found[1].strip() for found in _BRACES.finditer(text) if found[2])
    return list(dict.fromkeys(name for name in names if _PATH.fullmatch(name)))


@lru_cache(maxsize=1024)
def path_of(name: str) -> tuple[str, ...]:
    found = _PATH.fullmatch(name)
    return (found[1], *map("".join, _STEP.findall(found[2]))) if found else (name,)


def data_names(text: str) -> list[str]:
    """The keys of a case's data that the text reads."""
    return [path[1] for path in map(path_of, placeholders_in(text)) if path[0] == "data" and path[1:]]


def placeholder_value(name: str, case: Case) -> Any:
    value: Any = {"input": case.input, "data": case.data}
    for key in path_of(name):
        if isinstance(value, list) and key.isascii() and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    if value is None:
        raise ValueError(f"has {{{{{clip(name, 80)}}}}}, for which the case has no value")
    return value


def fill(text: str, case: Case, quote: Callable[[str], str] = str) -> str:
    """Other braces stay as they are, so that a prompt can show JSON. Raises ValueError."""

    def value(found: re.Match[str]) -> str:
        if found[1] is None:
            return quote("{{")
        name = _name_in(found)
        return found[0] if name is None else quote(as_text(placeholder_value(name, case)))

    return _BRACES.sub(value, text) if "{{" in text else text


def _filled(field: str, text: str, case: Case) -> str:
    try:
        return fill(text, case)
    except ValueError as error:
        raise ValueError(f"{field} {error}") from None


def check_placeholders(text: str) -> None:
    """Raises ValueError for one that no case could fill."""
    for found in _BRACES.finditer(text):
        if found[1] is not None:
            _name_in(found)


def user_text(template: str | None, case: Case) -> str:
    return as_text(case.input) if template is None else _filled("request.template", template, case)


@dataclass(frozen=True)
class Prompt:
    """All that is sent for one case. A schema's keys are in the order in which they must go out."""

    system: str | None  # None also where the messages open with their own.
    messages: list[ChatMessage]
    tools: list[Tool]
    response_schema: Json | None
    max_steps: int


def tools_for(request: Request, case: Case) -> list[Tool]:
    return request.tools if case.tools is None else case.tools


def prompt_for(request: Request, case: Case) -> Prompt:
    """Raises ValueError, but never for a case of a resolved EvalSet."""
    turns = case.messages or [ChatMessage(role="user", content=user_text(request.template, case))]
    opening = list(takewhile(lambda turn: turn.instructs, turns))
    field, system = ("request.system", request.system) if case.system is None else ("system", case.system)
    return Prompt(
        system=None if opening or system is None else _filled(field, system, case),
        messages=[*opening, *request.examples, *turns[len(opening) :]],
        tools=tools_for(request, case),
        response_schema=request.response_schema,
        max_steps=1 if case.reference else request.max_steps,
    )


def prompt_digest(request: Request, case: Case) -> str:
    """Of all that a request can add to a case, for `Case.promptDigest`."""
    prompt = prompt_for(request, case)
    added = [request.template, [turn.to_json() for turn in request.examples], prompt.response_schema]
    return digest_of([prompt.system, [tool.to_json() for tool in prompt.tools], *added])[-16:]


def is_asked_as_logged(request: Request, case: Case) -> bool:
    """Whether the case's reference answers the prompt that is sent now."""
    if case.prompt_digest:
        return case.prompt_digest == prompt_digest(request, case)
    adds_system = case.system is None and prompt_for(request, case).system is not None
    return not (adds_system or request.examples or (request.template and not case.messages))


def _has(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(key in found and _has(found[key], value) for key, value in wanted.items())
    return canonical_json(found) == canonical_json(wanted)


def tool_result(case: Case, name: str, arguments: Any, default: Any = None) -> Any:
    """The first of the case's toolResponses that fits the call, or else its toolResults for the tool."""
    for response in case.tool_responses:
        if response.tool == name and (not response.when or _has(arguments, response.when)):
            return response.result
    return case.tool_results.get(name, default)
