"""API keys: that each is there before any model is paid for, and that none leaves the runner."""

from collections.abc import Mapping

from tiergate.api.names import key_variable
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.run_input import RunInput

_MASK = "[redacted]"
_SHORTEST_REAL_KEY = 16


class ApiKeys:
    """A run's keys, by endpoint."""

    def __init__(self, run_input: RunInput, keys: Mapping[str, str]) -> None:
        self._keys: dict[str, str] = {}
        for endpoint in run_input.endpoints:
            key, secret = keys.get(endpoint.name, "").strip(), endpoint.api_key_secret_ref
            if secret and not key:
                raise Problem(
                    Reason.KEY_MISSING,
                    f"the endpoint {endpoint.name} has no API key: {key_variable(endpoint.name)} "
                    f"(in a cluster, the key {secret.key} of the Secret {secret.name}) is empty or not set",
                )
            if not (key.isascii() and key.isprintable()):
                raise Problem(
                    Reason.KEY_INVALID,
                    f"the API key of the endpoint {endpoint.name} is not one line of ASCII",
                )
            if key:
                self._keys[endpoint.name] = key
        self._longest_first = sorted(self._keys.values(), key=len, reverse=True)

    def of(self, endpoint: str) -> str | None:
        return self._keys.get(endpoint)

    def scrub(self, reply: bytes) -> bytes:
        """Before a check can quote half of a key. A placeholder key, such as "none", may be a real word."""
        for key in self._longest_first:
            if len(key) >= _SHORTEST_REAL_KEY:
                reply = reply.replace(key.encode(), _MASK.encode())
        return reply

    def quote(self, text: str, limit: int) -> str:
        """Text from an endpoint, made fit for a report."""
        for key in self._longest_first:
            text = text.replace(key, _MASK)
        return text[:limit].encode(errors="replace").decode()
