"""An OpenAI-compatible server whose models are Python functions. A raw Response can be of any API."""

import json
import socket
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from dev.testbed.http_server import BackgroundServer, Handler


@dataclass
class Response:
    """A raw reply. A body that is not text or bytes is sent as JSON."""

    status: int
    body: object = ""
    headers: dict[str, str] = field(default_factory=dict)


class Request(NamedTuple):
    model: str
    body: dict
    headers: Mapping[str, str]  # names match in any letter case
    path: str = "/v1/chat/completions"


class ScriptedModels:
    """`listener` is a listening socket to serve in place of a free port on `host`."""

    def __init__(self, host="127.0.0.1", listener=None):
        self.requests: list[Request] = []
        self._host = host
        self._listener = listener
        self._scripts = {}
        self._pauses = Counter()
        self._resumed = threading.Condition()

    def __enter__(self):
        listener = self._listener or socket.create_server((self._host, 0), backlog=1024)
        self.url = "http://{}:{}/v1".format(*listener.getsockname())
        self._server = BackgroundServer(listener, _ChatHandler, self)
        return self

    def __exit__(self, *_):
        self._server.stop()

    def script(self, model, fn):
        """`fn(request_body)` returns the reply's text, or a Response."""
        self._scripts[model] = fn

    @contextmanager
    def paused(self, model):
        """Record this model's requests, but answer them only when the block ends."""
        with self._resumed:
            self._pauses[model] += 1
        try:
            yield
        finally:
            with self._resumed:
                self._pauses[model] -= 1
                self._resumed.notify_all()

    def answer(self, request: Request) -> Response:
        self.requests.append(request)
        with self._resumed:
            self._resumed.wait_for(lambda: not self._pauses[request.model])
        if request.model not in self._scripts:
            return _not_found(f"The model {request.model} does not exist.", "model_not_found")
        reply = self._scripts[request.model](request.body)
        return reply if isinstance(reply, Response) else Response(200, completion(request.body, reply))


def completion(request_body, text, finish_reason="stop"):
    """A chat completion's body. A word counts as a token."""
    asked = sum(len(str(message.get("content")).split()) for message in request_body.get("messages", []))
    said = len(text.split())
    message = {"role": "assistant", "content": text}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "model": request_body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said},
    }


def _not_found(message, code):
    return Response(404, {"error": {"message": message, "type": "invalid_request_error", "code": code}})


class _ChatHandler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (path := self.path.partition("?")[0]) in ("/v1/chat/completions", "/v1/messages", "/v1/responses"):
            response = self.server.owner.answer(Request(body.get("model"), body, self.headers, path))
        else:
            response = _not_found(f"Nothing is served at {self.path}.", "unknown_url")
        content = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        content = content.encode() if isinstance(content, str) else content
        self.reply(response.status, content, {"Content-Type": "application/json", **response.headers})
