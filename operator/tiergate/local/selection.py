"""Running some of a set's cases, with --case, --tag and --limit. Such a run never passes."""

from tiergate.api.base import clip
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Measurement, with_outcomes
from tiergate.evals.exchange.run_input import RunInput
from tiergate.local.options import Options


def selected(run_input: RunInput, options: Options) -> RunInput:
    """The input with the chosen cases alone. Raises Problem if an option matches no case."""
    ids, tags, cases = set(options.case_ids), set(options.tags), run_input.suite.cases
    if not (ids or tags or options.limit):
        return run_input
    if run_input.suite.harness:
        raise Problem(
            Reason.USAGE_ERROR, "a harness chooses its own samples, so --case, --tag and --limit cannot"
        )
    if unknown := ids - {case.id for case in cases}:
        raise Problem(Reason.USAGE_ERROR, f"the EvalSet has no case {clip(min(unknown), 80)}")
    if unknown := tags - {tag for case in cases for tag in case.tags}:
        raise Problem(Reason.USAGE_ERROR, f"no case of the EvalSet has the tag {clip(min(unknown), 80)}")
    named = [case for case in cases if case.id in ids or tags.intersection(case.tags)]
    chosen = (named or cases)[: options.limit]
    kept = {case.id for case in chosen}

    def within(side: Measurement | None) -> Measurement | None:
        return side and with_outcomes(side, [outcome for outcome in side.outcomes if outcome.id in kept])

    eval_set = run_input.suite.replace(cases=chosen)
    return run_input.replace(suite=eval_set, stored_baseline=within(run_input.stored_baseline))


def as_partial(verdict: Verdict, chosen: int, total: int) -> Verdict:
    message = clip(
        f"a partial run, of {chosen} of {total} cases, which cannot pass; on those, {verdict.message}"
    )
    undecided = verdict.phase in (Phase.PASSED, Phase.INCONCLUSIVE)
    ending = {"phase": Phase.INCONCLUSIVE, "reason": Reason.PARTIAL_RUN} if undecided else {}
    return verdict.replace(**{"message": message, **ending})
