"""Messages and tools in OpenAI's chat shape, in which cases are written for every endpoint API."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Tag, WithJsonSchema, model_validator

from tiergate.api.base import Json, Model


def _tool_name(name: str) -> str:
    if not name or not name.isprintable() or name != name.strip():
        raise ValueError("expected a printable name with no space around it")
    return name


# The runner maps a name that a provider would refuse, there and back.
ToolName = Annotated[str, Field(max_length=128), AfterValidator(_tool_name)]


def _data_url(media_types: str, kind: str) -> AfterValidator:
    pattern = re.compile(rf"data:(?:{media_types});base64,[A-Za-z0-9+/]+={{0,2}}")

    def check(url: str) -> str:
        if not pattern.fullmatch(url) or len(url.partition(",")[2]) % 4:
            raise ValueError(f"expected {kind} as a whole data: URL in base64, since nothing is fetched")
        return url

    return AfterValidator(check)


class _Wire(Model):
    model_config = ConfigDict(alias_generator=None)


class TextPart(_Wire):
    """Text within a message."""

    type: Literal["text"] = "text"
    text: str


class _Attachment(_Wire):
    @property
    def url(self) -> str:
        raise NotImplementedError

    @property
    def media_type(self) -> str:
        return self.url[len("data:") : self.url.index(";")]

    @property
    def data(self) -> str:
        """In base64."""
        return self.url.partition(",")[2]


class ImageUrl(_Wire):
    """An image's bytes."""

    url: Annotated[str, _data_url("image/(?:png|jpeg|gif|webp)", "a PNG, JPEG, GIF or WebP image")]
    detail: Literal["auto", "low", "high", "original"] | None = None


class ImagePart(_Attachment):
    """An image within a message."""

    type: Literal["image_url"] = "image_url"
    image_url: ImageUrl

    @property
    def url(self) -> str:
        return self.image_url.url


class FileData(_Wire):
    """A PDF file's bytes."""

    file_data: Annotated[str, _data_url("application/pdf", "a PDF file")]
    filename: str | None = None


class FilePart(_Attachment):
    """A PDF file within a message."""

    type: Literal["file"] = "file"
    file: FileData

    @property
    def url(self) -> str:
        return self.file.file_data


Part = Annotated[TextPart | ImagePart | FilePart, Field(discriminator="type")]
Content = Annotated[
    Annotated[str, Tag("text")] | Annotated[list[Part], Field(min_length=1), Tag("parts")],
    Discriminator(lambda content: "parts" if isinstance(content, list) else "text"),
    WithJsonSchema({}),
]


class FunctionCall(_Wire):
    """Which tool was called, and with what."""

    name: ToolName = Field(description="The tool.")
    arguments: str = Field(description="A JSON object, as text.")


class MessageToolCall(_Wire):
    """A tool call in an assistant's turn."""

    id: str = Field(min_length=1, description="What the tool's turn refers to.")
    type: Literal["function"] = Field("function", description="The kind of call.")
    function: FunctionCall = Field(description="The tool and its arguments.")


class ChatMessage(_Wire):
    """One turn of a conversation."""

    role: Literal["user", "assistant", "system", "developer", "tool"] = Field(description="Who speaks.")
    content: Content | None = Field(
        None, description="What is said: text, or a list of text, image_url and file parts."
    )
    tool_calls: list[MessageToolCall] | None = Field(
        None, min_length=1, max_length=128, description="The calls of an assistant's turn."
    )
    tool_call_id: str | None = Field(None, description="The call that a tool's turn answers.")
    name: str | None = Field(None, description="The speaker's name, or the tool's.")
    phase: Literal["commentary", "final_answer"] | None = Field(
        None, description="What an assistant's turn was. Only the Responses API is sent it."
    )

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if (self.tool_calls or self.phase) and self.role != "assistant":
            raise ValueError(f"only an assistant's turn has {'tool_calls' if self.tool_calls else 'a phase'}")
        if self.content is None and not self.tool_calls:
            raise ValueError("a turn needs content")
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError("a tool's turn, and no other, has a tool_call_id")
        takes_attachments = self.role in ("user", "tool") or not isinstance(self.content, list)
        if not takes_attachments and not all(isinstance(part, TextPart) for part in self.parts):
            raise ValueError("only a user's or a tool's turn can hold an image or a file")
        return self

    @property
    def parts(self) -> list[TextPart | ImagePart | FilePart]:
        return [TextPart(text=self.content)] if isinstance(self.content, str) else list(self.content or ())

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content or () if isinstance(part, TextPart))

    @property
    def instructs(self) -> bool:
        return self.role in ("system", "developer")


def _allow_the_wrapper(schema: Json) -> None:
    flat = {"type": "object", "properties": dict(schema["properties"]), "required": schema.pop("required")}
    schema["properties"] |= {
        "type": {"type": "string", "enum": ["function"], "description": "As OpenAI's API has it."},
        "function": {**flat, "description": "The tool in OpenAI's wrapper, in place of the other fields."},
    }


class Tool(Model):
    """A tool that a model may call. It is written flat, or in OpenAI's wrapper."""

    model_config = ConfigDict(json_schema_extra=_allow_the_wrapper)

    name: ToolName = Field(description="The name by which the model calls it.")
    description: str = Field("", description="What the model is told about it.")
    parameters: Json = Field(
        default_factory=lambda: {"type": "object", "properties": {}},
        description="The JSON Schema of its arguments. Default: no arguments.",
    )
    strict: bool | None = Field(None, description="Asks the provider to hold the arguments to the schema.")

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, tool: Any) -> Any:
        if not isinstance(tool, dict):
            return tool
        if tool.get("type", "function") != "function":
            raise ValueError("only a tool of the type function can be offered")
        fields = {key: value for key, value in tool.items() if key != "type" and value is not None}
        if fields.keys() == {"function"} and isinstance(fields["function"], dict):
            return {key: value for key, value in fields["function"].items() if value is not None}
        return fields
