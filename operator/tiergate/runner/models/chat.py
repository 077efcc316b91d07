"""Talks to one placement's model."""

import json
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import Any, TypeVar

from pydantic_core import to_json

from tiergate.api.base import Json
from tiergate.api.evalset import Case, ChatMessage, Request
from tiergate.api.parts.endpoint import Endpoint
from tiergate.evals.checks.base import Reply, ToolCall
from tiergate.evals.checks.prompt import Prompt, as_text, prompt_for, tool_result
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.thoughts import visible
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.faults import BadRequest, Cached, RequestError, UnusableReply, lapsed
from tiergate.runner.http.connection import Connection, json_or_text
from tiergate.runner.http.errors import fault_inside
from tiergate.runner.http.pacing import Lane
from tiergate.runner.http.transport import HttpReply
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.identity import NAME_LENGTH, check_fresh, check_who_answered
from tiergate.runner.models.parameters import explained, for_api
from tiergate.runner.models.protocols import PROTOCOLS
from tiergate.runner.models.protocols.base import Malformed, Turn, cached_tokens, is_unicode
from tiergate.runner.models.protocols.openai import LIMIT_FIELDS
from tiergate.runner.models.tool_names import ToolNames

Ask = Callable[[Case], Awaitable[Reply]]

T = TypeVar("T")

_NO_RESULT = {"error": "The tool has no result for this request."}
_PAST_LITELLMS_CACHE = {"cache": {"no-cache": True, "no-store": True}}
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))


def connect(endpoint: Endpoint, key: str | None, ledger: RunBudget, lane: Lane | None = None) -> Connection:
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
        lane=lane,
    )


class Chat:
    """Asks one model, under its tier's parameters. Its methods raise RequestError or RunStopped."""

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
        self._fixed = target.placement.parameters | target.endpoint.eval_parameters
        self._own = self._unless_fixed(request.parameters)
        spelled = for_api(target.endpoint.api, self._own, self._fixed)
        self._parameters = self._protocol.limit(
            request.max_output_tokens, self._unless_fixed(self._protocol.defaults) | spelled
        )
        self._against_the_cache: Json = {}

    async def ask_case(self, case: Case) -> Reply:
        def result_of(call: ToolCall) -> Any:
            return tool_result(case, call.name, call.arguments, _NO_RESULT)

        return await self._converse(prompt_for(self._request, case), result_of)

    async def ask(self, conversation: list[ChatMessage]) -> Reply:
        """One reply to turns that are no case's, such as those for a judge."""
        prompt = Prompt(system=None, messages=conversation, tools=[], response_schema=None, max_steps=1)
        return await self._converse(prompt, lambda _: _NO_RESULT)

    async def relay(self, body: Json) -> bytes:
        """A harness's own request. Scoring a refusal or a cut-off reply is the harness's business."""
        own = self._unless_fixed(self._protocol.defaults | body)
        if (limit := own.pop("max_tokens", None)) is not None:
            own = self._protocol.limit(limit, own)

        def read(sent: bytes, response: HttpReply) -> bytes:
            reply = self._accept(sent, response)
            try:
                turn = self._turn_in(reply)
                if not turn.calls and _is_blank(turn.text):
                    raise lapsed("Empty")
            except UnusableReply as fault:
                self._account.lapsed(fault.lapse)
            return self._keys.scrub(response.content)

        try:
            return await self._post(own | self._fixed, read)
        except UnusableReply as fault:
            self._account.lapsed(fault.lapse)
            raise

    def _unless_fixed(self, parameters: Json) -> Json:
        """Some servers match names in any letter case, and OpenAI refuses both limits at once."""
        taken = {name.casefold() for name in self._fixed}
        taken.update(LIMIT_FIELDS if any(self._fixed.get(name) for name in LIMIT_FIELDS) else ())
        return {name: value for name, value in parameters.items() if name.casefold() not in taken}

    async def _converse(self, prompt: Prompt, result_of: Callable[[ToolCall], Any]) -> Reply:
        names = ToolNames(prompt)
        body = self._protocol.body(names.as_sent(prompt), self._parameters)
        if "tool_choice" in body:
            body["tool_choice"] = names.choice_as_sent(body["tool_choice"])
        steps: list[list[ToolCall]] = []
        earlier: list[str] = []
        try:
            while (turn := await self._post(body, self._read)).calls:
                steps.append([names.as_written(call) for call in turn.calls])
                if not prompt.tools:
                    raise UnusableReply("the model called a tool, and none was offered", turn.text)
                if prompt.max_steps == 1:  # Such an eval is about the first move alone.
                    return Reply(turn.text, steps)
                if len(steps) == prompt.max_steps:
                    reason = f"the model still called tools after {len(steps)} steps"
                    raise UnusableReply(reason, turn.text, lapse="OutOfSteps")
                earlier.append(turn.text)
                results = self._protocol.tool_results(turn, [as_text(result_of(call)) for call in steps[-1]])
                body[self._protocol.conversation_field] += [*turn.echo, *results]
            if _is_blank(turn.text):  # A check that only forbids things would pass it.
                raise lapsed("Empty", turn.text)
        except UnusableReply as fault:
            fault.steps = steps
            raise
        except BadRequest as fault:
            raise explained(
                fault, self._target.endpoint.api, self._own, self._target.placement.tier
            ) from None
        return Reply(turn.text, steps, [text for text in (*earlier, *turn.asides) if text.strip()])

    async def _post(self, body: Json, read: Callable[[bytes, HttpReply], T]) -> T:
        whole = self._against_the_cache | body | {"model": self._target.placement.model, "stream": None}
        sent = to_json({name: value for name, value in whole.items() if value is not None})

        def read_if_fresh(response: HttpReply) -> T:
            # On this API LiteLLM marks no hit, so only an answer that was asked for afresh is known to be so.
            may_hide_a_hit = self._target.endpoint.api == "Anthropic" and "cache" not in whole
            if may_hide_a_hit and "x-litellm-model-group" in response.headers:
                Context().run(self._accept, sent, response)  # On the bill, and no part of any answer's cost.
                raise Cached(by_litellm=True)
            check_fresh(response.headers)
            return read(sent, response)

        try:
            return await self._connection.post(sent, read_if_fresh, self._account)
        except Cached as fault:
            if not fault.by_litellm or "cache" in whole:
                raise
        self._against_the_cache = _PAST_LITELLMS_CACHE
        return await self._post(body, read)

    def _read(self, sent: bytes, response: HttpReply) -> Turn:
        return self._turn_in(self._accept(sent, response))

    def _accept(self, sent: bytes, response: HttpReply) -> Any:
        """Charges for the reply, and returns it unless it is an error or another model's."""
        reply, is_broken = _parsed(self._keys.scrub(response.content))
        if not isinstance(reply, dict):
            return reply
        usage = reply.get("usage")
        tokens_in, tokens_out = self._protocol.tokens(usage) if isinstance(usage, dict) else (0, 0)
        self._account.charge(
            sent=sent,
            received=response.content,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cached_tokens=cached_tokens(usage) if isinstance(usage, dict) else 0,
            seconds=response.seconds,
        )
        if reply.get("error"):
            raise fault_inside(self._connection.who, reply["error"])
        model = self._keys.quote(str(reply.get("model") or ""), NAME_LENGTH)
        self._account.answered_by(model)
        self._account.answered_by(
            self._keys.quote(response.headers.get("x-litellm-model-name", ""), NAME_LENGTH)
        )
        check_who_answered(self._target, model, response.headers)
        if is_broken:
            said = response.content.decode(errors="replace")
            raise UnusableReply("the reply has half of a surrogate pair", said, lapse="Malformed")
        return reply

    def _turn_in(self, reply: Any) -> Turn:
        try:
            if not isinstance(reply, dict):
                raise Malformed
            return self._protocol.read(reply)
        except Malformed:
            reason = f"the endpoint's answer is not a reply of the {self._target.endpoint.api} API"
            raise RequestError(reason, as_text(reply)) from None


def _is_blank(text: str) -> bool:
    return not visible(text).translate(_INVISIBLE).strip()


def _parsed(content: bytes) -> tuple[Any, bool]:
    """And whether it has half of a surrogate pair, for which the usual parser refuses the whole."""
    if isinstance(reply := json_or_text(content), str):
        try:
            lenient = json.loads(content)
        except (ValueError, RecursionError):
            return reply, False
        return (reply, False) if is_unicode(lenient) else (lenient, True)
    return reply, False
