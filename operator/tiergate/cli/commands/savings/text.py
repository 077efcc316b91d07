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

    unknown = savings.unknown
    return [
        ("Possible saving a month", money(savings.possible_saving), without(unknown.possible_saving)),
        ("Cost a month now", money(savings.monthly_cost), without(unknown.monthly_cost)),
        ("Saved a month by the gate", money(savings.saved), without(unknown.saved)),
        ("Spent on the evals that are kept", money(savings.eval_cost), ""),
    ]


def evidence(agent: AgentSavings) -> str:
    best = next((m for m in agent.models if m.tier == agent.recommended and m.phase == "Passed"), None)
    return "; ".join([*([f"{best.tier} passed {best.passed}/{best.cases}"] if best else []), *agent.notes])


def blocks(savings: Savings) -> Iterator[Block]:
    header = ["Namespace", "Agent", "Tier", "Requests", "Cost", "Saved", "Move to", "Would save", "Evidence"]
    rows = [
        [
            agent.namespace,
            agent.agent,
            agent.tier or "-",
            "unknown" if agent.requests is None else f"{agent.requests:,.0f}",
            money(agent.monthly_cost),
            money(agent.saved),
            agent.recommended or "-",
            money(agent.possible_saving),
            evidence(agent),
        ]
        for agent in savings.items
    ]
    yield Table(header, rows)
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
