"""Takes one agent through `decide`, with other content for each attempt, to see the terms that it gets."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import Case, CheckSpec, Gate, Request
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.decide import decide
from tiergate.gate.facts import EvalSetVersion, Facts, Loading, RunState
from tiergate.gate.failed_cases import CaseResults
from tiergate.gate.recorded_input import input_of_run

_CATALOG = {
    "metadata": {"name": "default"},
    "spec": {
        "endpoints": [{"name": "a", "url": "http://a/v1"}],
        "tiers": [{"name": name, "endpoint": "a", "model": name} for name in ("large", "small")],
    },
}


def terms_of_attempts(attempts, cases, **gate):
    """Under an empty policy. Each day the prompt gets one more space, and the run ends as Failed."""
    facts = Facts(
        now=datetime(2030, 1, 1, tzinfo=UTC),
        nonce="",
        namespace="team",
        name="a",
        agent=AgentTier.model_validate({"metadata": {"name": "a", "uid": "1"}, "spec": {"tier": "small"}}),
        catalogs={"default": TierCatalog.model_validate(_CATALOG)},
        eval_set=Loading(),
    )
    for edit in range(attempts):
        suite = ResolvedEvalSet(
            request=Request(system="Sort it." + " " * edit),
            checks=[CheckSpec(type="contains", value="ok")],
            cases=[Case(id=f"c{number}", input=str(number)) for number in range(cases)],
            gate=Gate(**gate),
        )
        content = EvalSetVersion("a", edit + 1, None, summarize(suite))
        facts = _settled(facts, eval_set=content, now=facts.now + timedelta(days=1))
        yield input_of_run(facts.record.run, facts.namespace, suite, facts.catalogs).terms
        verdict = Verdict(phase=Phase.FAILED, reason="WorseThanBaseline", message="simulated")
        results = CaseResults(content.suite, "F".ljust(cases, "P"), "P" * cases)
        facts = _settled(facts, run=RunState(verdict=verdict, cases=results))


def _settled(facts, **changes):
    facts = replace(facts, **changes)
    while record := decide(facts).record:
        facts = replace(facts, record=record, run=RunState(), nonce=f"{record.sequence:05d}")
    return facts
