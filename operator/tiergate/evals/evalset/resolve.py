"""Resolves an EvalSet: reads its files in, checks that it can run, and computes its digest."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import resources

from pydantic import ValidationError

from tiergate.api.base import Json, digest_of, explain
from tiergate.api.evalset import Case, CheckSpec, EvalSetSpec, Request
from tiergate.api.problem import Place, Problem
from tiergate.api.programs import PYTHON
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.faults import OnFault, invalid, invalid_at, refuse
from tiergate.evals.casefiles.limits import Budget, plain_json
from tiergate.evals.casefiles.reader import Layout, cases_in, read_rows, read_text
from tiergate.evals.checks.base import Check, JudgedCheck
from tiergate.evals.checks.code import CodeCheck, CompilePass
from tiergate.evals.checks.registry import VALUE_FROM, build_check, class_of, fields_of
from tiergate.evals.evalset.files import (
    ConfigMaps,
    Files,
    file_in,
    read_files,
)
from tiergate.evals.evalset.files import files_of as files_of
from tiergate.evals.evalset.files import referenced_files as referenced_files
from tiergate.evals.evalset.harness import harness_suite
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.evals.evalset.validation import CaseRules, check_request, columns_read, placeholders
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet


def _with_system_prompt(request: Request, files: Files, budget: Budget) -> Request:
    if request.system_from is None:
        return request
    name, content = file_in(files, request.system_from.config_map_key_ref)
    if not (system := read_text(name, content, budget)).strip():
        raise invalid(f"{name}, which request.systemFrom names, is empty", name)
    return request.model_copy(update={"system": system, "system_from": None})


def _all_cases(
    spec: EvalSetSpec, files: Files, override: Mapping[str, bytes] | None, budget: Budget, on_fault: OnFault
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

    wanted = columns_read(spec.checks)
    wanted += [name.split(".")[1] for name in placeholders(spec.request) if name.startswith("data.")]
    budget.spend(cases=len(spec.cases))
    tables = []  # All files are counted before any case is built, so that too many are refused quickly.
    for name, content, columns in sources:
        layout = Layout(columns, wanted)
        try:
            tables.append((name, read_rows(name, content, layout.names, budget), layout))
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
        place = replace(place, case=case.id)
        if case.id in places:
            same = "asks the same as" if made_up else f"has the id {case.id}, as does"
            advice = "remove one, or give each an id of its own"
            on_fault(invalid(f"{place} {same} {places[case.id]}; {advice}", place))
        places[case.id] = place
        try:
            yield rules.admit(case)
        except ValueError as error:
            on_fault(invalid_at(place, error))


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
        spec = EvalSetSpec.model_validate(plain_json(spec.model_dump()))
    except ValueError as error:
        raise invalid(explain(error) if isinstance(error, ValidationError) else str(error)) from None
    check_request(spec)
    rules = CaseRules(spec)
    if spec.harness:
        if cases_override:
            raise invalid("a harness brings its own cases, so it takes no case file")
        harness = harness_suite(spec, spec.harness, lambda ref: file_in(files, ref)[1])
        return ResolvedEvalSet(request=spec.request, checks=[], cases=[], gate=spec.gate, harness=harness)
    budget = Budget()
    request = _with_system_prompt(spec.request, files, budget)
    cases = list(_admitted(_all_cases(spec, files, cases_override, budget, on_fault), rules, on_fault))
    if not (spec.cases or spec.cases_from or spec.include or cases_override):
        raise Problem(Reason.NO_CASES, "the EvalSet has no cases; add cases, casesFrom or include")
    return ResolvedEvalSet(
        request=request, checks=spec.checks, cases=cases, gate=spec.gate, target=spec.target
    )


def resolve(
    spec: EvalSetSpec, config_maps: ConfigMaps, *, cases_override: Mapping[str, bytes] | None = None
) -> ResolvedEvalSet:
    """The one way from an EvalSet to what runs, for the operator and the CLI alike. Raises Problem."""
    needed = spec.model_copy(update={"cases_from": []}) if cases_override else spec
    return build_suite(spec, read_files(needed, config_maps), cases_override=cases_override)


def _check_digests(specs: list[CheckSpec], data: Json) -> list[str]:
    built = (build_check(spec, data) for spec in specs)
    return sorted({digest_of([check.type, check.model_dump(exclude_defaults=True)]) for check in built})


def _suite_digest(suite: ResolvedEvalSet) -> str:
    """Defaults are left out, so a field that a later release adds changes no digest."""
    per_case = [spec for spec in suite.checks if VALUE_FROM in fields_of(spec)]
    cases = {}
    for case in suite.cases:
        content = case.model_dump(exclude_defaults=True, exclude={"id", "tags", "checks"})
        checks = _check_digests([*case.checks, *(per_case if case.inherit_checks else ())], case.data)
        cases[case.id] = digest_of([content, sorted(set(case.tags)), checks])
    shared = _check_digests([spec for spec in suite.checks if spec not in per_case], {})
    return digest_of([suite.model_dump(exclude_defaults=True, exclude={"checks", "cases"}), shared, cases])


def _specs(suite: ResolvedEvalSet) -> list[CheckSpec]:
    return [*suite.checks, *(spec for case in suite.cases for spec in case.checks)]


def languages_of(suite: ResolvedEvalSet, kind: type[Check] = CodeCheck) -> tuple[str, ...]:
    specs = _specs(suite)
    used = {fields_of(spec).get("language", PYTHON) for spec in specs if issubclass(class_of(spec), kind)}
    return tuple(sorted(map(str, used)))


def summarize(suite: ResolvedEvalSet) -> EvalSetSummary:
    return EvalSetSummary(
        digest=_suite_digest(suite),
        cases=None if suite.harness else len(suite.cases),
        gate=suite.gate,
        uses_judge=any(issubclass(class_of(spec), JudgedCheck) for spec in _specs(suite)),
        service=suite.target.service.name if suite.target else None,
        harness=suite.harness.name if suite.harness else None,
        languages=languages_of(suite),
        compiled=languages_of(suite, CompilePass),
    )
