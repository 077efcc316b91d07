"""One agent, told step by step through `decide`, with real digests and verdicts and no cluster."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import Case, CheckSpec, Gate, Request
from tiergate.api.failover import Failover
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report import CaseOutcome, Measurement
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.decide import decide
from tiergate.gate.facts import Edited, EvalSetVersion, Facts, RunState
from tiergate.gate.failed_cases import case_results
from tiergate.gate.recorded_input import input_of_run

TIERS = {"premium": "large", "mid": "medium", "value": "small", "budget": "tiny"}
COMMIT = "example.com/commit"


def cases(count, prefix="c"):
    return [Case(id=f"{prefix}{number}", input=f"{prefix}{number}") for number in range(count)]


class Story:
    """Each edit is followed by all that the operator would write."""

    def __init__(self, tier="premium", tiers=TIERS, **catalog):
        self.records = []
        now = datetime(2030, 1, 1, tzinfo=UTC)
        self.facts = Facts(
            now=now, nonce="", namespace="team", name="a", agent=None, catalogs={}, eval_set=None
        )
        self._generation = 0
        self.catalog(tiers, **catalog).eval_set(cases(3)).want(tier)
        if self.record.run:
            self.finish()

    @property
    def record(self):
        return self.facts.record

    @property
    def status(self):
        return self.facts.agent.status

    @property
    def model(self):
        return self.facts.published.data["MODEL"]

    @property
    def held(self):
        return self.status.hold and self.status.hold.reason

    def condition(self, type_):
        found = self.status.condition(type_)
        return found and (found.status, found.reason)

    def message(self, type_="Ready"):
        return self.status.condition(type_).message

    def catalog(self, tiers=TIERS, *, standbys=None, retirements=(), url="http://a/v1", commit="", **policy):
        """A tier is its model's name, or its fields. Tiers are at the endpoint a, and standbys at b."""

        def entries(models, endpoint):
            fields = {
                name: {"model": each} if isinstance(each, str) else each for name, each in models.items()
            }
            return [{"name": name, "endpoint": endpoint, **each} for name, each in fields.items()]

        spec = {
            "endpoints": [{"name": "a", "url": url}, {"name": "b", "url": "http://b/v1"}],
            "tiers": entries(tiers, "a"),
            "standbys": entries(standbys or {}, "b"),
            "retirements": list(retirements),
            "litellm": {"enabled": "canary" in policy},
            "policy": {"auditAnnotations": [COMMIT], **policy},
        }
        metadata = {"name": "default", "annotations": {COMMIT: commit}}
        return self.set(
            catalogs={"default": TierCatalog.model_validate({"metadata": metadata, "spec": spec})}
        )

    def eval_set(self, cases, *, system=None, commit="", check=None, **gate):
        checks = [CheckSpec(**check or {"type": "contains", "value": "ok"})]
        self.suite = ResolvedEvalSet(
            request=Request(system=system), checks=checks, cases=cases, gate=Gate(**gate)
        )
        self._generation += 1
        edited = Edited("EvalSet", "a", {COMMIT: commit})
        return self.set(eval_set=EvalSetVersion("a", self._generation, None, summarize(self.suite), edited))

    def want(self, tier=None, *, commit=None, **annotations):
        old = self.facts.agent
        values = {f"tiergate.dev/{key}": value for key, value in annotations.items()}
        values = (old.metadata.annotations if old else {}) | values | ({COMMIT: commit} if commit else {})
        generation = old.metadata.generation + bool(tier) if old else 1
        metadata = {
            "name": "a",
            "namespace": "team",
            "uid": "1",
            "generation": generation,
            "annotations": values,
        }
        body = {
            "metadata": metadata,
            "spec": {"tier": tier or old.spec.tier},
            "status": old.status if old else {},
        }
        return self.set(agent=AgentTier.model_validate(body))

    def fail_over(self, *endpoints):
        spec = {"until": self.facts.now + timedelta(hours=1), "reason": "down"}
        bodies = [{"metadata": {"name": each}, "spec": {"endpoint": each, **spec}} for each in endpoints]
        return self.set(failovers=[Failover.model_validate(body) for body in bodies])

    def wait(self, **duration):
        return self.set(now=self.facts.now + timedelta(**duration))

    def finish(self, *wrong, **verdict):
        """The candidate gets the named cases wrong, and the baseline none."""
        plan = input_of_run(self.record.run, "team", self.suite, self.facts.catalogs)

        def side(model, wrong):
            outcomes = [
                CaseOutcome(id=c.id, result="Fail" if c.id in wrong else "Pass") for c in self.suite.cases
            ]
            return Measurement(placement=model.placement, measured_at=self.facts.now, outcomes=outcomes)

        baseline = plan.baseline and side(plan.baseline, ())
        report = plan.new_report(candidate=side(plan.candidate, set(wrong)), baseline=baseline)
        computed = compute_verdict(plan, report).model_copy(update=verdict)
        return self.set(run=RunState(verdict=computed, cases=case_results(plan, report)))

    def set(self, **changes):
        self.facts = replace(self.facts, **changes)
        for _ in range(10):
            facts = replace(self.facts, nonce=f"run{len(self.records):03d}")
            plan = decide(facts)
            if plan.record:
                record = TierDecisionSpec.model_validate(plan.record.to_json())
                self.records.append(record)
                same_run = facts.record and facts.record.run == record.run
                facts = replace(facts, record=record, run=facts.run if same_run else RunState())
            if plan.status:
                stored = type(plan.status).model_validate(plan.status.to_json())
                facts = replace(facts, agent=facts.agent.model_copy(update={"status": stored}))
            self.facts, self.wake_at = replace(facts, published=plan.publish or facts.published), plan.wake_at
            if not (plan.record or plan.status or plan.publish):
                return self
        raise AssertionError("the operator writes for ever")
