"""`--replies`: a JSONL file of whole replies, so that fixing a check or a margin costs no call."""

import json
import os
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from tiergate.api.base import Model, digest_bytes
from tiergate.api.catalog import Price
from tiergate.api.evalset import Case
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.checks.prompt import prompt_for
from tiergate.evals.checks.reply import Reply, ToolCall
from tiergate.evals.exchange.report import Lapse
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.runner.budget import metered, note_answer
from tiergate.runner.faults import UnusableReply
from tiergate.runner.models.chat import Ask

_LINE_START = b'{"request": "'


class KeptReply(Model):
    """One line of the file: what a model answered the `repeat`th time that it got a request."""

    request: str  # A digest of all that was sent, and to whom.
    repeat: int
    model: str  # This and the case are for people.
    case: str
    text: str
    earlier: list[str] = Field(default_factory=list)
    steps: list[list[ToolCall]] = Field(default_factory=list)
    unusable: str | None = None  # Why there was nothing to check.
    lapse: Lapse | None = None
    at: int | None = None  # In seconds since 1970.
    seconds: float | None = Field(None, ge=0)
    input_tokens: int | None = Field(None, ge=0)
    output_tokens: int | None = Field(None, ge=0)
    cached_tokens: int | None = Field(None, ge=0)

    def as_reply(self) -> Reply:
        """Raises UnusableReply, as asking did."""
        if self.unusable is None:
            return Reply(self.text, self.steps, self.earlier)
        fault = UnusableReply(self.unusable, self.text, lapse=self.lapse)
        fault.steps = self.steps
        raise fault


class KeptReplies:
    """The file. A reply is added as soon as it comes, so an interrupted run loses none."""

    def __init__(self, path: Path, max_age: timedelta | None = None) -> None:
        """Raises Problem if the file holds anything else, which must not be added to."""
        self.paid_earlier = 0.0  # For those of the file's replies that have been used since.
        self._path = path
        oldest = time.time() - max_age.total_seconds() if max_age else 0
        self._replies: dict[tuple[str, int], KeptReply] = {}
        content = path.read_bytes() if path.exists() else b""
        self._is_torn = not content.endswith(b"\n") and bool(content)
        for number, line in enumerate(content.splitlines(), 1):
            try:
                reply = KeptReply.model_validate(json.loads(line))
            except ValidationError:
                raise self._foreign(number) from None
            except (ValueError, RecursionError):  # A line that was cut short is asked for again.
                if not _LINE_START.startswith(line.strip()[: len(_LINE_START)]):
                    raise self._foreign(number) from None
            else:
                if (reply.at or 0) >= oldest:
                    self._replies[reply.request, reply.repeat] = reply
        self._unused = set(self._replies)

    def _foreign(self, line: int) -> Problem:
        return Problem(Reason.FILE_ERROR, f"{self._path}: line {line} is not a reply that --replies wrote")

    def get(self, request: str, repeat: int, price: Price | None) -> KeptReply | None:
        kept = self._replies.get((request, repeat))
        if kept and price and (request, repeat) in self._unused:
            self._unused.remove((request, repeat))
            self.paid_earlier += price.cost(
                kept.input_tokens or 0, kept.output_tokens or 0, kept.cached_tokens or 0
            )
        return kept

    def add(self, reply: KeptReply) -> None:
        self._replies[reply.request, reply.repeat] = reply
        line = "\n" * self._is_torn + json.dumps(reply.model_dump(exclude_defaults=True)) + "\n"
        self._is_torn = False
        # Replies may quote what customers wrote, so a new file is its owner's alone.
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line.encode())


class Replay:
    """Stands between one run and its models. Errors are not kept, so they are tried again."""

    def __init__(self, kept: KeptReplies, run_input: RunInput, service_url: str | None) -> None:
        self.replayed = 0
        self._kept, self._input, self._service_url = kept, run_input, service_url
        self._asked: Counter[str] = Counter()

    def around(self, model: ResolvedModel, ask: Ask) -> Ask:
        async def answer(case: Case) -> Reply:
            request = self._request(model, case)
            self._asked[request] += 1
            repeat = self._asked[request]
            if kept := self._kept.get(request, repeat, model.price):
                self.replayed += 1
                note_answer(
                    seconds=kept.seconds,
                    input_tokens=kept.input_tokens,
                    output_tokens=kept.output_tokens,
                    cached_tokens=kept.cached_tokens,
                )
                return kept.as_reply()
            with metered() as effort:
                try:
                    reply = await ask(case)
                    said: dict[str, Any] = {
                        "text": reply.text,
                        "earlier": reply.earlier,
                        "steps": reply.steps,
                    }
                except UnusableReply as fault:
                    said = {
                        "text": fault.excerpt,
                        "steps": fault.steps,
                        "unusable": fault.reason,
                        "lapse": fault.lapse,
                    }
            name = model.placement.model
            kept = KeptReply(
                request=request,
                repeat=repeat,
                model=name,
                case=case.id,
                at=int(time.time()),
                **said,
                **vars(effort),
            )
            self._kept.add(kept)
            return kept.as_reply()

        return answer

    def _request(self, model: ResolvedModel, case: Case) -> str:
        """Leaves out what no model sees: ids, tags, checks, expected values and the gate."""
        request, endpoint, placement = self._input.suite.request, model.endpoint, model.placement
        whom = [endpoint.api, endpoint.url, endpoint.headers, placement.model, model.answers_as]
        service = self._service_url and [self._service_url, self._input.agent, placement.tier]
        parameters = request.parameters | placement.parameters | endpoint.eval_parameters
        sent = [
            vars(prompt_for(request, case)),
            case.tool_results,
            case.tool_responses,
            request.max_output_tokens,
        ]
        # Keys are not sorted, since the order of a schema's properties reaches the model.
        whole = json.dumps([whom, service, sorted(parameters.items()), sent], default=Model.to_json)
        return digest_bytes(whole.encode())
