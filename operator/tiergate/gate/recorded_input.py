"""The input of a run that a record names."""

from secrets import token_hex

from tiergate.api.catalog import Catalogs
from tiergate.api.evalrun import Run
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.exchange.terms import Terms
from tiergate.gate.failed_cases import fingerprints_of
from tiergate.gate.run_input import build_run_input


def input_of_run(run: Run, namespace: str, eval_set: ResolvedEvalSet, catalogs: Catalogs) -> RunInput:
    """Its seed is fresh, and in no record: a team that could read it would try for a kind order."""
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
