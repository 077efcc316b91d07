"""What the gate promises of a canary, on top of all else that it promises."""

from dataclasses import dataclass
from datetime import datetime

from tests.unit.gate.model.oracle import (
    ENDPOINTS,
    BadRollback,
    Oracle,
    Unearned,
    Violation,
    down,
    placement_of,
    retired,
    wanted,
)


class Hasty(Violation):
    """A share rises only after a healthy step that every replica had loaded."""


class Lingering(Violation):
    """No share stays after a rollback, a move, a failover, or an edit that voids the pass."""


@dataclass
class Passed:
    run: str
    placement: tuple  # (tier, model)
    content: str
    moves: int
    weight: int = 0
    steps: tuple = ()  # The catalog's weights when it got its own.
    highest: int = 0
    started_at: datetime | None = None
    loaded_in: int | None = None


class CanaryOracle(Oracle):
    finding = None  # What the checks say of the canary.

    def _forget(self):
        super()._forget()
        self._canary = None

    def committed(self, record, window, facts):
        if self._line and record.sequence < self._line[-1].sequence:
            return
        run = record.canary.evidence.run if record.canary else None
        if run and not (self._canary and self._canary.run == run.name):
            self._admit(run, window)
        self._facts = facts
        super().committed(record, window, facts)
        if run is None:
            self._canary = None
        elif record.new_block or self._canary.moves != len(self._moves):
            raise Lingering(f"the canary outlasts the record {record.action}")
        else:
            self._weigh(record, window, facts)

    def at_rest(self, state):
        super().at_rest(state)
        self.no_share_lingers(state)

    def no_share_lingers(self, state):
        canary = self._canary
        if canary and canary.weight:
            is_asked = state.agent and state.agent.rollback not in ("", *self._requests)
            if is_asked or self._is_in_breach(self.finding) or not self._may_serve(state, state.now):
                raise Lingering(f"{canary.placement} still has {canary.weight}%")

    def _admit(self, run, window):
        new = (run.candidate.tier, run.candidate.model)
        catalogs = {state.catalog for state in window if state.catalog}
        if not any(Oracle._pass(self, new, catalog, window) for catalog in catalogs):
            raise Unearned(f"{new} is a canary, and has no valid pass")
        self._canary = Passed(run.name, new, self._attempts[run.id].pair[2], len(self._moves))
        self.seen["canary"] += 1

    def _weigh(self, record, window, facts):
        canary, weight = self._canary, record.served.weight
        policies = {state.catalog.canary for state in window if state.catalog}
        if weight > canary.weight:
            if not any(self._may_serve(state, record.at) for state in window):
                raise Unearned(f"{canary.placement} gets {weight}%, and its pass does not hold")
            if not facts.alias.has_callback:
                raise Hasty(f"{canary.placement} gets {weight}% of a proxy with no callback")
            is_due = weight <= canary.highest or any(steps[:1] == (weight,) for steps in policies)
            if not (is_due or self._was_healthy() or policies - {canary.steps}):
                raise Hasty(f"{canary.placement} goes from {canary.weight}% to {weight}%")
            self.seen["canary grew" if canary.weight else "canary served"] += 1
            canary.started_at = canary.started_at if canary.weight else record.at
        if weight != canary.weight:
            self.seen["canary paused"] += not weight
            canary.weight, canary.highest, canary.loaded_in = weight, max(weight, canary.highest), None
            if weight:
                canary.steps = tuple(step.weight for step in facts.catalogs["default"].policy.canary.steps)
        if record.action == "CanaryLoaded" and weight in facts.alias.loaded.values():
            canary.loaded_in = record.sequence

    def _holds(self, state, now):
        canary, catalog = self._canary, state.catalog
        return (
            bool(catalog and state.agent and state.eval_set)
            and wanted(catalog, state.agent) == canary.placement
            and state.eval_set.content == canary.content
            and canary.placement[1] not in retired(catalog, now)
        )

    def _may_serve(self, state, now):
        endpoints = {ENDPOINTS[tier] for tier, _ in (self._canary.placement, self._moves[-1].placement)}
        return self._holds(state, now) and not endpoints & down(state, now)

    def _was_healthy(self):
        finding, loaded_in = self._facts.canary_watch, self._canary.loaded_in
        return bool(finding and loaded_in) and (finding.state, finding.completes) == ("Healthy", loaded_in)

    def _is_in_breach(self, finding):
        canary = self._canary
        return bool(finding and canary.weight) and (finding.state, finding.since) == (
            "Breached",
            canary.started_at,
        )

    def _pass(self, new, catalog, window):
        canary = self._canary
        if canary is None or canary.placement != new:
            old = self._moves[-1].placement if self._moves else new
            is_the_same = (ENDPOINTS[old[0]], old[1]) == (ENDPOINTS[new[0]], new[1])
            return super()._pass(new, catalog, window) if is_the_same or not catalog.canary else None
        if not any(self._holds(state, window[0].now) for state in window):
            return None
        if any(state.agent and state.agent.promote == canary.run for state in window):
            self.seen["promoted on request"] += 1
        elif catalog.canary[-1:] == (canary.weight,) and self._was_healthy():
            self.seen["promoted"] += 1
        elif catalog.canary:
            return None
        return "pass"

    def _ended(self, result, job_was_over, applied):
        is_the_pass = self._canary and self._canary.run == result.run.name
        super()._ended(result, job_was_over, self._canary.placement if is_the_pass else applied)

    def _rolled_back(self, before, record, window, facts):
        canary = self._canary
        if not (canary and canary.started_at and facts.agent) or before.failover:
            return super()._rolled_back(before, record, window, facts)
        request = facts.agent.metadata.annotations["tiergate.dev/rollback"]
        is_asked = request not in ("", *self._requests)
        if placement_of(record) != placement_of(before) and not is_asked:
            return super()._rolled_back(before, record, window, facts)
        if not record.new_block:
            if is_asked:
                raise BadRollback(f"a rollback from the canary {canary.placement} was not carried out")
            return False
        if not (is_asked or self._is_in_breach(facts.canary_watch)):
            raise BadRollback(f"the canary {canary.placement} was rolled back for no reason")
        if record.new_block.of.model != canary.placement[1] or record.applied != before.applied:
            raise BadRollback(f"a rollback of the canary {canary.placement} hit another model")
        self._requests.add(request)
        self._blocks[canary.placement[1]] = record.sequence
        self.seen["canary rolled back"] += 1
        return False

    def published(self, data, record):
        """A canary may be the applied model at another endpoint. Its block then leaves the applied one."""
        for applied, _, blocked in self._may_publish:
            if applied[1] in blocked and any(
                b.of.model == applied[1] and b.since >= record.applied.since for b in record.blocks
            ):
                blocked.discard(applied[1])
        super().published(data, record)
