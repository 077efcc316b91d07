"""An HTTP CONNECT or SOCKS5 proxy on loopback that leads to one loopback port, whatever it is asked for."""

import select
import socket
from contextlib import contextmanager
from socketserver import BaseRequestHandler

from dev.testbed.http_server import BackgroundServer


class _Relay(BaseRequestHandler):
    def handle(self):
        client = self.request
        if client.recv(4096).startswith(b"\x05"):
            client.sendall(b"\x05\x00")  # No authentication.
            client.recv(4096)
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))  # Connected.
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.server.owner)) as server:
            while True:
                for ready in select.select([client, server], [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    (server if ready is client else client).sendall(data)


@contextmanager
def relay(port: int):
    """Yields its own address, as HOST:PORT."""
    listener = socket.create_server(("127.0.0.1", 0))
    server = BackgroundServer(listener, _Relay, port)
    try:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.stop()
