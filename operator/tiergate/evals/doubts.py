"""Settings of an EvalSet that are valid, and will not do what their author expects."""

import json
from collections.abc import Iterator

from tiergate.api.evalset import DRIFT_THRESHOLDS, EvalSetSpec
from tiergate.api.problem import Place
from tiergate.evals.anthropic_schema import refused_by_anthropic
from tiergate.evals.casefiles.limits import plain_json
from tiergate.evals.casefiles.schemas import in_required_order
from tiergate.evals.evalset.warnings import Notice
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.drift import measure
from tiergate.evals.verdict.rules import WILSON_MIN_CASES


def _notice(message: str, *field: str) -> Notice:
    return Notice(message, Place(field=("spec", *field)))


def _property_order(schema: object) -> list[str]:
    if not isinstance(schema, dict):
        return [name for item in schema for name in _property_order(item)] if isinstance(schema, list) else []
    own = list(schema["properties"]) if isinstance(schema.get("properties"), dict) else []
    return own + _property_order([schema[key] for key in sorted(schema)])


def anthropic_doubts(eval_set: ResolvedEvalSet) -> Iterator[Notice]:
    request = eval_set.request
    if request.response_schema and (fault := refused_by_anthropic(request.response_schema)):
        yield _notice(f"Anthropic would refuse request.responseSchema: {fault}", "request", "responseSchema")
    tools = (*request.tools, *(tool for case in eval_set.cases for tool in case.tools or ()))
    for tool in {(tool.name, json.dumps(tool.parameters)): tool for tool in tools if tool.strict}.values():
        if fault := refused_by_anthropic(tool.parameters):
            yield _notice(f"Anthropic would refuse the strict tool {tool.name}: {fault}", "request", "tools")


def gate_doubts(eval_set: ResolvedEvalSet) -> Iterator[Notice]:
    gate, cases = eval_set.gate, len(eval_set.cases)
    if gate.rule == "Wilson" and 0 < cases < WILSON_MIN_CASES:
        text = f"Wilson cannot pass with fewer than {WILSON_MIN_CASES} cases, and there are {cases}"
        yield _notice(text, "gate", "rule")
    if gate.drift and (answers := cases * gate.repeats):
        most = measure([["one"]] * answers, [["another"]] * answers, gate.drift)
        if not most.drifted:
            text = f"{gate.drift.metric} is at most {most.value:.3g} here, so gate.drift cannot fail a run"
            yield _notice(text, "gate", "drift", "threshold")
        elif gate.drift.metric == "JensenShannon" and gate.drift.threshold == DRIFT_THRESHOLDS["PSI"]:
            text = "JensenShannon misses gross drift at 0.2, which suits PSI; remove gate.drift.threshold"
            yield _notice(text, "gate", "drift", "threshold")


def order_doubts(spec: EvalSetSpec) -> Iterator[Notice]:
    """Only a manifest shows these: the API server has sorted what it stores."""
    written = spec.request.response_schema
    if written and _property_order(written) != _property_order(in_required_order(plain_json(written))):
        text = (
            "in a cluster, request.responseSchema's properties would reach the model in another order; "
            "list them in that order under required, or use responseSchemaFrom"
        )
        yield _notice(text, "request", "responseSchema")
