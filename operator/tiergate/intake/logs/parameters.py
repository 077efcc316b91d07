"""A logged request's settings, under Chat Completions' names. A run gives them those of its own API."""

import json
from typing import Any

from tiergate.api.base import Json
from tiergate.evals.casefiles.messages import first_of
from tiergate.evals.casefiles.schemas import json_schema
from tiergate.intake.logs.values import name_in, object_in, parsed

# Each parameter's names, and the values that mean the same as leaving it out.
_PARAMETERS: dict[tuple[str, ...], tuple[object, ...]] = {
    ("temperature",): (),
    ("top_p", "topP"): (1,),
    ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"): ("inf", float("inf")),
    ("stop", "stop_sequences", "stopSequences"): ([],),
    ("frequency_penalty",): (0,),
    ("presence_penalty",): (0,),
    ("reasoning_effort",): (),
    ("thinking",): ({}, {"type": "disabled"}),
    ("verbosity",): ("medium",),
    ("parallel_tool_calls",): (True,),
    ("tool_choice",): ("auto", {"type": "auto"}),
    ("response_format",): ({"type": "text"},),
}
_CHOICES = {"any": "required", "none": "none"}  # Anthropic's.


def settings_of(request: Json) -> Json:
    return request | object_in(first_of(request, "config", "generation_config", "generationConfig"))


def _effort(settings: Json) -> str | None:
    gemini = object_in(first_of(settings, "thinking_config", "thinkingConfig"))
    holders = map(settings.get, ("reasoning_effort", "reasoning", "output_config"))
    levels: list[Any] = [object_in(holder).get("effort") for holder in holders]
    levels += map(settings.get, ("reasoning_effort", "reasoning.level", "reasoning.effort"))
    level = name_in(*levels, first_of(gemini, "thinking_level", "thinkingLevel"))
    return level.lower() if level and level.isalpha() else None


def parameters_of(request: Json) -> Json:
    settings = settings_of(request)
    settings["reasoning_effort"] = _effort(settings)
    settings.setdefault("verbosity", object_in(settings.get("text")).get("verbosity"))
    wanted = object_in(object_in(first_of(settings, "text", "output_config")).get("format"))
    if schema := wanted.get("schema") or json_schema(first_of(settings, "response_schema", "responseSchema")):
        wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    settings.setdefault("response_format", wanted or None)
    choice = object_in(settings.get("tool_choice"))
    if choice.get("disable_parallel_tool_use"):
        settings["parallel_tool_calls"] = False
    if name := choice.get("name"):
        settings["tool_choice"] = {"type": "function", "function": {"name": name}}
    elif choice.get("type") in ("auto", *_CHOICES):
        settings["tool_choice"] = _CHOICES.get(choice["type"])
    found = {keys: first_of(settings, *keys) for keys in _PARAMETERS}
    found = {keys: value if keys[0] == "stop" else parsed(value) for keys, value in found.items()}
    kept = {k[0]: value for k, value in found.items() if value is not None and value not in _PARAMETERS[k]}
    if object_in(kept.get("response_format")).get("type") == "json_schema":
        # As text, since a case's data is sorted and a schema's order counts.
        kept["response_format"] = json.dumps(kept["response_format"], ensure_ascii=False)
    return kept
