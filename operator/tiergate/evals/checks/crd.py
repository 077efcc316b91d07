"""One CRD schema for all check types, since a structural schema has no unions."""

from collections import defaultdict

from tiergate.api.base import Json
from tiergate.api.crd.schema import structural_schema
from tiergate.evals.checks.base import Check


def _requirement(cls: type[Check], name: str) -> Json:
    if cls.value_field == name:
        rule, needs = f"has(self.{name}) != has(self.valueFrom)", f"either {name} or valueFrom"
    else:
        rule, needs = f"has(self.{name})", name
    return {"rule": f"self.type != '{cls.type}' || {rule}", "message": f"{cls.type} needs {needs}"}


def merged_schema(classes: list[type[Check]]) -> Json:
    properties: Json = {}
    meanings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    rules = []
    for cls in classes:
        schema = structural_schema(cls)
        for name, field in schema["properties"].items():
            field.pop("default", None)  # The API server would add it to checks of every type.
            meanings[name][field.pop("description")].append(cls.type)
            if properties.setdefault(name, field) != field:
                raise TypeError(f"check types disagree on the schema of {name}")
            # CEL cannot see a field that has no type, or a list of such items.
            if name in schema.get("required", []) and "type" in field.get("items", field):
                rules.append(_requirement(cls, name))
    for name, field in properties.items():
        field["description"] = " ".join(f"{', '.join(by)}: {text}" for text, by in meanings[name].items())
    properties["value"]["nullable"] = True
    filled = ", ".join(sorted({cls.value_field for cls in classes if cls.value_field}))
    return {
        "type": "object",
        "required": ["type"],
        "properties": {
            "type": {
                "type": "string",
                "enum": [cls.type for cls in classes],
                "maxLength": max(len(cls.type) for cls in classes),
                "description": "The kind of check.",
            },
            "valueFrom": {
                "type": "string",
                "maxLength": 253,
                "description": f"A key of the case's data, or a column of its file, that supplies: {filled}.",
            },
            **properties,
        },
        "x-kubernetes-validations": rules,
    }
