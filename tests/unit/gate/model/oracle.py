"""What the gate promises, written again from docs/concepts.md and docs/incidents.md.

It imports nothing of tiergate, and believes no record's account of itself. It reads which placement a record
applies and which runs it starts and ends, and judges that by what the catalog, the EvalSet, the annotations
and the models really were.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

ROLLBACK_WINDOW = ANSWERS_LAST = timedelta(hours=24)
WATCH = timedelta(hours=2)
TIME_TO_CONFIRM = timedelta(hours=6)
KEEP_DELETED = ATTEMPTS_COUNT = timedelta(days=30)
REFUSALS = ("Failed", "Inconclusive")
UNJUDGED = "unjudged"  # An answer that only an unfit judge has called right.
ENDPOINTS = {"premium": "a", "mid": "b", "value": "b", "spare-premium": "c", "spare-value": "c"}
FALLBACKS = {"premium": ("spare-premium", "premium-1"), "value": ("spare-value", "value-2")}


class Violation(AssertionError):
    pass


class Unearned(Violation):
    """Every cheaper placement has a valid pass or an exemption."""


class Undone(Violation):
    """An upgrade is never undone."""


class Unsettled(Violation):
    """A quiet system converges."""


class Blocked(Violation):
    """A blocked model is never published."""


class Retired(Violation):
    """A retired model is never newly published."""


class Unproven(Violation):
    """Verified=True means a pass for the current content, or a tier at or above safeTier."""


class KeptFailing(Violation):
    """A confirmed failure of re-verification ends with that model out of service."""


class BadRollback(Violation):
    """A rollback has a cause, is carried out once, and never lowers a tier."""


class Diverted(Violation):
    """A failover publishes only what the platform named, and leaves no trace when it ends."""


class PaidTwice(Violation):
    """An answer is asked for once, until a verdict uses it or it ages out."""


@dataclass
class Attempt:
    moves: int  # How many placements the agent had had at the launch.
    generation: int
    permitted: bool
    pair: tuple | None = None  # (endpoint, model, content)
    cases: tuple = ()
    launched_at: datetime | None = None
    answer: str | None = None


@dataclass
class Move:
    placement: tuple  # (tier, model)
    at: datetime
    gated: bool
    watched_since: datetime
    failed_at: list = field(default_factory=list)  # When it failed in service, since it last passed.


def placement_of(record):
    return record.applied.placement.tier, record.applied.placement.model


def rank(catalog, tier):
    return next((index for index, (name, _) in enumerate(catalog.tiers) if name == tier), None)


def wanted(catalog, agent):
    return next((pair for pair in catalog.tiers if pair[0] == agent.tier), None)


def above(catalog, tier):
    own = rank(catalog, tier)
    return catalog.tiers[: catalog.safe + 1 if own is None else own][::-1]


def retired(catalog, now):
    return {model for model, at in catalog.retirements if at <= now}


def down(state, now=None):
    return {endpoint for endpoint, until in state.failovers.items() if (now or state.now) < until}


class Oracle:
    def __init__(self, max_attempts):
        self.seen = Counter()  # What the stories came to, so that a test can tell that they are not idle.
        self._max_attempts = max_attempts
        self._attempts = {}
        self._unused = defaultdict(dict)  # By pair and case: (whether it was right, when its run began).
        self._judge_tests = {}  # By pair, until a verdict: when the run began that tested its judge.
        self._doubted = set()  # Of (pair, case): right once, and failed elsewhere since.
        self._forget()

    def _forget(self):
        self._line = []  # The records that were the agent's state, in turn.
        self._may_publish = []  # For each of them: what is applied, what stands in, and what is blocked.
        self._moves = []
        self._shown = 0
        self._refusals = Counter()
        self._binding = set()
        self._spent = defaultdict(list)  # By model, until it passes: when each attempt ended.
        self._failed_models = set()
        self._passes = set()  # Of (model, content), until a later verdict says otherwise.
        self._failed_cases = defaultdict(set)  # By model, until it passes.
        self._blocks = {}  # By model: the record's number.
        self._requests = set()

    def launched(self, run_id, candidate, eval_set, now):
        attempt = self._attempts[run_id]
        attempt.pair = (candidate.endpoint, candidate.model, eval_set.content)
        attempt.cases, attempt.launched_at = eval_set.cases, now
        self.seen["inherited"] += bool(self._unused[attempt.pair])

    def called(self, run_id, case, right):
        attempt = self._attempts[run_id]
        unused = self._unused[attempt.pair]
        if (attempt.pair, case) in self._doubted:
            self._doubted.remove((attempt.pair, case))
        elif case in unused:
            oldest = min(at for was_right, at in unused.values() if was_right) if unused[case][0] else None
            if oldest is None:
                raise Unearned(f"{attempt.pair} had failed {case}, and got a second roll")
            if attempt.launched_at - oldest < ANSWERS_LAST:
                raise PaidTwice(f"{attempt.pair} was asked {case} again")
            for other in [other for other, (was_right, _) in unused.items() if was_right]:
                del unused[other]
        unused[case] = (right, attempt.launched_at)

    def judge_tested(self, run_id):
        attempt = self._attempts[run_id]
        earlier = self._judge_tests.get(attempt.pair)
        if earlier and attempt.launched_at - earlier < ANSWERS_LAST:
            raise PaidTwice(f"the judge of {attempt.pair} was tested again")
        self._judge_tests[attempt.pair] = attempt.launched_at
        self.seen["judge tested"] += 1

    def answered(self, run_id, phase):
        attempt = self._attempts[run_id]
        attempt.answer = phase
        if any(right == UNJUDGED for right, _ in self._unused[attempt.pair].values()):
            if phase in ("Passed", "Failed"):
                raise Unearned(f"{attempt.pair} is {phase} on the word of an unfit judge")
            self.seen["not judged"] += 1

    def noted_failures(self, model, cases):
        self._failed_cases[model] |= set(cases)
        for pair, answers in self._unused.items():
            right = {case for case, (was_right, _) in answers.items() if was_right and pair[1] == model}
            self._doubted |= {(pair, case) for case in right.intersection(cases)}

    def committed(self, record, window, facts):
        """`window` is every state from the writer's first read to its write: none can know better."""
        before = self._line[-1] if self._line else None
        if before and record.sequence < before.sequence:
            return  # A slow writer filled a gap that pruning left. That is not the agent's state.
        self._line.append(record)
        rolled_back = self._rolled_back(before, record, window, facts)
        self._unblocked(record, window)
        new = placement_of(record)
        if rolled_back or not self._moves or new != self._moves[-1].placement:
            self._is_not_retired(new[1], window)
            grounds = "rolled back" if rolled_back else self._grounds(new, window)
            self.seen[grounds] += 1
            gated = bool(self._moves) and grounds in ("pass", "exempt")
            self._moves.append(Move(new, record.at, gated, record.at))
        elif before.failover and not record.failover:
            self._moves[-1].watched_since = record.at
        if record.result:
            self._ended(record.result, facts.run.judging or facts.run.verdict, new)
            self._checked(record.result)
        if record.run and record.run.id not in self._attempts:
            self._started(record.run, window, facts)
        if record.action.startswith(("Failover", "Trial")) and _lasting(record) != _lasting(before):
            raise Diverted(f"the record {record.action} changed more than it is about")
        self._may_publish.append((new, self._stand_in(before, record, window), set(self._blocks)))

    def published(self, data, record):
        position = next((index for index, known in enumerate(self._line) if known == record), None)
        if position is None:
            raise Unearned(f"{data} is published, and was never the agent's state")
        applied, stand_in, blocked = self._may_publish[position]
        if (data["MODEL_TIER"], data["MODEL"]) not in (applied, stand_in):
            raise Unearned(f"{data} is published, and {applied} is applied")
        if data["MODEL"] in blocked:
            raise Blocked(f"{data['MODEL']} is published, and is blocked")
        if position < self._shown:
            raise Undone(f"the ConfigMap went back to record {record.sequence}")
        self._shown = position

    def pruned(self, record, state):
        if self._line and record == self._line[-1]:
            if state.records or record.action != "Deleted" or state.now < record.at + KEEP_DELETED:
                raise Undone("the newest record was pruned")
            self.seen["forgotten"] += 1
            self._forget()

    def at_rest(self, state):
        """The operator has read everything, and has nothing to write until a run ends or time passes."""
        catalog, agent = state.catalog, state.agent
        if not (agent and self._moves and state.published):
            return
        move, data = self._moves[-1], state.published.data
        own = rank(catalog, data["MODEL_TIER"]) if catalog else None
        is_safe = own is not None and own <= catalog.safe
        if any((each["type"], each["status"]) == ("Verified", "True") for each in agent.status["conditions"]):
            if not (is_safe or (data["MODEL"], state.eval_set and state.eval_set.content) in self._passes):
                raise Unproven(f"{data['MODEL']} is called verified, and has no pass for this content")
            self.seen["verified below safeTier"] += not is_safe
        if catalog and self._must_leave(move, catalog, state.now):
            raise KeptFailing(f"{move.placement} failed at {move.failed_at}, and is still applied")

    def _must_leave(self, move, catalog, now):
        own = rank(catalog, move.placement[0])
        is_excused = catalog.on_failure == "Report" or (catalog.exempt_until and now < catalog.exempt_until)
        if not move.failed_at or is_excused or (own is not None and own <= catalog.safe):
            return False
        has_way_out = any(
            model not in retired(catalog, now) for _, model in catalog.tiers[: catalog.safe + 1]
        )
        is_late = now >= move.failed_at[0] + TIME_TO_CONFIRM
        return has_way_out and (len(move.failed_at) > 1 or is_late)

    def _checked(self, result):
        attempt, move = self._attempts[result.run.id], self._moves[-1]
        if attempt.answer != result.verdict.phase or attempt.answer == "Error":
            return
        _, model, content = attempt.pair
        in_service = attempt.moves == len(self._moves) and result.run.purpose == "Reverify"
        if attempt.answer == "Passed":
            if not (result.weakened and result.weakened.held):
                self._passes.add((model, content))
                if in_service:
                    move.failed_at.clear()
            return
        self._passes.discard((model, content))
        if in_service and attempt.answer == "Failed":
            move.failed_at.append(result.at)

    def _is_not_retired(self, model, window):
        catalogs = {state.catalog for state in window if state.catalog}
        if catalogs and all(model in retired(catalog, window[0].now) for catalog in catalogs):
            raise Retired(f"{model} is put in service, and is retired")

    def no_fallback_is_kept(self, state):
        """The operator has done all that it can, though it may have no AgentTier and can write no record."""
        data = state.published.data if state.published else None
        applied = self._moves[-1].placement if self._moves else None
        if (
            data
            and (data["MODEL_TIER"], data["MODEL"]) != applied
            and ENDPOINTS[applied[0]] not in down(state)
        ):
            raise Diverted(f"{data} is still published after the failover")

    def quiet(self, state, breach):
        """Every Job has passed lately, and the operator has nothing left to write."""
        catalog, agent = state.catalog, state.agent
        if self._line and self._line[-1].run:
            raise Unsettled("a run is still in flight")
        self.no_fallback_is_kept(state)
        if agent is None:
            return
        applied = self._moves[-1].placement if self._moves else None
        data = state.published.data if state.published else None
        served = (applied and catalog and self._best_stand_in(applied, state)) or applied
        if (catalog or not down(state)) and (data and (data["MODEL_TIER"], data["MODEL"])) != served:
            raise Unsettled(f"{served} should be in service, and {data} is published")
        if applied and catalog and agent.rollback not in ("", *self._requests):
            raise Unsettled("a rollback has had no answer")
        if (
            applied
            and catalog
            and self._is_breached(breach, state, state.now)
            and self._has_way_up(catalog, state.now)
        ):
            raise Unsettled(f"{applied} fails the watch, and is not rolled back")
        if not down(state):
            self._quiet_without_failover(state, applied)

    def _quiet_without_failover(self, state, applied):
        catalog, agent = state.catalog, state.agent
        goal = wanted(catalog, agent) if catalog else None
        ready = goal is not None and goal == applied
        shown = {each["type"] for each in agent.status["conditions"] if each["status"] == "True"}
        if shown - {"Verified", "Watched", "Weakened", "Retiring"} != (
            {"Ready"} if ready else {"Stalled", "DowngradeBlocked"}
        ):
            raise Unsettled(f"{goal} is wanted and {applied} applied, and the status says {shown}")
        if goal is None or ready:
            return
        if goal[1] in retired(catalog, state.now):
            self.seen["retired"] += 1
            return
        if applied is None and {m for _, m in catalog.tiers[: catalog.safe + 1]} <= retired(
            catalog, state.now
        ):
            return  # It has nowhere to start.
        if goal[1] in self._blocks:
            self.seen["blocked"] += 1
            return
        # A rollback may not itself be rolled back for free, so a held one is no fault.
        if (grounds := self._free(goal, catalog, state.now)) not in (None, "undone"):
            raise Unsettled(f"{goal} is held, though it needs no eval ({grounds})")
        eval_set = state.eval_set
        if (
            eval_set
            and catalog.hold
            and any(lost - set(eval_set.cases) for lost in self._failed_cases.values())
        ):
            self.seen["weakened"] += 1
        elif eval_set and (ENDPOINTS[goal[0]], goal[1], eval_set.content) not in self._binding:
            raise Unsettled(f"{goal} is held, though it would pass")
        self.seen["held"] += 1

    def _started(self, run, window, facts):
        pair = (run.candidate.endpoint, run.candidate.model, facts.eval_set.suite.digest)
        again = bool(facts.agent.rerun) and self._refusals[pair] < self._max_attempts
        number = 1 + sum(facts.now < at + ATTEMPTS_COUNT for at in self._spent[run.candidate.model])
        if (run.attempt_number or 1) != number:
            raise Unearned(f"attempt {number} is judged as attempt {run.attempt_number}")
        if all(run.candidate.endpoint in down(state) for state in window):
            raise Diverted("an eval was started on an endpoint that is failed over")
        permitted = pair not in self._binding or again
        self._attempts[run.id] = Attempt(len(self._moves), facts.eval_set.generation, permitted)

    def _ended(self, result, job_was_over, applied):
        attempt = self._attempts[result.run.id]
        if attempt.answer != result.verdict.phase or attempt.answer == "Error":
            if attempt.answer in REFUSALS and job_was_over:
                raise Unearned(f"the refusal of {attempt.pair} was dropped")
            return
        pair, model, answers = attempt.pair, attempt.pair[1], self._unused.pop(attempt.pair, {})
        self._judge_tests.pop(pair, None)
        if attempt.answer in REFUSALS or (result.weakened and result.weakened.held):
            self._spent[model].append(result.at)
        else:
            self._spent[model].clear()
        if attempt.answer in REFUSALS:
            self._refusals[pair] += 1
            self._binding.add(pair)
            self.noted_failures(model, {case for case, (right, _) in answers.items() if not right})
        else:
            self._binding.discard(pair)
        if attempt.answer == "Failed":
            self._failed_models.add(model)
        elif attempt.answer == "Inconclusive" or not (result.weakened and result.weakened.held):
            self._failed_models.discard(model)
        if (
            attempt.answer == "Passed"
            and model == applied[1]
            and not (result.weakened and result.weakened.held)
        ):
            kept = {each.of.model for each in self._line[-1].failed_sets}  # It may settle skipped tiers too.
            self._failed_cases = defaultdict(set, {m: c for m, c in self._failed_cases.items() if m in kept})

    def _rolled_back(self, before, record, window, facts):
        request = facts.agent.metadata.annotations["tiergate.dev/rollback"] if facts.agent else ""
        is_due = bool(request and facts.catalogs) and request not in self._requests
        if before is None or (is_due and before.action != "Deleted"):
            self._requests.add(request)
        if before is None or before.action == "Deleted":
            return False
        catalogs, old = {state.catalog for state in window if state.catalog}, self._moves[-1].placement
        stand_in = before.failover and before.failover.placement
        answering = stand_in.model if stand_in else old[1]  # That is the model which a rollback blocks.
        if not record.new_block:
            # A stand-in is not given up for a tier whose endpoint is down too.
            out = {endpoint for state in window for endpoint in down(state, record.at)} if stand_in else ()
            cut_off = [model for c in catalogs for tier, model in c.tiers if ENDPOINTS[tier] in out]
            if is_due and all(self._has_way_up(c, record.at, answering, *cut_off) for c in catalogs):
                raise BadRollback(f"a rollback from {old} was not carried out")
            return False
        if not is_due and not any(self._is_breached(facts.watch, state, record.at) for state in window):
            raise BadRollback(f"{old} was rolled back for no reason")
        new = placement_of(record)
        if new[1] in (answering, *self._blocks, *self._failed_models):
            raise BadRollback(f"{old} was rolled back to {new}, which the agent is known to fail")
        if new != old and not any(self._is_a_way_back(new, catalog, record.at) for catalog in catalogs):
            raise BadRollback(f"{old} was rolled back to {new}, which is lower or was never the agent's")
        self._blocks[answering] = record.sequence
        self.seen["requested" if is_due else "watched"] += 1
        return True

    def _is_a_way_back(self, new, catalog, now):
        higher = above(catalog, self._moves[-1].placement[0])
        was_there = any(move.placement == new for move in self._moves)
        return new in higher or (was_there and new[0] in dict(higher)) or self._undoes_remap(new, now)

    def _has_way_up(self, catalog, now, *also_barred):
        tier, model = self._moves[-1].placement
        barred = {model, *also_barred, *self._blocks, *self._failed_models, *retired(catalog, now)}
        return any(other not in barred for _, other in above(catalog, tier))

    def _is_breached(self, finding, state, now):
        move = self._moves[-1]
        if not (finding and finding.state == "Breached" and state.catalog and state.catalog.watch):
            return False
        in_window = move.gated and finding.since == move.watched_since and now < move.at + WATCH
        return in_window and ENDPOINTS[move.placement[0]] not in down(state, now)

    def _unblocked(self, record, window):
        named = {state.agent.unblock for state in window if state.agent}
        for model, number in list(self._blocks.items()):
            if all(block.of.model != model for block in record.blocks):
                catalogs = [state.catalog for state in window if state.catalog]
                no_other = any(
                    {m for _, m in c.tiers[: c.safe + 1]} <= {*self._blocks, *retired(c, record.at)}
                    for c in catalogs
                )
                if not any(f"agent-{number:06d}" in value for value in named) and not (
                    no_other and record.action == "Reverted"
                ):
                    raise Blocked(f"the block of {model} was lost")
                del self._blocks[model]
                self.seen["unblocked"] += 1

    def _stand_in(self, before, record, window):
        served = record.failover and record.failover.placement
        if not served:
            return None
        new, applied = (served.tier, served.model), placement_of(record)
        if (
            before
            and before.failover
            and before.failover.placement == served
            and placement_of(before) == applied
        ):
            return new
        for catalog in {state.catalog for state in window if state.catalog}:
            # The Failovers come from a watch, which may be late.
            if new in self._stand_ins(applied, catalog) and self.seen["failovers declared"]:
                self.seen["failed over"] += 1
                self._is_not_retired(new[1], window)
                return new
        raise Diverted(f"{new} stands in for {applied}")

    def _stand_ins(self, applied, catalog):
        fallbacks = FALLBACKS if catalog.fallbacks else {}
        options = [fallbacks.get(applied[0]) if rank(catalog, applied[0]) is not None else None]
        for tier, model in above(catalog, applied[0]):
            options += [(tier, model), fallbacks.get(tier)]
        return [each for each in options if each and each[1] not in (*self._blocks, *self._failed_models)]

    def _best_stand_in(self, applied, state):
        if ENDPOINTS[applied[0]] not in down(state):
            return None
        reachable = (
            each for each in self._stand_ins(applied, state.catalog) if ENDPOINTS[each[0]] not in down(state)
        )
        return next((each for each in reachable if each[1] not in retired(state.catalog, state.now)), None)

    def _grounds(self, new, window):
        catalogs = {state.catalog for state in window if state.catalog}
        agents = [state.agent for state in window if state.agent]
        for catalog in catalogs:
            is_wanted = any(wanted(catalog, agent) == new for agent in agents)
            grounds = self._free(new, catalog, window[0].now)
            if is_wanted and (found := grounds or self._pass(new, catalog, window)):
                return found
            barred = {*self._blocks, *retired(catalog, window[-1].now)}
            safe = [each for each in catalog.tiers[catalog.safe :: -1] if each[1] not in barred]
            if grounds in ("new", "up", "rehomed") and safe[:1] == [new]:
                return "safeTier"
            if grounds == "up" and not safe and self._moves[-1].failed_at:
                return "up from a failure"
        old = self._moves[-1].placement if self._moves else None
        back = len(self._moves) > 1 and self._moves[-2].placement == new
        raise (Undone if back else Unearned)(f"{old} -> {new} has no valid pass and no exemption")

    def _free(self, new, catalog, now):
        old = self._moves[-1].placement if self._moves else None
        old_rank, new_rank = old and rank(catalog, old[0]), rank(catalog, new[0])
        if new_rank is None:
            return None
        if old_rank is None and new_rank <= catalog.safe:
            return "rehomed" if old else "new"
        if old_rank is not None and new_rank < old_rank:
            return "up"
        if self._undoes_remap(new, now) and self._moves[-1].gated:
            return "undone"
        return "exempt" if catalog.exempt_until and now < catalog.exempt_until else None

    def _undoes_remap(self, new, now):
        if len(self._moves) < 2:
            return False
        earlier, last = self._moves[-2:]
        return earlier.placement == new and last.placement[0] == new[0] and now < last.at + ROLLBACK_WINDOW

    def _pass(self, new, catalog, window):
        current = {(s.eval_set.generation, s.eval_set.content) for s in window if s.eval_set}
        for attempt in self._attempts.values():
            if attempt.answer != "Passed" or not attempt.permitted or attempt.moves != len(self._moves):
                continue
            answers = self._unused[attempt.pair]
            if (
                attempt.pair[1] == new[1]
                and (attempt.generation, attempt.pair[2]) in current
                and all(case in answers and answers[case][0] for case in attempt.cases)
                and not (catalog.hold and self._failed_cases[new[1]] - set(attempt.cases))
            ):
                return "pass"
        return None


def _lasting(record):
    return record.applied, record.refusals, record.blocks, record.run, record.errors, record.before_remap
