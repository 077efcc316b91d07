"""An agent's monthly traffic, and its cost on a model. What is not known stays None."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from tiergate.api.base import format_duration
from tiergate.api.catalog import Price
from tiergate.api.meta import ObjectKey

MONTH = timedelta(days=30)


def scaled(covered: timedelta) -> str:
    """Says how a month was made of the time that the traffic covers."""
    minutes = timedelta(minutes=round(covered.total_seconds() / 60))
    doubt = ", which assumes the same rate by day and by night" if covered < timedelta(hours=20) else ""
    span = format_duration(minutes if covered > timedelta(hours=1) else covered)
    return f"A month is {MONTH / covered:,.1f} times the {span} that it covers{doubt}."


@dataclass(frozen=True)
class Tokens:
    """The mean tokens of one request."""

    input: float
    output: float
    cached: float = 0  # Of the input.

    def cost(self, price: Price, requests: float) -> float:
        return price.cost(requests * self.input, requests * self.output, requests * self.cached)

    def cached_like(self, other: "Tokens") -> "Tokens":
        share = other.cached / other.input if other.input else 0
        return Tokens(self.input, self.output, self.input * share)


@dataclass(frozen=True)
class Traffic:
    """What an agent sends in a month."""

    requests: float
    tokens: Tokens | None = None  # As production counted them, on the model in service.

    @classmethod
    def of(
        cls,
        requests: float,
        input_tokens: float | None,
        output_tokens: float | None,
        cached_tokens: float | None = None,
    ) -> "Traffic":
        """From the month's totals."""
        if not requests or input_tokens is None or output_tokens is None:
            return cls(requests)
        cached = min(cached_tokens or 0, input_tokens)
        return cls(requests, Tokens(input_tokens / requests, output_tokens / requests, cached / requests))

    def tokens_now(self, in_service: Tokens | None) -> Tokens | None:
        """An eval repeats its prompts, so its cache hits say nothing about production's."""
        return self.tokens or (in_service and Tokens(in_service.input, in_service.output))

    def tokens_on(self, measured: Tokens, in_service: Tokens | None) -> Tokens:
        """On a model that took `measured` for the cases on which the model in service took `in_service`.

        Where production counts tokens, the cases give only the ratio between the two models. Without that
        ratio the larger count is taken, which promises less.
        """
        if (now := self.tokens) is None:
            return Tokens(measured.input, measured.output)
        if in_service and in_service.input and in_service.output:
            sent = now.input * measured.input / in_service.input
            received = now.output * measured.output / in_service.output
        else:
            sent, received = max(now.input, measured.input), max(now.output, measured.output)
        return Tokens(sent, received).cached_like(now)

    def cost(self, price: Price | None, measured: Tokens | None, in_service: Tokens | None) -> float | None:
        if price is None or measured is None:
            return None
        return self.tokens_on(measured, in_service).cost(price, self.requests)

    def cost_now(self, price: Price | None, in_service: Tokens | None) -> float | None:
        tokens = self.tokens_now(in_service)
        return tokens.cost(price, self.requests) if tokens and price else None

    def is_overstated_by(self, price: Price | None) -> bool:
        return bool(self.tokens and price and price.overstates(self.tokens.cached))


@dataclass(frozen=True)
class Usage:
    """Each agent's traffic, and what a reader must know of how it was counted."""

    agents: Mapping[ObjectKey, Traffic] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def among(self, keys: Iterable[ObjectKey]) -> dict[ObjectKey, Traffic]:
        """A log may name an agent without its namespace. It is then the one agent that has the name."""
        by_name: defaultdict[str, list[ObjectKey]] = defaultdict(list)
        for key in keys:
            by_name[key.name].append(key)

        def meant(key: ObjectKey) -> ObjectKey:
            named = [] if key.namespace else by_name[key.name]
            return named[0] if len(named) == 1 and named[0] not in self.agents else key

        return {meant(key): traffic for key, traffic in self.agents.items()}
