"""Savings as one HTML file, for finance: the totals, then a row for each agent. It has no script."""

import html
import math
from collections.abc import Iterator, Sequence
from importlib import resources

from tiergate.cli.savings.text import amount_of, evidence, has_saved, requests_of, totals
from tiergate.cli.ui.output import counted
from tiergate.cli.ui.terminal import escape, shorten
from tiergate.costs.model import AgentSavings, ModelResult, Savings, money

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 372, 12, 162
_LABEL_HEIGHT, _LETTER_WIDTH = 13, 6.5


def _text(text: str) -> str:
    return html.escape(escape(text))


def page(savings: Savings) -> bytes:
    packages = ("tiergate.cli.report", "tiergate.cli.savings")
    style = "".join((resources.files(package) / "page.css").read_text("utf-8") for package in packages)
    figures = "".join(
        f'<div class="card"><h2>{name}</h2><strong>{_text(amount)}</strong><small>{but}</small></div>'
        for name, amount, but in totals(savings)
    )
    saved = has_saved(savings)
    amounts = ["Requests a month", "Cost a month", "Would save", *["Saved"] * saved]
    header = "".join(f'<th class="amount">{name}</th>' for name in amounts)
    dearest = max((agent.monthly_cost or 0 for agent in savings.items), default=0)
    rows = "".join(_row(agent, dearest, saved=saved) for agent in savings.items)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>tiergate savings</title>
<style>{style}</style></head><body>
<header><h1>Savings <span class="soft">{_summary(savings)}</span></h1></header>
<main><section id="figures" aria-label="Totals">{figures}</section>
<ul id="notes">{"".join(f"<li>{_text(note)}</li>" for note in savings.notes)}</ul>
<section id="agents" class="card" aria-label="Agents"><table>
<thead><tr><th>Agent</th><th>Tier</th>{header}<th>Evidence</th></tr></thead><tbody>{rows}</tbody>
</table></section></main>
<footer>A saving counts only a model that passed on the agent's own cases. In a plot, a bar is the 95%
interval of a model's pass rate. A verdict compares two models case by case, so bars that overlap do not mean
a pass.
</footer>
</body></html>
""".encode()


def _summary(savings: Savings) -> str:
    worse = sum(agent.worse for agent in savings.items)
    movable = sum(bool(agent.recommended) and not agent.worse for agent in savings.items)
    alarm = f', and <b class="Failed">{worse:,} got worse</b>' * bool(worse)
    return f"{movable:,} of {counted(len(savings.items), 'agent')} can move down{alarm}"


def _row(agent: AgentSavings, dearest: float, *, saved: bool) -> str:
    tone = "Failed" if agent.worse else "Passed"
    move = f' &rarr; <b class="{tone}">{_text(agent.recommended)}</b>' if agent.recommended else ""
    amounts = {
        "Requests a month": requests_of(agent),
        "Cost a month": amount_of(agent, agent.monthly_cost),
        "Would save": amount_of(agent, agent.possible_saving),
        **({"Saved": amount_of(agent, agent.saved)} if saved else {}),
    }
    bars = {"Cost a month": ("baseline", agent.monthly_cost), "Would save": ("Passed", agent.possible_saving)}
    cells = "".join(
        f'<td class="amount" data-name="{name}">{_text(amount)}'
        f"{_bar(*bars[name], dearest) if name in bars else ''}</td>"
        for name, amount in amounts.items()
    )
    return (
        f'<tr class="{"Failed" * agent.worse}">'
        f'<td><span class="soft">{_text(agent.namespace)}/</span><b>{_text(agent.agent)}</b></td>'
        f"<td>{_text(agent.tier or '-')}{move}</td>{cells}<td>{_evidence(agent)}</td></tr>"
    )


def _bar(tone: str, amount: float | None, whole: float) -> str:
    if not amount or amount < 0 or not whole:
        return ""
    return f'<span class="bar {tone}"><span style="width:{amount / whole:.1%}"></span></span>'


def _evidence(agent: AgentSavings) -> str:
    said = _text("; ".join(evidence(agent)))
    more = f"<p>{_text(agent.evidence)}</p>" if agent.evidence else ""
    more += _plot(agent.models, agent.currency)
    return f"<details><summary>{said or 'Results'}</summary>{more}</details>" if more else said


def _plot(results: Sequence[ModelResult], currency: str | None) -> str:
    priced = [(each, each.cost_per_thousand) for each in results if each.cost_per_thousand is not None]
    if not priced:
        return ""
    step = _round_step(max(cost for _, cost in priced) / 3.6)
    lowest = min(math.floor(min(each.pass_rate.lower for each, _ in priced) * 5) / 5, 0.8)

    def y(rate: float) -> float:
        return round(_BOTTOM - (rate - lowest) / (1 - lowest) * (_BOTTOM - _TOP), 1)

    parts = list(_axes(step, lowest, currency))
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
        about = f"{each.model}: {each.passed} of {each.cases}, {state}; "
        about += f"{money(cost, currency)} for 1,000 requests"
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


def _axes(step: float, lowest: float, currency: str | None) -> Iterator[str]:
    for tick in range(5):
        x, y = _LEFT + tick * (_RIGHT - _LEFT) / 4, _BOTTOM - tick * (_BOTTOM - _TOP) / 4
        rate = lowest + tick * (1 - lowest) / 4
        yield f'<line class="grid" x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{rate:.0%}</text>'
        yield f'<text x="{x}" y="{_BOTTOM + 16}" text-anchor="middle">{tick * step:g}</text>'
    title = _text(f"{currency or 'cost'} for 1,000 requests")
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="194" text-anchor="middle">{title}</text>'
