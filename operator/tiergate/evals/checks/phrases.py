"""Comparing text as its reader sees it, whatever its letter case, typography or emphasis."""

import json
import re
import unicodedata
from collections import Counter

from tiergate.evals.checks.markdown import without_emphasis

_PLAIN_FOR = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bc\u00b4",
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d",
    " ": "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
    "": "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2066\u2067\u2068\u2069\ufeff",
}
_STRAIGHT = {ord(mark): plain for plain, marks in _PLAIN_FOR.items() for mark in marks}
# Scripts without spaces. A character of the first kind is about a word, and of the second a letter.
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED_LETTERS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
# Left to the cache of `re`: these classes are slow to compile, and most runs need neither.
_UNSPACED = f"[{_IDEOGRAPHS}{_UNSPACED_LETTERS}]"
_TOKEN = f"([{_UNSPACED_LETTERS}]+)|([{_IDEOGRAPHS}]|[^ {_IDEOGRAPHS}{_UNSPACED_LETTERS}]+)"
# A piece ends before ASCII, which joins nothing, or else after more characters than any clause has.
_PIECE = re.compile(r"[\x00-\x7f]*+[^\x00-\x7f]{0,1000}")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/nrt])++')
_ESCAPED_MARK = re.compile(r"\\(?=_)")
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d|(?<=-)(?<!\w-)\d")


def _normal(text: str) -> str:
    """Piece by piece, since some Pythons take quadratic time on a long run of accents."""
    return "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))


def fold(text: str) -> str:
    """Trimmed, in one letter case and one Unicode form."""
    return (text.lower() if text.isascii() else _normal(_normal(text).casefold())).strip()


def straighten(text: str) -> str:
    """Typographic quotes, dashes and spaces become ASCII's, and invisible characters go."""
    return text if text.isascii() else text.translate(_STRAIGHT)


def _unescaped(found: re.Match[str]) -> str:
    return str(json.loads(f'"{found[0]}"'))


def as_shown(text: str) -> str:
    """Straightened, without emphasis, and with the escapes of Markdown and of a JSON reply undone."""
    if "\\" not in text:
        return without_emphasis(straighten(text))
    if text.startswith(("{", "[", "```", "~~~")):
        text = _JSON_ESCAPES.sub(_unescaped, text)
    return _ESCAPED_MARK.sub("", without_emphasis(straighten(text)))


def readings(text: str) -> list[str]:
    """The text as written, straightened, and then as it is shown; each once."""
    return list(dict.fromkeys([text, straighten(text), as_shown(text)]))


def plain(text: str) -> str:
    """For a search: folded and straightened, with single spaces."""
    return " ".join(fold(straighten(text)).split())


def is_same_text(expected: str, text: str, *, rendered: bool = True) -> bool:
    """`rendered` is False where a program reads the text, to which an asterisk is an asterisk."""
    wanted = fold(straighten(expected))
    return wanted == fold(straighten(text)) or (rendered and wanted == fold(as_shown(text)))


def has_phrase(phrase: str, text: str, *, whole_word: bool = False) -> bool:
    if not any(map(str.isalnum, phrase)):
        return fold(phrase) in fold(text)  # It is about the marks themselves, such as an em dash.
    wanted = plain(phrase)
    return any(_occurs(wanted, plain(form), whole_word) for form in {text, as_shown(text)})


def _occurs(phrase: str, text: str, whole_word: bool) -> bool:
    at = text.find(phrase)
    while whole_word and at >= 0 and (_splits(text, at) or _splits(text, at + len(phrase))):
        at = text.find(phrase, at + 1)
    return at >= 0


def _splits(text: str, at: int) -> bool:
    return is_inside_word(text, at) or _INSIDE_A_NUMBER.match(text, at) is not None


def _is_letter_or_digit(character: str) -> bool:
    return character == "_" or unicodedata.category(character)[0] in "LMN"


def is_inside_word(text: str, at: int) -> bool:
    """In a script without spaces, a word may end anywhere."""
    pair = text[max(at - 1, 0) : at + 1]
    joined = len(pair) == 2 and all(map(_is_letter_or_digit, pair))
    return joined and (pair.isascii() or not re.search(_UNSPACED, pair))


def tokens(text: str) -> Counter[str]:
    """Words without punctuation. A script without spaces gives its ideographs, or its pairs of letters."""
    seen = plain(without_emphasis(text))
    spaced = seen.translate({ord(each): " " for each in set(seen) if not _is_letter_or_digit(each)})
    found: Counter[str] = Counter()
    for letters, word in re.findall(_TOKEN, spaced):
        found.update([word] if word else (letters[at : at + 2] for at in range(max(len(letters) - 1, 1))))
    return found


def token_f1(expected: str, text: str) -> float:
    wanted, got = tokens(expected), tokens(text)
    return 2 * (wanted & got).total() / (wanted.total() + got.total() or 1)
