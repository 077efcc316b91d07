"""Many writes at once, by a bare aiohttp loop, and what the operator's log says of its progress."""

import asyncio
import base64
import ssl
from pathlib import Path

import aiohttp
import yaml

from dev.testbed.team import API

WORKERS = 16  # As many as the operator has.


def in_parallel(kubeconfig, items, work):
    """Awaits `work(send, item)` for each item. `send(method, path, body)` returns the reply's JSON."""
    config = yaml.safe_load(Path(kubeconfig).read_text())
    cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    pending = iter(items)

    async def worker(session):
        async def send(method, path, body):
            headers = {"Content-Type": "application/json-patch+json"} if method == "PATCH" else {}
            async with session.request(method, path, json=body, headers=headers, ssl=tls) as response:
                assert response.ok, await response.text()
                return await response.json()

        for item in pending:
            await work(send, item)

    async def main():
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.ClientSession(cluster["server"], headers=headers) as session:
            await asyncio.gather(*(worker(session) for _ in range(WORKERS)))

    asyncio.run(main())


def create_agents(cluster, counts, **spec):
    """`counts` gives each namespace's number of agents. Returns the agents."""
    agents = []

    async def create(send, place):
        ns, number = place
        body = {"apiVersion": API, "kind": "AgentTier", "metadata": {"name": f"agent-{number}"}, "spec": spec}
        agents.append(await send("POST", f"/apis/{API}/namespaces/{ns}/agenttiers", body))

    for ns in counts:
        cluster.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ns}})
    in_parallel(cluster.kubeconfig, [(ns, n) for ns, count in counts.items() for n in range(count)], create)
    return agents


def without_server_fields(obj):
    assigned = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
    return {**obj, "metadata": {key: value for key, value in obj["metadata"].items() if key not in assigned}}


class Tally:
    """Counts a text in a log as it grows. Polling the API server or /metrics would add to the load."""

    def __init__(self, path, text):
        self._path, self._text = path, text.encode()
        self._read = self._count = 0

    def __call__(self):
        with self._path.open("rb") as log:
            log.seek(self._read)
            lines = log.read().rpartition(b"\n")[0]
        self._read += len(lines)
        self._count += lines.count(self._text)
        return self._count


def decisions(operator, action):
    return Tally(operator.log_file, f'"action": "{action}"')
