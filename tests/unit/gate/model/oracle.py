"""What the gate promises, written again from docs/concepts.md. It imports nothing of tiergate.

It believes no record's account of itself. It reads which placement a record applies and which runs it
starts and ends, and judges that by what the catalog, the EvalSet and the models really were.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

ROLLBACK_WINDOW = timedelta(hours=24)
REFUSALS = ("Failed", "Inconclusive")
KEEP_DELETED = timedelta(days=30)


class Violation(AssertionError):
    pass


class Unearned(Violation):
    """Every cheaper placement has a valid pass or an exemption."""


class Undone(Violation):
    """An upgrade is never undone."""


class Unsettled(Violation):
    """A quiet system converges."""


@dataclass
class Trial:
    moves: int  # How many placements the agent had had at the launch.
    generation: int
    permitted: bool
    model: str | None = None
    content: str | None = None
    answer: str | None = None


def placement_of(record):
    return record.applied.placement.tier, record.applied.placement.model


def rank(catalog, tier):
    return next((index for index, (name, _) in enumerate(catalog.tiers) if name == tier), None)


def wanted(catalog, agent):
    return next((pair for pair in catalog.tiers if pair[0] == agent.tier), None)


class Oracle:
    def __init__(self, max_attempts):
        self.seen = Counter()  # What the stories came to, so that a test can tell that they are not idle.
        self._max_attempts = max_attempts
        self._trials = {}
        self._forget()

    def _forget(self):
        self._line = []  # The records that were the agent's state, in turn.
        self._moves = []  # (placement, when)
        self._shown = 0
        self._refusals = Counter()
        self._binding = set()

    def asked(self, run_id, model, content):
        self._trials[run_id].model, self._trials[run_id].content = model, content

    def answered(self, run_id, phase):
        self._trials[run_id].answer = phase

    def committed(self, record, window, facts):
        """`window` is every state from the writer's first read to its write: none can know better."""
        if self._line and record.sequence < self._line[-1].sequence:
            return  # A slow writer filled a gap that pruning left. That is not the agent's state.
        self._line.append(record)
        new = placement_of(record)
        if not self._moves or new != self._moves[-1][0]:
            self.seen[self._grounds(new, window)] += 1
            self._moves.append((new, record.at))
        if record.result:
            self._ended(record.result, facts.run.judging or facts.run.verdict)
        if record.run and record.run.id not in self._trials:
            pair = (record.run.candidate.model, facts.eval_set.suite.digest)
            again = bool(facts.agent.rerun) and self._refusals[pair] < self._max_attempts
            permitted = pair not in self._binding or again
            self._trials[record.run.id] = Trial(len(self._moves), facts.eval_set.generation, permitted)

    def published(self, data, record):
        position = next((index for index, known in enumerate(self._line) if known == record), None)
        if position is None or (data["MODEL_TIER"], data["MODEL"]) != placement_of(record):
            raise Unearned(f"{data} is published, and was never the agent's state")
        if position < self._shown:
            raise Undone(f"the ConfigMap went back to record {record.sequence}")
        self._shown = position

    def pruned(self, record, state):
        if self._line and record == self._line[-1]:
            if state.records or record.action != "Deleted" or state.now < record.at + KEEP_DELETED:
                raise Undone("the newest record was pruned")
            self.seen["forgotten"] += 1
            self._forget()

    def quiet(self, state):
        """Every Job has passed lately, and the operator has nothing left to write."""
        catalog, agent = state.catalog, state.agent
        if self._line and self._line[-1].run:
            raise Unsettled("a run is still in flight")
        if agent is None:
            return
        applied = self._moves[-1][0] if self._moves else None
        data = state.published.data if state.config_map else None
        if (data and (data["MODEL_TIER"], data["MODEL"])) != applied:
            raise Unsettled(f"{applied} is applied, and {data} is published")
        goal = wanted(catalog, agent) if catalog else None
        ready = goal is not None and goal == applied
        shown = {each["type"] for each in agent.status["conditions"] if each["status"] == "True"} - {
            "Verified"
        }
        if shown != ({"Ready"} if ready else {"Stalled", "DowngradeBlocked"}):
            raise Unsettled(f"{goal} is wanted and {applied} applied, and the status says {shown}")
        if goal is None or ready:
            return
        # A rollback may not itself be rolled back for free, so a held one is no fault.
        if (grounds := self._free(goal, catalog, state.now)) not in (None, "rollback"):
            raise Unsettled(f"{goal} is held, though it needs no eval ({grounds})")
        if state.eval_set and (goal[1], state.eval_set.content) not in self._binding:
            raise Unsettled(f"{goal} is held, though it would pass")
        self.seen["held"] += 1

    def _ended(self, result, job_was_over):
        trial = self._trials[result.run.id]
        pair = (trial.model, trial.content)
        if trial.answer != result.verdict.phase:
            if trial.answer in REFUSALS and job_was_over:
                raise Unearned(f"the refusal of {trial.model} was dropped")
            return
        if trial.answer in REFUSALS:
            self._refusals[pair] += 1
            self._binding.add(pair)
        elif trial.answer == "Passed":
            self._binding.discard(pair)

    def _grounds(self, new, window):
        catalogs = {state.catalog for state in window if state.catalog}
        agents = [state.agent for state in window if state.agent]
        for catalog in catalogs:
            is_wanted = any(wanted(catalog, agent) == new for agent in agents)
            grounds = self._free(new, catalog, window[0].now)
            if is_wanted and (grounds := grounds or self._pass(new, window)):
                return grounds
            if grounds in ("new", "up", "rehomed") and new == catalog.tiers[catalog.safe]:
                return "safeTier"
        old = self._moves[-1][0] if self._moves else None
        back = len(self._moves) > 1 and self._moves[-2][0] == new
        raise (Undone if back else Unearned)(f"{old} -> {new} has no valid pass and no exemption")

    def _free(self, new, catalog, now):
        old, since = self._moves[-1] if self._moves else (None, None)
        old_rank, new_rank = old and rank(catalog, old[0]), rank(catalog, new[0])
        if new_rank is None:
            return None
        if old_rank is None and new_rank <= catalog.safe:
            return "rehomed" if old else "new"
        if old_rank is not None and new_rank < old_rank:
            return "up"
        if catalog.exempt_until and now < catalog.exempt_until:
            return "exempt"
        undoes_remap = len(self._moves) > 1 and self._moves[-2][0] == new and old[0] == new[0]
        return "rollback" if undoes_remap and now < since + ROLLBACK_WINDOW else None

    def _pass(self, new, window):
        current = {(s.eval_set.generation, s.eval_set.content) for s in window if s.eval_set}
        for trial in self._trials.values():
            fits = (trial.moves, trial.model) == (len(self._moves), new[1])
            if (
                fits
                and trial.answer == "Passed"
                and trial.permitted
                and (trial.generation, trial.content) in current
            ):
                return "pass"
        return None
