"""Builds the frozen input of a run, for the operator and for `tiergate eval` alike."""

from tiergate.api.catalog import Catalogs, Placement
from tiergate.evals.evalset.resolve import languages_of
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.exchange.terms import Terms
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
