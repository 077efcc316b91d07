"""Numbers as people and models write them."""

import re
from decimal import Decimal
from fractions import Fraction
from math import prod
from unicodedata import normalize

from tiergate.evals.checks.markdown import without_emphasis

_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "₀₁₂₃₄₅₆₇₈₉"
_SMALL_PRINT = re.compile(
    rf"(?<=[\d)])(?:(?P<raised>[{_RAISED}]++(?![\u2044/][{_LOWERED}]))|(?P<lowered>[{_LOWERED}]++))"
    rf"|[¼-¾⅐-⅞]|(?<![{_RAISED}])[{_RAISED}]++[\u2044/][{_LOWERED}]++"
)
_SCALES = {
    name: 10**power
    for power, names in {
        2: "hundred hundert 百",
        3: "thousand tausend mil 千",
        4: "万 萬 만",
        5: "lakh",
        6: "million millionen millón millones milhão milhões milione milioni miljoen mio mn mln млн",
        7: "crore",
        8: "億 亿 억",
        9: "billion milliard milliarde milliarden miliardo miliardi miljard mrd bn млрд",
        12: "trillion billionen tn 兆",
    }.items()
    for name in names.split()
} | {"k": 10**3, "тыс": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_SCALE_WORDS = "|".join(name for name in _SCALES if len(name) > 1)
_SCALE = rf"(?i:[ -]?(?:{_SCALE_WORDS})s?\b)| ?[百千万萬만億亿억兆]"
# Alone, m, b and t are also metres, bits and tonnes.
_SCALE_LETTER = r"(?: ?k|[KMB]|(?(currency) ?[mMbBtTK]|(?!)))(?![^\W_]|/)"
_EXPONENT = r"(?:\^|\*\*)[{(]?(?P<%s>[-+\u2212]?\d{1,3})(?![.,/]?\d)[})]?"

# No-break and thin spaces, and LaTeX's separators, between groups of three digits.
_GROUPING = re.compile(r"(?<=\d)(?:[\u00a0\u2009\u202f'\u2019]|\{,\}|,?\\[,!])(?=\d{3}(?!\d))")
_SPACED_GROUPS = re.compile(r"(?<![\w.,/])[1-9]\d{0,2}(?: \d{3}(?![\d/])){1,20}")
_MIXED_FRACTION = re.compile(r"(?<![\w.,/])(\d{1,9}) (\d{1,3})/(\d{1,3})(?![\d/])")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_LATEX_TEXT = re.compile(r"(?:\\[ ,;])?\\text\{ ?([^{}]{1,40})\}")
_UNIT_POWER = re.compile(r"(?<=[A-Za-z}])\^\{?-?\d\}?")
_NUMBER = re.compile(
    r"(?P<root>√[ (]?|\\sqrt\{|sqrt\()?"
    # A dash after a word or number is no sign.
    r"(?P<minus>(?<![\w)%-])[-\u2010-\u2013\u2212]|(?<![\d)] )\b(?i:minus|negative) )?"
    r"(?P<currency>\\?[$€£¥₹])?"
    r"(?P<digits>\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
    r"(?:(?P<power>[eE][-+]?\d{1,3}(?!\d))|/(?P<divisor>[1-9]\d{0,19})(?![\d/]|[.,]\d)"
    rf"| ?(?:[x\u00d7*·]|\\times|\\cdot) ?10{_EXPONENT % 'tens'}|{_EXPONENT % 'exponent'})?"
    rf"(?P<scale>(?:{_SCALE}){{1,3}}|{_SCALE_LETTER})?"
    # What changes the number in a way that is not worked out here. A time of day is no number at all.
    r"(?P<unread>(?:\^[-+{(\w][-+\w.,/{}()]{0,20}+|_\d++|(?::\d\d(?!\d))++| ?(?:π|\\pi\b)"
    r"|(?i: (?:and a (?:half|third|quarter)|squared|cubed|thirds?(?= of|[.,]|$)"
    r"|(?:ten|hundred|thousand|million)ths?)\b)))?"
)
_COMMAS_GROUP = re.compile(r"\d*(?:\.\d+)?|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_COMMA_IS_THE_POINT = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_ZERO_CENTS = re.compile(r"(?<=\d)(?:\.00?|,00)$")
_MOST_DIGITS = 200


def _in_full_size(found: re.Match[str]) -> str:
    mark = "^" if found["raised"] else "_" if found["lowered"] else " "
    return mark + normalize("NFKC", found[0]).replace("\u2212", "-").replace("\u2044", "/")


def without_small_print(text: str) -> str:
    """10² becomes 10^2, and 1½ becomes 1 1/2. Unicode's own folding would make them 102 and 11/2."""
    return text if text.isascii() else _SMALL_PRINT.sub(_in_full_size, text)


def _with_commas(text: str) -> str:
    return _SPACED_GROUPS.sub(lambda found: found[0].replace(" ", ","), _GROUPING.sub(",", text))


def inside_numbers(text: str) -> set[int]:
    """The offsets at which a cut leaves another number: those within -36, 1.36, 36 000 or 36 million."""
    # The text is in lower case, so a letter's case cannot tell millions from metres.
    text = re.sub(r"(?<=\d)[mb]\b", lambda letter: letter[0].upper(), text)
    text = re.sub(r"(?<=\d)'(?=\d{3})", ",", text)
    text = _SPACED_GROUPS.sub(lambda found: found[0].replace(" ", ","), text)
    inside = {at for found in _MIXED_FRACTION.finditer(text) for at in range(found.start() + 1, found.end())}
    for found in _NUMBER.finditer(text):
        harmless = (
            {found.end("currency")}
            if found["currency"] and found.start("currency") == found.start()
            else set()
        )
        if found["divisor"] and text.endswith("/", 0, found.start()):  # The end of a date.
            harmless |= {found.end("digits"), found.start("divisor")}
        if zeros := _ZERO_CENTS.search(found[0]):
            harmless.add(found.start() + zeros.start())
        inside.update(set(range(found.start() + 1, found.end())) - harmless)
    return inside


def _improper(mixed: re.Match[str]) -> str:
    whole, parts, size = map(int, mixed.groups())
    return f"{whole * size + parts}/{size}" if parts < size else mixed[0]


def _value(found: re.Match[str]) -> Fraction | None:
    if found["root"] or found["unread"] or len(digits := found["digits"]) > _MOST_DIGITS:
        return None
    if _COMMAS_GROUP.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _COMMA_IS_THE_POINT.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:  # A list or a version, such as 1,2,3.
        return Fraction(Decimal(re.split("[.,]", digits)[-1]))
    number = Fraction(Decimal(digits + (found["power"] or ""))) / int(found["divisor"] or 1)
    tens, exponent = (
        int((found[name] or absent).replace("\u2212", "-"))
        for name, absent in (("tens", "0"), ("exponent", "1"))
    )
    if (exponent <= 0 and not number) or abs(exponent) * len(digits) > 10 * _MOST_DIGITS:
        return None
    names = re.findall(rf"(?:{_SCALE_WORDS})(?=s?\b)|[^\Ws]", (found["scale"] or "").casefold())
    number = number**exponent * Fraction(10) ** tens * prod(_SCALES.get(name, 1) for name in names)
    return -number if found["minus"] else number


def last_number(text: str) -> Fraction | None:
    """Exact, so that 0.1 + 0.2 is within 0 of 0.3. None if there is none, or its value cannot be told."""
    text = _with_commas(without_small_print(without_emphasis(text)))
    text = _LATEX_TEXT.sub(r" \1", _LATEX_FRACTION.sub(r"\1/\2", _UNIT_POWER.sub("", text)))
    last = None
    for last in _NUMBER.finditer(_MIXED_FRACTION.sub(_improper, " ".join(text.replace("\n", " ; ").split()))):  # noqa: B007
        pass
    return _value(last) if last else None


def written(number: Fraction) -> str:
    return str(
        number.numerator if number.denominator == 1 else Decimal(number.numerator) / number.denominator
    )
