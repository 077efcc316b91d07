"""Comparing text as its reader sees it, whatever its letter case, typography or emphasis."""

import json
import re
import unicodedata
from collections import Counter

from tiergate.evals.checks.markdown import without_emphasis
from tiergate.evals.checks.numerals import inside_numbers, without_small_print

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
_DIGIT_FIRST = re.compile(r"[-$€£¥₹.]{0,2}\d")
_SHORT_LAST_WORD = re.compile(r"(?<![^\W\d_])[a-z]{1,3}$")
_SIGNED_OR_DECIMAL = re.compile(r"(?<![\w-])-\d++(?:[.,]\d++)*+|(?<!\d)\d++(?:[.,^]-?\d++)++")


def _normal(text: str) -> str:
    """Piece by piece, since some Pythons take quadratic time on a long run of accents."""
    return "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))


def fold(text: str) -> str:
    """Trimmed, in one letter case and one Unicode form."""
    return (
        text.lower() if text.isascii() else _normal(_normal(without_small_print(text)).casefold())
    ).strip()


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


def states_phrase(phrase: str, text: str, *, whole_word: bool = False) -> bool:
    """For what is expected, where a doubtful match must not count: 36 in 1.36, valid in invalid, no in not.

    A longer word may go on, as refund does in refunded.
    """
    if not any(map(str.isalnum, phrase)):
        return has_phrase(phrase, text)
    return any(
        _stands_in(plain(phrase), form, whole_word) for form in {_by_line(text), _by_line(as_shown(text))}
    )


def _by_line(text: str) -> str:
    """As `plain`, except that a line's end stays one, since no number goes on past it."""
    return "\n".join(filter(None, map(plain, text.splitlines())))


def _stands_in(phrase: str, lines: str, whole_word: bool) -> bool:
    text = lines.replace("\n", " ")
    if (at := text.find(phrase)) < 0:
        return False
    number_first, number_last = _DIGIT_FIRST.match(phrase), phrase[-1].isdigit()
    in_numbers = inside_numbers(lines) if number_first or number_last else set()
    ends_the_word = _SHORT_LAST_WORD.search(phrase[-4:])
    while at >= 0:
        end = at + len(phrase)
        cuts_number = (number_first and at in in_numbers) or (number_last and end in in_numbers)
        cuts_word = _between_letters(text, at) or (ends_the_word and _between_letters(text, end))
        if not (cuts_number or cuts_word or (whole_word and (_splits(text, at) or _splits(text, end)))):
            return True
        at = text.find(phrase, at + 1)
    return False


def _between_letters(text: str, at: int) -> bool:
    """Of scripts that have letter case. Others, such as Arabic and Korean, join particles to a word."""
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and all(map(str.islower, pair))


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
    found = Counter(_SIGNED_OR_DECIMAL.findall(seen))
    seen = _SIGNED_OR_DECIMAL.sub(" ", seen)
    spaced = seen.translate({ord(each): " " for each in set(seen) if not _is_letter_or_digit(each)})
    for letters, word in re.findall(_TOKEN, spaced):
        found.update([word] if word else (letters[at : at + 2] for at in range(max(len(letters) - 1, 1))))
    return found


def token_f1(expected: str, text: str) -> float:
    wanted, got = tokens(expected), tokens(text)
    return 2 * (wanted & got).total() / (wanted.total() + got.total() or 1)
