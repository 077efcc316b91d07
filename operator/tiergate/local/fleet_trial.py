"""One agent's part of a scan: its sample, its check-up, its search, and what they save."""

import asyncio
import json
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from statistics import fmean

from tiergate.api.base import Json
from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.bill import Bill
from tiergate.costs.measured import Measured
from tiergate.costs.model import AgentSavings, total
from tiergate.costs.traffic import Tokens
from tiergate.evals.checks.prompt import is_asked_as_logged
from tiergate.evals.checks.reference import reference_of
from tiergate.evals.checks.reply import Reply
from tiergate.evals.evalset.warnings import warnings_for
from tiergate.evals.exchange.report import Measurement
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.verdict.profile import profile_of
from tiergate.evals.verdict.statistics import wilson
from tiergate.intake.fitting import AGREEMENT_MARGIN, Fit, fit_to
from tiergate.intake.logs import found_in
from tiergate.intake.logs.answers import EMPTY, LAPSES
from tiergate.intake.masking import masked
from tiergate.intake.selection import USUAL_SAMPLE, Selection
from tiergate.intake.tally import ImportCounts
from tiergate.intake.usage.spool import Spool
from tiergate.local.candidates import Search, search
from tiergate.local.fleet_agents import Agent
from tiergate.local.fleet_files import add_own_files, agent_draft, file_of, replies_of
from tiergate.local.limits import SharedLimits
from tiergate.local.local_input import Subject
from tiergate.local.options import Options, Progress
from tiergate.local.replies import KeptReplies
from tiergate.local.running import Session
from tiergate.manifests.logged_cases import store_logged
from tiergate.manifests.lookup import suite_of
from tiergate.runner.models.chat import Ask
from tiergate.runner.references import logged_tokens
from tiergate.runner.run import AroundAsk

_REPLIES_LAST = timedelta(days=7)  # A provider may change a model under its name.


@dataclass(frozen=True)
class Shared:
    """What all agents of a scan use."""

    spool: Spool
    limits: SharedLimits
    progress: Progress
    out: Path | None
    drawing: asyncio.Lock  # One at a time, so that the requests of the others get the processor.
    chose_safe_tier: bool = False  # The scan made the catalog, so nobody vouches for its safeTier.


@dataclass(frozen=True)
class Outcome:
    """An agent's savings. It is unfinished if an error or the limit on cost left a verdict open."""

    savings: AgentSavings
    is_unfinished: bool = False


@dataclass(frozen=True)
class _Sample:
    """The cases from one tier's calls. It has no `subject` if none could be made."""

    tally: ImportCounts
    calls: int
    fit: Fit | None = None
    subject: Subject | None = None
    problem: str = ""


class AgentTrial:
    """A model that has moved down is judged on its logged answers, and then the lower tiers are searched."""

    def __init__(self, agent: Agent, applied: Placement, shared: Shared) -> None:
        self._agent, self._applied, self._shared = agent, applied, shared
        self._notes = list(agent.notes)
        self._measured: dict[str, Measured] = {}
        self._costs: list[float | None] = []
        self._worse: list[str] = []
        self._is_unfinished = False
        self._kept = KeptReplies(replies_of(agent.key), _REPLIES_LAST)

    async def outcome(self) -> Outcome:
        """Raises Problem or OSError."""
        agent, applied, catalog = self._agent, self._applied, self._agent.catalog
        safe, sample = catalog.placement(catalog.safe_tier), await self._sample(applied.tier)
        for tier in agent.moved:
            await self._check_up(tier, sample if tier == applied.tier else await self._sample(tier), safe)
        start = safe if applied.tier in self._worse else applied
        lower = [tier for tier in agent.candidates(start) if tier not in self._worse]
        if lower and sample.subject:
            await self._search(sample, start, lower)
        bill = Bill(applied, catalog, agent.traffic, self._measured.values(), billed=agent.cost_on_tiers)
        tried = {tier: each for tier, each in self._measured.items() if tier in lower}
        if self._worse:
            bill.replace(tried, self._measured.get(start.tier) or Measured(start, None, None))
        else:
            bill.recommend(tried, lower, sample.problem or "not every lower tier was tried")
        savings = bill.savings(
            agent.key,
            monthly_cost=total([bill.now, agent.cost_elsewhere]) if bill.now is not None else None,
            worse=bool(self._worse),
            eval_cost=total([*self._costs, self._kept.paid_earlier or None]),
        )
        if sample.fit and self._shared.out:
            await asyncio.to_thread(self._write, sample.fit, self._tier_to_write(savings.recommended))
        notes = tuple(dict.fromkeys([*self._notes, *savings.notes]))
        return Outcome(savings.replace(notes=notes), self._is_unfinished)

    def _tier_to_write(self, recommended: str | None) -> str:
        """A new AgentTier starts on safeTier with no eval, which must not move an agent down."""
        catalog, tier = self._agent.catalog, self._applied.tier
        if (
            recommended
            and self._shared.chose_safe_tier
            and catalog.rank(tier) < catalog.rank(catalog.safe_tier)
        ):
            self._notes.append(
                f"its file keeps {tier}, which is above safeTier; apply that first, then set {recommended}"
            )
            return tier
        return recommended or tier

    async def _sample(self, tier: str) -> _Sample:
        async with self._shared.drawing:
            return await asyncio.to_thread(self._draw, tier)

    def _rows(self, tier: str, tally: ImportCounts) -> list[Json]:
        """What `cases import` would print for the tier's calls."""
        with closing(Selection(tally, seed=0, by_question=True)) as selection:
            for call in self._shared.spool.calls(arm.pool for arm in self._agent.by_tier[tier] if arm.pool):
                if found := found_in(call, tally):
                    selection.add(found)
            selection.keep_one_model()
            selection.keep_one_turn_of_each_conversation()
            return list(selection.chosen(USUAL_SAMPLE, lambda row: masked(row)[0]))

    def _draw(self, tier: str) -> _Sample:
        agent, key, tally = self._agent, self._agent.key, ImportCounts()
        rows = self._rows(tier, tally)
        sample = _Sample(tally, tally.kept + tally.left_out.total())
        if not rows:
            return replace(sample, problem=f"none of its calls can be a case: {tally.commonest(2)}")
        fit = _fitted(rows, key)
        draft = agent_draft(self._shared.out, key, fit, catalog=agent.catalog.metadata.name, tier=tier)
        found = draft.manifests
        found.logged |= {ObjectKey(key.namespace, each["metadata"]["name"]): each for each in fit.logged}
        try:
            add_own_files(found, draft.path)
            eval_set = suite_of(found, key)
        except Problem as problem:
            lacks_tools = problem.reason == Reason.CONFIG_MAP_NOT_FOUND and f"{key}-tools" in problem.message
            cure = (
                f"the log has no schemas for its tools; put them in a ConfigMap {key.name}-tools under --out"
            )
            return replace(sample, fit=fit, problem=cure if lacks_tools else problem.message)
        if tier == self._applied.tier:
            self._notes += [notice.message for notice in warnings_for(eval_set)]
        subject = Subject(key, eval_set, agent.catalogs, agent.catalog, self._applied, is_trial=True)
        return replace(sample, fit=fit, subject=subject)

    async def _check_up(self, tier: str, sample: _Sample, safe: Placement) -> None:
        who = tier if tier == self._applied.tier else f"the canary {tier}"
        # A lapse is no case, so a model that lapses would be judged on its other answers alone.
        causes = (*LAPSES, *[EMPTY] * bool(sample.fit))
        lapses = sum(sample.tally.left_out[cause] for cause in causes)
        if lapses and wilson(lapses, sample.calls).lower > AGREEMENT_MARGIN:
            self._worse.append(tier)
            self._notes.append(
                f"{who} is worse: {lapses / sample.calls:.0%} of its answers were cut off, empty or filtered"
            )
            return
        if sample.subject is None:
            self._is_unfinished = True
            self._notes.append(f"{who} could not be checked: {sample.problem}")
            return
        around = _logged_answers(sample.subject, self._agent.catalog.placement(tier))
        verdict = (await self._search(sample, safe, [tier], around)).verdicts[tier]
        if verdict.phase == Phase.FAILED:
            self._worse.append(tier)
            self._notes.append(f"{who} is worse than {safe.tier}: {verdict.message}")
        elif verdict.phase == Phase.PASSED:
            self._notes.append(f"the live answers of {who} pass against {safe.tier}")
        elif verdict.phase == Phase.INCONCLUSIVE:
            # Too few calls are no alarm. Many differences that no fit judge could weigh are one.
            self._is_unfinished |= bool(verdict.difference and verdict.difference.upper < 0)
            self._notes.append(f"the live answers of {who} are not shown to be as good: {verdict.message}")

    async def _search(
        self, sample: _Sample, start: Placement, tiers: list[str], around: AroundAsk | None = None
    ) -> Search:
        assert sample.subject
        shared, options = self._shared, Options(to_tiers=tuple(tiers), cheapest=True)
        session = Session(
            options, self._notes.append, shared.progress, limits=shared.limits, kept=self._kept, around=around
        )
        found = await search(replace(sample.subject, applied=start), options, session)
        for tier, verdict in found.verdicts.items():
            self._costs.append(verdict.cost)
            if verdict.phase == Phase.ERROR or verdict.reason == Reason.TOKEN_BUDGET_EXCEEDED:
                self._is_unfinished = True
                is_limit = verdict.reason == Reason.TOKEN_BUDGET_EXCEEDED and shared.limits.is_used_up
                self._notes.append("--max-cost was reached" if is_limit else f"{tier}: {verdict.message}")
            elif verdict.phase == Phase.INCONCLUSIVE and not (around or found.recommended):
                self._notes.append(f"{tier}: {verdict.message}")
            if around is None or tier == self._applied.tier:
                self._measure(found, tier)
        return found

    def _measure(self, found: Search, tier: str) -> None:
        verdict, run = found.verdicts[tier], found.runs.get(tier)
        candidate = Measured(
            found.placements[tier],
            verdict.candidate,
            verdict.candidate_profile,
            verdict.phase,
            verdict.message,
        )
        if run is None:
            self._measured[tier] = candidate
            return
        sides = [(candidate, run.report.candidate, run.plan.candidate)]
        if run.plan.baseline and run.report.baseline and verdict.baseline:
            baseline = Measured(run.plan.baseline.placement, verdict.baseline, None)
            sides.append((baseline, run.report.baseline, run.plan.baseline))
        for scored, side, model in sides:
            # A verdict's profile ends at its look, and both means must be of the same cases.
            measured = replace(scored, profile=profile_of(side, model))
            logged = _logged_tokens(run.plan.suite.cases, side)
            # No tokenizer halves a prompt, so the log then counted something that the cases lack.
            is_comparable = logged and measured.tokens and measured.tokens.input > logged.input / 2
            in_service = logged if is_comparable else None
            self._measured[measured.placement.tier] = replace(measured, in_service=in_service)

    def _write(self, fit: Fit, tier: str) -> None:
        """A scan that was cut short leaves what an earlier one found."""
        key, out = self._agent.key, self._shared.out
        if self._is_unfinished and not self._worse and (path := file_of(out, key)) and path.exists():
            return
        draft = agent_draft(out, key, fit, catalog=self._agent.catalog.metadata.name, tier=tier)
        store_logged(fit.logged)
        draft.write()
        if draft.kept:
            self._notes.append(f"its file keeps the edits of {', '.join(draft.kept)}")


def _fitted(rows: list[Json], key: ObjectKey) -> Fit:
    with tempfile.TemporaryDirectory(prefix="tiergate-") as folder:
        path = Path(folder, "cases.jsonl")
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
        return fit_to(path, {}, None, key.name, key.namespace)


def _logged_tokens(cases: list[Case], side: Measurement) -> Tokens | None:
    """What production took for the cases that this side answered."""
    answered = {each.id for each in side.outcomes if each.input_tokens is not None}
    counts = [each for case in cases if case.id in answered and (each := logged_tokens(case))]
    return (
        Tokens(*(fmean(each[f"{kind}_tokens"] for each in counts) for kind in ("input", "output")))
        if counts
        else None
    )


def _logged_answers(subject: Subject, candidate: Placement) -> AroundAsk:
    """Gives the candidate's answers from the log, where the set asks what production asked."""

    def around(model: ResolvedModel, ask: Ask) -> Ask:
        async def answer(case: Case) -> Reply:
            is_logged = case.id in logged and is_asked_as_logged(subject.suite.request, case)
            return reference_of(case) if is_logged else await ask(case)

        return answer if model.placement == candidate else ask

    logged = {case.id for case in subject.suite.cases if case.reference and case.answered_by}
    return around
