"""`--cheapest` and a repeated `--to`: a trial's search among candidates, run here."""

from dataclasses import dataclass

from tiergate.api.catalog import Placement
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.verdict.search import account_of, cheapest_first, next_candidate, recommended, trial_input
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.kube import clock
from tiergate.local.local_input import Subject
from tiergate.local.options import Note, Options
from tiergate.local.running import LocalRun, Session


@dataclass(frozen=True)
class Search:
    """What a search found. The candidates are in the order of trying, cheapest first."""

    placements: dict[str, Placement]
    verdicts: dict[str, Verdict]
    runs: dict[str, LocalRun]
    recommended: str | None
    decisive: str  # The recommended candidate, or else the one whose verdict says most.
    message: str


def _candidates(
    subject: Subject, names: tuple[str, ...], eligibility: Eligibility, note: Note
) -> dict[str, Placement]:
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
    best_first = (tier.name for tier in catalog.tiers_and_standbys if tier.name in placements)
    prices = {name: catalog.price_of(placements[name]) for name in best_first}
    return {name: placements[name] for name in cheapest_first(prices)}


async def search(subject: Subject, options: Options, session: Session) -> Search:
    eligibility = Eligibility(subject.catalogs, clock.now())
    placements = _candidates(subject, options.to_tiers, eligibility, session.note)
    ruled_out = {name: ban.cause for name, each in placements.items() if (ban := eligibility.ban(each))}
    plans = {name: subject.plan_for(placement) for name, placement in placements.items()}
    names, size = list(placements), len(subject.suite.cases)
    verdicts: dict[str, Verdict] = {}
    runs: dict[str, LocalRun] = {}
    while name := next_candidate(
        names, verdicts, "Cheapest" if options.cheapest else "All", ruled_out=ruled_out
    ):
        earlier = list(runs.values())[-1].report if runs else None
        plan = session.prepared(plans[name], reuse_baseline=not runs)
        plan = trial_input(plan, seed=plan.digest, candidates=len(names), earlier=earlier)
        try:
            runs[name] = await session.run_prepared(plan, size)
            verdicts[name] = runs[name].verdict
        except Problem as problem:
            if problem.reason in (Reason.USAGE_ERROR, Reason.FILE_ERROR):
                raise
            # What one candidate lacks, such as its key, must not lose the answers of the others.
            verdicts[name] = Verdict(phase=Phase.ERROR, reason=problem.reason, message=problem.message)

    best = recommended(names, verdicts, ruled_out=ruled_out)
    # With no pass, an error outranks a refusal: that candidate might have passed.
    rank = [Phase.PASSED, Phase.ERROR, Phase.INCONCLUSIVE, Phase.FAILED]
    decisive = best or min(verdicts, key=lambda name: rank.index(verdicts[name].phase))
    verdict = verdicts[decisive]
    unknown = [name for name in names[: names.index(decisive)] if verdicts[name].phase == Phase.ERROR]
    message = account_of(best, verdicts, ruled_out)
    if unknown and verdict.phase == Phase.PASSED:
        message += f", but there is no verdict on {', '.join(unknown)}"
    return Search(placements, verdicts, runs, best, decisive, message)
