"""What makes a request or a case unfit to run."""

import re

from tiergate.api.base import clip
from tiergate.api.evalset import Case, CheckSpec, EvalSetSpec, Request
from tiergate.api.problem import Place, Problem
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.checks.base import Check, JudgedCheck
from tiergate.evals.checks.prompt import PLACEHOLDER, user_text
from tiergate.evals.checks.registry import VALUE_FROM, build_check, class_of, fields_of

# Gateways read these from the request's body, to route it, to replace its answer or to serve a stored one.
_CHOOSES_WHO_ANSWERS = re.compile(
    r"models?|model_.*|engine|deployment.*|n|best_of|stream.*|.*fallback.*|.*provider.*|route.*|routing.*|"
    r"api_.*|.*base_url|.*headers|extra_.*|mock_.*|cache|caching|cache_key|preset.*|litellm_.*|user_config|"
    r"metadata|tags|plugins|transforms|prompt_id|background|mcp_servers|lora.*|(azure|aws|vertex)_.*"
)
_HAS_A_FIELD = {
    "messages": "cases",
    "prompt": "cases",
    "input": "cases",
    "instructions": "request.system",
    "system": "request.system",
    "tools": "request.tools",
    "functions": "request.tools",
}


def chooses_who_answers(parameter: str) -> bool:
    return len(parameter) > 253 or _CHOOSES_WHO_ANSWERS.fullmatch(parameter.casefold()) is not None


def placeholders(request: Request) -> list[str]:
    return list(dict.fromkeys(PLACEHOLDER.findall(request.template or "")))


def columns_read(checks: list[CheckSpec]) -> list[str]:
    return [name for spec in checks if isinstance(name := fields_of(spec).get(VALUE_FROM), str)]


def _invalid(message: str, *field: str) -> Problem:
    return invalid(message, Place(field=("spec", *field)))


def check_request(spec: EvalSetSpec) -> None:
    """Raises Problem."""
    request = spec.request
    for name in request.parameters:
        if name.lower() in _HAS_A_FIELD:
            fault = f"{name}; use {_HAS_A_FIELD[name.lower()]}"
        elif chooses_who_answers(name):
            fault = f"{clip(name, 60)}, which can choose or hide who answers"
        else:
            continue
        raise _invalid(f"request.parameters may not set {fault}", "request", "parameters")
    if request.system is not None and request.system_from is not None:
        raise _invalid("set request.system or request.systemFrom, not both", "request", "system")
    if len({tool.name for tool in request.tools}) < len(request.tools):
        raise _invalid("request.tools has the same name twice", "request", "tools")
    if request.template is not None and not placeholders(request):
        message = "request.template has no placeholder such as {{input}}, so all cases would be alike"
        raise _invalid(message, "request", "template")
    for name in placeholders(request):
        if name.partition(".")[0] not in ("input", "data"):
            message = f"request.template has {{{{{name}}}}}; use input, input.KEY or data.KEY"
            raise _invalid(message, "request", "template")
    if spec.gate.sequential and spec.gate.rule != "NonInferiority":
        raise _invalid("gate.sequential needs the rule NonInferiority", "gate", "sequential")
    if spec.target and (request.tools or spec.gate.drift):
        message = "target.service shows no tool calls, so request.tools and gate.drift cannot be used"
        raise _invalid(message, "target", "service")


class CaseRules:
    """Checks that a case can be sent and scored. What all cases share is checked once."""

    def __init__(self, spec: EvalSetSpec) -> None:
        self._tools = {tool.name for tool in spec.request.tools}
        self._placeholders = placeholders(spec.request)
        self._per_case = [check for check in spec.checks if VALUE_FROM in fields_of(check)]
        self._shared = []
        for index, check in enumerate(spec.checks):
            try:
                class_of(check)
                if check not in self._per_case:
                    self._shared.append(self._build(check, {}))
            except ValueError as error:
                raise invalid(str(error), Place(field=("spec", "checks", index))) from None

    def _build(self, spec: CheckSpec, data: dict[str, object]) -> Check:
        check = build_check(spec, data)
        if check.tools_named is not None and not self._tools:
            raise ValueError(f"{check.type} needs request.tools")
        for name in check.tools_named or ():
            if name not in self._tools:
                raise ValueError(f"{check.type} names the tool {name}, which request.tools lacks")
        return check

    def _check_question(self, case: Case) -> None:
        if case.messages:
            if case.input is not None:
                raise ValueError("set input or messages, not both")
            if case.messages[-1].role != "user":
                raise ValueError("messages must end with the user's turn")
        elif self._placeholders:
            for name in self._placeholders:
                user_text("{{" + name + "}}", case)
        elif case.input is None:
            raise ValueError("the case has no input or messages; if the column has another name, set columns")

    def admit(self, case: Case) -> Case:
        """The case as it runs: critical also where a check's severity says so. Raises ValueError."""
        if not case.id.isprintable():
            raise ValueError("the id has a character that cannot be printed")
        self._check_question(case)
        if unknown := sorted(case.tool_results.keys() - self._tools):
            raise ValueError(f"toolResults names the tool {clip(unknown[0], 64)}, which request.tools lacks")
        checks = [self._build(spec, case.data) for spec in case.checks]
        if case.inherit_checks:
            checks += [*self._shared, *(self._build(spec, case.data) for spec in self._per_case)]
        if not checks:
            raise ValueError("the case has no checks, so it could not fail")
        critical = case.critical or any(check.makes_case_critical for check in checks)
        if critical and any(isinstance(check, JudgedCheck) for check in checks):
            raise ValueError("llm_judge is not deterministic, so it cannot decide a critical case")
        return case if critical == case.critical else case.model_copy(update={"critical": True})
