"""Reads a model's name, so that one model is recognised however a provider or a gateway spells it."""

import re
from dataclasses import dataclass
from functools import lru_cache

_VENDOR = re.compile(r"(.*/)?([a-z]+(-gov)?\.(?=[a-z]))*")  # openai/NAME, us.anthropic.NAME
_BEDROCK_VERSION = re.compile(r"-(v\d+(:\d+)?|\d:\d)(:\d+k)?$")
_RELEASE = re.compile(  # -2024-07-18, @20241022, -0613, -05-20, -002, -preview
    r"[-_@:](\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{8}|\d{6}|\d{3,4}|0|preview|exp)(-v\d+)?$"
)
_VARIANT = re.compile(  # The same model, by another route, at another effort or at another precision.
    r"(:(nitro|floor|free|exacto|online|extended|thinking|batch|beta)|\[\w+\]|[-_](minimal|low|x?high)"
    r"|[-_:.](fp\d+|bf16|int[48]|awq|gptq|gguf|q\d(_\w+)?))$"
)
_MEDIUM_EFFORT = re.compile(r"(?:gpt|o\d|claude|gemini|grok).*(-medium)$")  # Elsewhere, medium is a size.
_LATEST = re.compile(r"[-:@](latest|default)$")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_NO_PART_OF_THE_MODEL = {
    *("anthropic", "aws", "azure", "bedrock", "databricks", "google", "meta", "openai", "vertex"),
    *("apac", "eu", "global", "us", "prod", "production", "instruct", "it", "hf"),
}


@dataclass(frozen=True)
class ParsedName:
    """`us.anthropic.claude-opus-4-6-v1` and `anthropic/claude-4.6-opus-20260205` have one `family`."""

    vendor: tuple[str, ...]
    family: tuple[str, ...]  # Its words in any order, then its numbers in theirs.
    release: tuple[str, ...]
    variants: frozenset[str]

    def is_alias_of(self, other: "ParsedName") -> bool:
        """Whether a provider may resolve this name to that one, which says more about its release."""
        return self.family == other.family and self.release == other.release[: len(self.release)]

    def fit(self, answered: "ParsedName") -> int:
        """How well the name in a reply fits this model: 0 for not at all."""
        if self.family != answered.family:
            return 0
        release = 3 if self.release == answered.release else 2 if self.is_alias_of(answered) else 1
        shared = min(len(self.vendor), len(answered.vendor))
        same_vendor = (
            self.vendor[len(self.vendor) - shared :] == answered.vendor[len(answered.vendor) - shared :]
        )
        return 2 * release + (same_vendor and answered.variants <= self.variants)


@lru_cache(maxsize=512)
def without_vendor(text: str) -> str:
    """A log names one model with its provider on some calls, and without on others."""
    return (text[found.end() :] if (found := _VENDOR.match(text)) else "") or text


@lru_cache(maxsize=512)
def read_name(text: str) -> ParsedName:
    name = text.casefold()
    vendor = found[0] if (found := _VENDOR.match(name)) else ""
    name = name.removeprefix(vendor)
    if vendor.endswith(".") or re.search(r":\d$", name):  # Elsewhere, -v3 names a model.
        name = _BEDROCK_VERSION.sub("", name)
    release: list[str] = []
    variants = set()
    while True:
        if found := _LATEST.search(name):
            name = name[: found.start()]
        elif found := _VARIANT.search(name) or _MEDIUM_EFFORT.match(name):
            variants.add(found[1][1:])
            name = name[: found.start(1)]
        elif found := _RELEASE.search(name):
            release.insert(0, found[1].replace("-", ""))
            name = name[: found.start()]
        else:
            break
    tokens = _TOKEN.findall(name)
    asides = _NO_PART_OF_THE_MODEL.intersection(tokens)
    words = sorted(token for token in tokens if not token.isdecimal() and token not in asides)
    family = (*words, *filter(str.isdecimal, tokens))
    return ParsedName(
        vendor=tuple(_TOKEN.findall(vendor)),
        family=family or (name,),
        release=tuple(release),
        variants=frozenset(variants | asides),
    )


def usual_names(names: list[str]) -> dict[str, str]:
    """For each name, the first that surely means the same model.

    A name with no release means the one release that is among them. With two, it may be either.
    """
    usual: dict[str, str] = {}
    first: dict[object, str] = {}
    for name in names:
        own = read_name(name)
        variants = own.variants - _NO_PART_OF_THE_MODEL
        releases = {
            other.release for other in map(read_name, names) if other.release and own.is_alias_of(other)
        }
        release = releases.pop() if len(releases) == 1 else own.release
        usual[name] = first.setdefault((own.family, release, variants), name)
    return usual
