"""Tags logged calls with the slices in which a cheaper model can hide a weakness."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from tiergate.api.base import Json, canonical_json, digest_of
from tiergate.evals.checks.reply import Reply, json_object

LONG = "long"
_SURE_OF_A_LANGUAGE = 0.5  # Of 2,837 short English questions, this leaves 57 untagged and tags 3 wrongly.
_NO_LANGUAGE = ("und", "zxx")
_ENDS_READ, _READ_FOR_LANGUAGE = 2000, 400  # Characters.
_BOILERPLATE_SHARE, _FEWEST_FOR_BOILERPLATE = 0.98, 20
_SHORTEST_LONG = 200
# A field is a decision if a few values, each of them seen often, make up most of it.
_FEW, _SEEN_OFTEN, _SEEN_OFTEN_SHARE = 25, 5, 0.005
_MOST_DECISIONS, _MOST_FIELDS_READ, _MOST_FIELDS_COUNTED = 6, 40, 200
# A tag is shown where no case's text may be, so what could be a name or a number is hashed.
_PLAIN = re.compile(r"(?!.{41})(?!.* [A-Z])(?!(.*[0-9]){4})[\w ./-]+")


@cache
def _identifier() -> Any:
    from py3langid.langid import (
        MODEL_FILE,
        LanguageIdentifier,
    )  # It takes a second, and only imports need it.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True, min_confidence=_SURE_OF_A_LANGUAGE)


def _text_of(turn: Json) -> str:
    content = turn.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _words_of(row: Json) -> list[str]:
    """What the user said."""
    text = "\n".join(_text_of(turn) for turn in row["messages"] if turn["role"] == "user")
    return (text if len(text) <= 2 * _ENDS_READ else f"{text[:_ENDS_READ]} {text[-_ENDS_READ:]}").split()


def _length_of(row: Json) -> int:
    """Without the system prompt, which would make all calls about as long."""
    return sum(len(_text_of(turn)) for turn in row["messages"] if turn["role"] not in ("system", "developer"))


def _shown(value: Any) -> str:
    text = value.strip().rstrip(".!") if isinstance(value, str) else canonical_json(value)
    return text.casefold() if _PLAIN.fullmatch(text) else f"#{digest_of(text.casefold())[-6:]}"


def _scalars(document: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in list(document.items())[:_MOST_FIELDS_READ]:
        if not isinstance(value, dict):
            yield f"{prefix}{_shown(key)}", value
        elif not prefix:
            yield from _scalars(value, f"{_shown(key)}.")


def _fields_of(row: Json) -> dict[str, str]:
    """Whatever in the reference could be a decision: its tool, its text, or a field of its JSON."""
    calls = [call["function"] for call in row["reference"].get("tool_calls", ())]
    text = _text_of(row["reference"])
    document = json_object(calls[0]["arguments"]) if calls else Reply(text).document
    fields = dict(_scalars(document)) if isinstance(document, dict) else {"label": text}
    tool = "+".join(sorted({call["name"] for call in calls}))[:120] or "none"
    return {name: _shown(value) for name, value in fields.items()} | {"tool": tool}


def _labels_in(values: Counter[str], calls: int) -> set[str]:
    """None of them, unless the field is a decision."""
    often = {value for value, n in values.items() if n >= max(_SEEN_OFTEN, _SEEN_OFTEN_SHARE * calls)}
    is_decision = (
        len(values) > 1 and len(often) <= _FEW and 2 * sum(map(values.__getitem__, often)) > values.total()
    )
    return often if is_decision else set()


class Tagger:
    """Learns from a random pool of an agent's calls what is a label, and what is long."""

    def __init__(self, pool: Iterable[Json]) -> None:
        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        words: Counter[str] = Counter()
        lengths: list[int] = []
        for row in pool:
            said = set(_words_of(row))
            words.update(said if len(lengths) < 3 else said & words.keys())
            lengths.append(_length_of(row))
            for name, value in _fields_of(row).items():
                if name in values or len(values) < _MOST_FIELDS_COUNTED:
                    values[name][value] += 1
        calls, lengths = len(lengths), sorted(lengths) or [0]
        # A template in one language would drown what is filled into it.
        everywhere = max(_FEWEST_FOR_BOILERPLATE, _BOILERPLATE_SHARE * calls)
        self._boilerplate = {word for word, count in words.items() if count >= everywhere}
        self._long = max(lengths[calls * 9 // 10], 2 * lengths[calls // 2], _SHORTEST_LONG)
        labels = {name: found for name, each in values.items() if (found := _labels_in(each, calls))}
        first = sorted(labels, key=lambda name: (name != "tool", len(labels[name]), name))
        self._labels = {name: labels[name] for name in first[:_MOST_DECISIONS]}

    def tags_of(self, row: Json) -> list[str]:
        fields = _fields_of(row) if self._labels else {}
        tags = [
            f"{name}:{fields[name] if fields[name] in labels else 'other'}"
            for name, labels in self._labels.items()
            if name in fields
        ]
        said = " ".join(word for word in _words_of(row) if word not in self._boilerplate)
        language, _ = _identifier().classify(said[:_READ_FOR_LANGUAGE])
        tags += [] if language in _NO_LANGUAGE else [f"lang:{language}"]
        return [*tags, LONG] if _length_of(row) >= self._long else tags
