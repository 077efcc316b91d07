"""Tools and JSON Schemas as SDKs write them, and the order in which their properties reach a model."""

from typing import Any

from tiergate.api.base import Json
from tiergate.evals.casefiles.messages import first_of

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")
_TYPE_NAMES = {"dict": "object", "float": "number", "tuple": "array", "list": "array", "int": "integer"}
_TYPE_NAMES |= {"str": "string", "bool": "boolean", "double": "number", "long": "integer"}


def flat_tools(tools: Any) -> list[Json]:
    """From OpenAI's, Anthropic's, Gemini's and MCP's shapes. Raises ValueError."""
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise ValueError("tools must be a list of objects")
    flat = []
    for tool in tools:
        if declared := first_of(tool, "function_declarations", "functionDeclarations"):
            for each in flat_tools(declared):
                flat.append({key: json_schema(v) if key == "parameters" else v for key, v in each.items()})
            continue
        inner = tool.get("function") or tool
        is_function = tool.get("type") in (None, "function") or "input_schema" in tool
        if not is_function or not isinstance(inner, dict) or not inner.get("name"):
            raise ValueError(
                "a tool is not a function with a name, such as one that the provider runs itself"
            )
        fields = {key: inner.get(key) for key in ("name", "description", "strict")}
        fields["parameters"] = first_of(inner, *_SCHEMA_KEYS)
        flat.append({key: value for key, value in fields.items() if value is not None})
    return flat


def json_schema(schema: Any) -> Any:
    """With JSON Schema's names for types, in place of Python's or Gemini's."""
    if not isinstance(schema, dict):
        return [json_schema(item) for item in schema] if isinstance(schema, list) else schema
    result = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        result["type"] = _TYPE_NAMES.get(kind.lower(), kind.lower())
        if result["type"] == "any":
            del result["type"]
    if isinstance(schema.get("properties"), dict):
        result["properties"] = {name: json_schema(each) for name, each in schema["properties"].items()}
    return result | {key: json_schema(schema[key]) for key in ("items", "anyOf") if key in schema}


def schema_in(document: Any) -> Json:
    """The schema by itself, or from a response_format. Raises ValueError."""
    if isinstance(document, dict) and document.get("type") == "json_schema":
        document = document.get("json_schema", document)
    if isinstance(document, dict) and isinstance(document.get("schema"), dict):
        document = document["schema"]
    if not isinstance(document, dict) or not document:
        raise ValueError("expected a JSON Schema, which is an object")
    return document


def in_required_order(schema: Any) -> Any:
    """The API server sorts an inline object's keys but keeps a list, so `required` gives the order."""
    if not isinstance(schema, dict):
        return [in_required_order(item) for item in schema] if isinstance(schema, list) else schema
    result = {key: in_required_order(value) for key, value in schema.items()}
    properties, required = result.get("properties"), result.get("required")
    if isinstance(properties, dict) and isinstance(required, list):
        first = [name for name in required if isinstance(name, str) and name in properties]
        result["properties"] = {name: properties[name] for name in first} | properties
    return result
