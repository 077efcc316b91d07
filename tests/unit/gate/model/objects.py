"""One agent's objects as plain values, and the bodies that an API server would hold for them."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial

from dev.testbed.judged_prose import CHECKS
from tests.unit.gate.model.oracle import ENDPOINTS, FALLBACKS
from tiergate.api import names
from tiergate.api.base import format_time
from tiergate.api.evalset import Case, Gate, Request
from tiergate.api.meta import ObjectKey
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.kube import client

KEY = ObjectKey("team", "agent")
TIERS = ("premium", "mid", "value")
MAX_ATTEMPTS = 2
DEFAULT_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Catalog:
    tiers: tuple[tuple[str, str], ...] = tuple((tier, f"{tier}-1") for tier in TIERS)  # (tier, model)
    safe: int = 0
    exempt_until: datetime | None = None
    on_failure: str | None = None
    fallbacks: bool = True
    watch: bool = True
    hold: bool = False  # Weakened EvalSets.
    has_policy: bool = True
    retirements: tuple[tuple[str, datetime], ...] = ()  # (model, when)
    canary: tuple[int, ...] = ()  # Its weights. It needs the watch.

    def without_policy(self):
        """The other fields then say what the documented defaults are."""
        defaults = {"safe": 0, "exempt_until": None, "on_failure": None, "watch": False, "hold": True}
        return replace(self, has_policy=False, **defaults)

    def body(self):
        policy = {"safeTier": self.tiers[self.safe][0], "maxAttempts": MAX_ATTEMPTS, "maxErrorRetries": 50}
        if self.exempt_until:
            until = format_time(self.exempt_until)
            policy["exemptions"] = [{"namespaces": ["team"], "reason": "outage", "until": until}]
        if self.on_failure:
            policy["reverify"] = {"onFailure": self.on_failure, "maxAge": "7d"}
        if self.watch:
            policy["watch"] = {"duration": "2h", "checks": [{"name": "errors", "query": "errors", "max": 0}]}
        if self.canary:
            policy["canary"] = {"steps": [{"weight": weight, "for": "1m"} for weight in self.canary]}
        policy["onWeakenedEvalSet"] = "Hold" if self.hold else "Report"

        def entry(tier, model):
            fallback = {"fallback": FALLBACKS[tier][0]} if self.fallbacks and tier in FALLBACKS else {}
            return {"name": tier, "endpoint": ENDPOINTS[tier], "model": model, **fallback}

        spec = {
            "endpoints": [{"name": name, "url": f"http://{name}.invalid/v1"} for name in "abc"],
            "tiers": [entry(*pair) for pair in self.tiers],
            "standbys": [entry(*pair) for pair in FALLBACKS.values()],
            "litellm": {"enabled": bool(self.canary)},
            "retirements": [{"model": model, "at": format_time(at)} for model, at in self.retirements],
            **({"policy": policy} if self.has_policy else {}),
        }
        return client.TIER_CATALOG.new({"name": "default"}, spec=spec)


@dataclass(frozen=True)
class EvalSet:
    generation: int = 1
    inline: int = 0  # Which prompt it has.
    file: int = 0  # Which cases. An edit of a referenced file leaves the generation as it is.
    judged: bool = False

    @property
    def content(self):
        return f"{self.inline}/{self.file}"

    @property
    def cases(self):
        return (("a", "b"), ("a", "c"))[self.file]

    def resolved(self):
        logged = {"reference": {"role": "assistant", "content": "Yes."}, "checks": CHECKS}
        cases = [Case(id=case, input=case, **(logged if self.judged else {})) for case in self.cases]
        return ResolvedEvalSet(request=Request(system=str(self.inline)), checks=[], cases=cases, gate=Gate())

    def body(self):
        metadata = {
            **KEY._asdict(),
            "generation": self.generation,
            "annotations": {"variant": str(self.inline)} | ({"judged": ""} if self.judged else {}),
        }
        return client.EVAL_SET.new(metadata, spec={})

    def file_body(self):
        metadata = {"namespace": KEY.namespace, "name": "cases", "labels": {names.CASES_LABEL: "true"}}
        return client.CONFIG_MAP.new({**metadata, "annotations": {"variant": str(self.file)}})


@cache
def summary_of(eval_set):
    return replace(summarize(eval_set.resolved()), digest=eval_set.content)


def failover_body(endpoint, until):
    spec = {"endpoint": endpoint, "until": format_time(until), "reason": "outage"}
    return client.FAILOVER.new({"name": endpoint}, spec=spec)


@dataclass(frozen=True)
class Agent:
    uid: str
    tier: str
    generation: int = 1
    rerun: str = ""
    rollback: str = ""
    unblock: str = ""
    promote: str = ""
    status: dict = field(default_factory=dict)

    def body(self):
        annotations = {
            names.RERUN_ANNOTATION: self.rerun,
            names.ROLLBACK_ANNOTATION: self.rollback,
            names.UNBLOCK_ANNOTATION: self.unblock,
            names.PROMOTE_ANNOTATION: self.promote,
        }
        metadata = {**KEY._asdict(), "uid": self.uid, "generation": self.generation}
        spec = {"tier": self.tier}
        return client.AGENT_TIER.new({**metadata, "annotations": annotations}, spec=spec, status=self.status)


@dataclass(frozen=True)
class Written:
    """An object that the operator wrote, with what it means: a Published or a TierDecisionSpec."""

    stored: dict
    value: object

    def body(self):
        return self.stored

    def without(self, *fields):
        metadata = {key: value for key, value in self.stored["metadata"].items() if key not in fields}
        return Written({**self.stored, "metadata": metadata}, self.value)

    @property
    def owner(self):
        return next((owner["uid"] for owner in self.stored["metadata"].get("ownerReferences", ())), None)


@dataclass(frozen=True)
class State:
    """The cluster at one moment. An object is replaced on each write."""

    now: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    catalog: Catalog | None = None
    eval_set: EvalSet | None = None
    agent: Agent | None = None
    config_map: Written | None = None
    records: dict = field(default_factory=dict)  # Of Written, by name.
    failovers: dict = field(default_factory=dict)  # By endpoint: until when.

    @property
    def newest(self):
        specs = (record.value for record in self.records.values())
        return max(specs, key=lambda spec: spec.sequence, default=None)

    @property
    def published(self):
        return self.config_map.value if self.config_map else None

    def objects(self):
        """(the store's table, the object's name) to the value that it is made from, and how."""
        found = {("records", name): (record, record.body) for name, record in self.records.items()}
        singles = (
            ("catalogs", "default", self.catalog),
            ("eval_sets", KEY.name, self.eval_set),
            ("agents", KEY.name, self.agent),
            ("models", names.model_config_map(KEY.name), self.config_map),
        )
        found |= {(table, name): (value, value.body) for table, name, value in singles if value}
        for endpoint, until in self.failovers.items():
            found["failovers", endpoint] = (until, partial(failover_body, endpoint, until))
        if self.eval_set:
            found["case_files", "cases"] = (self.eval_set.file, self.eval_set.file_body)
        return found
