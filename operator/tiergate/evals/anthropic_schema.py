"""Fits a JSON Schema to the subset that Anthropic's structured outputs take, or says why it cannot be."""

import json
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tiergate.api.base import Json

_ANNOTATIONS = ("title", "description", "default")
_AS_THEY_ARE = ("type", "required", "$ref", *_ANNOTATIONS)
_DEFINITIONS = ("$defs", "definitions")
_SAYS_NOTHING = ("$schema", "$id", "$comment", "additionalProperties")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_UNSUPPORTED_REGEX = re.compile(r"\(\?<?[=!]|\\[1-9bB]")
_SHAPES = ("type", "enum", "const", "anyOf", "allOf", "$ref")


def for_anthropic(schema: Any) -> Any:
    """Closes each object. A constraint that is not supported moves into the description, for the model."""
    if not isinstance(schema, dict):
        return schema
    if "properties" in schema and not any(shape in schema for shape in _SHAPES):
        schema = {"type": "object"} | schema
    union = next((name for name in ("anyOf", "oneOf") if isinstance(schema.get(name), list)), None)
    if union:
        schema = _with_only_annotations(schema, union)
    fitted: Json = {}
    left: Json = {}
    for name, value in schema.items():
        if name in ("properties", *_DEFINITIONS) and isinstance(value, dict):
            fitted[name] = {key: for_anthropic(each) for key, each in value.items()}
        elif name in ("anyOf", "allOf") and isinstance(value, list):
            fitted[name] = [for_anthropic(each) for each in value]
        elif name == "items" and isinstance(value, dict):
            fitted[name] = for_anthropic(value)
        elif _is_supported(name, value):
            fitted[name] = value
        elif name not in _SAYS_NOTHING:
            left[name] = value
    if _is_object(fitted):
        fitted["additionalProperties"] = False
    if left:
        fitted["description"] = f"{fitted.get('description', '')}\n\n{json.dumps(left)}".lstrip()
    return fitted


def refused_by_anthropic(schema: Json) -> str | None:
    """What is wrong with the schema even when it has been fitted."""
    fitted = for_anthropic(schema)
    for part in _parts(fitted):
        if not isinstance(part, dict) or not any(shape in part for shape in _SHAPES):
            return "a part of it has no type"
        if not str(part.get("$ref", "#")).startswith("#"):
            return "it has a $ref to another document"
        if _is_object(part) and not part.get("properties"):
            return "it has an object with no properties, for which the model could only write {}"
        joined = [each for each in part.get("allOf", ()) if isinstance(each, dict)]
        if len(joined) > 1 and any({"$ref", "anyOf", "allOf"} & each.keys() for each in joined):
            return "it has an allOf that joins a $ref, anyOf or allOf to another schema"
    return "it is recursive" if _is_recursive(fitted) else None


def _with_only_annotations(schema: Json, union: str) -> Json:
    """Nothing else may stand beside anyOf, so each alternative gets what they share."""
    own = {name: value for name, value in schema.items() if name in (*_ANNOTATIONS, *_DEFINITIONS)}
    shared = {name: value for name, value in schema.items() if name not in (*own, union, *_SAYS_NOTHING)}
    return own | {"anyOf": [_merged(shared, alternative) for alternative in schema[union]]}


def _merged(shared: Json, alternative: Any) -> Any:
    if not isinstance(alternative, dict) or "$ref" in alternative:
        return alternative
    merged = shared | alternative
    match shared, alternative:
        case {"properties": dict(first)}, {"properties": dict(second)}:
            merged["properties"] = first | second
    match shared, alternative:
        case {"required": list(names)}, {"required": list(more)}:
            merged["required"] = names + [name for name in more if name not in names]
    return merged


def _is_supported(name: str, value: Any) -> bool:
    match name:
        case "enum" if isinstance(value, list):
            return not any(isinstance(each, dict | list) for each in value)
        case "const":
            return not isinstance(value, dict | list)
        case "format":
            return value in _FORMATS
        case "pattern":
            return not _UNSUPPORTED_REGEX.search(str(value))
        case "minItems":
            return value in (0, 1)
    return name in _AS_THEY_ARE


def _is_object(schema: Json) -> bool:
    kind = schema.get("type")
    return kind == "object" or (isinstance(kind, list) and "object" in kind)


def _parts(schema: Any, *, named: tuple[str, ...] = ("properties", *_DEFINITIONS)) -> Iterator[Any]:
    yield schema
    if isinstance(schema, dict):
        children = [*schema.get("anyOf", ()), *schema.get("allOf", ())]
        children += [schema["items"]] if "items" in schema else []
        children += [child for name in named for child in schema.get(name, {}).values()]
        for child in children:
            yield from _parts(child, named=named)


def _is_recursive(schema: Json) -> bool:
    defined = {f"#/{name}/{key}": part for name in _DEFINITIONS for key, part in schema.get(name, {}).items()}
    references = {
        place: [str(each["$ref"]) for each in _parts(part, named=("properties",)) if "$ref" in each]
        for place, part in ({"#": schema} | defined).items()
    }
    try:
        TopologicalSorter(references).prepare()
    except CycleError:
        return True
    return False
