"""A run's view, drawn for a terminal or a pull request."""

from collections.abc import Iterator

from tiergate.api.parts.verdict import AgreementScore, Bounds, Score
from tiergate.cli.report.figures import PROFILE_HEADER, profile_cells
from tiergate.cli.report.view_models import SIDES, Answer, CaseRow, Judge, RunView, Share, Side
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, counted
from tiergate.cli.ui.terminal import shorten
from tiergate.costs.model import money
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import JUDGED
from tiergate.evals.verdict.judge_quality import LEAST_SKILL
from tiergate.evals.verdict.slices import ENOUGH_FOR_A_SLICE, SliceState

_QUOTE_LENGTH = 400
_STATES: dict[SliceState, str] = {
    "Worse": "Worse than the margin",
    "Unsettled": "Unsettled and may be worse",
    "Unknown": f"Unknown with under {ENOUGH_FOR_A_SLICE} cases",
    "NotShownWorse": "Not shown worse",
}
NOT_PASSED = ("Regressed", "Failed", "Error", "Unjudged")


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
    yield Fields(agreement_rows(view.agreement_score, view.judge))
    yield from filter(None, [view.shows, *view.notes])
    if view.output:
        yield Fields([("Program's output", view.output)])
    yield from slice_table(view, limit, "--limit 0")
    for title, groups in (("Tag", [] if view.slices else view.tags), ("Check", view.checks)):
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
    yield from (details(case) for case in cases if case.change in NOT_PASSED)


def _rest(total: int, shown: int, noun: str, option: str = "--limit 0") -> list[Block]:
    return [f"And {counted(total - shown, f'more {noun}')}: {option} shows all."] if total > shown else []


def _points(bounds: Bounds) -> str:
    return f"{bounds.lower * 100:+.1f} to {bounds.upper * 100:+.1f}"


def agreement_rows(found: AgreementScore | None, judge: Judge | None) -> list[tuple[str, str]]:
    counts = found and (
        f"{found.same:,} the same, {found.wins:,} won, {found.ties:,} tied, {found.losses:,} lost"
        + f", {found.unjudged:,} different and not judged" * bool(found.unjudged)
    )
    return [("Answers", counts or ""), ("Judge", _judge(judge, is_needed=bool(found)) if judge else "")]


def _judge(judge: Judge, *, is_needed: bool) -> str:
    name, test = f"{judge.model} ({judge.tier})", judge.test
    if test is None:
        return name + ", not tested" * is_needed
    worse, better = test.defects_worse, test.defects_better
    found = f"of {test.defects} planted defects it called {worse} worse and {better} better"
    if test.controls:
        decided = test.controls_worse + test.controls_better
        found += f", and it took sides on {decided} of {test.controls} harmless changes"
    fitness = "" if judge.fit else f", unfit (it needs {LEAST_SKILL})"
    swayed = "; length sways it, so its wins do not count" * (judge.counts_wins is False)
    return f"{name}, skill {judge.skill:.2f}{fitness}: {found}{swayed}"


def slice_table(view: RunView, limit: int | None, option: str) -> list[Block]:
    """`option` is the one that shows them all."""
    rows = [
        [
            shorten(each.tag, 60),
            *(f"{count:,}" for count in (each.cases, each.lost, each.gained)),
            _points(each.difference) if each.difference else "-",
            State(_STATES[each.state]),
        ]
        for each in view.slices[:limit]
    ]
    table = Table(["Slice", "Cases", "Lost", "Gained", "95% bounds, points", "State"], rows)
    return [table, *_rest(len(view.slices), len(rows), "slice", option)] if rows else []


def _about(view: RunView) -> Block:
    used, bounds = view.eval_set, view.difference
    version = used.version and f"version {used.version}"
    margin = f", against a margin of {view.margin * 100:g}" if view.margin else ""
    allowed = view.agreement_score and view.agreement_score.allowed_loss
    if allowed and allowed != view.margin:
        margin = f", against an allowed judged loss of {allowed * 100:.1f}"
    difference = bounds and f"{_points(bounds)} points{margin}"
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
        name + side.origin,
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
    if answer.agreement and all(check.type == MatchesReference.type for check in answer.checks):
        return answer.agreement.lower()
    marks = [("✔" if check.passed else "✖") + f" {check.type}" * named for check in answer.checks]
    return ("  " if named else " ").join(marks) or answer.result


def details(case: CaseRow, *, with_input: bool = True) -> Block:
    rows = [("Case", case.id), ("Tags", ", ".join(case.tags)), ("Input", (case.input or "") * with_input)]
    rows.append(("Reference", case.reference or ""))
    for side in SIDES:
        answer = case.answer(side)
        if answer is None or (answer.agreement in ("Logged", "Asked") and answer.result == "Pass"):
            continue
        told = [check for check in answer.checks if not check.passed or answer.agreement == "Win"]
        rows += [(side.capitalize(), answer.excerpt), ("Tools", " -> ".join(answer.trajectory))]
        for check in told:
            if answer.agreement in JUDGED and check.type == MatchesReference.type:
                rows.append((str(answer.agreement), check.detail or check.reason))
            elif not check.passed:
                cause = ": ".join(filter(None, (check.type, check.reason, check.detail)))
                rows.append(("Not judged" if answer.agreement == "Unjudged" else "Cause", cause))
        rows += [] if told else [("Cause", answer.reason)]
    return Fields([(name, abridge(value, _QUOTE_LENGTH)) for name, value in rows])
