"""Where a model is served. An endpoint is plumbing: it resolves live, and editing it is not gated."""

from typing import Annotated, Literal

from pydantic import Field

from tiergate.api.base import DataKey, Json, Label, Model, ObjectName, keyed_by

HeaderName = Annotated[str, Field(max_length=128, pattern=r"^[A-Za-z0-9][-_.A-Za-z0-9]*$")]


class SecretKeyRef(Model):
    """One key of a Secret."""

    name: ObjectName = Field(description="A Secret in the runs namespace.")
    key: DataKey = Field(description="The key in that Secret.")


class Header(Model):
    """An HTTP header that is sent with each request."""

    name: HeaderName = Field(description="The header's name.")
    value: str = Field(
        max_length=2048,
        pattern=r"^([!-~]([ -~]*[!-~])?)?$",
        description="Its value. Whoever can read the catalog sees it, so it is no place for a key.",
    )


class Endpoint(Model):
    """A server that models are asked at, and how to talk to it."""

    name: Label = Field(description="The name by which tiers refer to this endpoint.")
    api: Literal["OpenAI", "Anthropic", "OpenAIResponses"] = Field(
        "OpenAI", description="The protocol that it speaks: chat completions, Messages or Responses."
    )
    url: str = Field(
        max_length=2048,
        pattern=r"^https?://[^\s/@?#]+(/[^\s?#]*)?$",
        description="The base URL, such as https://llm.example.com/v1, without credentials or a query.",
    )
    api_key_secret_ref: SecretKeyRef | None = Field(None, description="The key that eval Jobs send.")
    max_concurrency: int = Field(8, ge=1, le=256, description="Requests in flight per run.")
    api_key_header: HeaderName | None = Field(
        None,
        description="The header that carries the key, such as api-key on Azure. "
        "Default: Authorization, as a bearer token, for OpenAI's APIs, and x-api-key for Anthropic.",
    )
    headers: list[Header] = Field(
        default_factory=list,
        max_length=32,
        json_schema_extra=keyed_by("name"),
        description="Further headers that eval Jobs send.",
    )
    ca_bundle: str | None = Field(
        None,
        max_length=65536,
        pattern="-----BEGIN CERTIFICATE-----",
        description="PEM certificates that eval Jobs trust for this endpoint, in place of the system's.",
    )
    timeout_seconds: int = Field(120, ge=1, le=3600, description="How long one request may take.")
    max_retries: int = Field(
        4, ge=0, le=10, description="How often a request is sent again after a passing fault."
    )
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = Field(
        None,
        description="The chat completions parameter that carries request.maxOutputTokens. "
        "Default: max_completion_tokens on OpenAI's and Azure's own hosts, and max_tokens elsewhere.",
    )
    eval_parameters: Json = Field(
        default_factory=dict,
        description="Request parameters for evals alone, such as those that turn off a gateway's cache and "
        "fallbacks. They override a tier's, and null removes one.",
    )

    @property
    def base_url(self) -> str:
        """As the API's own client takes it, however much of the path `url` has."""
        url = self.url.rstrip("/")
        if self.api == "Anthropic":
            return url.removesuffix("/messages").removesuffix("/v1")
        return url.removesuffix("/chat/completions").removesuffix("/responses")
