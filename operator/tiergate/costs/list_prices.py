"""Providers' list prices, for the tiers of a catalog that has none. Only commands use them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from tiergate.api.catalog import DEFAULT_CURRENCY, Price, TierCatalog
from tiergate.costs.traffic import Tokens

_SHORT_PROMPT = 1000
_BEDROCK = re.compile(r"[a-z-]+\.[a-z].*")
_OLLAMA = re.compile(r"ollama[^/]*/.*|[^/]*:(latest|[\d.]+[bm].*)", re.IGNORECASE)  # It has no list price.


@dataclass(frozen=True)
class ListPrice:
    """A price, and the model that it is really that of: the match is loose."""

    price: Price
    matched: str


@lru_cache(maxsize=1024)
def list_price(model: str, url: str, at: datetime, prompt: int = _SHORT_PROMPT) -> ListPrice | None:
    """For requests of `prompt` input tokens, since a long one is dearer by the token."""
    if _OLLAMA.fullmatch(model):
        return None
    from genai_prices import Usage, calc_price  # It takes most of a second.

    def ask(provider: str | None, cached: int) -> tuple[str, float, float]:
        usage = Usage(input_tokens=prompt, cache_read_tokens=cached, output_tokens=1)
        found = (
            calc_price(usage, model, provider_id=provider, genai_request_timestamp=at)
            if provider
            else calc_price(usage, model, provider_api_url=url, genai_request_timestamp=at)
        )
        rates = float(found.input_price * 10**6 / prompt), float(found.output_price * 10**6)
        return f"{found.provider.id}/{found.model.id}", *rates

    for provider in (None, "litellm", *["aws"] * bool(_BEDROCK.fullmatch(model))):
        with suppress(LookupError):
            (matched, sent, received), (_, cached, _) = ask(provider, 0), ask(provider, prompt)
            if sent or received:
                return ListPrice(Price(input=sent, output=received, cached_input=cached), matched)
    return None


def with_list_prices(
    catalog: TierCatalog, at: datetime, request: Tokens | None = None
) -> tuple[TierCatalog, list[str]]:
    """The catalog with list prices where it has no price, and a sentence about each that was taken."""
    if catalog.spec.currency != DEFAULT_CURRENCY:
        return catalog, []
    prompt = max(round(request.input), _SHORT_PROMPT) if request else _SHORT_PROMPT
    day, urls = (
        at.replace(hour=12, minute=0, second=0, microsecond=0),
        {e.name: e.url for e in catalog.spec.endpoints},
    )
    found = {
        tier.name: (tier.model, listed)
        for tier in catalog.tiers_and_standbys
        if catalog.price_of(catalog.placement(tier.name)) is None
        and (listed := list_price(tier.model, urls[tier.endpoint], day, prompt))
    }
    priced = {
        kind: [
            tier.replace(price=found[tier.name][1].price) if tier.name in found else tier
            for tier in getattr(catalog.spec, kind)
        ]
        for kind in ("tiers", "standbys")
    }
    notes = dict.fromkeys(_sentence(*each) for each in found.values())
    return catalog.replace(spec=catalog.spec.replace(**priced)), list(notes)


def _sentence(model: str, listed: ListPrice) -> str:
    price = listed.price
    rates = f"{price.input:g} in, {price.cached_input:g} cached and {price.output:g} out"
    return f"{model} has the list price of {listed.matched}: {rates}, in USD a million tokens."
