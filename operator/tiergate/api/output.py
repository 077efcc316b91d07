"""The base class of what commands print with -o json and -o yaml."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from tiergate.api.base import Json, Model, format_time

T = TypeVar("T")


class OutputModel(Model):
    """A command's result. Every field is printed, as null if unset; API models in it print as stored."""

    def to_json(self) -> Json:
        fields = type(self).model_fields
        return {field.alias or name: as_json(getattr(self, name)) for name, field in fields.items()}


class Items(OutputModel, Generic[T]):
    """A list of results, under the key that kubectl uses."""

    items: list[T]


def as_json(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return format_time(value) if isinstance(value, datetime) else value
