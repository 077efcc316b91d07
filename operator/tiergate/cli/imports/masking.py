"""Replaces e-mail addresses, phone and card numbers and keys with stand-ins of the same shape.

Within a case, one value always gets one stand-in, so a reference that repeats a value from the prompt
still follows from it. JSON inside a text stays valid.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from tiergate.api.base import Json

_LETTERS = "A-Za-z0-9À-ɏЀ-ӿ"


def _after(others: str) -> str:
    """Not within a longer token. The n of an escaped line break is no part of one."""
    return rf"(?:(?<![{others}])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{{4}}))"


_FOUND = re.compile(
    r"(?P<escape>\\(?:u[0-9a-fA-F]{4}|[nrt\\]))"
    r"|(?P<key>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^\"]{0,8000}?-----END [A-Z ]{0,20}PRIVATE KEY-----"
    rf"|{_after('A-Za-z0-9_-')}"
    r"(?:(?:sk|pk|rk)[-_](?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|npm|whsec)_\w{20,}|(?:xox[abprs]|glpat|xai)-[\w-]{16,}|AIza[\w-]{35}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})|(?<=[Bb]earer )(?=[\w.~+/-]{0,200}[0-9])[\w.~+/-]{16,}=*)"
    rf"|(?P<email>{_after(_LETTERS + '_%+')}[{_LETTERS}_][{_LETTERS}._%+-]{{0,63}}"
    rf"@(?:[{_LETTERS}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}})"
    rf"|(?P<number>{_after('A-Za-z0-9_$€£')}(?<![0-9][.,])"
    r"(?:\+?\(?[0-9]{1,19}+\)?(?:[ .\u00a0-]?\(?[0-9]{1,19}+\)?){0,12}))",
    re.ASCII,
)
_CARD = re.compile(
    r"(?<![0-9.])[2-6](?:[0-9]{12,18}|[0-9]{3}([ \u00a0-])"
    r"(?:[0-9]{4}\1[0-9]{4}\1[0-9]{4}|[0-9]{6}\1[0-9]{4,5}))"
    r"(?![0-9]|\.[0-9])"
)
_PHONE = re.compile(
    r"\+[1-9](?:[ .\u00a0()-]{0,2}[0-9]){7,14}(?![0-9])"  # International,
    r"|(?<![0-9])(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}(?![0-9])"  # North American,
    r"|^\(?0[1-9](?:[ .\u00a0)-]{0,2}[0-9]){8,10}$"  # or after a trunk 0.
)
_HEX_LETTER = re.compile(r"[a-fA-F][0-9a-fA-F]{3}")
_DATE = re.compile(r"[0-9]{2}[.-][0-9]{2}[.-][0-9]{4}\b")
_NAMES_A_PHONE = re.compile(
    r"(?:phone|mobile|\btel|\bfax|\bcell|whatsapp|call me)[^0-9]{0,20}$", re.IGNORECASE
)
_LOCAL_DIGITS = 7  # They tell a phone number, however its prefix is written.
_LEFT_ALONE = {"image_url", "file", "id", "tool_call_id", "role", "type", "name"}


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _luhn(digits: str) -> int:
    return sum(sum(divmod(int(d) << (at % 2), 10)) for at, d in enumerate(reversed(digits))) % 10


def _ending_in(text: str, digits: str) -> str:
    """With its last digits replaced, and its separators kept."""
    new = iter(_digits(text)[: -len(digits)] + digits)
    return "".join(next(new) if sign.isdigit() else sign for sign in text)


def _each_text(value: Any, change: Callable[[str], str], *, is_data: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: item
            if key in _LEFT_ALONE and not is_data
            else _each_text(item, change, is_data=is_data or key == "parameters")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_each_text(item, change, is_data=is_data) for item in value]
    return change(value) if isinstance(value, str) else value


class _Masks:
    def __init__(self) -> None:
        self.numbered: dict[str, dict[str, int]] = {"e-mail": {}, "phone": {}, "card": {}, "key": {}}

    def _number(self, kind: str, value: str) -> int:
        return self.numbered[kind].setdefault(value, len(self.numbered[kind]) + 1)

    def _phone(self, text: str) -> str:
        number = self._number("phone", _digits(text)[-_LOCAL_DIGITS:])
        return _ending_in(text, f"555{(99 + number) % 10_000:04}")

    def _card(self, text: str) -> str:
        if _luhn(digits := _digits(text)):
            return text
        body = digits[0] + f"{self._number('card', digits)}".zfill(len(digits) - 2)
        return _ending_in(text, body + str(-_luhn(body + "0") % 10))

    def _in_number(self, found: re.Match[str]) -> str:
        text = found[0]
        starts_a_hash = text.isdigit() and _HEX_LETTER.match(found.string, found.end())
        if len(digits := _digits(text)) < _LOCAL_DIGITS or _DATE.match(text) or starts_a_hash:
            return text
        if (masked := _CARD.sub(lambda card: self._card(card[0]), text)) != text:
            return masked
        is_named = len(digits) <= 15 and _NAMES_A_PHONE.search(
            found.string[max(0, found.start() - 30) : found.start()]
        )
        if digits[-_LOCAL_DIGITS:] in self.numbered["phone"]:
            return self._phone(text)
        masked = _PHONE.sub(lambda phone: self._phone(phone[0]), text)
        return self._phone(text) if masked == text and is_named else masked

    def _stand_in(self, found: re.Match[str]) -> str:
        if found["key"]:
            return f"masked-key-{self._number('key', found[0])}"
        if found["email"]:
            return f"person{self._number('e-mail', found[0].lower())}@example.com"
        return self._in_number(found) if found["number"] else found[0]

    def apply(self, text: str) -> str:
        return _FOUND.sub(self._stand_in, text)


def masked(case: Json) -> tuple[Json, Counter[str]]:
    """The case, and how many values of each kind were replaced in it."""
    masks = _Masks()
    texts = {key: case[key] for key in ("messages", "tools", "reference") if key in case}
    result = _each_text(texts, masks.apply)
    if masks.numbered["phone"]:  # A bare run of digits may come before the place that shows what it is.
        result = _each_text(texts, masks.apply)
    if "@" in case.get("id", ""):
        result["id"] = masks.apply(case["id"])
    return case | result, Counter({kind: len(values) for kind, values in masks.numbered.items() if values})
