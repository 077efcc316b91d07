"""promptfoo's assertions as checks."""

import re
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.api.evalset import CheckSpec
from tiergate.evals.casefiles.numbers import json_text, with_digits
from tiergate.evals.checks.prompt import as_literal
from tiergate.evals.checks.registry import build_check
from tiergate.intake.logs.values import parsed

# In a CSV cell, text that starts with none of these is an expected reply.
_TYPES = (
    r"equals|i?contains(?:-[a-z]+)?|regex|starts-with|is-[a-z-]+|javascript|fn|eval|python|ruby|webhook|grade|"
    r"[a-z]+-rubric|similar(?::[a-z]+(?=[(:]))?|factuality|model-graded-[a-z]+|g-eval|answer-relevance|"
    r"context-[a-z]+|conversation-relevance|classifier|moderation|guardrails|cost|latency|levenshtein|"
    r"perplexity(?:-score)?|rouge-[nls]|bleu|gleu|meteor|pi|finish-reason|word-count|tool-call-f1|"
    r"trace-[a-z-]+|trajectory|skill-used|select-best|max-score"
)
_IN_A_CELL = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\([0-9.]+\))?(?::(.*))?", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}|\{[%#]")


class NoEquivalent(Exception):
    """Something in a test that no case can do. Its text names it."""


def assertion_in(cell: str) -> Json:
    if cell.startswith("file://"):
        return {"type": "file://"}
    if not (found := _IN_A_CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    return {"type": found[1], "value": found[2] and found[2].strip()}


def rendered(template: Any, variables: Json) -> Any:
    def value(found: re.Match[str]) -> str:
        if found[1] is None or not re.fullmatch(r"[\w.]+", found[1]):
            raise NoEquivalent("a template that is more than {{variable}}")
        result: Any = variables
        for key in found[1].split("."):
            if not isinstance(result := parsed(result), dict) or key not in result:
                raise ValueError(f"it has no variable {clip(found[1], 40)}")
            result = result[key]
        return result if isinstance(result, str) else json_text(result)

    if isinstance(template, dict):
        return {key: rendered(item, variables) for key, item in template.items()}
    if isinstance(template, list):
        return [rendered(item, variables) for item in template]
    return _VARIABLE.sub(value, template) if isinstance(template, str) else template


def _text(value: Any) -> str:
    value = with_digits(value)
    if value is None or value == "":
        raise ValueError("an assertion has no value")
    return value if isinstance(value, str) else json_text(value)


def _pattern(pattern: str, negate: bool) -> Json:
    """The other text checks ignore letter case, and these assertions do not."""
    return {"type": "regex", "pattern": as_literal(pattern)} | ({"negate": True} if negate else {})


def _containing(texts: list[str], *, any_case: bool, negate: bool) -> Json:
    if not any_case or any(text != text.strip() for text in texts):  # contains would drop that space.
        return _pattern("(?i)" * any_case + "|".join(map(re.escape, texts)), negate)
    value = as_literal(texts[0]) if len(texts) == 1 else list(map(as_literal, texts))
    return {"type": "contains", "value": value} | ({"negate": True} if negate else {})


def _checks(kind: str, value: Any, negate: bool) -> list[Json]:
    if found := re.fullmatch(r"(i?)contains(-any|-all)?", kind):
        if found[2] and not isinstance(value, list):
            value = [item.strip() for item in _text(value).split(",")]
        texts = [_text(item) for item in (value if isinstance(value, list) else [value])]
        groups = [[text] for text in texts] if found[2] == "-all" else [texts]
        if negate and len(groups) > 1:
            return []
        return [_containing(group, any_case=bool(found[1]), negate=negate) for group in groups]
    if kind == "equals" and isinstance(value, dict | list):
        schema = {"type": "object" if isinstance(value, dict) else "array", "const": value}
        return [] if negate else [{"type": "json_schema", "schema": schema}]
    if kind in ("equals", "starts-with"):
        text = _text(value).strip() if kind == "equals" else _text(value).lstrip()  # As a reply is trimmed.
        return [_pattern("^" + re.escape(text) + "$" * (kind == "equals"), negate)]
    if kind == "regex":
        return [_pattern(_text(value), negate)]
    if kind == "is-json" and not negate:
        return [{"type": "json_schema", "schema": parsed(value) or {"type": ["object", "array"]}}]
    if kind in ("llm-rubric", "grade") and not negate:
        return [
            {"type": "llm_judge", "criteria": [{"name": "rubric", "description": as_literal(_text(value))}]}
        ]
    return []


def _is_usable(check: Json) -> bool:
    try:
        build_check(CheckSpec.model_validate(check), {})
    except ValueError:
        return False
    return True


def checks_of(assertions: list[Any], variables: Json) -> list[Json]:
    """Raises NoEquivalent with every assertion that has none, or ValueError."""
    checks, lacking = [], []
    for assertion in assertions:
        if not isinstance(assertion, dict) or not isinstance(kind := assertion.get("type", "$ref"), str):
            raise ValueError("an assertion must be an object with a type")
        value, name = assertion.get("value"), clip(kind, 40)
        if assertion.get("transform") or assertion.get("weight") == 0 or str(value).startswith("file://"):
            lacking.append(f"{name} with a transform, a file or no weight")
            continue
        plain = kind.removeprefix("not-")
        is_code = plain in ("javascript", "python", "ruby", "fn", "eval")
        made = [] if is_code else _checks(plain, rendered(value, variables), negate=plain != kind)
        if not made or not all(map(_is_usable, made)):
            lacking.append(f"{name} with this value" if made else name)
        checks += made
    if lacking:
        raise NoEquivalent(f"the assertion {' and '.join(dict.fromkeys(lacking))}")
    return checks
