"""Numbers as people and models write them."""

import re
from decimal import Decimal
from fractions import Fraction

from tiergate.evals.checks.markdown import without_emphasis

# No-break and thin spaces, and LaTeX's separators, between groups of three digits.
_GROUPING = re.compile(r"(?<=\d)(?:[\u00a0\u2009\u202f'\u2019]|\{,\}|,?\\[,!])(?=\d{3}(?!\d))")
_SPACED_GROUPS = re.compile(r"(?<![\w.,/])[1-9]\d{0,2}(?: \d{3}(?![\d/])){1,20}")
_MIXED_FRACTION = re.compile(r"(?<![\w.,/])(\d{1,9}) (\d{1,3})/(\d{1,3})(?![\d/])")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_UNIT_POWER = re.compile(r"(?<=[A-Za-z}])\^\{?-?\d\}?")
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%-])[-\u2010-\u2013\u2212]\\?[$€£¥₹]?)?"  # A dash after a word or number is no sign.
    r"(?P<digits>\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
    r"(?:(?P<power>[eE][-+]?\d{1,3}(?!\d))|/(?P<divisor>[1-9]\d{0,19})(?![\d/]|[.,]\d))?"
)
_COMMAS_GROUP = re.compile(r"\d*(?:\.\d+)?|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_COMMA_IS_THE_POINT = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_MOST_DIGITS = 200


def _improper(mixed: re.Match[str]) -> str:
    whole, parts, size = map(int, mixed.groups())
    return f"{whole * size + parts}/{size}" if parts < size else mixed[0]


def last_number(text: str) -> Fraction | None:
    """Exact, so that 0.1 + 0.2 is within 0 of 0.3. None if the text has no number of a sane length."""
    text = _LATEX_FRACTION.sub(r"\1/\2", _UNIT_POWER.sub("", _GROUPING.sub(",", without_emphasis(text))))
    text = _MIXED_FRACTION.sub(_improper, _SPACED_GROUPS.sub(lambda found: found[0].replace(" ", ","), text))
    last = None
    for last in _NUMBER.finditer(text):  # noqa: B007
        pass
    if last is None or len(digits := last["digits"]) > _MOST_DIGITS:
        return None
    if _COMMAS_GROUP.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _COMMA_IS_THE_POINT.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:  # A list or a version, such as 1,2,3.
        return Fraction(Decimal(re.split("[.,]", digits)[-1]))
    number = Fraction(Decimal(digits + (last["power"] or ""))) / int(last["divisor"] or 1)
    return -number if last["minus"] else number


def written(number: Fraction) -> str:
    return str(
        number.numerator if number.denominator == 1 else Decimal(number.numerator) / number.denominator
    )
