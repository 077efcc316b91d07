"""A placement as LiteLLM's litellm_params, on one line of YAML."""

import sys
from collections.abc import Iterable

import yaml

from tiergate.api.base import Json
from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason

_ENVIRONMENT = "os.environ/"
_NO_KEY = "none"  # Without a value, LiteLLM would send the proxy's OPENAI_API_KEY to the endpoint.
_NOT_PARAMETERS = ("model", "messages", "stream")
_PROVIDERS = {"OpenAI": "openai/", "Anthropic": "anthropic/", "OpenAIResponses": "openai/responses/"}
_LIMITS = {"max_tokens", "max_completion_tokens"}
_BUILT_BY_LITELLM = ("system", "tools")


class _OneLine(yaml.SafeDumper):
    """Double quotes escape line breaks. JSON would not do: YAML 1.1 reads 1e-05 as text."""


_OneLine.add_representer(str, lambda out, text: out.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def route(placement: Placement, catalog: TierCatalog) -> str:
    """Raises Problem where the proxy would not call the model as the eval did."""
    endpoint = catalog.endpoint(placement.endpoint)
    if endpoint is None:
        raise Problem(Reason.ENDPOINT_NOT_FOUND, f"the endpoint {placement.endpoint} has left the catalog")
    parameters = {
        name: value
        for name, value in placement.parameters.items()
        if value is not None and name not in _NOT_PARAMETERS
    }
    headers = {header.name.lower(): header.value for header in endpoint.headers}
    if _reads_environment([parameters, headers]):
        raise Problem(
            Reason.VALUE_REFUSED,
            f"a parameter or header of the tier {placement.tier} starts with {_ENVIRONMENT}, "
            "which LiteLLM would replace with one of its variables",
        )
    key = _key(endpoint, catalog)
    if key and endpoint.api_key_header and endpoint.api_key_header.lower() != "authorization":
        headers[endpoint.api_key_header.lower()] = key
    removed = {name for name, value in placement.parameters.items() if value is None} - {*_NOT_PARAMETERS}
    params = _enforcing(parameters, removed, endpoint) | {
        "model": _PROVIDERS[endpoint.api] + placement.model,
        "api_base": endpoint.base_url,
        "api_key": key or _NO_KEY,
    }
    if headers:
        params["extra_headers"] = headers
    return _one_line(params)


def needs_callback(placement: Placement, catalog: TierCatalog) -> bool:
    """Whether LiteLLM by itself lets an agent override the tier's parameters."""
    endpoint = catalog.endpoint(placement.endpoint)
    fixed = [name for name, value in placement.parameters.items() if value is not None]
    return endpoint is not None and endpoint.api == "Anthropic" and bool({*fixed} - {*_NOT_PARAMETERS})


def reads_any(route: str, variables: Iterable[str]) -> bool:
    return any(f'"{_ENVIRONMENT}{name}"' in route for name in variables)


def _enforcing(parameters: Json, removed: set[str], endpoint: Endpoint) -> Json:
    """An agent's own parameters override a route's, but not its extra_body, which also goes unchecked."""
    params, enforced = {}, dict(parameters)
    if endpoint.api == "Anthropic":
        params = dict(parameters)  # All that LiteLLM's own /v1/messages reads.
        enforced = {name: value for name, value in parameters.items() if name not in _BUILT_BY_LITELLM}
        removed = removed - {"max_tokens"}  # The API requires it, so the eval sent the agent's.
        if "max_tokens" in parameters:  # extra_body may not raise it, and its other name wins over it.
            params["max_completion_tokens"] = enforced.pop("max_tokens")
    elif any(parameters.get(name) for name in _LIMITS):  # The eval sent the tier's limit and no other.
        removed = removed | (_LIMITS - parameters.keys())
    optional = {"extra_body": enforced, "additional_drop_params": sorted(removed)}
    return params | {name: value for name, value in optional.items() if value}


def _key(endpoint: Endpoint, catalog: TierCatalog) -> str | None:
    variables = catalog.spec.litellm.api_keys if catalog.spec.litellm else []
    name = next((variable.env for variable in variables if variable.endpoint == endpoint.name), None)
    if name is None and endpoint.api_key_secret_ref:
        raise Problem(
            Reason.KEY_NOT_NAMED, f"spec.litellm.apiKeys has no entry for the endpoint {endpoint.name}"
        )
    if name and endpoint.api == "Anthropic" and (endpoint.api_key_header or "").lower() == "authorization":
        raise Problem(
            Reason.VALUE_REFUSED, f"the Anthropic endpoint {endpoint.name} wants its key as a bearer token"
        )
    return _ENVIRONMENT + name if name else None


def _reads_environment(value: object) -> bool:
    """LiteLLM has no way to escape the prefix."""
    if isinstance(value, dict):
        return any(map(_reads_environment, value.values()))
    if isinstance(value, list):
        return any(map(_reads_environment, value))
    return isinstance(value, str) and value.startswith(_ENVIRONMENT)


def _one_line(value: Json) -> str:
    return yaml.dump(value, Dumper=_OneLine, default_flow_style=True, width=sys.maxsize).strip()
