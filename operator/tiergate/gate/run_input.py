"""Builds the frozen input of a run, for the operator and for `tiergate eval` alike."""

from secrets import token_hex

from tiergate.api.catalog import Catalogs, Placement
from tiergate.api.evalrun import Run
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.evals.evalset.resolve import languages_of, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.exchange.terms import Terms
from tiergate.gate.failed_cases import fingerprints_of
from tiergate.gate.targets import target_for


def build_run_input(
    eval_set: ResolvedEvalSet,
    catalogs: Catalogs,
    *,
    run_id: str,
    namespace: str,
    agent: str,
    digest: str,
    applied: Placement,
    candidate: Placement,
    baseline: Placement | None,
    judge: Placement | None,
    terms: Terms | None = None,
) -> RunInput:
    """The input under the policy of the candidate's catalog, with no stored answers yet.

    Without `terms` it is a first attempt whose seed is the digest, so that a local run can be repeated.
    """
    policy = catalogs[candidate.catalog].policy
    return RunInput(
        run_id=run_id,
        namespace=namespace,
        agent=agent,
        digest=digest,
        suite=eval_set,
        candidate=target_for(candidate, catalogs, replacing=applied),
        baseline=target_for(baseline, catalogs, replacing=candidate) if baseline else None,
        judge=target_for(judge, catalogs, replacing=candidate) if judge else None,
        terms=terms or Terms(seed=digest, min_pass_rate=policy.min_pass_rate or 0),
        max_tokens=policy.max_tokens_per_run,
        harness=policy.harness(eval_set.harness.name) if eval_set.harness else None,
        languages=[entry for name in languages_of(eval_set) if (entry := policy.language(name))],
        min_samples=policy.min_cases,
    )


def input_of_run(run: Run, namespace: str, eval_set: ResolvedEvalSet, catalogs: Catalogs) -> RunInput:
    """The input of a run that a record names, with a fresh seed.

    The seed is in no record: a team that could read it would start runs until one had a kind order.
    """
    run_input = build_run_input(
        eval_set,
        catalogs,
        run_id=run.id,
        namespace=namespace,
        agent=run.agent,
        digest=run.eval_set.digest,
        applied=run.applied,
        candidate=run.candidate,
        baseline=run.baseline,
        judge=run.judge,
        terms=Terms(
            seed=token_hex(16),
            attempt=run.attempt_number or 1,
            counted=run.trial is None,
            extra_asks=_by_case_id(run.extra_asks, eval_set) if run.extra_asks else ExtraAsks(),
            min_pass_rate=run.eval_set.min_pass_rate or 0,
            whole_set=bool(run.whole_set),
            trial=run.trial is not None,
            candidates=run.trial.candidates if run.trial else 1,
        ),
    )
    return run_input.replace(min_samples=run.eval_set.min_samples or 1)


def _by_case_id(asks: ExtraAsks, eval_set: ResolvedEvalSet) -> ExtraAsks:
    """A record knows cases by their fingerprints, so that a new id hides no failure."""
    cases = zip(eval_set.cases, fingerprints_of(summarize(eval_set)), strict=True)
    return ExtraAsks.of({case.id: asks.for_case(each.hex()) for case, each in cases}, asks.others)
