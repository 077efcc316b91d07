"""Passwords, which have no shape: they are known by the words before them."""

import re

_TOLD = re.compile(
    r"(?P<mine>\b(?:my|our) (?:[a-z]{1,12} )?)?(?<!reset_)(?<!forgot_)(?<!change_)"
    r"pass(?:word|wd|code|phrase)(?: for [\w.@-]{1,40}(?: account)?)?"
    r"(?:(?P<key>\\{0,3}[\"'])? {0,3}[:=] {0,3}|(?:'s| is| was)(?: now)?:? {1,3})"
    r"(?:\\{0,3}(?P<quote>[\"'`“])(?! *[,:}\]])"  # Not the quote that ends a JSON string.
    r"(?P<quoted>[^\"'`”\\\n]{1,128})(?=\\{0,3}[\"'`”])"
    r"|(?P<bare>[^\s\"\\]{0,127}[^\s\"'\\.,;:)\]}?]))",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\\(?:u[0-9a-fA-F]{4}|.)|[^\s\"'`“”\\=,;:()\[\]{}]+")
_WORD = re.compile(r"[^\W\d_][a-zà-ÿ]*(?:['\u2019-][a-z]+)*!*")
# What people say of a password, as in "my password is wrong".
_SAID_OF_ONE = re.compile(
    r".*(?:ed|ing|ly)|.{1,3}|wrong|incorrect|invalid|correct|right|still|also|always|never|just|very|about|that|"
    r"what|long|short|weak|strong|safe|secure|lost|stolen|gone|forgotten|broken|reset|fine|good|okay|different|"
    r"same|valid|case-sensitive|already|over|under|less|more|only|from|with|like|blank|empty|unknown|somehow",
    re.IGNORECASE,
)
_SHORTEST = 4


def _stand_in(password: str, number: int) -> str:
    """Digits stay digits, since JSON may hold them without quotes."""
    return str(10 ** (len(password) - 1) + number) if password.isdigit() else f"masked-password-{number}"


def _is_password(found: re.Match[str]) -> bool:
    bare = found["bare"]
    if not bare:
        return True
    if found["key"] and not bare.isdigit():
        return False  # A JSON object, list or null.
    if _WORD.fullmatch(bare):
        return bool(found["mine"]) and not _SAID_OF_ONE.fullmatch(bare.rstrip("!"))
    return len(bare) >= _SHORTEST


def masked(text: str, numbers: dict[str, int]) -> str:
    """Adds each new password to `numbers`. Those that are no plain word are replaced wherever they recur."""

    def told(found: re.Match[str]) -> str:
        if not _is_password(found):
            return found[0]
        password = found["quoted"] or found["bare"]
        return found[0].removesuffix(password) + _stand_in(
            password, numbers.setdefault(password, len(numbers) + 1)
        )

    def repeated(found: re.Match[str]) -> str:
        for token in (found[0], found[0].rstrip(".?"), found[0].rstrip(".?!")):
            if token in numbers and len(token) >= _SHORTEST and not _WORD.fullmatch(token):
                return _stand_in(token, numbers[token]) + found[0].removeprefix(token)
        return found[0]

    text = _TOLD.sub(told, text)
    return _TOKEN.sub(repeated, text) if numbers else text
