"""What the operator watches, and what it keeps of each object."""

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.workloads import Workloads
from tiergate.controller.settings import Settings
from tiergate.kube import client
from tiergate.kube.cache import Cache, Source
from tiergate.stored.labels import role

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _agent_of(body: Json) -> ObjectKey | None:
    labels = body["metadata"].get("labels") or {}
    agent = labels.get(names.AGENT_LABEL)
    return ObjectKey(body["metadata"]["namespace"], agent) if agent else None


def _agent_of_run_object(body: Json) -> ObjectKey | None:
    labels = body["metadata"].get("labels") or {}
    agent, namespace = labels.get(names.AGENT_LABEL), labels.get(names.NAMESPACE_LABEL)
    return ObjectKey(namespace, agent) if agent and namespace else None


def _eval_set_of(body: Json) -> ObjectKey:
    return ObjectKey(body["metadata"]["namespace"], body["spec"].get("evalSet") or body["metadata"]["name"])


def _without_fields(body: Json, **derived: object) -> Json:
    """Drops the bulky managedFields, and keeps in their place what is derived from them."""
    metadata = {key: value for key, value in body["metadata"].items() if key != "managedFields"}
    return {**body, "metadata": {**metadata, **derived}}


def _slim(body: Json, **derived: object) -> Json:
    slim = _without_fields(body, **derived)
    annotations = slim["metadata"].get("annotations") or {}
    slim["metadata"]["annotations"] = {
        key: value for key, value in annotations.items() if key != _LAST_APPLIED
    }
    return slim


def _slim_agent(body: Json) -> Json:
    writers = [
        entry
        for entry in body["metadata"].get("managedFields", ())
        if "f:tier" in entry.get("fieldsV1", {}).get("f:spec", {})
    ]
    newest: Json = max(writers, key=lambda entry: entry.get("time", ""), default={})
    return _slim(body, tierManager=newest.get("manager"))


def _slim_record(body: Json) -> Json:
    """A record whose spec another field manager wrote has been restored."""
    written_here = any(
        entry.get("manager") == names.FIELD_MANAGER and "f:spec" in entry.get("fieldsV1", {})
        for entry in body["metadata"].get("managedFields", ())
    )
    return _slim(body, restored=not written_here)


class Store:
    """One cache for each kind of object that the operator watches."""

    def __init__(self, api: client.Kube, settings: Settings) -> None:
        def in_teams(source: Source) -> Cache:
            return Cache(source, api, lambda body: settings.serves(body["metadata"]["namespace"]))

        def in_runs(kind: client.Kind, role_name: str) -> Cache:
            source = Source(
                kind=kind,
                namespace=settings.runs_namespace,
                label=role(role_name),
                group=_agent_of_run_object,
                slim=_slim,
            )
            return Cache(
                source, api, lambda body: bool((a := source.group(body)) and settings.serves(a.namespace))
            )

        self.catalogs = Cache(Source(kind=client.TIER_CATALOG, slim=_slim), api, lambda _: True)
        self.agents = in_teams(Source(kind=client.AGENT_TIER, group=_eval_set_of, slim=_slim_agent))
        self.eval_sets = in_teams(
            Source(
                kind=client.EVAL_SET,
                group=lambda body: ObjectKey(body["metadata"]["namespace"], ""),
                slim=_slim,
            )
        )
        self.records = in_teams(Source(kind=client.TIER_DECISION, group=_agent_of, slim=_slim_record))
        self.runs = in_teams(Source(kind=client.EVAL_RUN, group=_agent_of, slim=_slim))
        self.models = in_teams(
            Source(kind=client.CONFIG_MAP, label=role("model"), group=_agent_of, slim=_without_fields)
        )
        self.case_files = in_teams(Source(kind=client.CONFIG_MAP, label=names.CASES_LABEL, slim=_slim))
        self.jobs = in_runs(client.JOB, "runner")
        self.pods = in_runs(client.POD, "runner")
        self.inputs = in_runs(client.CONFIG_MAP, "input")
        self.workloads = Workloads(api, settings) if settings.rollout else None

    @property
    def tables(self) -> list[Cache]:
        own = [table for table in vars(self).values() if isinstance(table, Cache)]
        return own + (self.workloads.tables if self.workloads else [])
