"""A run's view, drawn for a terminal or a pull request."""

from collections.abc import Iterator

from tiergate.api.parts.verdict import Score
from tiergate.cli.report.figures import PROFILE_HEADER, profile_cells
from tiergate.cli.report.view_models import Answer, CaseRow, RunView, Share, Side, SideName
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, counted
from tiergate.cli.ui.terminal import shorten
from tiergate.costs.model import money
from tiergate.evals.excerpts import abridge

_QUOTE_LENGTH = 400


def _score(score: Score | Share | None) -> str:
    return f"{score.passed}/{score.total}" if score and score.total else "-"


def blocks(view: RunView, limit: int | None) -> Iterator[Block]:
    sides = list(view.sides)
    yield _about(view)
    yield Table(
        [
            "",
            "Tier",
            "Model",
            "Agreed" if view.agreement else "Passed",
            "Rate",
            "95% interval",
            "Calls",
            "Tokens",
            *PROFILE_HEADER,
        ],
        [_side(name, side, view.currency) for name, side in view.sides.items()],
    )
    yield from view.notes
    if view.output:
        yield Fields([("Program's output", view.output)])
    for title, groups in (("Tag", view.tags), ("Check", view.checks)):
        if groups:
            rows = [[group.name, *(_score(group.share(side)) for side in sides)] for group in groups[:limit]]
            yield Table([title, *map(str.capitalize, sides)], rows)
            yield from _rest(len(groups), len(rows), title.lower())
    cases = view.cases[:limit]
    if cases:
        counts = ", ".join(f"{count:,} {change.lower()}" for change, count in view.counts.items())
        yield Heading(f"{counted(len(view.cases), 'case')}: {counts}")
        rows = [
            [
                shorten(case.id, 60) + " (critical)" * case.critical,
                State(case.change),
                *(_marks(case.answer(side), named=side == "candidate") for side in sides),
            ]
            for case in cases
        ]
        yield Table(["Case", "Result", *map(str.capitalize, sides)], rows)
        yield from _rest(len(view.cases), len(cases), "case")
    yield from (_details(case, sides) for case in cases if case.change in ("Regressed", "Failed", "Error"))


def _rest(total: int, shown: int, noun: str) -> list[Block]:
    return [f"And {counted(total - shown, f'more {noun}')}: --limit 0 shows all."] if total > shown else []


def _about(view: RunView) -> Block:
    used, bounds = view.eval_set, view.difference
    version = used.version and f"version {used.version}"
    margin = f", against a margin of {view.margin * 100:g}" if view.margin else ""
    difference = bounds and f"{bounds.lower * 100:+.1f} to {bounds.upper * 100:+.1f} points{margin}"
    cost = (
        ""
        if view.cost is None
        else f"{money(view.cost, view.currency, at_most=bool(view.cost_is_upper_bound), form='.4f')} for "
    )
    return Fields(
        [
            ("Agent", view.agent and f"{view.namespace}/{view.agent}"),
            ("Run", f"{view.run}, ended {view.at}"),
            ("EvalSet", ", ".join(filter(None, (used.name, version, used.rule)))),
            ("Verdict", State(f"{view.phase} ({view.reason})" if view.phase else "Unknown")),
            ("Why", view.message),
            (
                "Difference",
                f"{difference} (one-sided {(view.confidence or 0.95) * 100:.4g}% bounds)"
                if difference
                else "",
            ),
            ("Cost", cost + counted(view.tokens, "token") if view.tokens else ""),
        ]
    )


def _side(name: str, side: Side, currency: str | None) -> list[str]:
    score, interval, usage = side.score, side.interval, side.usage
    spent = ["-", "-"]
    if usage and not side.reused:
        spent = [
            f"{usage.calls:,}",
            f"{'about ' * usage.estimated}{usage.input_tokens + usage.output_tokens:,}",
        ]
    return [
        name + " (reused)" * side.reused,
        side.tier,
        side.model,
        _score(score),
        f"{score.passed / score.total:.1%}" if score and interval else "-",
        f"{interval.lower:.1%} to {interval.upper:.1%}" if interval else "-",
        *spent,
        *profile_cells(side.profile, currency),
    ]


def _marks(answer: Answer | None, *, named: bool) -> str:
    """The baseline's checks are the candidate's, in the same order, so they are named once."""
    if answer is None:
        return "not asked"
    marks = [("✔" if check.passed else "✖") + f" {check.type}" * named for check in answer.checks]
    return ("  " if named else " ").join(marks) or answer.result


def _details(case: CaseRow, sides: list[SideName]) -> Block:
    rows = [("Case", case.id), ("Tags", ", ".join(case.tags)), ("Input", case.input or "")]
    for side in sides:
        if answer := case.answer(side):
            failed = [check for check in answer.checks if not check.passed]
            causes = [": ".join(filter(None, (c.type, c.reason, c.detail))) for c in failed]
            rows += [(side.capitalize(), answer.excerpt), ("Tools", " -> ".join(answer.trajectory))]
            rows += [("Cause", cause) for cause in causes or [answer.reason]]
    return Fields([(name, abridge(value, _QUOTE_LENGTH)) for name, value in rows])
