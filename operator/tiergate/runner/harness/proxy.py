"""The one way from a harness to a model: a loopback server that serves one side, and one model."""

import logging
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from tiergate.api.base import Json, clip
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.runner.budget import RunBudget
from tiergate.runner.faults import RequestError, RunStopped, UnusableReply
from tiergate.runner.harness.requests import forbidden
from tiergate.runner.harness.results.base import lapse_mark
from tiergate.runner.harness.streams import as_events
from tiergate.runner.http.connection import json_or_text
from tiergate.runner.models.chat import Chat

_PATHS = {"OpenAI": "/v1/chat/completions", "Anthropic": "/v1/messages", "OpenAIResponses": "/v1/responses"}
_REQUEST_MIB = 8
_DEFAULTS = {"n": (None, 1), "background": (None, False)}  # Clients spell these out.
# For a lapse, the code and the words by which clients know a provider's own error.
_AS_PROVIDERS_SAY = {
    "TooLong": ("context_length_exceeded", "prompt is too long"),
    "Filtered": ("content_filter", "blocked by content filtering policy"),
}


class Proxy:
    """Checks each request of a harness, and relays it with the key and the tier's parameters."""

    def __init__(self, target: ResolvedModel, chat: Chat, ledger: RunBudget) -> None:
        self._model, self._api = target.placement.model, target.endpoint.api
        self._chat, self._ledger = chat, ledger
        self._token = secrets.token_hex(16)  # Not the key: it is worth nothing once this side has run.
        self.endpoint_said = ""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[dict[str, str]]:
        """Yields the environment that leads a harness here."""
        # aiohttp would quote a malformed request in the runner's log, which no harness may write.
        silent = logging.Logger("proxy", logging.CRITICAL + 1)
        handler = web.Server(self._handle, access_log=None, logger=silent)
        server = web.ServerRunner(handler, shutdown_timeout=0.1)
        await server.setup()
        try:
            listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
            await web.SockSite(server, listener).start()
            root = f"http://127.0.0.1:{listener.getsockname()[1]}"
            yield {
                "TIERGATE_MODEL": self._model,
                "TIERGATE_API": self._api,
                "TIERGATE_BASE_URL": f"{root}/v1",
                "TIERGATE_API_KEY": self._token,
                "OPENAI_BASE_URL": f"{root}/v1",
                "OPENAI_API_KEY": self._token,
                "ANTHROPIC_BASE_URL": root,
                "ANTHROPIC_API_KEY": self._token,
            }
        finally:
            await server.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        given = request.headers.get("x-api-key") or request.headers.get("authorization", "")
        if not secrets.compare_digest(given.split(" ")[-1].encode(errors="replace"), self._token.encode()):
            return _error(401, "send TIERGATE_API_KEY as the API key")
        if request.method != "POST":
            return _error(404, f"only POST {_PATHS[self._api]} is served")
        if request.path != _PATHS[self._api]:
            return self._refuse(f"posted to {clip(request.path, 60)}, and only {_PATHS[self._api]} is served")
        try:
            body = json_or_text(await request.clone(client_max_size=_REQUEST_MIB << 20).read())
        except web.HTTPRequestEntityTooLarge:
            return self._refuse(f"sent a request of more than {_REQUEST_MIB} MiB")
        except ConnectionError:
            return _error(400, "the request is cut short")
        if not isinstance(body, dict):
            return self._refuse("sent a request that is not a JSON object")
        body = {name: value for name, value in body.items() if value not in _DEFAULTS.get(name, ())}
        streams = bool(body.pop("stream", False))
        body.pop("stream_options", None)
        if fault := forbidden(body, self._model):
            return self._refuse(fault)
        return await self._forward(body, streams=streams)

    async def _forward(self, body: Json, *, streams: bool) -> web.Response:
        try:
            reply = await self._chat.relay(body)
        except RunStopped:
            return _error(403, "the run has stopped")
        except UnusableReply as fault:
            code, words = _AS_PROVIDERS_SAY.get(fault.lapse or "", (None, fault.reason))
            return _error(400, f"{words} {lapse_mark(fault.lapse or 'Malformed')}", code)
        except RequestError as fault:
            # A harness might score this as a wrong answer, which would lower the baseline.
            self.endpoint_said = self.endpoint_said or fault.excerpt
            self._ledger.stop("EndpointError", fault.reason)
            return _error(403, fault.reason)
        if streams:
            return web.Response(
                body=as_events(self._api, json_or_text(reply)), content_type="text/event-stream"
            )
        return web.Response(body=reply, content_type="application/json")

    def _refuse(self, fault: str) -> web.Response:
        self._ledger.stop("HarnessRefused", f"the harness {fault}")
        return _error(403, f"the harness {fault}")


def _error(status: int, message: str, code: str | None = None) -> web.Response:
    """In a shape that the clients of each API read. It never holds the endpoint's own words."""
    error = {"type": "invalid_request_error", "code": code, "message": f"tiergate: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
