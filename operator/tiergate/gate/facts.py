"""All that a decision about one agent may depend on. The time and a random value are facts too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Catalogs
from tiergate.api.failover import Failover
from tiergate.api.parts.record_parts import FailedSet
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.parts.watch import Finding
from tiergate.api.problem import Problem
from tiergate.api.published import AliasState, Published
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.failed_cases import CaseResults
from tiergate.serving.workloads import Workload


@dataclass(frozen=True)
class Edited:
    """An object as it was after an edit, as far as a record names it."""

    kind: str
    name: str
    annotations: Mapping[str, str]


@dataclass(frozen=True)
class EvalSetVersion:
    """One generation of an EvalSet, with its files read."""

    name: str
    generation: int
    version: str | None
    suite: EvalSetSummary
    edited: Edited | None = field(default=None, compare=False)  # The EvalSet, or the file that changed last.


@dataclass(frozen=True)
class Loading:
    """The EvalSet exists, and has not been read yet. Only a move that needs no eval can be decided."""

    note: str = ""  # Set once it has had to wait for its turn.


EvalSetState = EvalSetVersion | Problem | Loading


@dataclass(frozen=True)
class RunState:
    """What has become of the run that the newest record names."""

    phase: Phase = Phase.PENDING
    note: str = ""  # What it waits for.
    verdict: Verdict | None = None
    report_digest: str | None = None
    judging: bool = False  # Its Job is over, and the verdict is still being worked out.
    input_digest: str | None = None
    cases: CaseResults | None = None  # With a pass or a refusal.
    tokens: int | None = None  # What it has spent so far, while it has no verdict.
    cost: float | None = None


@dataclass(frozen=True, kw_only=True)
class Facts:
    """The input of `decide`."""

    now: datetime
    nonce: str  # Becomes the id of a run that is launched now.
    namespace: str
    name: str
    agent: AgentTier | None
    catalogs: Catalogs
    eval_set: EvalSetState
    record: TierDecisionSpec | None = None
    published: Published | None = None
    run: RunState = field(default_factory=RunState)
    requested_by: str | None = None
    catalog_faults: Mapping[str, str] = field(default_factory=dict)  # Catalogs that exist and are unusable.
    foreign_config_map: bool = False
    workloads: Sequence[Workload] | None = None  # None while rollouts are off.
    unreadable_record: str | None = None
    restore_settles_at: datetime | None = None
    absent_since: datetime | None = None  # Of the AgentTier.
    runner_settings: str = ""  # A digest. A new image or new resources may cure an Error.
    failovers: Sequence[Failover] = ()  # All in the cluster.
    watch: Finding | None = None  # None until Prometheus has been asked.
    canary_watch: Finding | None = None  # The same, of the canary.
    alias: AliasState = field(default_factory=AliasState)
    trial_failures: Sequence[FailedSet] = ()
    tokens_spent_until: Mapping[str, datetime] = field(default_factory=dict)  # By catalog, while they are.
