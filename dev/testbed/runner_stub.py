"""A loopback HTTP server that answers as it is told to, and plans that point at it."""

import inspect
import json
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.run import run_plan

KEY = "sk-test-0123456789abcdefghij"
SECRET = {"apiKeySecretRef": {"name": "llm", "key": "apiKey"}}
SAYS_YES = [{"type": "exact_match", "value": "yes"}]
NOW = {"Retry-After": "0"}


@dataclass
class Seen:
    path: str
    headers: object
    body: dict

    @property
    def question(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Stub:
    url: str
    seen: list[Seen] = field(default_factory=list)


@asynccontextmanager
async def serving(*answers, tls=None):
    """Each answer is a JSON body, (status, body, headers), or a function of the request. The last repeats."""

    async def handle(request):
        stub.seen.append(seen := Seen(request.path_qs, request.headers, await request.json()))
        answer = answers[min(len(stub.seen), len(answers)) - 1]
        answer = answer(seen) if callable(answer) else answer
        answer = await answer if inspect.isawaitable(answer) else answer
        status, body, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        if isinstance(body, bytes):
            return web.Response(status=status, body=body, headers=headers)
        return web.json_response(body, status=status, headers=headers)

    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, ssl_context=tls).start()
    stub = Stub(f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}")
    try:
        yield stub
    finally:
        await runner.cleanup()


def completion(content="yes", finish="stop", model="small", usage=(10, 2), **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
    }
    counts = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return {"model": model, "choices": [choice], **counts}


def calling(*calls):
    tool_calls = [
        {"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, arguments in calls
    ]
    return completion(None, "tool_calls", tool_calls=tool_calls)


def error(status, message="no", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def target(url, model="small", *, endpoint=None, parameters=None, others=()):
    placement = {"catalog": "default", "tier": "t", "endpoint": "gw", "model": model}
    return {
        "placement": placement | {"parameters": parameters or {}},
        "endpoint": {"name": "gw", "url": f"{url}/v1", **(endpoint or {})},
        "otherModels": list(others),
    }


def plan_for(url, *, cases=1, request=None, checks=SAYS_YES, gate=None, suite=None, plan=None, **candidate):
    cases = [{"id": f"c{n}", "input": f"q{n}"} for n in range(cases)] if isinstance(cases, int) else cases
    return RunInput.model_validate(
        {
            "runId": "run-1",
            "namespace": "payments",
            "agent": "classifier",
            "digest": "sha256:0",
            "suite": {"request": request or {}, "checks": checks, "cases": cases, "gate": gate or {}}
            | (suite or {}),
            "candidate": target(url, **candidate),
            **(plan or {}),
        }
    )


async def run_against(*answers, keys=None, **options):
    """The report, and the requests that the server saw."""
    async with serving(*answers) as stub:
        return await run_plan(plan_for(stub.url, **options), keys=keys or {}, deadline=30), stub.seen


async def outcome_of(*answers, **options):
    report, _ = await run_against(*answers, **options)
    [outcome] = report.candidate.outcomes
    return outcome


def message(*blocks, stop="end_turn", model="small"):
    """A reply of Anthropic's Messages. Text stands for a text block."""
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    return head | {"content": content, "stop_reason": stop, "usage": usage}


def said(text, **fields):
    """An output item of OpenAI's Responses."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    return item | fields


def response(*items, model="small", **fields):
    """A reply of OpenAI's Responses. Text stands for a message."""
    usage = {"input_tokens": 10, "output_tokens": 7, "total_tokens": 17}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 5}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    output = [said(item) if isinstance(item, str) else item for item in items]
    echoed = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return head | echoed | {"output": output, "usage": usage, "error": None} | fields


APIS = ("OpenAI", "Anthropic", "OpenAIResponses")
THINKING = {"type": "thinking", "thinking": "no", "signature": "c2ln"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}


def turn(api, text="yes", calls=(), model="small"):
    """A reply of any API. Calls are (name, arguments), and come after a thought."""
    numbered = [(f"call_{number}", *call) for number, call in enumerate(calls)]
    texts = [text] if text else []
    if api == "Anthropic":
        uses = [{"type": "tool_use", "id": id_, "name": name, "input": args} for id_, name, args in numbered]
        return message(THINKING, *texts, *uses, stop="tool_use" if calls else "end_turn", model=model)
    written = [(id_, {"name": name, "arguments": json.dumps(args)}) for id_, name, args in numbered]
    if api == "OpenAIResponses":
        items = [{"type": "function_call", "id": f"fc_{id_}", "call_id": id_} | call for id_, call in written]
        return response(REASONING, *texts, *items, model=model)
    tool_calls = [{"id": id_, "type": "function", "function": call} for id_, call in written]
    fields = {"tool_calls": tool_calls} if calls else {}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1}
    return head | completion(text or None, "tool_calls" if calls else "stop", model, **fields)
