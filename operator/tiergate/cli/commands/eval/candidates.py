"""`--cheapest` and a repeated `--to`: a trial's search among candidates, run here."""

from tiergate.api.catalog import Placement
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.verdict import Phase, Verdict
from tiergate.cli.commands.eval.local_input import Subject
from tiergate.cli.commands.eval.options import Options
from tiergate.cli.commands.eval.output import EvalResult, Listed, Summary, result_of, spending
from tiergate.cli.commands.eval.running import Judged, Session
from tiergate.cli.ui.terminal import note
from tiergate.evals.verdict.search import account_of, cheapest_first, next_candidate, recommended, trial_input
from tiergate.gate.eligibility import Eligibility
from tiergate.kube import clock


class SearchResult(Summary):
    """The candidates in the order of trying, cheapest first, and the one to move to."""

    recommended: str | None
    candidates: list[Listed]

    def as_text(self) -> str:
        return self.table_of("CANDIDATE", self.candidates)


def _candidates(subject: Subject, names: tuple[str, ...], eligibility: Eligibility) -> dict[str, Placement]:
    """Cheapest first."""
    catalog, applied = subject.catalog, subject.applied
    placements = {name: subject.candidate(name) for name in names}
    if not names and catalog.tier(applied.tier):
        tiers = eligibility.tiers_to_try(applied, subject.baseline)
        for name, objection in tiers.passed_over.items():
            note(f"{name} is not tried: {objection.cause}.")
        placements = {placement.tier: placement for placement in tiers.worth_trying}
    if not placements:
        cause = f"no tier is below {applied.tier} that can be tried; name the candidates with --to"
        raise Problem(Reason.USAGE_ERROR, cause)
    prices = {tier.name: tier.price for tier in catalog.tiers_and_standbys if tier.name in placements}
    return {name: placements[name] for name in cheapest_first(prices)}


def run_candidates(subject: Subject, options: Options, session: Session) -> tuple[SearchResult, list[Judged]]:
    """Also gives the run that decides the exit code: the recommended one, or else one that ended so."""
    eligibility = Eligibility(subject.catalogs, clock.now())
    placements = _candidates(subject, options.to_tiers, eligibility)
    ruled_out = {name: ban.cause for name, each in placements.items() if (ban := eligibility.ban(each))}
    plans = {name: subject.plan_for(placement) for name, placement in placements.items()}
    names, size = list(placements), len(subject.suite.cases)
    verdicts: dict[str, Verdict] = {}
    runs: dict[str, Judged] = {}
    while name := next_candidate(
        names, verdicts, "Cheapest" if options.cheapest else "All", ruled_out=ruled_out
    ):
        earlier = list(runs.values())[-1].report if runs else None
        plan = session.prepared(plans[name], reuse_baseline=not runs)
        plan = trial_input(plan, seed=plan.digest, candidates=len(names), earlier=earlier)
        try:
            runs[name] = session.run_prepared(plan, size)
            verdicts[name] = runs[name].verdict
        except Problem as problem:
            if problem.reason in (Reason.USAGE_ERROR, Reason.FILE_ERROR):
                raise
            # What one candidate lacks, such as its key, must not lose the answers of the others.
            verdicts[name] = Verdict(phase=Phase.ERROR, reason=problem.reason, message=problem.message)

    best = recommended(names, verdicts, ruled_out=ruled_out)
    results: dict[str, EvalResult] = {name: result_of(run) for name, run in runs.items()}
    listed = [Listed.of(name, placements[name], verdicts.get(name), results.get(name)) for name in names]
    # With no pass, an error outranks a refusal: that candidate might have passed.
    rank = [Phase.PASSED, Phase.ERROR, Phase.INCONCLUSIVE, Phase.FAILED]
    decisive = best or min(verdicts, key=lambda name: rank.index(verdicts[name].phase))
    verdict = verdicts[decisive]
    unknown = [name for name in names[: names.index(decisive)] if verdicts[name].phase == Phase.ERROR]
    message = account_of(best, verdicts, ruled_out)
    if unknown and verdict.phase == Phase.PASSED:
        message += f", but there is no verdict on {', '.join(unknown)}"
    result = SearchResult(
        phase=verdict.phase,
        reason=verdict.reason,
        message=message,
        **spending(verdicts.values()),
        recommended=best,
        candidates=listed,
    )
    return result, [runs[decisive]] if decisive in runs else []
