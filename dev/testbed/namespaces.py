"""Private network, mount, PID and host name namespaces, and ways for this process to reach into them."""

import ctypes
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from dev.testbed.processes import Daemons

_CLONE_NEWNET = 0x40000000


class Namespaces:
    """They last, with all that runs in them, until `daemons` stops them or this process dies."""

    def __init__(self, daemons: Daemons, hostname: str, address: str):
        self._kinds = ["--net", "--mount", "--pid", "--uts", "--ipc"]
        # With cgroup v2 the caller's cgroup cannot hand controllers down, as it has processes of its own.
        if not Path("/sys/fs/cgroup/cgroup.controllers").exists():
            self._kinds.append("--cgroup")
        unshare = ["unshare", *self._kinds, "--fork", "--kill-child", "--mount-proc"]
        script = Path(__file__).with_name("isolate.sh")
        holder = daemons.start("namespaces", [*unshare, "bash", script, hostname, address]).pid

        def isolated_pid():
            first = Path(f"/proc/{holder}/task/{holder}/children").read_text().split()[0]
            return Path(f"/proc/{first}/root/run/isolated").exists() and first

        self._pid = daemons.wait_for(isolated_pid, "the node's namespaces")

    def command(self, argv, cwd):
        return ["nsenter", f"--target={self._pid}", *self._kinds, "--", "env", f"--chdir={cwd}", *argv]

    def socket(self) -> socket.socket:
        """A TCP socket of the private network. Only a short-lived thread enters that network to make it."""

        def create():
            with Path(f"/proc/{self._pid}/ns/net").open() as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), _CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            return socket.socket()

        with ThreadPoolExecutor(max_workers=1) as thread:
            return thread.submit(create).result()


class Tunnel:
    """Makes an address of the private network, by default the same one, answer at a loopback port here."""

    def __init__(self, namespaces: Namespaces, port: int, to: tuple[str, int] | None = None):
        self._namespaces = namespaces
        self._address = to or ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, self._namespaces.socket() as server:
            server.connect(self._address)
            replies = threading.Thread(target=_copy, args=(server, client), daemon=True)
            replies.start()
            _copy(client, server)
            replies.join()


def _copy(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
