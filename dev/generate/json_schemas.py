"""A CRD as a JSON Schema, for editors and kubeconform. It refuses unknown fields, as kubectl does."""

_FREE_FORM = "x-kubernetes-preserve-unknown-fields"
_TEXT_MAP = {"type": ["object", "null"], "additionalProperties": {"type": "string"}}


def json_schema(crd):
    spec, [version] = crd["spec"], crd["spec"]["versions"]
    schema = _converted(version["schema"]["openAPIV3Schema"])
    fields = schema["properties"]
    fields["apiVersion"] = {"enum": [f"{spec['group']}/{version['name']}"]}
    fields["kind"] = {"enum": [spec["names"]["kind"]]}
    fields["metadata"] = {
        "type": "object",
        "properties": {"name": {"type": "string"}, "labels": _TEXT_MAP, "annotations": _TEXT_MAP},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": spec["names"]["kind"],
        **schema,
        "required": ["apiVersion", "kind", "metadata", "spec"],
    }


def _converted(source, optional=False):
    node = {key: value for key, value in source.items() if key != "nullable" and not key.startswith("x-")}
    # The API server reads an optional key with nothing after it as absent.
    if "type" in node and (optional or source.get("nullable")):
        node["type"] = [node["type"], "null"]
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.pop(exclusive, False):
            node[exclusive] = node.pop(bound)
    for key in ("items", "additionalProperties"):
        if key in node:
            node[key] = _converted(node[key])
    if "properties" in node:
        required = node.get("required", [])
        node["properties"] = {
            name: _converted(field, name not in required) for name, field in node["properties"].items()
        }
        node.setdefault("additionalProperties", bool(source.get(_FREE_FORM)))
    return node
