"""One agent's objects as plain values, and the bodies that an API server would hold for them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tiergate.api import names
from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.kube import client

KEY = ObjectKey("team", "agent")
TIERS = ("premium", "mid", "value")
MAX_ATTEMPTS = 2


@dataclass(frozen=True)
class Catalog:
    tiers: tuple[tuple[str, str], ...] = tuple((tier, f"{tier}-1") for tier in TIERS)  # (tier, model)
    safe: int = 0
    exempt_until: datetime | None = None
    on_failure: str | None = None

    def body(self):
        policy = {"safeTier": self.tiers[self.safe][0], "maxAttempts": MAX_ATTEMPTS, "maxErrorRetries": 50}
        if self.exempt_until:
            until = format_time(self.exempt_until)
            policy["exemptions"] = [{"namespaces": ["team"], "reason": "outage", "until": until}]
        if self.on_failure:
            policy["reverify"] = {"onFailure": self.on_failure, "maxAge": "7d"}
        spec = {
            "endpoints": [{"name": "gateway", "url": "http://models.invalid/v1"}],
            "tiers": [{"name": tier, "endpoint": "gateway", "model": model} for tier, model in self.tiers],
            "policy": policy,
        }
        return client.TIER_CATALOG.new({"name": "default"}, spec=spec)


@dataclass(frozen=True)
class EvalSet:
    generation: int = 1
    inline: int = 0
    file: int = 0  # An edit of a referenced file leaves the generation as it is.

    @property
    def content(self):
        return f"{self.inline}/{self.file}"

    def body(self):
        metadata = {**KEY._asdict(), "generation": self.generation}
        return client.EVAL_SET.new(metadata, spec={"inline": self.inline})

    def file_body(self):
        metadata = {"namespace": KEY.namespace, "name": "cases", "labels": {names.CASES_LABEL: "true"}}
        return client.CONFIG_MAP.new(metadata, data={"file": self.file})


@dataclass(frozen=True)
class Agent:
    uid: str
    tier: str
    generation: int = 1
    rerun: str = ""
    status: dict = field(default_factory=dict)

    def body(self):
        annotations = {names.RERUN_ANNOTATION: self.rerun}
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
        if self.eval_set:
            found["case_files", "cases"] = (self.eval_set.file, self.eval_set.file_body)
        return found
