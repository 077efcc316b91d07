"""What makes a request or a case unfit to run."""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from tiergate.api.base import Json, clip, explain
from tiergate.api.evalset import Case, ChatMessage, EvalSetSpec, Request, Tool
from tiergate.api.problem import Place, Problem
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.casefiles.messages import (
    check_arguments,
    check_history,
    is_content,
    is_conversation,
    sendable_messages,
)
from tiergate.evals.checks.base import Check
from tiergate.evals.checks.prompt import (
    PLACEHOLDER,
    as_literal,
    check_placeholders,
    path_of,
    placeholders_in,
    prompt_for,
    tools_for,
)
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.registry import build_check, check_for, class_of, depends_on_case, uses_reference
from tiergate.evals.evalset.columns import ColumnUse, unchecked_expectation

LOGGED_TOKENS = "loggedTokens"  # In a case's data: the `input` and `output` tokens of the logged call.
LOGGED_TOOLS = "loggedTools"  # The column in which an import names tools whose schemas the log lacks.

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
    return placeholders_in(request.template or "")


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
    for name, value, source in (
        ("system", request.system, request.system_from),
        ("tools", request.tools or None, request.tools_from),
        ("responseSchema", request.response_schema, request.response_schema_from),
    ):
        if value is not None and source is not None:
            raise _invalid(f"set request.{name} or request.{name}From, not both", "request", name)
    if len({tool.name for tool in request.tools}) < len(request.tools):
        raise _invalid("request.tools has the same name twice", "request", "tools")
    for name, text in (("system", request.system), ("template", request.template)):
        try:
            check_placeholders(text or "")
        except ValueError as error:
            raise _invalid(f"request.{name} {error}", "request", name) from None
    for name in PLACEHOLDER.findall(request.template or ""):
        if name.partition(".")[0] not in ("input", "data"):
            message = f"request.template has {{{{{name}}}}}; use input, input.KEY or data.KEY"
            raise _invalid(message, "request", "template")
    if request.template is not None and not placeholders(request):
        message = "request.template has no placeholder such as {{input}}, so all cases would be alike"
        raise _invalid(message, "request", "template")
    try:
        check_history(request.examples, field="request.examples")
    except ValueError as error:
        raise _invalid(str(error), "request", "examples") from None
    if spec.gate.sequential and spec.gate.rule != "NonInferiority":
        raise _invalid("gate.sequential needs the rule NonInferiority", "gate", "sequential")
    if spec.target and (request.tools or spec.gate.drift):
        message = "target.service shows no tool calls, so request.tools and gate.drift cannot be used"
        raise _invalid(message, "target", "service")


def check_system_is_sent(spec: EvalSetSpec, cases: list[Case]) -> None:
    """Or an edit of the prompt would pass untested. Raises Problem."""
    system = spec.request.system
    if not (system and cases) or spec.target:
        return

    def sends_it(case: Case) -> bool:
        if case.messages and case.messages[0].instructs:
            return as_literal(case.messages[0].text).strip() == system.strip()
        return case.system in (None, system)

    if not any(map(sends_it, cases)):
        raise _invalid(
            "request.system would never be sent, since every case has another system prompt of its own; "
            "remove it, or take theirs out, as tiergate init does with one that they share",
            *("request", "system"),
        )


def _turns(written: list[Json]) -> list[ChatMessage]:
    try:
        return Case.model_validate({"id": "-", "messages": sendable_messages(written)}).messages
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def with_reference_apart(case: Case) -> Case:
    """A conversation that ends with an answer asks for that turn. Raises ValueError if it cannot be sent."""
    if case.messages and case.messages[-1].role == "assistant":
        if case.reference:
            raise ValueError("messages end with the assistant's turn, and there is a reference too")
        case = case.replace(messages=case.messages[:-1], reference=case.messages[-1])
        if not case.messages:
            raise ValueError("messages must have the user's turn before the answer")
    if case.messages and case.messages[-1].role == "assistant":
        raise ValueError("messages must end with the user's turn or a tool's, or with one answer to it")
    check_history(case.messages)
    if case.reference:
        if case.reference.role != "assistant":
            raise ValueError("reference must be an assistant's turn")
        check_arguments(case.reference, field="reference")
    return case


def _check_tools(check: Check, offered: set[str], where: str) -> None:
    if check.tools_named is not None and not offered:
        raise ValueError(f"{check.type} needs {where}")
    for name in check.tools_named or ():
        if name not in offered:
            raise ValueError(f"{check.type} names the tool {name}, which {where} lacks")


def _scorable(check: Check) -> Check:
    try:
        check.ensure_scorable()
    except ValueError as error:
        raise ValueError(f"{check.type}: {error}") from None
    return check


def _asks_for_a_judge(check: Check) -> bool:
    """A threshold does not: a critical case with one must have the same answer."""
    return check.or_judge if isinstance(check, MatchesReference) else check.needs_judge


class CaseRules:
    """Checks that a case can be sent and scored. What all cases share is checked once."""

    def __init__(self, spec: EvalSetSpec) -> None:
        self._request, self._target = spec.request, spec.target
        self._per_case = [check for check in spec.checks if depends_on_case(check)]
        self._input_is_text = bool(spec.target) or any(
            path_of(name)[0] == "input" for name in placeholders(spec.request)
        )
        self._has_braces = "{{" in (spec.request.template or "") + (spec.request.system or "")
        self._columns = ColumnUse(spec.request, spec.checks)
        self._shared = []
        for index, check in enumerate(spec.checks):
            try:
                class_of(check)
                if check not in self._per_case:
                    self._shared.append(_scorable(build_check(check, {})))
            except ValueError as error:
                raise invalid(str(error), Place(field=("spec", "checks", index))) from None

    def _question(self, case: Case) -> Case:
        if case.messages and case.input is not None:
            raise ValueError("set input or messages, not both")
        if not case.messages and case.input is None and self._request.template is None:
            raise ValueError("the case has no input or messages; if the column has another name, set columns")
        if not self._input_is_text and (is_conversation(case.input) or is_content(case.input)):
            written = case.input if is_conversation(case.input) else [{"role": "user", "content": case.input}]
            case = case.replace(input=None, messages=_turns(written))
        if case.messages and case.messages[0].instructs and case.system is not None:
            raise ValueError("set system or a first message with that role, not both")
        if self._target and (case.system is not None or case.tools):
            raise ValueError("target.service is sent no system prompt and no tools, so a case can have none")
        case = with_reference_apart(case)
        if self._has_braces or case.system:
            prompt_for(self._request, case)
        return case

    def _tools_named(self, case: Case) -> Iterator[tuple[str, str]]:
        """Each name, after where it stands."""
        if isinstance(logged := case.data.get(LOGGED_TOOLS), list) and not self._target:
            for name in sorted(map(str, logged)):
                yield "the log, which has no schemas,", name
        for name in case.tool_results:
            yield "toolResults", name
        for response in case.tool_responses:
            yield "toolResponses", response.tool
        for call in (case.reference and case.reference.tool_calls) or ():
            yield "reference", call.function.name

    def _check_tools(self, case: Case, checks: list[Check]) -> None:
        tools: list[Tool] = tools_for(self._request, case)
        offered = {tool.name for tool in tools}
        where = "request.tools" if case.tools is None else "the case's list of tools"
        if len(offered) < len(tools):
            raise ValueError("tools has the same name twice")
        for field, name in self._tools_named(case):
            if name not in offered:
                raise ValueError(f"{field} names the tool {clip(name, 64)}, which {where} lacks")
        if case.tools is None and not (offered or self._target) and any(m.tool_calls for m in case.messages):
            raise ValueError(
                "the conversation has tool calls and no tools are offered; set request.tools or toolsFrom, "
                "or give the case tools: [] if production offers none"
            )
        for check in checks:
            _check_tools(check, offered, where)

    def admit(self, case: Case) -> Case:
        """The case as it runs: critical also where a check's severity says so. Raises ValueError."""
        if not case.id.isprintable():
            raise ValueError("the id has a character that cannot be printed")
        case = self._question(case)
        specs = [*case.checks, *(self._per_case if case.inherit_checks else ())]
        if case.reference is None and any(map(uses_reference, specs)):
            raise ValueError("matches_reference needs a reference, or messages that end with the answer")
        checks = [_scorable(check_for(spec, case)) for spec in specs]
        checks += self._shared if case.inherit_checks else ()
        self._check_tools(case, checks)
        if not checks:
            raise ValueError("the case has no checks, so it could not fail")
        if fault := unchecked_expectation(case, self._columns.of(case)):
            raise ValueError(fault)
        if case.top_up and case.top_up not in case.tags:
            raise ValueError("topUp must be one of the case's tags")
        critical = case.critical or any(check.makes_case_critical for check in checks)
        # Behind a screen, the judge can only fail what fixed rules have passed.
        if critical and (judged := next((c for c in checks if _asks_for_a_judge(c) and not c.screen), None)):
            raise ValueError(
                f"{judged.type} asks a judge, which is not deterministic, so it cannot decide a critical case"
            )
        return case if critical == case.critical else case.replace(critical=True)
