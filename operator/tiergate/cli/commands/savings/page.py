"""Savings as one HTML file, with a plot of quality against cost for each agent. It has no script."""

import html
import math
from collections.abc import Iterator, Sequence
from importlib import resources

from tiergate.cli.commands.savings.text import evidence, totals
from tiergate.cli.ui.output import counted
from tiergate.cli.ui.terminal import escape, shorten
from tiergate.costs.model import AgentSavings, ModelResult, Savings, money

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 372, 12, 162
_LABEL_HEIGHT, _LETTER_WIDTH = 13, 6.5


def _text(text: str) -> str:
    return html.escape(escape(text))


def page(savings: Savings) -> bytes:
    packages = ("tiergate.cli.report", "tiergate.cli.commands.savings")
    style = "".join((resources.files(package) / "page.css").read_text("utf-8") for package in packages)
    figures = "".join(
        f'<div class="card"><h2>{name}</h2><strong>{amount}</strong><small>{but}</small></div>'
        for name, amount, but in totals(savings)
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>tiergate savings</title>
<style>{style}</style></head><body>
<header><h1>Savings <span class="soft">{counted(len(savings.items), "agent")}</span></h1></header>
<main><section id="figures" aria-label="Totals">{figures}</section>
<section id="agents" aria-label="Agents">{"".join(map(_card, savings.items))}</section></main>
<footer>Amounts are in the catalog's currency. A bar is the 95% interval of a model's pass rate on the
cases that it was asked. A verdict compares two models case by case, so bars that overlap do not mean a pass.
</footer>
</body></html>
""".encode()


def _card(agent: AgentSavings) -> str:
    move = f' &rarr; <b class="Passed">{_text(agent.recommended)}</b>' if agent.recommended else ""
    amounts = {"Would save": agent.possible_saving, "Cost now": agent.monthly_cost, "Saved": agent.saved}
    listed = "".join(f"<div><dt>{name}</dt><dd>{money(each)}</dd></div>" for name, each in amounts.items())
    return (
        '<article class="card">'
        f'<h3><span class="soft">{_text(agent.namespace)}/</span>{_text(agent.agent)}</h3>'
        f"<p>{_text(agent.tier or 'no tier')}{move}</p><dl>{listed}</dl>{_plot(agent.models)}"
        f"<small>{_text(evidence(agent))}</small></article>"
    )


def _plot(results: Sequence[ModelResult]) -> str:
    priced = [(each, each.cost_per_thousand) for each in results if each.cost_per_thousand is not None]
    if not priced:
        return '<p class="empty">No model has both a price and a result.</p>'
    step = _round_step(max(cost for _, cost in priced) / 3.6)
    lowest = min(math.floor(min(each.pass_rate.lower for each, _ in priced) * 5) / 5, 0.8)

    def y(rate: float) -> float:
        return round(_BOTTOM - (rate - lowest) / (1 - lowest) * (_BOTTOM - _TOP), 1)

    parts = list(_axes(step, lowest))
    labelled: list[tuple[float, float, float]] = []  # Left, right and height.
    for each, cost in sorted(priced, key=lambda pair: -pair[0].passed / pair[0].cases):
        x, centre = round(_LEFT + cost / (4 * step) * (_RIGHT - _LEFT), 1), y(each.passed / each.cases)
        state = "in service" if each.in_service else (each.phase or "baseline")
        width = _LETTER_WIDTH * len(f"{shorten(each.tier, 16)} {state}")
        anchor, shift, start = ("end", -9, x - 9 - width) if x + width > _RIGHT else ("start", 9, x + 9)
        above = [at for left, right, at in labelled if left < start + width and start < right]
        label_y = max([centre + 4, *(at + _LABEL_HEIGHT for at in above)])
        labelled.append((start, start + width, label_y))
        tone = "candidate" if each.in_service else (each.phase or "baseline")
        about = f"{each.model}: {each.passed} of {each.cases}, {state}; {money(cost)} for 1,000 requests"
        parts.append(
            f'<g class="{_text(tone)}"><title>{_text(about)}</title><line class="range" x1="{x}" x2="{x}" '
            f'y1="{y(each.pass_rate.lower)}" y2="{y(each.pass_rate.upper)}"/>'
            f'<circle cx="{x}" cy="{centre}" r="5"/>'
            f'<text class="value" x="{x + shift}" y="{label_y}" text-anchor="{anchor}">'
            f"{_text(shorten(each.tier, 16))} <tspan>{_text(state.lower())}</tspan></text></g>"
        )
    return f'<svg viewBox="0 0 390 198" role="img" aria-label="Pass rate against cost">{"".join(parts)}</svg>'


def _round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least)) if least > 0 else 1.0
    return next(unit * factor for factor in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 20) if unit * factor >= least)


def _axes(step: float, lowest: float) -> Iterator[str]:
    for tick in range(5):
        x, y = _LEFT + tick * (_RIGHT - _LEFT) / 4, _BOTTOM - tick * (_BOTTOM - _TOP) / 4
        rate = lowest + tick * (1 - lowest) / 4
        yield f'<line class="grid" x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{rate:.0%}</text>'
        yield f'<text x="{x}" y="{_BOTTOM + 16}" text-anchor="middle">{tick * step:g}</text>'
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="194" text-anchor="middle">cost of 1,000 requests</text>'
