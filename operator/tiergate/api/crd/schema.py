"""Turns a pydantic model into the structural schema that a CRD needs: no $ref, no typed anyOf."""

from collections.abc import Mapping
from inspect import cleandoc

from pydantic import BaseModel

from tiergate.api.base import Json

FREE_FORM = "x-kubernetes-preserve-unknown-fields"


def structural_schema(model: type[BaseModel], overrides: Mapping[str, Json] | None = None) -> Json:
    """`overrides` gives finished schemas for nested models, by class name."""
    schema = model.model_json_schema(by_alias=True)
    return _Converter(schema.pop("$defs", {}), overrides or {}).convert(schema)


def _without_defaults(node: Json) -> Json:
    """GitOps tools compare an atomic list whole, so a default inside one would be a diff for ever."""
    bare = {key: value for key, value in node.items() if key != "default"}
    if "properties" in node:
        bare["properties"] = {name: _without_defaults(field) for name, field in node["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in node:
            bare[key] = _without_defaults(node[key])
    return bare


class _Converter:
    def __init__(self, definitions: Json, overrides: Mapping[str, Json]) -> None:
        self._definitions = definitions
        self._overrides = overrides

    def convert(self, source: Json) -> Json:
        node = {key: value for key, value in source.items() if key != "title"}
        if node.get("default", "") is None:
            del node["default"]
        if "description" in node:
            node["description"] = " ".join(cleandoc(node["description"]).split())
        if "$ref" in node:
            name = node.pop("$ref").rsplit("/", 1)[1]
            return {**(self._overrides.get(name) or self.convert(self._definitions[name])), **node}
        if "anyOf" in node:
            options = [option for option in node.pop("anyOf") if option.get("type") != "null"]
            return {**(self.convert(options[0]) if len(options) == 1 else {FREE_FORM: True}), **node}
        if "type" not in node:
            return {**node, FREE_FORM: True}
        if "const" in node:
            node["enum"] = [node.pop("const")]
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if exclusive in node:
                node[bound], node[exclusive] = node[exclusive], True
        if node.get("maximum", 0) % 1:
            # Given a whole number, the API server rounds the bound down, and says "less than or equal to 0".
            most = node.pop("maximum")
            sign, words = ("<", "less than") if node.pop("exclusiveMaximum", False) else ("<=", "at most")
            node["x-kubernetes-validations"] = [
                {"rule": f"self {sign} {most}", "message": f"must be {words} {most}"}
            ]
        if "items" in node:
            node["items"] = self.convert(node["items"])
            if node.get("x-kubernetes-list-type") != "map":
                node["items"] = _without_defaults(node["items"])
        return self._object(node) if node["type"] == "object" else node

    def _object(self, node: Json) -> Json:
        node.pop("propertyNames", None)
        values = node.pop("additionalProperties", False)
        if patterns := node.pop("patternProperties", None):
            values = next(iter(patterns.values()))
        if "properties" in node:
            node["properties"] = {name: self.convert(field) for name, field in node["properties"].items()}
        elif isinstance(values, dict) and values:
            node["additionalProperties"] = self.convert(values)
        else:
            node[FREE_FORM] = True
        return node
