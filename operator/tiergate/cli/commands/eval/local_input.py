"""Builds a local run's input from manifests, by the rules that the operator uses."""

from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from tiergate.api.catalog import Policy
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.manifests.load import Manifests
from tiergate.cli.manifests.lookup import catalog_named, placement_in, suite_of
from tiergate.cli.ui.terminal import note
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.baseline import NotReusable, with_stored_baseline
from tiergate.gate.run_input import build_run_input
from tiergate.gate.targets import baseline_for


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
    plan = build_run_input(
        suite,
        found.catalogs,
        run_id=f"local-{uuid4()}",
        namespace=key.namespace,
        agent=key.name,
        digest=summary.digest_under(policy),
        applied=applied,
        candidate=candidate,
        baseline=baseline,
        judge=judge,
    )
    return _with_saved_baseline(plan, baseline_report, policy) if baseline_report else plan


def _with_saved_baseline(plan: RunInput, path: Path, policy: Policy) -> RunInput:
    try:
        report = Report.model_validate_json(path.read_bytes())
        return with_stored_baseline(plan, report, now=datetime.now(UTC), max_age=policy.baseline_max_age)
    except FileNotFoundError:
        note(f"{path} is not reused: it does not exist.")
    except NotReusable as why:
        note(f"{path} is not reused: {why}.")
    except ValidationError:
        raise Problem(Reason.REPORT_INVALID, f"{path} is not a report that --save-report wrote") from None
    return plan
