"""Pairs whose right answer is known, with which a run tests its judge: planted defects, and controls."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

from tiergate.api.evalset import Case, Request
from tiergate.evals.checks.prompt import Prompt, prompt_for
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.reply import Reply, ToolCall
from tiergate.evals.checks.values import matches_in

PAIRS_OF_EACH_KIND = 60
_MOST_PAIRS_OF_ONE_CASE = 10
_TRIES = 8  # To find a change that the check counts as a difference.
_OTHERS = 30  # The references from which a wrong name, value or answer is taken.
_LABEL_WORDS = 3
# A judge that is blind to facts can still see a cut or a foreign answer, which must not make it fit.
_SHARE_OF_FACTS = 0.7

# A list's own numbers are no facts.
_NUMBER = re.compile(r"(?<![\w.,])\d{1,12}(?!\d|[.)] [A-Z*])")
# A word before a colon is a field's label.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b(?![\w ]{0,30}\**:)")
_NEGATION = re.compile(
    r"(?<=\bcan)not\b|(?<!\bca)(?<!\bwo)n['\u2019]t\b| (?:not|never|nicht|nunca|n\u00e3o)\b"
)
_VERB = re.compile(r"\b(?:(is|are|was|were|will|can|should|must)|(ist|sind|wurde|wird|kann))(?= \w)")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)
# A question, a lead-in or an offer of help states nothing that a negation would make false.
_NO_CLAIM = re.compile(
    r"[?:]\W{0,4}$|^\W*(?:Here|If|Please|Once|Should|Feel|Let|Hier|Wenn|Falls|Bitte)\b"
    r"|hesitate|not only|nicht nur"
)
_ENGLISH = re.compile(r"\b(?:the|your|and|is|with)\b")
_LONGEST_READ = 10_000  # Facts are looked for in this many characters.
_BETWEEN_SENTENCES = re.compile(r"(?<=\w\w[.!?]) (?=[A-Z])")


class Planted(NamedTuple):
    """A case's reference, and the same with a change."""

    case: Case
    reference: Reply
    changed: Reply


def pairs_of_each_kind(references: int) -> int:
    return min(PAIRS_OF_EACH_KIND, _MOST_PAIRS_OF_ONE_CASE * references)


def planted_pairs(
    request: Request, checks: Sequence[tuple[Case, MatchesReference]]
) -> tuple[list[Planted], list[Planted]]:
    """The defects and the controls. They go by the cases alone, so trying again draws no kinder ones."""
    chance, drawn = Random(0), sorted(checks, key=lambda each: each[0].id)
    chance.shuffle(drawn)
    count = pairs_of_each_kind(len(drawn))
    chosen = list(islice(cycle(drawn), 2 * count))
    references = [check.reference for _, check in drawn]
    distinct = list({repr(reference): reference for reference in references}.values())
    defects = []
    for case, check in chosen[:count]:
        others = chance.sample(distinct, min(_OTHERS, len(distinct)))
        spoiler = _Spoiler(chance, others, prompt_for(request, case), check.fields)
        tried = spoiler.replies(check.reference)
        changed = next((each for each in tried if not check.evaluate(each).passed), None)
        defects.append(Planted(case, check.reference, changed or Reply("...")))
    controls = [
        Planted(case, check.reference, _reworded(check.reference, chance)) for case, check in chosen[count:]
    ]
    return defects, controls


class _Spoiler:
    """Makes one thing wrong in a reply."""

    def __init__(self, chance: Random, others: list[Reply], prompt: Prompt, fields: Sequence[str]) -> None:
        self._chance, self._others, self._fields = chance, others, fields
        self._tools = [tool.name for tool in prompt.tools]
        self._asked = prompt.messages[-1].text if prompt.messages else ""

    def replies(self, reference: Reply) -> Iterator[Reply]:
        """The kind is drawn once, so that a fact which the check ignores is tried again as another fact."""
        if self._chance.random() < _SHARE_OF_FACTS:
            yield from filter(None, (self._with_a_wrong_fact(reference) for _ in range(_TRIES)))
        yield from (self._cut_or_foreign(reference) for _ in range(_TRIES))

    def _cut_or_foreign(self, reference: Reply) -> Reply:
        chance = self._chance
        is_prose = not reference.calls and reference.document is None and not _is_label(reference.answer)
        if is_prose and chance.random() < 0.5:
            return Reply(reference.answer[: len(reference.answer) // 2])
        unlike = [other for other in self._others if not (is_prose and _are_alike(reference, other))]
        return chance.choice(unlike or self._others)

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
        """Changes what `fields` compares, and a decision before a note."""
        leaves = list(_leaves(document := deepcopy(document)))
        matches = [matches_in(document, path) for path in self._fields]
        compared = {repr(holder[key]) for holder, key in _leaves(matches)}
        leaves = [(holder, key) for holder, key in leaves if repr(holder[key]) in compared] or leaves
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
        chance, read = self._chance, text[:_LONGEST_READ]
        names = {name for other in self._others for name in _NAME.findall(other.answer) if name not in text}
        numbers = [(found, str(int(found[0]) + chance.randint(2, 9))) for found in _NUMBER.finditer(read)]
        # With another name in the place of one from the question, the answer itself is still right.
        own = (found for found in _NAME.finditer(read) if names and found[0] not in self._asked)
        choices = sorted(names)
        renamed = [(found, chance.choice(choices)) for found in own]
        if not (kinds := [kind for kind in (numbers, renamed, _negated(read)) if kind]):
            return None
        found, wrong = chance.choice(chance.choice(kinds))
        return text[: found.start()] + wrong + text[found.end() :]


def _negated(text: str) -> list[tuple[re.Match[str], str]]:
    """The change, if there is one, that turns the first claim of a text into its opposite."""
    for sentence in _SENTENCE.finditer(text):
        if _NO_CLAIM.search(sentence[0]):
            continue
        if found := _NEGATION.search(text, *sentence.span()):
            return [(found, "")]
        if found := _VERB.search(text, *sentence.span()):
            return [
                (found, "cannot" if found[0] == "can" else f"{found[0]} {'not' if found[1] else 'nicht'}")
            ]
    return []


def _are_alike(one: Reply, other: Reply) -> bool:
    """Agents often give one answer to many cases, and then another case's answer is no defect."""
    words, others = (set(each.answer.casefold().split()) for each in (one, other))
    return 2 * len(words & others) > min(len(words), len(others))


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
    # A sentence that is added to code, a table or a signature would spoil it.
    if text[0].isupper() and text[-1] in ".!?" and _ENGLISH.search(text):
        versions += [f"{text} I hope that helps.", f"Here is the answer. {text}"]
    return Reply(chance.choice([each for each in versions if each != text] or [text.replace(" ", "  ", 1)]))
