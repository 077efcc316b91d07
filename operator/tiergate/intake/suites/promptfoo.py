"""promptfoo's tests, from a CSV file, a YAML or JSON list, or a whole configuration."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid, invalid_at
from tiergate.evals.casefiles.limits import ReadBudget
from tiergate.evals.casefiles.messages import is_conversation, sendable_messages
from tiergate.evals.casefiles.numbers import with_digits
from tiergate.evals.casefiles.reader import read_document, read_rows, suffix_of
from tiergate.intake.logs.values import object_in, parsed
from tiergate.intake.source import Source
from tiergate.intake.suites.options import SuiteOptions
from tiergate.intake.suites.promptfoo_assertions import NoEquivalent, assertion_in, checks_of, rendered
from tiergate.intake.tally import ImportCounts

_SPECIAL = re.compile(
    r"__(expected\d*|prefix|suffix|description|metric|threshold|provideroutput|metadata:.*|config:.*)"
)
_CHANGES_THE_VERDICT = ("threshold", "assertScoringFunction", "providerOutput", "provider")
_HARMLESS_OPTIONS = {"prefix", "suffix", "provider", "disableVarExpansion", "runSerially"}


def _test_in(cells: Json, blank: tuple[str, ...]) -> Json:
    test: Json = {
        "vars": {name: "" for name in blank if not name.startswith("__")},
        "assert": [],
        "options": {},
    }
    for column, cell in cells.items():
        if re.fullmatch(r"_?expected\d*", column.lower()) and column.startswith("_"):
            raise ValueError(f"the column {clip(column, 40)} needs two underscores")
        special = _SPECIAL.fullmatch(column.lower())
        if not special:
            test["vars"][column] = cell
        elif special[1].startswith("expected"):
            test["assert"].append(assertion_in(str(cell)))
        elif special[1] in ("prefix", "suffix") or special[1].startswith("config:"):
            test["options"][special[1]] = cell
        elif special[1].startswith("metadata:"):
            test.setdefault("metadata", {})[special[1].removeprefix("metadata:")] = cell
        else:
            test["providerOutput" if special[1] == "provideroutput" else special[1]] = cell
    return test


def _tests(source: Source) -> Iterator[tuple[Place, Json, Json]]:
    """Each test, with the configuration that it is in."""
    if suffix_of(source.name) in ("csv", "tsv", "jsonl"):
        for row in read_rows(source.at(), source.content(), ["__expected", "__expected1"], ReadBudget()):
            try:
                is_a_test = row.cells.keys() & {"vars", "assert"} and suffix_of(source.name) == "jsonl"
                yield source.at(row.line), row.cells if is_a_test else _test_in(row.cells, row.blank), {}
            except ValueError as error:
                raise invalid_at(source.at(row.line), error) from None
        return
    document = read_document(source.at(), source.content(), ReadBudget())
    config = document if isinstance(document, dict) else {"tests": document}
    tests = config.get("tests")
    if config.get("scenarios") or not isinstance(config.get("defaultTest", {}), dict):
        raise invalid(f"{source.name} has scenarios, or a defaultTest in another file, which are not read")
    if not isinstance(tests, list) or not all(isinstance(test, dict) for test in tests):
        raise invalid(f"{source.name} has no list of tests; where it names files of tests, import those")
    for number, test in enumerate(tests, 1):
        yield Place(file=f"{source.name} test {number}"), test, config


def _prompt_of(config: Json) -> str | None:
    prompts = config.get("prompts")
    prompts = prompts if isinstance(prompts, list) else [prompts]
    is_usable = len(prompts) == 1 and isinstance(prompts[0], str) and "{{" in prompts[0]
    return prompts[0] if is_usable else None


def _question(variables: Json, prompt: str | None, options: SuiteOptions) -> Json:
    if prompt is not None:
        if is_conversation(turns := parsed(prompt)):
            return {"messages": sendable_messages(rendered(turns, variables))}
        return {"input": rendered(prompt, variables)}
    wanted = column_key(options.columns.get("input", "input"))
    named = [value for name, value in variables.items() if column_key(name) == wanted]
    if "input" in options.columns and not named:
        raise ValueError(f"it has no variable {options.columns['input']}, which --column names")
    return {"input": values[0]} if len(values := named or list(variables.values())) == 1 else {}


def _list(value: Any) -> list[Any]:
    if not isinstance(value or [], list):
        raise ValueError("assert must be a list")
    return value or []


def _row(test: Json, config: Json, options: SuiteOptions) -> Json:
    default = config.get("defaultTest", {})
    if not all(isinstance(each.get("vars") or {}, dict) for each in (default, test)):
        raise NoEquivalent("vars from a file")
    variables = with_digits((default.get("vars") or {}) | (test.get("vars") or {}))
    settings = object_in(default.get("options")) | object_in(test.get("options"))
    changes = [key for key in _CHANGES_THE_VERDICT if test.get(key) or default.get(key)]
    if changes := [*changes, *sorted(settings.keys() - _HARMLESS_OPTIONS)]:
        raise NoEquivalent(f"the setting {changes[0]}")
    for value in variables.values():
        if isinstance(value, str) and value.startswith(("file://", "package:")):
            raise NoEquivalent("a variable from a file")
        if (
            value
            and isinstance(value, list)
            and isinstance(value[0], str)
            and not settings.get("disableVarExpansion")
        ):
            raise NoEquivalent("a list of values for a variable")
    row = _question(variables, options.prompt or _prompt_of(config), options)
    if settings.get("prefix") or settings.get("suffix"):
        if not isinstance(row.get("input"), str):
            raise NoEquivalent("a prefix or suffix with no prompt")
        row["input"] = f"{settings.get('prefix') or ''}{row['input']}{settings.get('suffix') or ''}"
    assertions = [*_list(default.get("assert")), *_list(test.get("assert"))]
    own_ids = [value for key, value in variables.items() if column_key(key) == "id"]
    name = next((each for each in (*own_ids, test.get("description")) if each), None)
    tags = [clip(f"{key}={value}", 253) for key, value in object_in(test.get("metadata")).items()]
    extra = {
        "id": name and clip(str(name), 240),
        "tags": tags[:32],
        "checks": checks_of(assertions, variables),
    }
    return row | {"data": variables} | {key: value for key, value in extra.items() if value}


def rows(
    sources: Iterable[Source], options: SuiteOptions, tally: ImportCounts
) -> Iterator[tuple[Place, Json]]:
    for place, test, config in (each for source in sources for each in _tests(source)):
        try:
            row = _row(test, config, options)
        except NoEquivalent as lack:
            tally.leave_out(f"tests with {lack}, which has no equivalent", place)
            continue
        except ValueError as error:
            raise invalid_at(place, error) from None
        if not (options.prompt or _prompt_of(config)):
            tally.note(
                "No prompt was given (--prompt), so the EvalSet's request.template must make one from "
                "{{data.NAME}}, unless a case's input is all of it."
            )
        yield place, row
