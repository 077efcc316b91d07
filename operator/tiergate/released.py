"""Where the public names of the release 0.1.0 are now, so that programs written against it keep working.

Nothing in the package imports this. `tiergate/__init__.py` loads it when an old path is used.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _at(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(import_module(f"tiergate.{module}"), name)


def _rule(gate: Any) -> Any:
    return _at("evals.verdict.rules:rule_for")(gate)


def _file(name: str) -> Any:
    return _at("api.problem:Place")(file=name)


def _cases_in(name: str, rows: Any, layout: Any, on_fault: Any = None) -> Any:
    on_fault = on_fault or _at("evals.casefiles.faults:refuse")
    for place, *rest in _at("evals.casefiles.reader:cases_in")(_file(name), rows, layout, on_fault):
        yield str(place), *rest


# Old -> new, both under `tiergate.`. A module's row covers each of its names that has no row of its own.
# A function stands in for one that is now called in another way.
MOVED: dict[str, str | Callable[..., Any]] = {
    "api.evalset:HarnessSuite": "evals.exchange.resolved_evalset:ResolvedHarness",
    "api.evalset:Suite": "evals.exchange.resolved_evalset:ResolvedEvalSet",
    "api.plan": "evals.exchange.run_input",
    "api.plan:RunPlan": "evals.exchange.run_input:RunInput",
    "api.plan:Target": "evals.exchange.run_input:ResolvedModel",
    "api.record": "api.tierdecision",
    "api.record:Refusal": "api.tierdecision:FinalVerdict",
    "api.record:Result": "api.tierdecision:EndedRun",
    "api.report": "evals.exchange.report",
    "api.report:Side": "evals.exchange.report:Measurement",
    "api.report:Usage": "evals.exchange.report:TokenUsage",
    "api.wire": "evals.exchange.report_codec",
    "checks": "evals.checks",
    "checks.base": "evals.checks.base",
    "checks.code": "evals.checks.code",
    "checks.crd": "evals.checks.crd",
    "checks.fields": "evals.checks.fields",
    "checks.json_schema": "evals.checks.json_schema",
    "checks.judge": "evals.checks.judge",
    "checks.probes": "evals.checks.probes",
    "checks.prompt": "evals.checks.prompt",
    "checks.registry": "evals.checks.registry",
    "checks.reply": "evals.checks.reply",
    "checks.text": "evals.checks.text",
    "checks.tools": "evals.checks.tools",
    "checks.values": "evals.checks.values",
    "checks.values:Pattern": "evals.checks.patterns:Pattern",
    "checks.values:compile_pattern": "evals.checks.patterns:compile_pattern",
    "checks.values:fold": "evals.checks.phrases:fold",
    "checks.values:object_of": "evals.checks.values:document_of",
    "checks.values:search": "evals.checks.patterns:search",
    "gate.attempts:attempt": "gate.attempts:run_or_hold",
    "gate.casefiles": "evals.casefiles.reader",
    "gate.casefiles:cases_in": _cases_in,
    "gate.casefiles:read_rows": lambda name, content, names, budget: _at("evals.casefiles.reader:read_rows")(
        _file(name), content, names, budget
    ),
    "gate.casefiles:read_text": lambda name, content, budget: _at("evals.casefiles.reader:read_text")(
        _file(name), content, budget
    ),
    "gate.casefiles_csv": "evals.casefiles.csv_rows",
    "gate.casefiles_json": "evals.casefiles.json_rows",
    "gate.casefiles_limits": "evals.casefiles.limits",
    "gate.casefiles_limits:BadLine": "evals.casefiles.faults:BadLine",
    "gate.casefiles_pack": "evals.casefiles.pack",
    "gate.casefiles_yaml": "evals.casefiles.yaml_rows",
    "gate.decide:Plan": "gate.decide:Writes",
    "gate.drift": "evals.verdict.drift",
    "gate.evidence:Standing": "gate.evidence:EvidenceStatus",
    "gate.evidence:standing": "gate.evidence:evidence_status",
    "gate.facts:EvalContent": "gate.facts:EvalSetVersion",
    "gate.facts:Published": "api.published:Published",
    "gate.litellm": "serving.litellm_list",
    "gate.litellm_routes": "serving.litellm_routes",
    "gate.outlook": "gate.next_steps",
    "gate.outlook:Outlook": "gate.next_steps:NextSteps",
    "gate.outlook:frozen": "gate.next_steps:state_in_doubt",
    "gate.outlook:outlook": "gate.next_steps:next_steps",
    "gate.policy": "evals.evalset.policy",
    "gate.policy:SuiteSummary": "evals.evalset.policy:EvalSetSummary",
    "gate.rollout": "serving.rollout",
    "gate.rollout:Step": "serving.rollout:RolloutAction",
    "gate.rollout:Usage": "api.conditions:Claim",
    "gate.rules": "evals.verdict.rules",
    "gate.rules:Fault": "evals.verdict.rules:FailureReason",
    "gate.rules:cases_to_settle": lambda gate, tally: _rule(gate).cases_needed(tally),
    "gate.rules:fault_of": lambda gate, tally: _rule(gate).fault(tally),
    "gate.rules:passes": lambda gate, tally: _rule(gate).passes(tally),
    "gate.samples": "evals.verdict.samples",
    "gate.settled": "evals.verdict.best_case",
    "gate.settled:EarlyStop": "evals.verdict.best_case:BestCase",
    "gate.settled:is_pass": "evals.exchange.report:is_pass",
    "gate.settled:is_wrong": "evals.exchange.report:is_wrong",
    "gate.statistics": "evals.verdict.statistics",
    "gate.status:AWAITING_DELIVERY": "api.reasons:AWAITING_DELIVERY",
    "gate.status:Claim": "api.conditions:ConditionSpec",
    "gate.status:conditions": "api.conditions:conditions",
    "gate.status:readiness": "api.conditions:readiness",
    "gate.steps:Settled": "gate.steps:Idle",
    "gate.suite": "evals.evalset.resolve",
    "gate.suite:files_of": "evals.evalset.files:files_of",
    "gate.suite:referenced_files": "evals.evalset.files:referenced_files",
    "gate.suite_harness": "evals.evalset.harness",
    "gate.suite_rules": "evals.evalset.validation",
    "gate.targets:Catalogs": "api.catalog:Catalogs",
    "gate.verdict": "evals.verdict.compute",
    "gate.verdict:judge": "evals.verdict.compute:compute_verdict",
    "gate.wording": "evals.verdict.messages",
    "gate.wording:LARGE_SET": "evals.verdict.rules:LARGE_SET",
    "gate.wording:failed": lambda gate, tally, fault, example, *, complete: _rule(gate).failed_message(
        tally, fault, example, complete=complete
    ),
    "gate.wording:inconclusive": lambda gate, tally: _rule(gate).inconclusive_message(tally),
    "gate.wording:passed": lambda gate, tally: _rule(gate).passed_message(tally),
    "gate.workloads": "serving.workloads",
}


class _EmptyLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        """A module that has moved holds nothing: each name is looked up when it is used."""


def empty_spec(module: str) -> ModuleSpec | None:
    old = module.removeprefix("tiergate.")
    return ModuleSpec(module, _EmptyLoader(), is_package=old == "checks") if old in MOVED else None


def attribute(module: str, name: str) -> Any:
    old = module.removeprefix("tiergate.")
    home = import_module(f"tiergate.{MOVED[old]}") if old in MOVED else sys.modules[module]
    if name == "__all__":  # For `import *`.
        renamed = [row.partition(":")[2] for row in MOVED if row.startswith(f"{old}:")]
        return [*renamed, *(each for each in vars(home) if not each.startswith("_"))]
    if new := MOVED.get(f"{old}:{name}"):
        return _at(new) if isinstance(new, str) else new
    if f"{old}.{name}" in MOVED:
        return import_module(f"{module}.{name}")
    if name in vars(home):
        return vars(home)[name]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
