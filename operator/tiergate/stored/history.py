"""An agent's records, as the store has them."""

from dataclasses import dataclass
from functools import lru_cache

from pydantic import ValidationError
from pydantic_core import from_json

from tiergate.api.base import explain
from tiergate.api.meta import ObjectKey
from tiergate.api.names import record_name
from tiergate.api.tierdecision import EndedRun, TierDecisionSpec
from tiergate.kube.cache import Cache, Cached

_LARGEST_KEPT = 16 << 10  # Bytes of a record that stays parsed.


@dataclass(frozen=True)
class StoredRecord:
    """A record, with the version of the object that holds it."""

    entry: Cached
    spec: TierDecisionSpec
    restored: bool


@dataclass(frozen=True)
class History:
    """The readable records of one agent."""

    records: list[StoredRecord]  # Oldest first.
    unreadable: str | None = None  # Why the newest is not among them.

    @property
    def newest(self) -> TierDecisionSpec | None:
        return self.records[-1].spec if self.records else None

    @property
    def specs(self) -> list[TierDecisionSpec]:
        return [record.spec for record in self.records]

    @property
    def results(self) -> list[EndedRun]:
        return [record.spec.result for record in self.records if record.spec.result]


def numbered(records: Cache, agent: ObjectKey) -> list[tuple[int, Cached]]:
    """Only a record under its proper name counts: creating that name is what commits it."""
    found = []
    for entry in records.grouped(agent):
        number = entry.key.name.rpartition("-")[2]
        if number.isdecimal() and entry.key.name == record_name(agent.name, int(number)):
            found.append((int(number), entry))
    return sorted(found, key=lambda pair: pair[0])


@lru_cache(maxsize=256)  # One reconcile reads its agent's records several times.
def _parsed(raw: bytes) -> tuple[TierDecisionSpec, bool]:
    body = from_json(raw)
    return TierDecisionSpec.model_validate(body["spec"]), body["metadata"]["restored"]


def read_history(records: Cache, agent: ObjectKey) -> History:
    readable, fault = [], None
    for number, entry in numbered(records, agent):
        try:
            spec, restored = (_parsed if len(entry.raw) < _LARGEST_KEPT else _parsed.__wrapped__)(entry.raw)
        except ValidationError as error:
            fault = f"{entry.key.name}: {explain(error)}"
            continue
        if (spec.agent, spec.sequence) == (agent.name, number):
            readable.append(StoredRecord(entry, spec, restored))
            fault = None
        else:
            fault = f"{entry.key.name}: its spec names another agent or number"
    return History(readable, fault)
