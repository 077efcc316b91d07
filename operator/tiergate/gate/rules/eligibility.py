"""Whether a model may serve an agent, and which tiers are worth trying. All that choose a model ask here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from tiergate.api.base import format_time
from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.api.names import record_name
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.evals.verdict.baseline import same_model
from tiergate.gate.facts import Facts
from tiergate.gate.rules.known_failures import block_of, failure_of


@dataclass(frozen=True)
class Objection:
    """Why a model is passed over."""

    reason: Reason
    cause: str


@dataclass(frozen=True)
class TiersToTry:
    """The tiers below the applied one, highest first."""

    worth_trying: list[Placement]
    passed_over: dict[str, Objection]  # By tier.


@dataclass(frozen=True)
class Eligibility:
    """What speaks against each model, for one agent at one time."""

    catalogs: Catalogs
    now: datetime
    record: TierDecisionSpec | None = None  # A new agent and a local run have none.

    @classmethod
    def of(cls, facts: Facts, record: TierDecisionSpec | None) -> Self:
        return cls(facts.catalogs, facts.now, record)

    def may_serve(self, placement: Placement, *, last_resort: bool = False) -> bool:
        """Whether tiergate may choose it with no eval: it is not retired, blocked or known to fail."""
        return not (self.ban(placement, last_resort=last_resort) or self._failure(placement))

    def ban(self, placement: Placement, *, last_resort: bool = False) -> Objection | None:
        """Why it is not applied even if a team asks for it. No pass and no exemption changes that."""
        return self.retirement(placement) or self._block(placement, last_resort=last_resort)

    def retirement(self, placement: Placement) -> Objection | None:
        catalog = self.catalogs.get(placement.catalog)
        at = catalog.retires_at(placement.model) if catalog else None
        if at is None or self.now < at:
            return None
        return Objection(Reason.MODEL_RETIRED, f"{placement.model} was retired at {format_time(at)}")

    def why_not_recommended(self, placement: Placement, digest: str | None) -> Objection | None:
        """Why a trial's pass on the content with this digest is no ground to ask for the placement."""
        return self.ban(placement) or self._failure(placement) or self._refusal(placement, digest)

    def first_unbanned(self, placements: Iterable[Placement]) -> Placement | None:
        return next((each for each in placements if not self.ban(each)), None)

    def tiers_to_try(self, applied: Placement, baseline: Placement | None) -> TiersToTry:
        """The lower tiers that the agent could move to. One that has failed may pass with a better prompt."""
        catalog = self.catalogs[applied.catalog]
        rank = catalog.rank(applied.tier if catalog.tier(applied.tier) else catalog.safe_tier)
        tiers = TiersToTry([], {})
        for placement in (catalog.placement(tier.name) for tier in catalog.spec.tiers[rank + 1 :]):
            if objection := self.ban(placement):
                tiers.passed_over[placement.tier] = objection
            elif same_model(placement, baseline):
                tiers.passed_over[placement.tier] = Objection(
                    Reason.SAME_MODEL, "it has the baseline's model"
                )
            else:
                tiers.worth_trying.append(placement)
        return tiers

    def _block(self, placement: Placement, *, last_resort: bool) -> Objection | None:
        record = self.record
        if record is None or not (
            block := block_of(record, placement, self.catalogs, last_resort=last_resort)
        ):
            return None
        rollback = record_name(record.agent, block.sequence)
        cause = f"{placement.model} is blocked since the rollback {rollback} ({block.reason})"
        return Objection(Reason.MODEL_BLOCKED, cause)

    def _failure(self, placement: Placement) -> Objection | None:
        failure = failure_of(self.record, placement, self.catalogs) if self.record else None
        if failure is None:
            return None
        return Objection(Reason.EVAL_FAILED, f"{placement.model} failed the gate's EvalRun {failure.run}")

    def _refusal(self, placement: Placement, digest: str | None) -> Objection | None:
        for each in self.record.refusals if self.record else ():
            binds = each.phase.is_refusal or each.weakened
            if binds and (each.candidate, each.digest) == (placement.fingerprint, digest):
                reason = Reason.EVAL_SET_WEAKENED if each.weakened else Reason.EVAL_INCONCLUSIVE
                return Objection(reason, f"the gate refused {placement.model} in the EvalRun {each.run}")
        return None


def tiers_above(catalog: TierCatalog, tier: str) -> list[str]:
    """The higher tiers, nearest first. For a tier that has left the catalog, safeTier and above."""
    end = catalog.rank(tier) if catalog.tier(tier) else catalog.rank(catalog.safe_tier) + 1
    return [each.name for each in reversed(catalog.spec.tiers[:end])]


def upwards_from(catalog: TierCatalog, tier: str) -> list[Placement]:
    """The placement of a tier, and then those above it."""
    return [catalog.placement(name) for name in (tier, *tiers_above(catalog, tier))]
