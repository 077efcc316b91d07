"""Savings for a terminal, a pull request or a spreadsheet."""

import csv
import io
from collections.abc import Iterator

from tiergate.cli.ui.output import Block, Fields, Table, counted
from tiergate.cli.ui.terminal import escape
from tiergate.costs.model import AgentSavings, Savings, money

_CSV_COLUMNS = [field.alias or name for name, field in AgentSavings.model_fields.items() if name != "models"]
_AMOUNTS = ("requests", "monthlyCost", "saved", "possibleSaving", "evalCost")


def totals(savings: Savings) -> list[tuple[str, str, str]]:
    """Each total's name, its amount, and what it leaves out."""

    def without(count: int) -> str:
        return f"unknown for {counted(count, 'agent')}" if 0 < count < len(savings.items) else ""

    def amount(value: float | None) -> str:
        return money(value, savings.currency, at_most=savings.upper_bound and bool(value))

    unknown = savings.unknown
    saved = ("Saved a month by the gate", amount(savings.saved), without(unknown.saved))
    return [
        ("Cost a month now", amount(savings.monthly_cost), without(unknown.monthly_cost)),
        ("Safe saving a month", amount(savings.possible_saving), without(unknown.possible_saving)),
        ("Spent on evals", money(savings.eval_cost, savings.currency), ""),
        *[saved] * has_saved(savings),
    ]


def has_saved(savings: Savings) -> bool:
    """Only the records in a cluster say what the gate has saved."""
    return any(agent.saved is not None for agent in savings.items)


def amount_of(agent: AgentSavings, value: float | None) -> str:
    return money(value, agent.currency, at_most=agent.upper_bound and bool(value))


def requests_of(agent: AgentSavings) -> str:
    return "unknown" if agent.requests is None else f"{agent.requests:,.0f}"


def evidence(agent: AgentSavings) -> list[str]:
    best = next((m for m in agent.models if m.tier == agent.recommended and m.phase == "Passed"), None)
    return [*([f"{best.tier} passed {best.passed}/{best.cases}"] if best else []), *agent.notes]


def blocks(savings: Savings) -> Iterator[Block]:
    saved = has_saved(savings)
    header = ["Namespace", "Agent", "Tier", "Requests", "Cost", *["Saved"] * saved, "Move to", "Would save"]
    rows = [
        [
            agent.namespace,
            agent.agent,
            agent.tier or "-",
            requests_of(agent),
            amount_of(agent, agent.monthly_cost),
            *[amount_of(agent, agent.saved)] * saved,
            agent.recommended or "-",
            amount_of(agent, agent.possible_saving),
            "; ".join(evidence(agent)),
        ]
        for agent in savings.items
    ]
    yield Table([*header, "Evidence"], rows)
    yield from savings.notes
    yield Fields([(name, f"{amount} ({but})" if but else amount) for name, amount, but in totals(savings)])


def as_csv(savings: Savings) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_CSV_COLUMNS)
    for agent in savings.items:
        fields = agent.to_json() | {"notes": "; ".join(agent.notes)}
        writer.writerow(_cell(column, fields[column]) for column in _CSV_COLUMNS)
    return text.getvalue()


def _cell(column: str, value: str | float | None) -> str | float:
    if value is None:
        return "unknown" if column in _AMOUNTS else ""  # A spreadsheet would read a blank as zero.
    if not isinstance(value, str):
        return value
    text = escape(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
