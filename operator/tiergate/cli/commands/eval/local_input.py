"""The plan of a local run, made by the rules that the operator uses."""

from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from tiergate.api.base import format_duration
from tiergate.api.catalog import Policy
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.manifests.load import Manifests
from tiergate.cli.manifests.lookup import catalog_named, placement_in, suite_of
from tiergate.cli.ui.terminal import note
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.gate.targets import baseline_for, target_for


def local_plan(
    found: Manifests,
    key: ObjectKey,
    *,
    from_tier: str,
    to_tier: str | None,
    cases_file: Path | None,
    baseline_report: Path | None,
) -> RunInput:
    agent = found.agents.get(key)
    to_tier = to_tier or (agent.spec.tier if agent else None)
    if to_tier is None:
        raise Problem(
            Reason.AGENT_TIER_NOT_FOUND, f"the manifests have no AgentTier {key}; add it, or give --to"
        )
    catalog = catalog_named(found, agent.spec.catalog if agent else "default")
    applied, candidate = placement_in(catalog, from_tier), placement_in(catalog, to_tier)
    eval_set = ObjectKey(key.namespace, agent.eval_set_name) if agent else key
    suite = suite_of(found, eval_set, cases_file)
    pinned = agent.spec.eval_set_version if agent else None
    if pinned and pinned != found.eval_sets[eval_set].spec.version:
        raise Problem(
            Reason.EVAL_SET_VERSION_MISMATCH, f"the AgentTier waits for version {pinned} of the EvalSet"
        )
    summary, policy = summarize(suite), catalog.policy
    if problem := unmet_policy(summary, policy):
        raise problem

    baseline = baseline_for(applied, catalog, found.catalogs) if suite.gate.needs_baseline else None
    if baseline and baseline != applied:
        note(f"The baseline is the catalog's safeTier, {baseline.tier}, which is above {from_tier}.")
    judge = catalog.placement(policy.judge_tier) if summary.uses_judge and policy.judge_tier else None
    plan = RunInput(
        run_id=f"local-{uuid4()}",
        namespace=key.namespace,
        agent=key.name,
        digest=summary.digest_under(policy),
        suite=suite,
        candidate=target_for(candidate, found.catalogs),
        baseline=target_for(baseline, found.catalogs) if baseline else None,
        judge=target_for(judge, found.catalogs) if judge else None,
        max_tokens=policy.max_tokens_per_run,
        harness=policy.harness(summary.harness),
        languages=summary.languages_in(policy),
        min_samples=policy.min_cases,
    )
    stored = _stored_baseline(baseline_report, plan, policy) if baseline_report else None
    if isinstance(stored, Measurement):
        return plan.model_copy(update={"stored_baseline": stored})
    if stored:
        note(f"{baseline_report} is not reused: {stored}.")
    return plan


def _stored_baseline(path: Path, plan: RunInput, policy: Policy) -> Measurement | str:
    """The outcomes to reuse, or why there are none."""
    if plan.baseline is None:
        return "this gate needs no baseline"
    if not path.exists():
        return "it does not exist"
    try:
        report = Report.model_validate_json(path.read_bytes())
    except ValidationError:
        raise Problem(Reason.REPORT_INVALID, f"{path} is not a report that --save-report wrote") from None
    if report.digest != plan.digest:
        return "the EvalSet's content has changed"
    wanted = plan.baseline.placement
    sides = filter(None, (report.baseline, report.candidate))
    side = next((side for side in sides if side.placement.fingerprint == wanted.fingerprint), None)
    if side is None:
        return f"it has no answers from {wanted.tier} as it is now"
    cases = len(plan.suite.cases) or len(side.outcomes) or 1  # A harness's are its samples.
    if sum(outcome.result != "Error" for outcome in side.outcomes) < cases:
        return f"{wanted.tier} did not answer every case in it"
    if abs(datetime.now(UTC) - side.measured_at) >= policy.baseline_max_age:
        return f"it is older than policy.baselineMaxAge ({format_duration(policy.baseline_max_age)})"
    return side
