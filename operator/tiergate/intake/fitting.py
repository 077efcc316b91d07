"""An EvalSet that fits a file of cases: its request, its checks and its pass rule."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from tiergate.api.base import Json, canonical_json
from tiergate.api.evalset import Case, CheckSpec, EvalSetSpec
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.casefiles.layout import Layout
from tiergate.evals.casefiles.limits import MAX_BYTES, ReadBudget
from tiergate.evals.casefiles.pack import pack, pack_whole
from tiergate.evals.casefiles.reader import cases_in, read_rows, read_text, suffix_of
from tiergate.evals.checks.prompt import as_literal
from tiergate.evals.evalset.files import APPLY_LOGGED
from tiergate.evals.evalset.resolve import resolve
from tiergate.evals.evalset.validation import LOGGED_TOOLS
from tiergate.evals.evalset.warnings import LOGGED_PARAMETERS, warnings_for
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.intake.prompts import shared_by, without_shared
from tiergate.manifests.logged_cases import holds_logged_calls
from tiergate.manifests.write import config_maps_of

AGREEMENT_MARGIN = 0.1  # A judge is credited with half of its skill, which leaves at most 0.05 of this.
ENOUGH_CASES = 400
_FEWEST_FOR_A_MARGIN = 52  # With fewer, not even two models that agree on every case pass.
_SAME_ANSWER = {"type": "matches_reference"}
_PROSE_CHARACTERS = 60
_QUESTIONS = ("input", "messages", "question", "prompt", "query", "instruction", "text")
_ANSWERS = ("expected", "expectedoutput", "ideal", "answer", "label", "target", "gold", "output")
_FINAL_NUMBER = re.compile(r"(####|answer is:?|answer:) *\$?-?[0-9][0-9,.]*\s*$", re.IGNORECASE)


@dataclass
class Fit:
    """A spec, with the ConfigMaps that it refers to and what its reader should know."""

    agent: str
    namespace: str | None
    spec: Json = field(default_factory=lambda: {"request": {}})
    config_maps: list[Json] = field(default_factory=list)  # For the manifest.
    logged: list[Json] = field(default_factory=list)  # For `store_logged`, and never for the manifest.
    comments: dict[str, str] = field(default_factory=dict)  # By the spec's field.
    notes: list[str] = field(default_factory=list)

    def add_file(
        self, suffix: str, parts: list[Json], columns: dict[str, str] | None = None, *, logged: bool = False
    ) -> list[Json]:
        """Makes a ConfigMap of each part, and returns the references to them."""
        name = f"{self.agent}-{suffix}"
        config_maps, sources = config_maps_of(parts, name, self.namespace, columns or {}, logged=logged)
        (self.logged if logged else self.config_maps).extend(config_maps)
        return sources

    def resolved(self, name: str, content: bytes, columns: dict[str, str]) -> ResolvedEvalSet:
        """The set as it would run on this file of cases. Raises Problem."""
        source = {"configMapKeyRef": {"name": "cases", "key": "cases"}, "columns": columns}
        spec = EvalSetSpec.model_validate(self.spec | {"casesFrom": [source]})
        by_name = {each["metadata"]["name"]: each for each in (*self.config_maps, *self.logged)}
        return resolve(spec, by_name.get, cases_override={name: content})


def _read(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _named(names: list[str], wanted: tuple[str, ...]) -> str | None:
    return next((name for key in wanted for name in names if column_key(name) == key), None)


def _cases(name: str, content: bytes, columns: dict[str, str]) -> list[Case]:
    """Adds to `columns` the one that holds the question, where it has a usual name."""
    file = Place(file=name)
    rows = read_rows(file, content, [*columns.values(), *_QUESTIONS], ReadBudget(), Layout(columns).positions)
    question = _named([*columns, *rows[0].cells], _QUESTIONS)
    if question and column_key(question) not in ("input", "messages"):
        columns["input"] = question
    return [case for _, case, _ in cases_in(file, rows, Layout(columns))]


def _labels(fit: Fit, cases: list[Case], columns: dict[str, str]) -> bool:
    """Whether the expected answers are prose. `columns` then maps them to the reference, for the judge."""
    names = list(cases[0].data)
    if {"test", "entry_point"} <= set(names):
        function = {"prelude": "{{input}}", "entryPoint": "{{data.entry_point}}"}
        fit.spec["checks"] = [{"type": "test_pass", "valueFrom": "test", **function}]
        return False
    if (column := _named(names, _ANSWERS)) is None:
        raise invalid(
            "the cases have no checks, references or expected answers; name the column of answers with "
            "--column expected=COLUMN"
        )
    answers = [str(case.data.get(column, "")) for case in cases]
    ends_in_numbers = all(map(_FINAL_NUMBER.search, answers))
    is_prose = not ends_in_numbers and median(map(len, answers)) > _PROSE_CHARACTERS
    chosen = f"Chosen from the look of the column {column}. See that it is what you mean."
    if is_prose:
        lists_answers = all(_is_list_of_texts(case.data.get(column)) for case in cases)
        columns["reference"] = columns.pop(column, column) + ("[0]" if lists_answers else "")
        fit.spec["checks"] = [dict(_SAME_ANSWER)]
        fit.comments["checks"] = f"{chosen} A judge says whether a reply in other words is worse."
    else:
        kind = "number_equals" if ends_in_numbers else "exact_match"
        fit.spec["checks"], fit.comments["checks"] = [{"type": kind, "valueFrom": column}], chosen
    return is_prose


def _is_list_of_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _gate(fit: Fit, count: int, *, is_judged: bool, is_logged: bool) -> None:
    if is_logged or count >= _FEWEST_FOR_A_MARGIN:
        margin = {"margin": AGREEMENT_MARGIN} if is_judged else {}
        fit.spec["gate"] = {"rule": "NonInferiority", **margin, "sequential": True}
    else:
        fit.spec["gate"] = {"rule": "AllPass"}
    if "margin" in fit.spec["gate"]:
        fit.comments["gate"] = (
            "A pass rules out that the candidate is worse on this share of the cases. Judges miss mistakes, "
            "so the losses that one finds, less the wins, must stay under half of that share times its "
            "skill. A tag that is shown to be past the margin fails the run."
        )
    if count < ENOUGH_CASES:
        fit.notes.append(
            f"Too few cases: with {count:,}, a model that is as good will often be held. Aim for 1,000."
        )


def _logged_parameters(cases: list[Case]) -> Json:
    """Those of most calls. A warning names the cases that had others."""
    logged = (case.data.get(LOGGED_PARAMETERS) for case in cases)
    sets = [each if isinstance(each, dict) else {} for each in logged]
    usual = Counter(map(canonical_json, sets)).most_common(1)[0][0]
    return dict(next(each for each in sets if canonical_json(each) == usual))


def _template_line(column: str) -> str:
    quote = "'" if '"' in column else '"'  # A placeholder has no escapes.
    return f"{as_literal(column)}: {{{{data[{quote}{column}{quote}]}}}}"


def _request(fit: Fit, cases: list[Case], tools: Path | None, is_private: bool) -> None:
    request, parameters = fit.spec["request"], _logged_parameters(cases)
    if all(case.input is None and not case.messages for case in cases):
        names = (name for name in cases[0].data if column_key(name) not in _ANSWERS)
        request["template"] = "\n".join(map(_template_line, names))
        fit.notes.append("The cases have no input. Replace request.template with production's prompt.")
    if tools:
        text = read_text(Place(file=str(tools)), _read(tools), ReadBudget())
        key = "tools.yaml" if suffix_of(tools.name)[:1] == "y" else "tools.json"
        [request["toolsFrom"]] = fit.add_file("tools", [pack_whole(key, text)])
    elif any(case.tools is None and LOGGED_TOOLS in case.data for case in cases):
        request["toolsFrom"] = {"configMapKeyRef": {"name": f"{fit.agent}-tools", "key": "tools.json"}}
    if isinstance(parameters.get("response_format"), str):
        schema = pack_whole("schema.json", parameters.pop("response_format"))
        [request["responseSchemaFrom"]] = fit.add_file("schema", [schema], logged=is_private)
    if "max_tokens" in parameters:
        request["maxOutputTokens"] = parameters.pop("max_tokens")
    request |= {"parameters": parameters} if parameters else {}


def _move_prompt(fit: Fit, eval_set: ResolvedEvalSet) -> list[Case]:
    """Puts what all cases share into the request, and returns the cases without it."""
    shared, request = shared_by(eval_set.cases), fit.spec["request"]
    if shared.system:
        request["system"] = shared.system
    if shared.tools and "toolsFrom" not in request:  # A file keeps the order of a schema's properties.
        text = json.dumps([tool.to_json() for tool in shared.tools], indent=2, ensure_ascii=False) + "\n"
        [request["toolsFrom"]] = fit.add_file("tools", [pack_whole("tools.json", text)])
    if moved := " and ".join(
        name for name, has in zip(("system prompt", "tools"), shared, strict=True) if has
    ):
        fit.notes.append(f"The manifest has the {moved} that all cases share.")
        fit.comments["request"] = f"The {moved} that all cases share. An edit is what gets tested."
        if any(case.answered_by for case in eval_set.cases):
            fit.comments["request"] += " The baseline then answers afresh, in place of the log."
    return without_shared(eval_set.cases, shared, eval_set.request)


def _unjudged_if_critical(fit: Fit, cases: list[Case]) -> list[Case]:
    """No judge may decide a critical case."""
    if count := sum(case.critical and case.inherit_checks for case in cases):
        fit.notes.append(
            f"A critical case passes only with the very answer of its reference. You have {count:,}."
        )
    return [
        case.replace(inherit_checks=False, checks=[*case.checks, CheckSpec(**_SAME_ANSWER)])
        if case.critical and case.inherit_checks
        else case
        for case in cases
    ]


def _jsonl(cases: list[Case]) -> bytes:
    blank = Case(id="-").to_json() | {"id": None}
    rows = ({k: v for k, v in case.to_json().items() if k not in blank or v != blank[k]} for case in cases)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def fit_to(
    path: Path,
    columns: dict[str, str],
    tools: Path | None,
    agent: str,
    namespace: str | None,
    *,
    embed: bool = False,
) -> Fit:
    """An EvalSet for the cases in a file. With `embed`, even logged calls go into the manifest.

    It writes nothing. Raises Problem, also where the EvalSet would not be valid.
    """
    fit, name, content, columns = Fit(agent, namespace), path.name, _read(path), dict(columns)
    cases = _cases(name, content, columns)
    is_private = not embed and holds_logged_calls(cases)
    _request(fit, cases, tools, is_private)
    has_checks = all(case.checks for case in cases)
    is_logged = not has_checks and holds_logged_calls(cases)
    if is_logged:
        fit.spec["checks"] = [dict(_SAME_ANSWER)]
        fit.comments["checks"] = (
            "A reply that differs from the logged answer goes to a judge: the catalog's policy.judgeTier, or "
            "else the baseline. Each run first tests the judge on planted defects."
        )
    is_judged = is_logged or (not has_checks and _labels(fit, cases, columns))
    _gate(fit, sum(not case.top_up for case in cases), is_judged=is_judged, is_logged=is_logged)
    can_run = tools is not None or "toolsFrom" not in fit.spec["request"]
    if can_run:
        eval_set = fit.resolved(name, content, columns)
        cases = _move_prompt(fit, eval_set)
        cases = _unjudged_if_critical(fit, cases) if is_judged else cases
        if cases != eval_set.cases:
            name, content, columns = "cases.jsonl", _jsonl(cases), {}
    if is_judged:
        fit.spec["checks"][0]["orJudge"] = True
    fit.spec["casesFrom"] = fit.add_file("cases", pack(name, content, columns), columns, logged=is_private)
    if is_private:
        fit.comments["casesFrom"] = f"Logged text stays out of Git. Send it with: {APPLY_LOGGED}"
    if can_run:
        fit.notes += [
            f"Warning: {each.message}." for each in warnings_for(fit.resolved(name, content, columns))
        ]
    else:
        fit.notes.append(
            "The log has no schemas for its tools. Run this again with --tools FILE, or put them in the "
            f"ConfigMap {agent}-tools. Until then the EvalSet cannot run."
        )
    return fit
