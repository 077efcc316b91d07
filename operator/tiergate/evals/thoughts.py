"""Separates what a user would see of a reply from the thoughts that a model wrote into it."""

import json
import re

# Each family's opening tag, in lower case, and the tag that closes it.
_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "reasoning", "thought")},
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
_ANY_TAG = "|".join(re.escape(tag) for pair in _TAGS.items() for tag in pair)
_ANY_CASE = re.IGNORECASE | re.ASCII
_TAG = re.compile(_ANY_TAG, _ANY_CASE)
_CLOSING = {opening: re.compile(re.escape(closing), _ANY_CASE) for opening, closing in _TAGS.items()}
_TAG_OR_CODE = re.compile(rf"(?P<tag>{_ANY_TAG})|(?P<fence>`{{3,}}+|~{{3,}}+)|`[^`\n]*+`", _ANY_CASE)
_OPENED_BY_TEMPLATES = ("</think>", "</thinking>", "</seed:think>", "[/think]", "◁/think▷")
_SENTENCE_SO_FAR = re.compile(r"""\w | ["'(]""")
_SENTENCE_GOES_ON = re.compile(r"""[,.;:!?)"']| [a-z]""")
_SPACE = re.compile(r"\s*")


def visible(text: str) -> str:
    """All of the text that is outside thoughts, trimmed. A tag in code or in a JSON answer is text."""
    if not _TAG.search(text):
        return text.strip()
    shown: list[str] = []
    start, has_thought, unclosed = 0, False, set[str]()  # What is never closed is looked for only once.
    at = _past_json(text, 0)
    while found := _TAG_OR_CODE.search(text, at):
        at, mark = found.end(), found[0].lower()
        if found["fence"] and mark[0] not in unclosed:
            if (end := text.find(mark, at)) < 0:
                unclosed.add(mark[0])
            at = max(at, end + len(mark))
        if not found["tag"]:
            continue
        before = text[start : found.start()]
        if mark not in _TAGS:
            if _is_in_a_sentence(text, found):
                continue
            # Some servers put the opening tag into the prompt, so the reply starts inside a thought.
            before = before if has_thought else ""
        elif mark not in unclosed and (closing := _CLOSING[mark].search(text, at)):
            at = closing.end()
        elif _starts_a_line(text, start, found.start()):
            at = len(text)
        else:
            unclosed.add(mark)  # A sentence that mentions the tag.
            continue
        shown += [before] if shown or before.strip() else []
        start, has_thought = at, True
        at = at if shown else _past_json(text, at)
    return "".join([*shown, text[start:]]).strip()


def _is_in_a_sentence(text: str, closing: re.Match[str]) -> bool:
    """Then it ends no thought, and what stands before it must not be hidden from the checks."""
    start, end = closing.span()
    if closing[0].lower() not in _OPENED_BY_TEMPLATES and text.startswith(" ", end):
        return True
    return bool(
        _SENTENCE_SO_FAR.fullmatch(text, max(start - 2, 0), start) and _SENTENCE_GOES_ON.match(text, end)
    )


def _starts_a_line(text: str, start: int, at: int) -> bool:
    while at > start and text[at - 1] in " \t":
        at -= 1
    return at == start or text[at - 1] in "\r\n"


def _past_json(text: str, at: int) -> int:
    """The end of the object or list that starts here, if one does."""
    first = space.end() if (space := _SPACE.match(text, at)) else at
    if not text.startswith(("{", "["), first) or _TAG.match(text, first):
        return at
    try:
        return json.JSONDecoder().raw_decode(text, first)[1]
    except (ValueError, RecursionError):
        return at
