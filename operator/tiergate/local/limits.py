"""What runs that go side by side share: each endpoint's room, and a limit on their cost."""

from tiergate.evals.exchange.answer_log import PAYEES
from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.budget import RunBudget
from tiergate.runner.http.pacing import Lane


class SharedLimits:
    """For the runs of one event loop. Once `max_cost` is spent, no further request is sent."""

    def __init__(self, max_cost: float | None) -> None:
        self.spent = 0.0
        self._max_cost = max_cost
        self._lanes: dict[str, Lane] = {}

    @property
    def is_used_up(self) -> bool:
        return self._max_cost is not None and self.spent >= self._max_cost

    def lanes_for(self, run_input: RunInput) -> dict[str, Lane]:
        for endpoint in run_input.endpoints:
            if endpoint.name not in self._lanes:
                self._lanes[endpoint.name] = Lane(endpoint.max_concurrency)
        return self._lanes

    def ledger_for(self, run_input: RunInput) -> RunBudget:
        return _Ledger(run_input, self)


class _Ledger(RunBudget):
    def __init__(self, run_input: RunInput, limits: SharedLimits) -> None:
        super().__init__(run_input.max_tokens)
        self._limits, self._cost = limits, 0.0
        self._prices = {
            payee: model.price for payee in PAYEES if (model := getattr(run_input, payee)) and model.price
        }

    def spend(self, tokens: int) -> None:
        super().spend(tokens)
        meters = ((self.meter(payee), price) for payee, price in self._prices.items())
        cost = sum(price.cost(m.input_tokens, m.output_tokens, m.cached_tokens) for m, price in meters)
        self._limits.spent += cost - self._cost
        self._cost = cost

    def permit_request(self) -> None:
        if self._limits.is_used_up:
            self.stop("TokenBudget")
        super().permit_request()
