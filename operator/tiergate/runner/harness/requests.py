"""What a harness may not ask for, because a model other than the one under test could then answer."""

import re
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.evals.evalset.validation import chooses_who_answers

# Tools that the harness runs itself, and the providers' own that ask no model. Gateways keep adding others,
# such as advisors and subagents, so the rest is refused.
_HARMLESS_TOOL = re.compile(
    r"function|custom|namespace|local_shell|shell|apply_patch|computer(_use_preview)?|code_interpreter"
    r"|web_search(_preview)?(_[0-9_]+)?|(bash|text_editor|computer|memory|web_fetch|code_execution)_[0-9]{8}"
)
_SCHEMAS = ("function", "input_schema", "output_schema", "input_examples", "format")
_REACH_FURTHER = ("prompt", "background", "mcp_servers")  # A stored prompt can name a model, and tools.


def forbidden(body: Json, model: str) -> str | None:
    """Completes "the harness ..."."""
    items = body["input"] if isinstance(body.get("input"), list) else []
    if any(map(_offers_another_model, [body, *items])):
        return "offered a tool that is another model, or that a gateway could answer with one"
    if (asked := body.get("model")) != model:
        return f"asked for the model {clip(str(asked), 60)}, and only {model} is under test"
    for name in body:
        if name != "model" and (chooses_who_answers(name) or name.casefold() in _REACH_FURTHER):
            return f"set the parameter {clip(name, 60)}, which can choose or hide who answers"
    return None


def _offers_another_model(holder: Any) -> bool:
    offers = [tools for name, tools in _fields(holder) if name == "tools" and tools is not None]
    return not all(isinstance(tools, list) and all(map(_is_harmless, tools)) for tools in offers)


def _is_harmless(tool: Any) -> bool:
    kinds = [kind or "custom" for name, kind in _fields(tool) if name == "type"]
    schemas = (*_SCHEMAS, "tools", *(["parameters"] if kinds == ["function"] else []))
    settings = {name: value for name, value in _fields(tool) if name not in schemas}
    known = all(_HARMLESS_TOOL.fullmatch(str(kind)) for kind in kinds)
    return known and not _names_a_model(settings) and not _offers_another_model(tool)


def _names_a_model(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_names_a_model, value))
    return any("model" in name or _names_a_model(each) for name, each in _fields(value))


def _fields(value: Any) -> list[tuple[str, Any]]:
    """Some servers match names in any letter case."""
    return [(name.casefold(), each) for name, each in value.items()] if isinstance(value, dict) else []
