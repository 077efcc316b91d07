"""Talks to one placement's model."""

from contextlib import suppress
from functools import partial

from pydantic_core import to_json

from tiergate.api.base import Json
from tiergate.api.endpoint import Endpoint
from tiergate.api.evalset import ChatMessage, Request
from tiergate.evals.checks.base import Reply, ToolCall
from tiergate.evals.checks.prompt import as_text
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.faults import RequestError, UnusableReply, fault_inside
from tiergate.runner.http.connection import Connection, json_or_text
from tiergate.runner.http.transport import HttpReply
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.identity import tier_model_behind
from tiergate.runner.models.protocols import PROTOCOLS
from tiergate.runner.models.protocols.base import Malformed, Turn

_NO_RESULT = {"error": "The tool has no result for this request."}
_NAME_LENGTH = 253
_LIMIT_FIELDS = {"max_tokens", "max_completion_tokens"}


def connect(endpoint: Endpoint, key: str | None, ledger: RunBudget) -> Connection:
    protocol = PROTOCOLS[endpoint.api](endpoint)
    key_header = (endpoint.api_key_header or "").lower()
    headers = protocol.headers(None if key_header else key)
    headers |= {header.name.lower(): header.value for header in endpoint.headers}
    if key and key_header:
        headers[key_header] = f"Bearer {key}" if key_header == "authorization" else key
    return Connection(
        "the endpoint",
        protocol.url,
        limits=endpoint,
        ledger=ledger,
        headers=headers,
        ca_bundle=endpoint.ca_bundle,
    )


class Chat:
    def __init__(
        self,
        target: ResolvedModel,
        request: Request,
        *,
        connection: Connection,
        account: UsageMeter,
        keys: ApiKeys,
    ) -> None:
        self._target = target
        self._request = request
        self._connection = connection
        self._account = account
        self._keys = keys
        self._protocol = PROTOCOLS[target.endpoint.api](target.endpoint)
        parameters = request.parameters | target.placement.parameters | target.endpoint.eval_parameters
        body = self._protocol.body(request, parameters) | {"model": target.placement.model, "stream": None}
        self._body = {name: value for name, value in body.items() if value is not None}

    async def ask(self, conversation: list[ChatMessage], tool_results: Json) -> Reply:
        """Raises Fault, or Halted."""
        messages = self._protocol.opening(self._request)
        messages += [{"role": message.role, "content": message.content} for message in conversation]
        steps: list[list[ToolCall]] = []
        try:
            while (turn := await self._take_turn(messages)).calls:
                steps.append(turn.calls)
                if not self._request.tools:
                    raise UnusableReply("the model called a tool, and none was offered", turn.text)
                if self._request.max_steps == 1:  # Such an eval is about the first move alone.
                    break
                if len(steps) == self._request.max_steps:
                    raise UnusableReply(f"the model still called tools after {len(steps)} steps", turn.text)
                results = [as_text(tool_results.get(call.name, _NO_RESULT)) for call in turn.calls]
                messages += [turn.message, *self._protocol.tool_results(turn, results)]
        except UnusableReply as fault:
            fault.steps = steps
            raise
        reply = Reply(turn.text, steps)
        # A check that only forbids things would pass an empty reply.
        if not steps and not reply.answer:
            raise UnusableReply("the reply is empty", turn.text)
        return reply

    async def relay(self, body: Json) -> bytes:
        """A harness's own request, under the tier's parameters. Raises Fault, or Halted."""
        target = self._target
        fixed = target.placement.parameters | target.endpoint.eval_parameters
        # Some servers match names in any letter case, and OpenAI refuses both limits at once.
        taken = {name.casefold() for name in fixed}
        taken |= _LIMIT_FIELDS if any(fixed.get(name) for name in _LIMIT_FIELDS) else set()
        own = {name: value for name, value in body.items() if name.casefold() not in taken}
        if (limit := own.pop("max_tokens", None)) is not None:
            own = self._protocol.body(Request.model_construct(max_output_tokens=limit), {}) | own
        merged = own | fixed | {"model": target.placement.model, "stream": None}
        sent = to_json({name: value for name, value in merged.items() if value is not None})

        def read(response: HttpReply) -> bytes:
            with suppress(UnusableReply):  # Scoring a refusal or a cut-off reply is the harness's business.
                self._read(sent, response)
            return self._keys.scrub(response.content)

        return await self._connection.post(sent, read)

    async def _take_turn(self, messages: list[Json]) -> Turn:
        sent = to_json(self._body | {"messages": messages})
        return await self._connection.post(sent, partial(self._read, sent))

    def _read(self, sent: bytes, response: HttpReply) -> Turn:
        reply = json_or_text(self._keys.scrub(response.content))
        try:
            if not isinstance(reply, dict):
                raise Malformed
            usage = reply.get("usage")
            tokens_in, tokens_out = self._protocol.tokens(usage) if isinstance(usage, dict) else (0, 0)
            self._account.charge(
                sent=sent, received=response.content, input_tokens=tokens_in, output_tokens=tokens_out
            )
            if reply.get("error"):
                raise fault_inside(self._connection.who, reply["error"])
            self._check_who_answered(str(reply.get("model") or ""), response.headers)
            return self._protocol.read(reply)
        except Malformed:
            reason = f"the endpoint's answer is not a reply of the {self._target.endpoint.api} API"
            raise RequestError(reason, as_text(reply)) from None

    def _check_who_answered(self, model: str, headers: dict[str, str]) -> None:
        model = self._keys.quote(model, _NAME_LENGTH)
        self._account.answered_by(model)
        if headers.get("x-litellm-attempted-fallbacks", "0") not in ("0", ""):
            raise RequestError(
                "a fallback answered in the model's place; turn fallbacks off with evalParameters"
            )
        asked, others = self._target.placement.model, self._target.other_models
        for name in (model, headers.get("x-litellm-model-group", "")[:_NAME_LENGTH]):
            if other := tier_model_behind(name, asked=asked, others=others):
                raise RequestError(f"another tier's model, {other}, answered in place of {asked}")
