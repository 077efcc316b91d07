"""An agent's monthly traffic, and its cost on a model. What is not known stays None."""

from dataclasses import dataclass

from tiergate.api.catalog import Price


@dataclass(frozen=True)
class Tokens:
    """The mean tokens of one request."""

    input: float
    output: float

    def cost(self, price: Price, requests: float) -> float:
        return requests * (self.input * price.input + self.output * price.output) / 1e6


@dataclass(frozen=True)
class Traffic:
    """What an agent sends in a month."""

    requests: float
    tokens: Tokens | None = None  # As production counted them, on the model in service.

    @classmethod
    def of(cls, requests: float, input_tokens: float | None, output_tokens: float | None) -> "Traffic":
        """From the month's totals."""
        if not requests or input_tokens is None or output_tokens is None:
            return cls(requests)
        return cls(requests, Tokens(input_tokens / requests, output_tokens / requests))

    def cost(self, price: Price | None, measured: Tokens | None, in_service: Tokens | None) -> float | None:
        """On a model that took `measured` for the cases on which the model in service took `in_service`.

        Where production counts tokens, the cases give only the ratio between the two models.
        """
        if price is None or measured is None:
            return None
        if self.tokens and in_service and in_service.input and in_service.output:
            measured = Tokens(
                self.tokens.input * measured.input / in_service.input,
                self.tokens.output * measured.output / in_service.output,
            )
        elif self.tokens:
            return None  # It could not be compared with the cost now, which is from production's count.
        return measured.cost(price, self.requests)

    def cost_now(self, price: Price | None, in_service: Tokens | None) -> float | None:
        tokens = self.tokens or in_service
        return tokens.cost(price, self.requests) if tokens and price else None
