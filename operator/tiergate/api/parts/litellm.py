"""The part of a TierCatalog that asks for aliases in a LiteLLM proxy."""

from pydantic import Field

from tiergate.api.base import Label, Model, keyed_by


class KeyVariable(Model):
    """Where the proxy finds one endpoint's key."""

    endpoint: Label = Field(description="One of the catalog's endpoints.")
    env: str = Field(
        max_length=253,
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$",
        description="The name of the proxy's environment variable that holds its key.",
    )


class LiteLLM(Model):
    """Asks for an alias for each of the catalog's agents."""

    enabled: bool = Field(description="Whether each agent gets the alias <namespace>.<agent> for its model.")
    api_keys: list[KeyVariable] = Field(
        default_factory=list,
        max_length=32,
        json_schema_extra=keyed_by("endpoint"),
        description="Where the proxy finds keys. Each endpoint with an apiKeySecretRef needs an entry.",
    )
