"""Pairs whose right answer is known, with which a run tests its judge: planted defects, and controls."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

from tiergate.api.evalset import Case, Request
from tiergate.evals.checks.prompt import tools_for
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.reply import Reply, ToolCall

PAIRS_OF_EACH_KIND = 60
_MOST_PAIRS_OF_ONE_CASE = 10
_TRIES = 8  # To find a change that the check counts as a difference.
_OTHERS = 30  # The references from which a wrong name, value or answer is taken.
_LABEL_WORDS = 3
# A judge that is blind to facts can still see a cut or a foreign answer, which must not make it fit.
_SHARE_OF_FACTS = 0.7

# A list's own numbers are no facts.
_NUMBER = re.compile(r"(?<![\w.,])\d{1,12}(?!\d|[.)] [A-Z*])")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_NEGATION = re.compile(
    r"(?<=\bcan)not\b|(?<!\bca)(?<!\bwo)n['\u2019]t\b| (?:not|never|nicht|nunca|n\u00e3o)\b"
)
_VERB = re.compile(r"\b(?:(is|are|was|were|will|can|should|must)|(ist|sind|wurde|wird|kann))(?= \w)")
_ENGLISH = re.compile(r"\b(?:the|your|and|is|with)\b")
_BETWEEN_SENTENCES = re.compile(r"(?<=\w\w[.!?]) (?=[A-Z])")


class Planted(NamedTuple):
    """A case's reference, and the same with a change."""

    case: Case
    reference: Reply
    changed: Reply


def planted_pairs(
    request: Request, checks: Sequence[tuple[Case, MatchesReference]]
) -> tuple[list[Planted], list[Planted]]:
    """The defects and the controls. They go by the cases alone, so trying again draws no kinder ones."""
    chance, drawn = Random(0), sorted(checks, key=lambda each: each[0].id)
    chance.shuffle(drawn)
    count = min(PAIRS_OF_EACH_KIND, _MOST_PAIRS_OF_ONE_CASE * len(drawn))
    chosen = list(islice(cycle(drawn), 2 * count))
    references = [check.reference for _, check in drawn]
    distinct = list({repr(reference): reference for reference in references}.values())
    defects = []
    for case, check in chosen[:count]:
        tools = [tool.name for tool in tools_for(request, case)]
        spoiler = _Spoiler(chance, chance.sample(distinct, min(_OTHERS, len(distinct))), tools)
        tried = (spoiler.reply(check.reference) for _ in range(_TRIES))
        changed = next((each for each in tried if not check.evaluate(each).passed), None)
        defects.append(Planted(case, check.reference, changed or Reply("...")))
    controls = [
        Planted(case, check.reference, _reworded(check.reference, chance)) for case, check in chosen[count:]
    ]
    return defects, controls


class _Spoiler:
    """Makes one thing wrong in a reply."""

    def __init__(self, chance: Random, others: list[Reply], tools: list[str]) -> None:
        self._chance, self._others, self._tools = chance, others, tools

    def reply(self, reference: Reply) -> Reply:
        chance = self._chance
        if chance.random() < _SHARE_OF_FACTS and (changed := self._with_a_wrong_fact(reference)):
            return changed
        is_prose = not reference.calls and reference.document is None and not _is_label(reference.answer)
        if is_prose and chance.random() < 0.5:
            return Reply(reference.answer[: len(reference.answer) // 2])
        return chance.choice(self._others)

    def _with_a_wrong_fact(self, reference: Reply) -> Reply | None:
        if reference.calls:
            first, *rest = reference.calls
            tools = [name for name in self._tools if name != first.name]
            if tools and (not first.arguments or self._chance.random() < 0.5):
                wrong = ToolCall(self._chance.choice(tools), first.arguments)
            else:
                wrong = ToolCall(first.name, self._document(first.arguments))
            return Reply(reference.text, [[wrong, *rest]])
        if reference.document is not None:
            return Reply(json.dumps(self._document(reference.document), ensure_ascii=False))
        return Reply(text) if (text := self._text(reference.answer)) else None

    def _document(self, document: Any) -> Any:
        """Changes a decision before it changes a note."""
        leaves = list(_leaves(document := deepcopy(document)))
        decisions = [(holder, key) for holder, key in leaves if _is_label(str(holder[key]))]
        if leaves:
            holder, key = self._chance.choice(decisions or leaves)
            holder[key] = self._value(key, holder[key])
        return document

    def _value(self, key: str | int, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float):
            return value * 3 + 1
        if isinstance(value, str) and (text := self._text(value)):
            return text
        parts = (
            part for each in self._others for part in (each.document, *(c.arguments for c in each.calls))
        )
        seen = [holder[at] for part in parts for holder, at in _leaves(part) if at == key]
        return self._chance.choice([each for each in seen if each != value] or [value])

    def _text(self, text: str) -> str | None:
        """None if it has no fact that code can find."""
        names = {name for other in self._others for name in _NAME.findall(other.answer) if name not in text}
        changes: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
            (_NUMBER, lambda found: str(int(found[0]) + self._chance.randint(2, 9))),
            (_NEGATION, lambda _: "")
            if _NEGATION.search(text)
            else (_VERB, lambda found: f"{found[0]} {'not' if found[1] else 'nicht'}"),
        ]
        if names:
            changes.append((_NAME, lambda _: self._chance.choice(sorted(names))))
        if not (possible := [change for change in changes if change[0].search(text)]):
            return None
        pattern, change = self._chance.choice(possible)
        found = self._chance.choice(list(pattern.finditer(text)))
        return text[: found.start()] + change(found) + text[found.end() :]


def _is_label(text: str) -> bool:
    return len(text) <= 40 and len(text.split()) <= _LABEL_WORDS


def _leaves(value: Any) -> Iterator[tuple[Any, str | int]]:
    """Each plain value, as its holder and its key there."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item) if isinstance(item, dict | list) else [(value, key)]


def _reworded(reference: Reply, chance: Random) -> Reply:
    """It is never shorter, so a judge that likes long answers shows itself. A label has just one wording."""
    text = reference.answer
    if reference.calls:
        calls = [ToolCall(call.name, dict(reversed(call.arguments.items()))) for call in reference.calls]
        return Reply(reference.text, [calls])
    if reference.document is not None:
        return Reply(json.dumps(reference.document, indent=4, ensure_ascii=False))
    if _is_label(text):
        return reference
    versions = [_BETWEEN_SENTENCES.sub("\n\n", text)]
    if _ENGLISH.search(text):
        versions += [f"{text} I hope that helps.", f"Here is the answer. {text}"]
    return Reply(chance.choice([each for each in versions if each != text] or [text.replace(" ", "  ", 1)]))
