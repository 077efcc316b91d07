"""What the operator watches, and what it keeps of each object."""

from pydantic_core import to_json

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.workloads import Workloads
from tiergate.controller.settings import Settings
from tiergate.evals.evalset.files import config_map_names
from tiergate.kube import client
from tiergate.kube.cache import Cache, Source
from tiergate.stored.inputs import EVIDENCE_ROLE
from tiergate.stored.labels import owner_of, owner_of_run_object, role
from tiergate.stored.trial_config_map import TRIAL_ROLE

ANSWERS_ROLE, SPEND_ROLE = "handover", "spend"
_SMALL_SPEC_BYTES = 8 << 10  # One of this size is kept whole, so that a restart need not fetch it again.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _eval_set_of(body: Json) -> ObjectKey:
    return ObjectKey(body["metadata"]["namespace"], body["spec"].get("evalSet") or body["metadata"]["name"])


def _agent_on_trial(body: Json) -> ObjectKey:
    return ObjectKey(body["metadata"]["namespace"], body["spec"]["agent"])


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


def _slim_eval_set(body: Json) -> Json:
    """Of a large spec, only what tells when it must be read again."""
    spec = body["spec"]
    try:
        config_maps = config_map_names(EvalSetSpec.model_validate({**spec, "cases": [], "checks": []}))
    except ValueError:
        config_maps = []  # The worker that reads it reports the fault.
    kept = {"version": spec.get("version"), "configMaps": config_maps}
    small = len(to_json(spec)) <= _SMALL_SPEC_BYTES
    return _slim({**body, "spec": kept, "wholeSpec": spec if small else None})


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

        def in_runs(kind: client.Kind, role_name: str, *, metadata_only: bool = False) -> Cache:
            source = Source(
                kind=kind,
                namespace=settings.runs_namespace,
                label=role(role_name),
                group=owner_of_run_object,
                metadata_only=metadata_only,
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
                slim=_slim_eval_set,
            )
        )
        self.records = in_teams(Source(kind=client.TIER_DECISION, group=owner_of, slim=_slim_record))
        self.runs = in_teams(Source(kind=client.EVAL_RUN, group=owner_of, slim=_slim))
        self.models = in_teams(
            Source(kind=client.CONFIG_MAP, label=role("model"), group=owner_of, slim=_without_fields)
        )
        self.case_files = in_teams(
            Source(kind=client.CONFIG_MAP, label=names.CASES_LABEL, metadata_only=True, slim=_slim)
        )
        self.jobs = in_runs(client.JOB, "runner")
        self.pods = in_runs(client.POD, "runner")
        self.inputs = in_runs(client.CONFIG_MAP, "input", metadata_only=True)
        self.answers = in_runs(client.CONFIG_MAP, ANSWERS_ROLE, metadata_only=True)
        ledgers = Source(
            kind=client.CONFIG_MAP, namespace=settings.runs_namespace, label=role(SPEND_ROLE), slim=_slim
        )
        self.spend = Cache(ledgers, api, lambda _: True)
        self.evidence = in_teams(
            Source(
                kind=client.CONFIG_MAP,
                label=role(EVIDENCE_ROLE),
                group=owner_of,
                metadata_only=True,
                slim=_slim,
            )
        )
        self.failovers = Cache(Source(kind=client.FAILOVER, slim=_slim), api, lambda _: True)
        self.trials = in_teams(Source(kind=client.TIER_TRIAL, group=_agent_on_trial, slim=_slim))
        self.trial_states = in_teams(
            Source(kind=client.CONFIG_MAP, label=role(TRIAL_ROLE), group=owner_of, slim=_slim)
        )
        self.workloads = Workloads(api, settings) if settings.rollout else None

    @property
    def tables(self) -> list[Cache]:
        own = [table for table in vars(self).values() if isinstance(table, Cache)]
        return own + (self.workloads.tables if self.workloads else [])
