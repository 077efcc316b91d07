"""Builds a local run's input from manifests, by the rules that the operator uses."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.evalset.policy import EvalSetSummary, unmet_policy
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.evalset.warnings import warnings_for
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.gate.run_input import build_run_input
from tiergate.gate.targets import Panel, panel_for
from tiergate.local.options import Note, Options
from tiergate.manifests.load import Manifests, load
from tiergate.manifests.lookup import agent_key, catalog_named, placement_in, suite_of


@dataclass(frozen=True)
class LocalPlan:
    """A run's input, with the catalog whose policy it is under."""

    input: RunInput
    catalog: TierCatalog


@dataclass
class Subject:
    """An agent with its EvalSet and the placement in service, on which candidates can be tried."""

    key: ObjectKey
    suite: ResolvedEvalSet
    catalogs: Catalogs
    catalog: TierCatalog
    applied: Placement
    wanted_tier: str | None = None
    is_trial: bool = False

    @cached_property
    def _summary(self) -> EvalSetSummary:
        return summarize(self.suite)

    def _panel(self, candidate: Placement) -> Panel:
        return panel_for(self._summary, self.applied, candidate, self.catalogs, is_trial=self.is_trial)

    @cached_property
    def baseline(self) -> Placement | None:
        """It is the same for every candidate."""
        return self._panel(self.applied).baseline

    def is_baseline(self, placement: Placement) -> bool:
        return self.baseline is not None and self.baseline.fingerprint == placement.fingerprint

    def candidate(self, name: str | None = None) -> Placement:
        """A tier or a standby, by default the AgentTier's. Raises Problem."""
        if (name := name or self.wanted_tier) is None:
            raise Problem(
                Reason.AGENT_TIER_NOT_FOUND,
                f"the manifests have no AgentTier {self.key}; add it, or give --to",
            )
        known = self.catalog.tier_or_standby(name)
        candidate = self.catalog.placement(name) if known else placement_in(self.catalog, name)
        if self.is_baseline(candidate):
            raise Problem(
                Reason.SAME_MODEL,
                f"the baseline and the candidate are both {candidate.model}, which always matches itself; "
                "choose another --to, or to preview a remap give the catalog in service with --from-catalog",
            )
        return candidate

    def plan_for(self, candidate: Placement) -> LocalPlan:
        """Raises Problem."""
        panel = self._panel(candidate)
        if problem := unmet_policy(self._summary, self.catalog.policy) or panel.problem:
            raise problem
        built = build_run_input(
            self.suite,
            self.catalogs,
            run_id=f"local-{uuid4()}",
            namespace=self.key.namespace,
            agent=self.key.name,
            digest=self._summary.digest_under(self.catalog.policy),
            applied=self.applied,
            candidate=candidate,
            baseline=panel.baseline,
            judge=panel.judge,
        )
        return LocalPlan(built, self.catalog)

    def warn(self, note: Note) -> None:
        for notice in warnings_for(self.suite):
            note(f"Warning: {self.key}: {notice.message}")


def subject_in(found: Manifests, options: Options, note: Note) -> Subject:
    """The agent that the options name. Raises Problem."""
    key = agent_key(found, options.agent or "", options.namespace)
    agent = found.agents.get(key)
    catalog = catalog_named(found, agent.spec.catalog if agent else "default")
    in_service = _earlier(catalog, options.from_catalog) if options.from_catalog else catalog
    applied = placement_in(in_service, options.from_tier or "")
    eval_set = ObjectKey(key.namespace, agent.eval_set_name) if agent else key
    suite = suite_of(found, eval_set, options.cases_file)
    pinned = agent.spec.eval_set_version if agent else None
    if pinned and pinned != found.eval_sets[eval_set].spec.version:
        raise Problem(
            Reason.EVAL_SET_VERSION_MISMATCH, f"the AgentTier waits for version {pinned} of the EvalSet"
        )
    wanted = agent.spec.tier if agent else None
    subject = Subject(key, suite, found.catalogs, catalog, applied, wanted, is_trial=options.is_search)
    subject.warn(note)
    if (baseline := subject.baseline) and baseline != applied:
        can_be_asked = catalog.tier(applied.tier) and catalog.endpoint(applied.endpoint)
        why = f"which is above {applied.tier}" if can_be_asked else "since it lacks the old tier or endpoint"
        note(f"The baseline is the catalog's safeTier, {baseline.tier}, {why}.")
    return subject


def _earlier(catalog: TierCatalog, path: Path) -> TierCatalog:
    name, catalogs = catalog.metadata.name, load([str(path)], "default").catalogs
    if name not in catalogs:
        raise Problem(Reason.TIER_CATALOG_NOT_FOUND, f"{path} has no TierCatalog {name}")
    return catalogs[name]
