"""Resolves an EvalSet: reads its files in, checks that it can run, and sums it up."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import resources
from itertools import chain
from typing import Any

from pydantic import ValidationError

from tiergate.api.base import Json, explain
from tiergate.api.evalset import Case, CheckSpec, EvalSetSpec, Request, Tool
from tiergate.api.parts.programs import PYTHON
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.faults import OnFault, invalid, invalid_at, refuse
from tiergate.evals.casefiles.layout import FIELDS_UNLESS_READ, Layout
from tiergate.evals.casefiles.limits import ReadBudget, plain_json
from tiergate.evals.casefiles.reader import cases_in, read_document, read_rows, read_text
from tiergate.evals.casefiles.schemas import flat_tools, in_required_order, schema_in
from tiergate.evals.checks.base import Check
from tiergate.evals.checks.code import CodeCheck, CompilePass
from tiergate.evals.checks.prompt import data_names, placeholders_in
from tiergate.evals.checks.registry import (
    build_check,
    check_for,
    class_of,
    depends_on_case,
    fields_of,
    needs_judge,
    uses_reference,
)
from tiergate.evals.evalset.digest import digests_of, expected_values_read
from tiergate.evals.evalset.files import (
    ConfigMaps,
    Files,
    file_in,
    read_files,
)
from tiergate.evals.evalset.harness import harness_suite
from tiergate.evals.evalset.policy import WHOLE_SAMPLE, EvalSetSummary
from tiergate.evals.evalset.validation import CaseRules, check_request, check_system_is_sent
from tiergate.evals.exchange.report import SCORING_RULES
from tiergate.evals.exchange.resolved_evalset import FEWEST_TESTED, ResolvedEvalSet, members_of


def _tools_in(document: Any) -> list[Tool]:
    listed = document.get("tools") if isinstance(document, dict) else document
    if not (tools := Request.model_validate({"tools": flat_tools(listed)}).tools):
        raise ValueError("the list of tools is empty")
    return tools


def _with_files(request: Request, files: Files, budget: ReadBudget) -> Request:
    read: Json = dict.fromkeys(["system_from", "tools_from", "response_schema_from"])
    if request.system_from:
        file, content = file_in(files, request.system_from.config_map_key_ref)
        read["system"] = read_text(file, content, budget)
        if not read["system"].strip():
            raise invalid(f"{file}, which request.systemFrom names, is empty", file)
    for field, source, parse in (
        ("tools", request.tools_from, _tools_in),
        ("response_schema", request.response_schema_from, schema_in),
    ):
        if source:
            file, content = file_in(files, source.config_map_key_ref)
            try:
                read[field] = parse(plain_json(read_document(file, content, budget), sort=False))
            except ValueError as error:
                raise invalid_at(file, _fault(error)) from None
    return request.replace(**read)


def _fault(error: ValueError) -> str:
    return explain(error) if isinstance(error, ValidationError) else str(error)


def _as_stored(spec: EvalSetSpec) -> EvalSetSpec:
    """As the API server would hand it back, except that a schema's properties are not sorted."""
    written = spec.model_dump()
    stored = plain_json(written)
    pairs = zip([written["request"], *written["cases"]], [stored["request"], *stored["cases"]], strict=True)
    for source, target in pairs:
        for field in ("tools", "responseSchema"):
            if source.get(field):
                target[field] = in_required_order(plain_json(source[field], sort=False))
    return EvalSetSpec.model_validate(stored)


def _all_cases(
    spec: EvalSetSpec,
    files: Files,
    override: Mapping[str, bytes] | None,
    budget: ReadBudget,
    on_fault: OnFault,
) -> Iterator[tuple[Place, Case, bool]]:
    if override is None:
        sources = [(*file_in(files, source.config_map_key_ref), source.columns) for source in spec.cases_from]
    else:
        columns = spec.cases_from[0].columns if spec.cases_from else {}
        sources = [(Place(file=name), content, columns) for name, content in override.items()]
    if repeated := [name for name, count in Counter(name for name, _, _ in sources).items() if count > 1]:
        raise invalid(f"casesFrom names {repeated[0]} twice", Place(field=("spec", "casesFrom")))
    for included in dict.fromkeys(spec.include):
        starter = resources.files("tiergate.evals.checks") / "starters" / f"{included}.yaml"
        sources.append((Place(file=starter.name), starter.read_bytes(), {}))

    texts = [text for text in (spec.request.template, spec.request.system) if text]
    wanted = [name for text in texts for name in data_names(text)]
    if any("data" in placeholders_in(text) for text in texts):
        wanted += [name for name in FIELDS_UNLESS_READ.values() if name not in wanted]
    budget.spend(cases=len(spec.cases))
    tables = []  # All files are counted before any case is built, so that too many are refused quickly.
    for name, content, columns in sources:
        layout = Layout(columns, wanted, spec.checks)
        try:
            tables.append((name, read_rows(name, content, layout.names, budget, layout.positions), layout))
        except Problem as problem:
            if problem.reason == Reason.CASES_TOO_LARGE:
                raise
            on_fault(problem)
    for index, case in enumerate(spec.cases):
        yield Place(case=case.id, field=("spec", "cases", index)), case, False
    for table in tables:
        yield from cases_in(*table, on_fault)


def _admitted(
    found: Iterator[tuple[Place, Case, bool]], rules: CaseRules, on_fault: OnFault
) -> Iterator[Case]:
    places: dict[str, Place] = {}
    for place, case, made_up in found:
        if case.id in places:
            place, first = (replace(each, case=case.id) for each in (place, places[case.id]))
            same = "asks the same as" if made_up else f"has the id {case.id}, as does"
            advice = "remove one, or give each an id of its own"
            on_fault(invalid(f"{place} {same} {first}; {advice}", place))
        places[case.id] = place
        try:
            yield rules.admit(case)
        except ValueError as error:
            on_fault(invalid_at(replace(place, case=case.id), error))


def build_suite(
    spec: EvalSetSpec,
    files: Files,
    *,
    cases_override: Mapping[str, bytes] | None = None,
    on_fault: OnFault = refuse,
) -> ResolvedEvalSet:
    """Raises Problem. `cases_override` stands in for casesFrom, with the columns of its first entry.

    If `on_fault` returns, the faulty case or file is passed over, and the suite is unfit to run.
    """
    try:
        spec = _as_stored(spec)
    except ValueError as error:
        raise invalid(_fault(error)) from None
    check_request(spec)
    if spec.harness:
        if cases_override:
            raise invalid("a harness brings its own cases, so it takes no case file")
        harness = harness_suite(spec, spec.harness, lambda ref: file_in(files, ref)[1])
        return ResolvedEvalSet(request=spec.request, checks=[], cases=[], gate=spec.gate, harness=harness)
    budget = ReadBudget()
    spec = spec.replace(request=_with_files(spec.request, files, budget))
    check_request(spec)  # Now with what its files hold.
    rules = CaseRules(spec)
    cases = list(_admitted(_all_cases(spec, files, cases_override, budget, on_fault), rules, on_fault))
    if not (spec.cases or spec.cases_from or spec.include or cases_override):
        raise Problem(Reason.NO_CASES, "the EvalSet has no cases; add cases, casesFrom or include")
    if cases and all(case.top_up for case in cases):
        raise Problem(Reason.NO_CASES, "every case is a topUp, which counts for its tag alone")
    check_system_is_sent(spec, cases)
    return ResolvedEvalSet(
        request=spec.request, checks=spec.checks, cases=cases, gate=spec.gate, target=spec.target
    )


def resolve(
    spec: EvalSetSpec, config_maps: ConfigMaps, *, cases_override: Mapping[str, bytes] | None = None
) -> ResolvedEvalSet:
    """The one way from an EvalSet to what runs, for the operator and the CLI alike. Raises Problem."""
    needed = spec.replace(cases_from=[]) if cases_override else spec
    return build_suite(spec, read_files(needed, config_maps), cases_override=cases_override)


def _specs(eval_set: ResolvedEvalSet) -> list[CheckSpec]:
    return [*eval_set.checks, *(spec for case in eval_set.cases for spec in case.checks)]


def languages_of(eval_set: ResolvedEvalSet, kind: type[Check] = CodeCheck) -> tuple[str, ...]:
    specs = _specs(eval_set)
    used = {fields_of(spec).get("language", PYTHON) for spec in specs if issubclass(class_of(spec), kind)}
    return tuple(sorted(map(str, used)))


def _scoring(eval_set: ResolvedEvalSet) -> int | None:
    per_case = [spec for spec in eval_set.checks if depends_on_case(spec)]
    checks = chain(
        (build_check(spec, {}) for spec in eval_set.checks if spec not in per_case),
        (
            check_for(spec, case)
            for case in eval_set.cases
            for spec in (*case.checks, *(per_case if case.inherit_checks else ()))
        ),
    )
    newest = 0
    for check in checks:
        if (newest := max(newest, check.scored_alike_since or 0)) == SCORING_RULES:
            break
    return newest or None


def _slices(eval_set: ResolvedEvalSet) -> dict[str, Sequence[int]]:
    if eval_set.gate.rule != "NonInferiority":
        return {}
    at = {case.id: index for index, case in enumerate(eval_set.cases)}
    tested = {tag: cases for tag, cases in members_of(eval_set.cases).items() if len(cases) >= FEWEST_TESTED}
    tested[WHOLE_SAMPLE] = [case for case in eval_set.cases if not case.top_up]
    return {tag: array("I", (at[case.id] for case in cases)) for tag, cases in tested.items()}


def _logged(eval_set: ResolvedEvalSet) -> Sequence[int]:
    if eval_set.gate.rule != "NonInferiority" or not any(map(uses_reference, eval_set.checks)):
        return ()
    plain = (c.answered_by and c.inherit_checks and not (c.checks or c.critical) for c in eval_set.cases)
    return array("I", (index for index, is_plain in enumerate(plain) if is_plain))


def summarize(suite: ResolvedEvalSet) -> EvalSetSummary:
    digest, marks, marks_without_judge = digests_of(suite)
    return EvalSetSummary(
        digest=digest,
        cases=None if suite.harness else len(suite.cases),
        gate=suite.gate,
        top_ups=sum(case.top_up is not None for case in suite.cases),
        uses_judge=any(map(needs_judge, _specs(suite))),
        can_go_unjudged=all(uses_reference(spec) or not needs_judge(spec) for spec in _specs(suite)),
        service=suite.target.service.name if suite.target else None,
        harness=suite.harness.name if suite.harness else None,
        languages=languages_of(suite),
        compiled=languages_of(suite, CompilePass),
        marks=marks,
        marks_without_judge=marks_without_judge,
        slices=_slices(suite),
        logged=_logged(suite),
        scoring=_scoring(suite),
        reads_expected=expected_values_read(suite),
    )
