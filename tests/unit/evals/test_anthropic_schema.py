import pytest
from anthropic import transform_schema

from tiergate.evals.anthropic_schema import for_anthropic, refused_by_anthropic

TEXT = {"type": "string"}


def having(**properties):
    return {"type": "object", "properties": properties}


def without_descriptions(schema):
    if isinstance(schema, list):
        return [without_descriptions(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {key: without_descriptions(value) for key, value in schema.items() if key != "description"}


@pytest.mark.parametrize(
    "schema",
    [
        having(n={"type": "integer", "minimum": 0, "multipleOf": 2}) | {"required": ["n"]},
        having(minimum=TEXT | {"maxLength": 9, "format": "iban"}, day=TEXT | {"format": "date"}),
        having(rows={"type": "array", "items": having(a=TEXT), "minItems": 2, "uniqueItems": True}),
        having(rows={"type": "array", "items": TEXT, "minItems": 1}) | {"additionalProperties": True},
        having(either={"oneOf": [having(a=TEXT), {"type": "null"}]}),
        having(owner={"$ref": "#/$defs/Owner"}) | {"$defs": {"Owner": having(name=TEXT)}},
        having(maybe=having(a=TEXT) | {"type": ["object", "null"]}, risk={"enum": ["low", None]}),
    ],
)
def test_a_schema_is_fitted_as_the_official_sdk_fits_it(schema):
    assert without_descriptions(for_anthropic(schema)) == without_descriptions(transform_schema(schema))
    assert refused_by_anthropic(schema) is None


def test_the_model_is_told_of_what_is_left_out_and_properties_keep_their_order():
    schema = having(z=TEXT | {"description": "A code.", "pattern": r"\bx", "maxLength": 4}, a=TEXT)
    fitted = for_anthropic(schema)["properties"]
    assert list(fitted) == ["z", "a"]
    assert fitted["z"] == TEXT | {"description": 'A code.\n\n{"pattern": "\\\\bx", "maxLength": 4}'}


def test_what_stands_beside_a_union_goes_into_each_alternative():
    schema = having(a=TEXT, b=TEXT) | {"required": ["a"], "oneOf": [{"required": ["b"]}, having(c=TEXT)]}
    first, second = for_anthropic(schema)["anyOf"]
    assert (first["required"], list(second["properties"])) == (["a", "b"], ["a", "b", "c"])
    assert list(for_anthropic(schema)) == ["anyOf"]


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        (having(next={"$ref": "#"}), "recursive"),
        (
            {
                "$ref": "#/$defs/A",
                "$defs": {"A": having(b={"$ref": "#/$defs/B"}), "B": {"$ref": "#/$defs/A"}},
            },
            "recursive",
        ),
        (having(a={"$ref": "other.json"}), "another document"),
        (having(anything={}), "no type"),
        (having(anything=True), "no type"),
        (having(labels={"type": "object", "additionalProperties": TEXT}), "no properties"),
        (having(a={"allOf": [{"$ref": "#/$defs/A"}, TEXT]}) | {"$defs": {"A": TEXT}}, "allOf"),
    ],
)
def test_what_cannot_be_fitted_is_named(schema, fault):
    assert fault in refused_by_anthropic(schema)
