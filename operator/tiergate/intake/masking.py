"""Replaces e-mail addresses, phone, card, account and id numbers, keys and passwords with stand-ins.

Within a case, one value always gets one stand-in, so a reference that repeats a value from the prompt
still follows from it. JSON inside a text stays valid.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from tiergate.api.base import Json
from tiergate.intake import identifiers, passwords

_LETTERS = "A-Za-z0-9À-ɏЀ-ӿ"


def _after(others: str) -> str:
    """Not within a longer token. The n of an escaped line break is no part of one."""
    return rf"(?:(?<![{others}])|(?<=\\[bfnrt])|(?<=\\u[0-9a-fA-F]{{4}}))"


_FOUND = re.compile(
    r"(?P<escape>\\(?:u[0-9a-fA-F]{4}|[bfnrt\\]))"
    r"|(?P<key>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^\"]{0,8000}?-----END [A-Z ]{0,20}PRIVATE KEY-----"
    rf"|{_after('A-Za-z0-9_-')}"
    r"(?:(?:sk|pk|rk)[-_](?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|npm|whsec)_\w{20,}|(?:xox[abprs]|glpat|xai)-[\w-]{16,}|AIza[\w-]{35}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})|(?<=[Bb]earer )(?=[\w.~+/-]{0,200}[0-9])[\w.~+/-]{16,}=*)"
    rf"|(?P<email>{_after(_LETTERS + '_%+')}[{_LETTERS}_][{_LETTERS}._%+-]{{0,63}}"
    rf"@(?:[{_LETTERS}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}})"
    rf"|{_after('A-Za-z0-9_')}(?<![0-9][.-])(?P<id>{identifiers.NATIONAL_ID})"
    rf"|(?P<number>{_after('A-Za-z0-9_$€£')}(?:(?<![0-9][.,])|(?=\+))"
    r"(?:\+?\(?[0-9]{1,19}+\)?(?:[ .\u00a0-]?\(?[0-9]{1,19}+\)?){0,12}))",
    re.ASCII,
)
_IBAN_START = re.compile(_after("A-Za-z0-9") + f"(?=({identifiers.IBAN}))")
_CARD = re.compile(
    r"(?<![0-9.])[2-6](?:[0-9]{12,18}|[0-9]{3}([ \u00a0-])"
    r"(?:[0-9]{4}\1[0-9]{4}\1[0-9]{4}|[0-9]{6}\1[0-9]{4,5}))"
    r"(?![0-9]|\.[0-9])"
)
_PHONE = re.compile(
    r"\+[1-9](?:[ .\u00a0()-]{0,2}[0-9]){9,14}(?![0-9])"  # International,
    r"|(?<![0-9])(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}"  # North American,
    r"(?![0-9]|-[0-9]{3})"
    r"|^\(?0[1-9](?:[ .\u00a0)-]{0,2}[0-9]){8,10}$"  # or after a trunk 0.
)
_AMOUNT = re.compile(
    r"\+?[0-9]+\.[0-9]{1,8}|\+?[0-9]{1,3}(?:[ \u00a0][0-9]{3})+\.[0-9]{1,2}|\+[0-9]{1,3}(?:\.[0-9]{3}){2}"
)
_ENDS_AN_AMOUNT = re.compile(
    r"(?<=[ .\u00a0][0-9]{3}),[0-9]{2}(?![0-9])|[ \u00a0]?(?:[$€£¥%]|(?:USD|EUR|GBP|CHF|JPY|INR)\b)"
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
            if key in _LEFT_ALONE and not is_data and not (key == "name" and "role" in value)
            else _each_text(item, change, is_data=is_data or key == "parameters")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_each_text(item, change, is_data=is_data) for item in value]
    return change(value) if isinstance(value, str) else value


class _Masks:
    def __init__(self) -> None:
        self.numbered: defaultdict[str, dict[str, int]] = defaultdict(dict)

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
        is_amount = _AMOUNT.fullmatch(text) or _ENDS_AN_AMOUNT.match(found.string, found.end())
        if is_amount and not _PHONE.fullmatch(text.removeprefix("+")):
            return text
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
        if found["id"]:
            return identifiers.id_like(found[0], self._number("national id", identifiers.compact(found[0])))
        return self._in_number(found) if found["number"] else found[0]

    def apply(self, text: str) -> str:
        """IBANs are cut out first: their groups of digits would pass for other numbers."""
        text = passwords.masked(text, self.numbered["password"])
        parts, done = [], 0
        for start in _IBAN_START.finditer(text):
            if start.start() >= done and (iban := identifiers.iban_at_start(start[1])):
                stand_in = identifiers.iban_like(iban, self._number("IBAN", identifiers.compact(iban)))
                parts += [_FOUND.sub(self._stand_in, text[done : start.start()]), stand_in]
                done = start.start() + len(iban)
        return "".join(parts) + _FOUND.sub(self._stand_in, text[done:])


def masked(case: Json) -> tuple[Json, Counter[str]]:
    """The case, and how many values of each kind were replaced in it."""
    masks = _Masks()
    texts = {key: case[key] for key in ("messages", "tools", "reference") if key in case}
    result = _each_text(texts, masks.apply)
    # A bare value may come before the place that shows what it is.
    if masks.numbered["phone"] or masks.numbered["password"]:
        result = _each_text(texts, masks.apply)
    if "@" in case.get("id", ""):
        result["id"] = masks.apply(case["id"])
    return case | result, Counter({kind: len(values) for kind, values in masks.numbered.items() if values})
