"""What `savings` prints. Money is for a month, in the catalog's currency, and None where it is unknown."""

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
    monthly_cost: float | None = None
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

    possible_saving: float | None
    monthly_cost: float | None
    saved: float | None
    eval_cost: float | None
    unknown: Unknown
    items: list[AgentSavings]

    @classmethod
    def of(cls, agents: list[AgentSavings]) -> Self:
        """The largest possible saving comes first."""
        amounts = {name: [getattr(agent, name) for agent in agents] for name in Unknown.model_fields}
        return cls(
            **{name: total(each) for name, each in amounts.items()},
            eval_cost=total(agent.eval_cost for agent in agents),
            unknown=Unknown(**{name: each.count(None) for name, each in amounts.items()}),
            items=sorted(agents, key=lambda a: (-(a.possible_saving or 0), a.namespace, a.agent)),
        )


def total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 6) if known else None


def money(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"{amount:,.2f}" if not amount or abs(amount) >= 0.01 else f"{amount:.1g}"
