"""Applies a pass rule to both sides' answers: to the whole set, or look by look in a sequential test."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from tiergate.api.base import clip
from tiergate.api.evalset import Case
from tiergate.api.parts.verdict import Phase
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import (
    CaseOutcome,
    JudgeTest,
    Measurement,
    Side,
    is_pass,
    is_wrong,
    with_outcomes,
)
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict import lapses, messages
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.drift import Divergence, measure, most_with, trajectories_of
from tiergate.evals.verdict.judge_quality import cure_for, trust_in
from tiergate.evals.verdict.rules import PassRule, Tally, rule_for
from tiergate.evals.verdict.sequential import in_seeded_order, looks_of, sample_of
from tiergate.evals.verdict.slices import Slice, cases_at, slices_of

Decision = tuple[Phase, Reason, str]


def answered(side: Measurement | None) -> int:
    return sum(outcome.result != "Error" for outcome in side.outcomes) if side else 0


def divergence_of(
    eval_set: ResolvedEvalSet, candidate: Measurement, baseline: Measurement | None
) -> Divergence | None:
    """None unless the gate asks for drift and both sides answered every case."""
    if not (
        eval_set.gate.drift and baseline and answered(candidate) == answered(baseline) == len(eval_set.cases)
    ):
        return None
    return measure(*trajectories_of(baseline.outcomes, candidate.outcomes), eval_set.gate.drift)


@dataclass
class Comparison:
    """One rule, the cases that it is applied to, and both sides' outcomes on just those cases."""

    suite: ResolvedEvalSet
    rule: PassRule
    candidate: Measurement
    baseline: Measurement | None
    early: bool = False
    judge: str | None = None  # Its model.
    judge_test: JudgeTest | None = None
    wider: "Comparison | None" = None  # The same with the further cases that slices are judged on.

    @cached_property
    def answers(self) -> BestCase:
        return BestCase(
            self.suite, self.baseline, self.rule, self.candidate.outcomes, trust_in(self.judge_test)
        )

    @cached_property
    def gaps(self) -> dict[Side, Measurement | None]:
        """The sides that lack an answer."""
        sides: dict[Side, Measurement | None] = {"candidate": self.candidate}
        if self.suite.gate.needs_baseline:
            sides["baseline"] = self.baseline
        return {name: side for name, side in sides.items() if answered(side) < len(self.suite.cases)}

    @property
    def tally(self) -> Tally:
        """The counts that decide: a failure rests on what the baseline passed, all else on the fair count."""
        return self.answers.best_case if self.answers.fault else self.answers.against_fair_baseline

    @cached_property
    def slices(self) -> list[Slice]:
        wider = self.wider
        if wider is None or wider.baseline is None:
            return []
        return slices_of(wider.suite, wider.candidate, wider.baseline, self.answers.trust)

    def on(self, cases: list[Case]) -> "Comparison":
        """The same rule on some of the cases."""
        if len(cases) == len(self.suite.cases):
            return self
        ids = {case.id for case in cases}

        def part(side: Measurement) -> Measurement:
            return with_outcomes(side, [outcome for outcome in side.outcomes if outcome.id in ids])

        eval_set = self.suite.replace(cases=cases)
        return replace(
            self,
            suite=eval_set,
            candidate=part(self.candidate),
            baseline=self.baseline and part(self.baseline),
        )

    @property
    def unanswered(self) -> "Comparison | None":
        """The part that lacks an answer, if one does."""
        return next((each for each in (self, self.wider) if each and each.gaps), None)

    def decide(self) -> Decision | None:
        """None while it takes more answers."""
        rule, answers, tally = self.rule, self.answers, self.tally
        if fault := answers.fault:
            return (
                Phase.FAILED,
                fault,
                rule.failed_message(tally, fault, self._example(), complete=not self.gaps),
            )
        if self.unanswered:
            return None
        if self.slices and (gravest := self.slices[0]).state == "Worse":
            return Phase.FAILED, Reason.WORSE_THAN_BASELINE, self._past_the_margin(gravest)
        if self.early and not (rule.fault(tally) or rule.passes(tally)):
            return None
        drift = self.suite.gate.drift
        divergence = None if self.early else divergence_of(self.suite, self.candidate, self.baseline)
        if drift and divergence and divergence.drifted:
            return Phase.FAILED, Reason.TOOL_USE_DRIFTED, messages.drifted(drift, divergence, self._tools())
        lapsed = answers.baseline_lapses
        if (
            rule.passes(tally)
            and self.early
            and any(each.looks_past(rule.gate.margin) for each in self.slices)
        ):
            return None  # More of that tag's cases may show it.
        if rule.passes(tally) and self.slices and (gravest := self.slices[0]).state == "Unsettled":
            return self._unsettled(gravest)
        if rule.passes(tally) and not self._lapses_may_hide_drift():
            counted = lapsed and self.suite.gate.rule != "AllPass"
            note = (
                f"; that counts the baseline's {messages.lapses(lapsed.total())} as passed" if counted else ""
            )
            return Phase.PASSED, Reason.RULE_MET, rule.passed_message(tally) + note
        if answers.unjudged and (rule.fault(tally) or rule.passes(answers.best_case)):
            cause = (
                f"{messages.differences(answers.unjudged)}, so each counts as a loss: {rule.summary(tally)}"
            )
            return Phase.INCONCLUSIVE, Reason.NOT_JUDGED, f"{cause}; {self._cure}"
        if tally.won < answers.best_case.won and (rule.fault(tally) or rule.passes(answers.best_case)):
            return Phase.INCONCLUSIVE, Reason.NOT_JUDGED, f"{rule.summary(tally)}; {self._cure}"
        if not lapsed:
            return Phase.INCONCLUSIVE, Reason.TOO_FEW_CASES, rule.inconclusive_message(tally)
        cause = lapses.describe(self.suite, lapsed)
        if rule.passes(tally):
            return Phase.INCONCLUSIVE, Reason.BASELINE_LAPSED, f"tool use cannot be compared: {cause}"
        if rule.fault(tally) or rule.passes(answers.best_case):
            message = f"{cause}; with those counted as its passes, {rule.summary(tally)}"
            return Phase.INCONCLUSIVE, Reason.BASELINE_LAPSED, message
        return Phase.INCONCLUSIVE, Reason.TOO_FEW_CASES, f"{rule.inconclusive_message(tally)}; {cause}"

    @property
    def _cure(self) -> str:
        return cure_for(self.judge, self.judge_test)

    def _past_the_margin(self, worst: Slice) -> str:
        bounds, tally = worst.difference, worst.tally
        return (
            f"the candidate is worse than the baseline on the tag {clip(worst.tag, 80)}: it lost"
            f" {tally.pairs.lost:g} of those {messages.cases(tally.total)}, a difference with 95% bounds of"
            f" {bounds.lower * 100:+.1f} to {bounds.upper * 100:+.1f} points against a margin of"
            f" {self.suite.gate.margin * 100:g}; improve the prompt or try a higher tier"
        )

    def _unsettled(self, doubted: Slice) -> Decision:
        assert self.wider
        tally, lapsed = doubted.tally, self.wider.answers.baseline_lapses
        where = f"on the tag {clip(doubted.tag, 80)}, the loss may be past the margin"
        if lapsed and not self.wider.answers.unjudged:
            return (
                Phase.INCONCLUSIVE,
                Reason.BASELINE_LAPSED,
                f"{where}: {lapses.describe(self.suite, lapsed)}",
            )
        return Phase.INCONCLUSIVE, Reason.NOT_JUDGED, f"{where}: {tally.agreement}; {self._cure}"

    def _example(self) -> CaseOutcome | None:
        """The same one, whichever answer came first."""
        wrong = {
            outcome.id: outcome for outcome in self.candidate.outcomes if self.answers.is_wrong(outcome.id)
        }
        cases = (case for case in self.suite.cases if case.id in wrong)
        example = min(cases, key=lambda case: not case.critical, default=None)
        return wrong[example.id] if example else None

    def _tools(self) -> set[str]:
        offered = (self.suite.request.tools, *(case.tools or () for case in self.suite.cases))
        return {tool.name for tools in offered for tool in tools}

    def _lapses_may_hide_drift(self) -> bool:
        """A reply that lapsed might have gone on to call any tools."""
        drift, unknown = self.suite.gate.drift, self.answers.baseline_lapses.total()
        if not (drift and unknown and self.baseline):
            return False
        known = [outcome for outcome in self.baseline.outcomes if not (outcome.lapse and is_wrong(outcome))]
        return most_with(unknown, *trajectories_of(known, self.candidate.outcomes), drift) > drift.limit


def compare(
    run_input: RunInput,
    candidate: Measurement,
    baseline: Measurement | None,
    judge_test: JudgeTest | None = None,
    *,
    by_slices: bool = True,
) -> Comparison:
    """The first look that decides, or else the whole set. Cases count in the seed's order alone."""
    gate, terms, cases = run_input.suite.gate, run_input.terms, run_input.suite.cases
    by_slices = by_slices and gate.rule == "NonInferiority" and any(case.tags for case in cases)
    *early, last = looks_of(run_input)
    judge = run_input.judge.placement.model if run_input.judge else None
    everything = Comparison(
        run_input.suite, rule_for(gate, terms, last), candidate, baseline, False, judge, judge_test
    )
    whole = replace(everything.on(sample_of(run_input.suite)), wider=everything if by_slices else None)
    if not early or whole.answers.settled:
        return whole
    order = in_seeded_order(run_input)
    passed = {outcome.id for outcome in candidate.outcomes if is_pass(outcome)}
    criticals_passed = all(case.id in passed for case in order if case.critical)
    for look in early:
        part = replace(
            everything.on(order[: look.size]),
            rule=rule_for(gate, terms, look),
            early=True,
            wider=everything.on(cases_at(look, order)) if by_slices and look.bound < inf else None,
        )
        if decision := part.decide():
            return whole if decision[0] == Phase.PASSED and not criticals_passed else part
        if part.unanswered:
            break
    return whole
