"""An EvalSet that fits a file of cases: its request, its checks and its pass rule."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from tiergate.api.base import Json, canonical_json
from tiergate.api.evalset import Case, EvalSetSpec
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.casefiles.layout import Layout
from tiergate.evals.casefiles.limits import MAX_BYTES, Budget
from tiergate.evals.casefiles.pack import pack, pack_whole
from tiergate.evals.casefiles.reader import cases_in, read_rows, read_text, suffix_of
from tiergate.evals.checks.prompt import as_literal
from tiergate.evals.checks.reply import Reply
from tiergate.evals.evalset.files import APPLY_LOGGED
from tiergate.evals.evalset.resolve import resolve
from tiergate.evals.evalset.validation import LOGGED_TOOLS
from tiergate.evals.evalset.warnings import LOGGED_PARAMETERS, warnings_for
from tiergate.manifests.logged_cases import holds_logged_calls, reference_of
from tiergate.manifests.write import config_maps_of

AGREEMENT_MARGIN = 0.1  # See docs/agreement.md.
ENOUGH_CASES = 400
_FEWEST_FOR_A_MARGIN = 52  # With fewer, not even two models that agree on every case pass.
_WORTH_ENDING_EARLY = 1000
_PROSE_CHARACTERS = 60
_QUESTIONS = ("input", "messages", "question", "prompt", "query", "instruction", "text")
_ANSWERS = ("expected", "expectedoutput", "ideal", "answer", "label", "target", "gold", "output")
_FINAL_NUMBER = re.compile(r"(####|answer is:?|answer:) *\$?-?[0-9][0-9,.]*\s*$", re.IGNORECASE)


@dataclass
class Fit:
    """A spec, with the ConfigMaps that it refers to and what its reader should know."""

    spec: Json = field(default_factory=lambda: {"request": {}})
    config_maps: list[Json] = field(default_factory=list)  # For the manifest.
    logged: list[Json] = field(default_factory=list)  # For `store_logged`, and never for the manifest.
    comments: dict[str, str] = field(default_factory=dict)  # By the spec's field.
    notes: list[str] = field(default_factory=list)


def _read(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _named(names: list[str], wanted: tuple[str, ...]) -> str | None:
    return next((name for key in wanted for name in names if column_key(name) == key), None)


def _cases(name: str, content: bytes, columns: dict[str, str]) -> list[Case]:
    """Adds to `columns` the one that holds the question, where it has a usual name."""
    file = Place(file=name)
    rows = read_rows(file, content, [*columns.values(), *_QUESTIONS], Budget(), Layout(columns).positions)
    question = _named([*columns, *rows[0].cells], _QUESTIONS)
    if question and column_key(question) not in ("input", "messages"):
        columns["input"] = question
    return [case for _, case, _ in cases_in(file, rows, Layout(columns))]


def _is_prose(answer: Any) -> bool:
    text = answer.get("content") if isinstance(answer, dict) else answer
    return isinstance(text, str) and len(text) > _PROSE_CHARACTERS and Reply(text).document is None


def _agreement(fit: Fit, references: list[Any]) -> None:
    fit.spec["checks"] = [{"type": "matches_reference"}]
    fit.comments["checks"] = "A reply must agree with the logged answer. That is agreement, not correctness."
    if sum(map(_is_prose, references)) > len(references) / 10:
        fit.spec["checks"][0]["threshold"] = 0.6
        fit.notes.append(
            "Many references are prose, which is compared by the words that it shares. That misses a changed "
            "fact and fails a paraphrase, so if the catalog has a judgeTier, put orJudge: true in place of "
            "threshold."
        )


def _labels(fit: Fit, cases: list[Case]) -> None:
    names = list(cases[0].data)
    if {"test", "entry_point"} <= set(names):
        function = {"prelude": "{{input}}", "entryPoint": "{{data.entry_point}}"}
        fit.spec["checks"] = [{"type": "test_pass", "valueFrom": "test", **function}]
        return
    if (column := _named(names, _ANSWERS)) is None:
        raise invalid(
            "the cases have no checks, references or expected answers; name the column of answers with "
            "--column expected=COLUMN"
        )
    answers = [str(case.data.get(column, "")) for case in cases]
    if all(map(_FINAL_NUMBER.search, answers)):
        kind = "number_equals"
    else:
        kind = "text_similarity" if median(map(len, answers)) > _PROSE_CHARACTERS else "exact_match"
    fit.spec["checks"] = [{"type": kind, "valueFrom": column}]
    fit.comments["checks"] = f"Chosen from the look of the column {column}. See that it is what you mean."


def _gate(fit: Fit, count: int, *, by_agreement: bool) -> None:
    if by_agreement:
        fit.spec["gate"] = {"rule": "NonInferiority", "margin": AGREEMENT_MARGIN}
        fit.comments["gate"] = (
            "The model in service is asked again, and the candidate may disagree with the log on this share "
            "of the cases more than it does. Equally good models differ too, so the margin is twice the "
            "usual one. docs/agreement.md shows what each margin holds and lets through."
        )
    else:
        fit.spec["gate"] = {"rule": "NonInferiority" if count >= _FEWEST_FOR_A_MARGIN else "AllPass"}
    if count >= _WORTH_ENDING_EARLY:
        fit.spec["gate"]["sequential"] = True
    if count < ENOUGH_CASES:
        fit.notes.append(
            f"Too few cases: with {count:,}, a model that is as good will often be held. "
            f"Aim for {ENOUGH_CASES}, or for 1,000 with gate.sequential."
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


def _request(
    fit: Fit, cases: list[Case], agent: str, namespace: str | None, tools: Path | None, is_private: bool
) -> None:
    def file(suffix: str, key: str, text: str, *, logged: bool = False) -> Json:
        config_maps, sources = config_maps_of(
            [pack_whole(key, text)], f"{agent}-{suffix}", namespace, {}, logged=logged
        )
        (fit.logged if logged else fit.config_maps).extend(config_maps)
        return sources[0]

    request, parameters = fit.spec["request"], _logged_parameters(cases)
    if all(case.input is None and not case.messages for case in cases):
        names = (name for name in cases[0].data if column_key(name) not in _ANSWERS)
        request["template"] = "\n".join(map(_template_line, names))
        fit.notes.append("The cases have no input. Replace request.template with production's prompt.")
    if tools:
        text = read_text(Place(file=str(tools)), _read(tools), Budget())
        request["toolsFrom"] = file(
            "tools", "tools.yaml" if suffix_of(tools.name)[:1] == "y" else "tools.json", text
        )
    elif any(case.tools is None and LOGGED_TOOLS in case.data for case in cases):
        request["toolsFrom"] = {"configMapKeyRef": {"name": f"{agent}-tools", "key": "tools.json"}}
    if isinstance(parameters.get("response_format"), str):
        request["responseSchemaFrom"] = file(
            "schema", "schema.json", parameters.pop("response_format"), logged=is_private
        )
    if "max_tokens" in parameters:
        request["maxOutputTokens"] = parameters.pop("max_tokens")
    request |= {"parameters": parameters} if parameters else {}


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
    fit, content, columns = Fit(), _read(path), dict(columns)
    cases = _cases(path.name, content, columns)
    is_private = not embed and holds_logged_calls(cases)
    _request(fit, cases, agent, namespace, tools, is_private)
    references = [reference_of(case) for case in cases]
    has_checks = all(case.checks for case in cases)
    by_agreement = not has_checks and any(reference is not None for reference in references)
    if by_agreement:
        _agreement(fit, references)
    elif not has_checks:
        _labels(fit, cases)
    _gate(fit, len(cases), by_agreement=by_agreement)
    config_maps, fit.spec["casesFrom"] = config_maps_of(
        pack(path.name, content, columns), f"{agent}-cases", namespace, columns, logged=is_private
    )
    (fit.logged if is_private else fit.config_maps).extend(config_maps)
    if is_private:
        fit.comments["casesFrom"] = f"Logged text stays out of Git. Send it with: {APPLY_LOGGED}"
    if "toolsFrom" in fit.spec["request"] and not tools:
        fit.notes.append(
            "The log has no schemas for its tools. Run this again with --tools FILE, or put them in the "
            f"ConfigMap {agent}-tools. Until then the EvalSet cannot run."
        )
        return fit
    by_name = {config_map["metadata"]["name"]: config_map for config_map in (*fit.config_maps, *fit.logged)}
    suite = resolve(EvalSetSpec.model_validate(fit.spec), by_name.get, cases_override={path.name: content})
    fit.notes += [f"Warning: {notice.message}." for notice in warnings_for(suite)]
    return fit
