"""Connects to a cluster with the user's kubeconfig, and turns each API fault into a one-line error."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Any, TypeVar

import aiohttp
from pydantic import ValidationError

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json, Model, explain
from tiergate.api.meta import ObjectKey
from tiergate.api.names import AGENT_LABEL
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube.cache import Cache, Source, key_of
from tiergate.kube.client import AGENT_TIER, TIER_DECISION, ApiError, Kind, Kube
from tiergate.kube.credentials import Credentials, NoCredentials
from tiergate.stored.history import History, read_history

T = TypeVar("T")
M = TypeVar("M", bound=Model)

_RECORDS = Source(
    kind=TIER_DECISION,
    group=lambda body: ObjectKey(body["metadata"]["namespace"], body["metadata"]["labels"][AGENT_LABEL]),
    slim=lambda body: {"metadata": {"restored": False}, "spec": body["spec"]},
)


class Forbidden(CommandError):
    """The user lacks the right to make a request."""


class Unavailable(CommandError):
    """The API server cannot serve the request now. A watch tries again."""


def parsed(model: type[M], body: Json) -> M:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        subject = f"the {model.__name__} {body['metadata']['name']}"
        raise CommandError(
            f"{subject} cannot be read ({explain(error)}); use the operator's release"
        ) from None


def readable(history: History) -> list[TierDecisionSpec]:
    if history.unreadable:
        raise CommandError(f"a record cannot be read ({history.unreadable}); use the operator's release")
    return history.specs


class Cluster:
    """Blocking reads and writes with one user's credentials. API errors become CommandErrors."""

    def __init__(self, runner: asyncio.Runner, credentials: Credentials, where: ClusterOptions) -> None:
        async def open_session() -> aiohttp.ClientSession:
            return credentials.session()

        self._runner, self._server = runner, credentials.server
        self._session = runner.run(open_session())
        self._watches: list[asyncio.Task[None]] = []
        self.kube = Kube(self._session, credentials.server)
        self.namespace = where.namespace or credentials.namespace
        self.scope = None if where.all_namespaces else self.namespace

    def close(self) -> None:
        for watch in self._watches:
            watch.cancel()
        self._runner.run(self._session.close())

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return self._runner.run(call)
        except NoCredentials as error:
            raise CommandError(str(error)) from None
        except ApiError as error:
            if error.status == 401:
                raise CommandError(f"{self._server} did not accept your credentials; log in again") from None
            if error.status == 403:
                raise Forbidden(str(error)) from None
            if error.status == 404:
                raise Unavailable(f"tiergate's CRDs are not installed on {self._server}") from None
            raise Unavailable(f"{self._server}: {error}") from None
        except (ValueError, LookupError):
            raise CommandError(f"{self._server} does not answer as a Kubernetes API server") from None

    def get(self, kind: Kind, namespace: str | None, name: str) -> Json | None:
        return self.run(self.kube.get(kind, namespace, name))

    def every(self, kind: Kind, namespace: str | None, *, labels: str = "", fields: str = "") -> list[Json]:
        async def collect() -> list[Json]:
            return [item async for item in self.kube.list(kind, namespace, labels=labels, fields=fields)]

        return self.run(collect())

    def histories(self, namespace: str | None, agent: str | None = None) -> dict[ObjectKey, History]:
        table = Cache(_RECORDS, self.kube, lambda _: True)
        for body in self.every(TIER_DECISION, namespace, labels=AGENT_LABEL + (f"={agent}" if agent else "")):
            table.put(body)
        return {key: read_history(table, key) for key in sorted(table.groups())}

    def history(self, agent: ObjectKey) -> History:
        return self.histories(*agent).get(agent, History([]))

    def agent(self, key: ObjectKey) -> AgentTier | None:
        body = self.get(AGENT_TIER, *key)
        return parsed(AgentTier, body) if body else None

    def find(self, name: str, *, or_deleted: bool = False) -> ObjectKey:
        """An agent in the scope. A deleted one lives on in its records."""
        keys = {key_of(body) for body in self.every(AGENT_TIER, self.scope, fields=f"metadata.name={name}")}
        if or_deleted and not keys:
            keys = set(self.histories(self.scope, name))
        if len(keys) > 1:
            namespaces = ", ".join(sorted(key.namespace for key in keys))
            raise CommandError(f"{name} is in the namespaces {namespaces}; choose one with -n")
        if keys:
            return keys.pop()
        alike = get_close_matches(name, [key_of(body).name for body in self.every(AGENT_TIER, self.scope)], 1)
        hint = f"; did you mean {alike[0]}?" if alike else "; try -n or -A" if self.scope else ""
        raise CommandError(f"there is no agent {name} in {self.place}{hint}")

    @property
    def place(self) -> str:
        return f"the namespace {self.scope}" if self.scope else "any namespace"

    def changes(self, kinds: Sequence[Kind], namespace: str | None, *, patience: float) -> Iterator[None]:
        """Yields at once, then after a change or `patience` seconds, and at most twice a second."""
        changed = asyncio.Event()

        async def watch(kind: Kind) -> None:
            url, no_limit = self._server + kind.path(namespace), aiohttp.ClientTimeout(sock_connect=20)
            while True:
                with suppress(aiohttp.ClientError, TimeoutError, NoCredentials):
                    async with self._session.get(url, params={"watch": "1"}, timeout=no_limit) as response:
                        async for _ in response.content.iter_any():
                            changed.set()
                changed.set()
                await asyncio.sleep(2)  # Without the right to watch, this polls.

        async def wait() -> None:
            await asyncio.sleep(0.5)
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await changed.wait()
            changed.clear()

        self._watches += [self._runner.get_loop().create_task(watch(kind)) for kind in kinds]
        while True:
            yield
            self._runner.run(wait())


@contextmanager
def connect(where: ClusterOptions) -> Iterator[Cluster]:
    with asyncio.Runner() as runner:
        try:
            credentials = runner.run(Credentials.load(where.kubeconfig, where.context))
            cluster = Cluster(runner, credentials, where)
        except (NoCredentials, OSError) as error:
            raise CommandError(str(error)) from None
        try:
            yield cluster
        finally:
            cluster.close()
