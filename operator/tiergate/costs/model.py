"""What `savings` and `scan` print. Money is for a month, and None where it is unknown."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Self

from tiergate.api.output import OutputModel
from tiergate.api.parts.verdict import Bounds


class ModelResult(OutputModel):
    """One model's quality and cost on an agent's cases."""

    tier: str
    model: str
    phase: str | None
    in_service: bool
    passed: int
    cases: int
    pass_rate: Bounds  # Wilson's 95% interval.
    cost_per_thousand: float | None
    monthly_cost: float | None


class AgentSavings(OutputModel):
    """One agent's costs and savings, with the results that they rest on."""

    namespace: str
    agent: str
    tier: str | None = None
    model: str | None = None
    requests: float | None = None
    currency: str | None = None
    monthly_cost: float | None = None
    upper_bound: bool = False  # Its cached input is priced in full.
    worse: bool = False  # A log shows that a model in service does worse than safeTier.
    saved: float | None = None
    recommended: str | None = None
    possible_saving: float | None = None
    evidence: str | None = None
    trial: str | None = None
    eval_cost: float | None = None
    notes: tuple[str, ...] = ()
    models: tuple[ModelResult, ...] = ()


class Unknown(OutputModel):
    """How many agents each total leaves out."""

    possible_saving: int
    monthly_cost: int
    saved: int


class Savings(OutputModel):
    """The totals over the agents for which each is known, and the agents."""

    currency: str | None
    possible_saving: float | None
    monthly_cost: float | None
    upper_bound: bool
    saved: float | None
    eval_cost: float | None
    unknown: Unknown
    notes: tuple[str, ...]
    items: list[AgentSavings]

    @classmethod
    def of(cls, agents: list[AgentSavings], notes: Iterable[str] = ()) -> Self:
        """Agents that have got worse come first, and then the largest possible saving."""
        currency, notes = main_currency(agent.currency for agent in agents), list(dict.fromkeys(notes))
        counted = [agent for agent in agents if agent.currency == currency]
        if others := {agent.currency or "" for agent in agents} - {currency, ""}:
            notes.append(f"The totals leave out the agents that are priced in {', '.join(sorted(others))}.")
        amounts = {name: [getattr(agent, name) for agent in counted] for name in Unknown.model_fields}
        left_out = len(agents) - len(counted)
        return cls(
            currency=currency,
            **{name: total(each) for name, each in amounts.items()},
            upper_bound=any(agent.upper_bound for agent in counted),
            eval_cost=total(agent.eval_cost for agent in counted),
            unknown=Unknown(**{name: each.count(None) + left_out for name, each in amounts.items()}),
            notes=tuple(notes),
            items=sorted(
                agents,
                key=lambda a: (
                    not a.worse,
                    -(a.possible_saving or 0),
                    -(a.monthly_cost or 0),
                    a.namespace,
                    a.agent,
                ),
            ),
        )


def main_currency(currencies: Iterable[str | None]) -> str | None:
    """The commonest. Amounts in any other cannot be added to it."""
    counts = Counter(filter(None, currencies))
    return min(counts, key=lambda name: (-counts[name], name), default=None)


def total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 6) if known else None


def money(amount: float | None, currency: str | None, *, at_most: bool = False, form: str = "") -> str:
    """`form` is a format for the number. Only what was stored before catalogs had a currency lacks one."""
    if amount is None:
        return "unknown"
    if not form:
        form = ",.2f" if not amount or abs(amount) >= 0.01 else f".{-math.floor(math.log10(abs(amount)))}f"
    return f"{'at most ' * at_most}{amount:{form}} {currency or ''}".rstrip()
