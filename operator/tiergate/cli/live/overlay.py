"""The objects that decisions rest on: those in the cluster, read when needed, or manifests laid over them."""

from functools import cached_property
from typing import Self, TypeVar

from pydantic import ValidationError

from tiergate.api import names
from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json, explain
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import EvalSet
from tiergate.api.failover import Failover
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.published import Published
from tiergate.api.reasons import Reason
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.evals.evalset.files import config_map_names
from tiergate.evals.evalset.resolve import resolve, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.facts import EvalSetVersion
from tiergate.kube import cache
from tiergate.kube.client import CONFIG_MAP, EVAL_SET, FAILOVER, TIER_CATALOG, Kind
from tiergate.manifests.load import Manifests
from tiergate.stored.history import History
from tiergate.stored.labels import role
from tiergate.stored.model_config_map import published_of

S = TypeVar("S", AgentTier, EvalSet)


class ReadOnce:
    """A cache over the cluster, so that a command reads each object once."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._bodies: dict[tuple[Kind, str, str], Json | None] = {}
        self._histories: dict[ObjectKey, History] = {}

    def get(self, kind: Kind, namespace: str, name: str) -> Json | None:
        if (kind, namespace, name) not in self._bodies:
            self._bodies[kind, namespace, name] = self.cluster.get(kind, namespace, name)
        return self._bodies[kind, namespace, name]

    def history(self, key: ObjectKey, *, reaching: int = 0) -> History:
        """It is read again if it ends before the record `reaching`, which may have been written since."""
        known = self._histories.get(key)
        if known is None or (known.newest.sequence if known.newest else 0) < reaching:
            self._histories[key] = self.cluster.history(key)
        return self._histories[key]

    @cached_property
    def failovers(self) -> list[Failover] | None:
        """None if the user may not read them."""
        try:
            return [parsed(Failover, body) for body in self.cluster.every(FAILOVER, None)]
        except Forbidden:
            return None

    def preload(self, namespace: str | None, *, eval_sets: bool = True) -> None:
        """A few lists in place of several requests for each of many agents."""
        for kind, labels in [(EVAL_SET, "")] * eval_sets + [(CONFIG_MAP, role("model"))]:
            for body in self.cluster.every(kind, namespace, labels=labels):
                self._bodies[(kind, *cache.key_of(body))] = body
        self._histories |= self.cluster.histories(namespace)

    def published(self, agent: ObjectKey) -> tuple[Published | None, bool]:
        """The agent's published model, and whether somebody else's ConfigMap has its name."""
        body = self.get(CONFIG_MAP, agent.namespace, names.model_config_map(agent.name))
        if body and body["metadata"].get("labels", {}).get(names.ROLE_LABEL) == "model":
            return published_of(body), False
        return None, body is not None


def applied_over(new: S, old: S | None) -> S:
    """What the API server would hold after an apply."""
    if old is None:
        return new.replace(metadata=new.metadata.replace(generation=1))
    changes = {
        "generation": old.metadata.generation + (new.spec != old.spec),
        "annotations": old.metadata.annotations | new.metadata.annotations,
    }
    return old.replace(spec=new.spec, metadata=old.metadata.replace(**changes))


class Overlay:
    """The cluster's catalogs and EvalSets as they would be with some manifests applied."""

    def __init__(
        self, stored: ReadOnce, manifests: Manifests | None = None, under: Self | None = None
    ) -> None:
        self.stored, self._manifests, self._under = stored, manifests or Manifests(), under
        self._contents: dict[ObjectKey, EvalSetVersion | Problem] = {}
        self._catalogs: dict[str, TierCatalog | str | None] = dict(self._manifests.catalogs)

    def overlaid(self, manifests: Manifests) -> Self:
        return type(self)(self.stored, manifests, self)

    def catalog(self, name: str) -> TierCatalog | str | None:
        """The catalog, or the reason why it is invalid, or None if there is none."""
        if name not in self._catalogs:
            try:
                body = self.stored.get(TIER_CATALOG, "", name)
                self._catalogs[name] = TierCatalog.model_validate(body) if body else None
            except ValidationError as error:
                self._catalogs[name] = explain(error)
            except Forbidden:
                cure = "ask for that right, or add its file with -f if the command takes files"
                raise Forbidden(f"you may not read the TierCatalog {name}; {cure}") from None
        return self._catalogs[name]

    def assume(self, catalog: TierCatalog) -> None:
        self._catalogs[catalog.metadata.name] = catalog

    def eval_set(self, key: ObjectKey) -> EvalSet | None:
        body = self.stored.get(EVAL_SET, *key)
        live = parsed(EvalSet, body) if body else None
        return applied_over(new, live) if (new := self._manifests.eval_sets.get(key)) else live

    def suite(self, key: ObjectKey) -> tuple[EvalSet, ResolvedEvalSet]:
        """The EvalSet, and its content with the files read in. Raises Problem."""
        eval_set = self.eval_set(key)
        if eval_set is None:
            raise Problem(Reason.EVAL_SET_NOT_FOUND, f"there is no EvalSet {key.name}")
        return eval_set, resolve(eval_set.spec, lambda name: self.config_map(ObjectKey(key.namespace, name)))

    def config_map(self, key: ObjectKey) -> Json | None:
        found = self._manifests
        return found.config_maps.get(key) or found.logged.get(key) or self.stored.get(CONFIG_MAP, *key)

    def overlays(self, key: ObjectKey) -> bool:
        """Whether the manifests have this EvalSet or one of its files."""
        found, eval_set = self._manifests, self.eval_set(key)
        return key in found.eval_sets or bool(eval_set and _config_maps(eval_set) & found.config_maps.keys())

    def content(self, key: ObjectKey) -> EvalSetVersion | Problem:
        if self._under and not self.overlays(key):
            return self._under.content(key)
        if key not in self._contents:
            try:
                eval_set, suite = self.suite(key)
                generation, version = eval_set.metadata.generation, eval_set.spec.version
                self._contents[key] = EvalSetVersion(key.name, generation, version, summarize(suite))
            except Problem as problem:
                self._contents[key] = problem.detached()
        return self._contents[key]


def _config_maps(eval_set: EvalSet) -> set[ObjectKey]:
    return {ObjectKey(eval_set.metadata.namespace, name) for name in config_map_names(eval_set.spec)}
