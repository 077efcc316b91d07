"""Asks a team's own agent, in place of the bare model."""

from functools import partial

from pydantic_core import to_json

from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case, ServiceTarget
from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.prompt import user_text
from tiergate.evals.checks.reply import json_object
from tiergate.evals.exchange.report import Lapse
from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.budget import UsageMeter
from tiergate.runner.faults import UnusableReply
from tiergate.runner.http.connection import Connection
from tiergate.runner.http.transport import HttpReply


def url_of(service: ServiceTarget, namespace: str) -> str:
    return f"http://{service.name}.{namespace}.svc:{service.port}{service.path}"


class AgentService:
    """Posts each case to the team's Service, with the model that it is to use."""

    def __init__(
        self, run_input: RunInput, placement: Placement, *, connection: Connection, account: UsageMeter
    ) -> None:
        self._template = run_input.suite.request.template
        self._connection = connection
        self._account = account
        # Two tiers may differ in their parameters alone.
        self._body = {
            "agent": run_input.agent,
            "model": placement.model,
            "tier": placement.tier,
            "parameters": placement.parameters,
        }

    async def ask(self, case: Case) -> Reply:
        sent = to_json(self._body | {"input": self._input(case)})
        return await self._connection.post(sent, partial(self._read, sent), self._account)

    def _input(self, case: Case) -> object:
        if case.messages:
            return [message.to_json() for message in case.messages]
        return case.input if self._template is None else user_text(self._template, case)

    def _read(self, sent: bytes, response: HttpReply) -> Reply:
        self._account.charge(sent=sent, received=response.content, seconds=response.seconds)
        text = response.content.decode(errors="replace")
        if json_object(text) is None:
            lapse: Lapse | None = None if text.strip() else "Empty"
            raise UnusableReply("the service's reply is not a JSON object", text, lapse=lapse)
        return Reply(text)
