"""What every model shares: camelCase on the wire, bounded field types, and the canonical digest."""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

Json = dict[str, Any]


class Model(BaseModel):
    """The base of every model: frozen, strict about unknown fields, and camelCase on the wire."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,  # The runner uses few of the models, and its start-up time counts.
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. Unlike `model_copy`, it refuses a name that is no field."""
        if not changes.keys() <= self.__dict__.keys():
            raise TypeError(
                f"{type(self).__name__} has no field {min(changes.keys() - self.__dict__.keys())}"
            )
        return self.model_copy(update=changes)

    def to_json(self) -> Json:
        """Unset optional fields are left out. A null inside free-form data stays."""
        return self.model_dump(mode="json", exclude_none=True)


def cel(*rules: tuple[str, str]) -> ConfigDict:
    """A model config that adds (rule, message) pairs to the CRD schema."""
    validations: list[Any] = [{"rule": rule, "message": message} for rule, message in rules]
    return ConfigDict(json_schema_extra={"x-kubernetes-validations": validations})


def keyed_by(key: str) -> Json:
    """Schema marks that make the API server refuse two list items with the same key."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION = r"^([0-9]{1,5}[dhms]){1,4}$"


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not isinstance(value, str) or not re.fullmatch(_DURATION, value):
        raise ValueError("expected a duration such as 90s, 30m, 24h or 7d")
    return timedelta(seconds=sum(int(n) * _UNIT_SECONDS[unit] for n, unit in re.findall(r"(\d+)(\w)", value)))


def format_duration(value: timedelta) -> str:
    rest, text = int(value.total_seconds()), ""
    for unit, size in _UNIT_SECONDS.items():
        count, rest = divmod(rest, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def format_time(value: datetime) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": _DURATION, "maxLength": 24}),
]
Time = Annotated[AwareDatetime, PlainSerializer(format_time, when_used="json")]
Label = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")]
DataKey = Annotated[str, Field(max_length=253, pattern=r"^[-._a-zA-Z0-9]+$")]
TierName = Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$")]
ModelName = Annotated[str, Field(max_length=253, pattern=r"^[!-~]([ -~]*[!-~])?$")]
ShortText = Annotated[str, Field(max_length=253)]

MESSAGE_LIMIT = 1000  # An Event's message holds 1 kB.


def clip(text: str, limit: int = MESSAGE_LIMIT) -> str:
    """One printable line of at most `limit` bytes."""
    head = text[: limit + 1]
    line = head if head.isprintable() else "".join(c if c.isprintable() else " " for c in head)
    encoded = line.encode()
    return line if len(encoded) <= limit else encoded[: limit - 3].decode(errors="ignore") + "..."


Message = Annotated[str, Field(max_length=MESSAGE_LIMIT), BeforeValidator(lambda text: clip(str(text)))]


def _whole_floats_as_ints(value: Any) -> Any:
    # The API server stores 1.0 as 1, and a digest must not depend on the way that a manifest took.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {key: _whole_floats_as_ints(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_floats_as_ints(item) for item in value]
    return value


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def canonical_json(value: Any) -> str:
    text = _encode(value)
    # A whole float is written as 1.0 or 1e+16, and most values have none.
    return _encode(_whole_floats_as_ints(value)) if ".0" in text or "e+" in text else text


def digest_bytes(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_of(value: Any) -> str:
    return digest_bytes(canonical_json(value).encode())


def explain(error: ValidationError) -> str:
    """The first fault and where it is. It leaves out the value, which may be a prompt."""
    first = error.errors(include_url=False, include_input=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    message = first["msg"].removeprefix("Value error, ")
    return f"{path}: {message}" if path else message
