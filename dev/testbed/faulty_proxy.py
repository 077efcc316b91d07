"""A loopback proxy in front of the real API server, which throttles, hangs, or spoils watches on demand."""

import base64
import json
import socket
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException, HTTPSConnection

import yaml

from dev.testbed.cluster import write_kubeconfig
from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.wait import wait_for


def _status(code, reason):
    return {"apiVersion": "v1", "kind": "Status", "code": code, "reason": reason, "message": reason}


@dataclass(eq=False)
class _Watch:
    path: str
    client: Handler
    silent: bool = False


class FaultyProxy:
    """`kubeconfig` is the one to stand in for. Its token is passed on, so the API server's rules apply."""

    def __init__(self, kubeconfig):
        config = yaml.safe_load(kubeconfig.read_text())
        self._cluster, self._token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        self._directory = kubeconfig.parent
        self.throttles = lambda method, path: False
        self.answered: list[tuple[str, str, int]] = []  # Method, path and status.
        self.watches: set[_Watch] = set()
        self.connected = threading.Event()
        self.connected.set()

    def __enter__(self):
        authority = base64.b64decode(self._cluster["certificate-authority-data"]).decode()
        self._tls = ssl.create_default_context(cadata=authority)
        listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self._port = listener.getsockname()[1]
        self.kubeconfig = self._directory / f"proxy-{self._port}.kubeconfig"
        self.use_token(self._token)
        self._server = BackgroundServer(listener, _Forwarder, self)
        return self

    def __exit__(self, *_):
        self._server.stop()

    def dial(self):
        return HTTPSConnection(self._cluster["server"].removeprefix("https://"), context=self._tls)

    def use_token(self, token):
        write_kubeconfig(self.kubeconfig, {"server": f"http://127.0.0.1:{self._port}"}, token)

    @contextmanager
    def cut_off(self):
        """Requests get no answer until the block ends, and are then delivered late."""
        self.connected.clear()
        try:
            yield
        finally:
            self.connected.set()

    def silence(self, plural):
        """The open watches of this kind stay open, and deliver nothing more."""

        def watches():
            return [watch for watch in list(self.watches) if watch.path.endswith(f"/{plural}")]

        for watch in wait_for(watches, f"a watch on {plural}"):
            watch.silent = True

    def expire_silent_watches(self):
        """As the API server does once it has dropped the history that a watch needs."""
        for watch in [watch for watch in list(self.watches) if watch.silent]:
            event = {"type": "ERROR", "object": _status(410, "Expired")}
            watch.client.send_chunk(json.dumps(event).encode() + b"\n")

    def drop_watches(self):
        for watch in list(self.watches):
            with suppress(OSError):
                watch.client.connection.shutdown(socket.SHUT_RDWR)


class _Forwarder(Handler):
    def _forward(self):
        proxy, path = self.server.owner, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.connected.wait()
        if proxy.throttles(self.command, path):
            proxy.answered.append((self.command, path, 429))
            headers = {"Content-Type": "application/json", "Retry-After": "1"}
            self.reply(429, json.dumps(_status(429, "TooManyRequests")).encode(), headers)
            return
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        try:
            with closing(proxy.dial()) as upstream:
                upstream.request(self.command, self.path, body, headers)
                response = upstream.getresponse()
                proxy.answered.append((self.command, path, response.status))
                if "watch=true" in self.path and response.status == 200:
                    self._stream(_Watch(path, self), response)
                else:
                    kind = {"Content-Type": response.getheader("Content-Type", "")}
                    self.reply(response.status, response.read(), kind)
        except (OSError, HTTPException):
            self.close_connection = True

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _forward

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _stream(self, watch, response):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.server.owner.watches.add(watch)
        try:
            while data := response.read1():
                if not watch.silent:
                    self.send_chunk(data)
            self.send_chunk(b"")
        finally:
            self.server.owner.watches.discard(watch)
