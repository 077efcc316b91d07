"""A run, for a terminal or a pull request."""

from collections.abc import Iterator

from tiergate.api.base import Json
from tiergate.cli.report.view import SIDES
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, counted
from tiergate.cli.ui.terminal import shorten

_QUOTE_LENGTH = 300


def _score(score: Json | None) -> str:
    return f"{score['passed']}/{score['total']}" if score and score["total"] else "-"


def run_list(runs: list[Json]) -> list[Block]:
    rows = [
        [
            *(run[key] for key in ("name", "at", "purpose", "tier", "model")),
            State(run["verdict"]["phase"]),
            _score(run["verdict"].get("candidate")),
        ]
        for run in runs
    ]
    header = ["Run", "Ended", "Purpose", "Tier", "Model", "Phase", "Passed"]
    return [Table(header, rows) if rows else "There is no run on record."]


def blocks(view: Json, limit: int | None) -> Iterator[Block]:
    sides = [side for side in SIDES if view[side]]
    yield _about(view)
    yield Table(
        ["", "Tier", "Model", "Passed", "Rate", "95% interval", "Calls", "Tokens"],
        [_side(side, view[side]) for side in sides],
    )
    yield from view["notes"]
    if view["output"]:
        yield Fields([("Program's output", view["output"])])
    for title, groups in (("Tag", view["tags"]), ("Check", view["checks"])):
        if groups:
            rows = [[group["name"], *(_score(group[side]) for side in sides)] for group in groups[:limit]]
            yield Table([title, *map(str.capitalize, sides)], rows)
            yield from _rest(len(groups), len(rows), title.lower())
    cases = view["cases"][:limit]
    if cases:
        counts = ", ".join(f"{count:,} {change.lower()}" for change, count in view["counts"].items())
        yield Heading(f"{counted(len(view['cases']), 'case')}: {counts}")
        rows = [
            [
                shorten(case["id"], 60) + " (critical)" * case["critical"],
                State(case["change"]),
                *(_marks(case[side], named=side == "candidate") for side in sides),
            ]
            for case in cases
        ]
        yield Table(["Case", "Result", *map(str.capitalize, sides)], rows)
        yield from _rest(len(view["cases"]), len(cases), "case")
    yield from (_details(case, sides) for case in cases if case["change"] in ("Regressed", "Failed", "Error"))


def _rest(total: int, shown: int, noun: str) -> list[Block]:
    return [f"And {counted(total - shown, f'more {noun}')}: --limit 0 shows all."] if total > shown else []


def _about(view: Json) -> Block:
    used, bounds = view["evalSet"], view["difference"]
    version = f", version {used['version']}" if used.get("version") else ""
    margin = f", against a margin of {view['margin'] * 100:g}" if view["margin"] else ""
    difference = bounds and f"{bounds['lower'] * 100:+.1f} to {bounds['upper'] * 100:+.1f} points{margin}"
    cost = "" if view["cost"] is None else f"{view['cost']:.4f} for "
    return Fields(
        [
            ("Agent", f"{view['namespace']}/{view['agent']}"),
            ("Run", f"{view['run']}, ended {view['at']}"),
            ("EvalSet", f"{used['name']}{version}, {used['rule']}"),
            ("Verdict", State(f"{view['phase']} ({view['reason']})")),
            ("Why", view["message"]),
            ("Difference", f"{difference} (one-sided 95% bounds)" if difference else ""),
            ("Cost", cost + counted(view["tokens"], "token") if view["tokens"] else ""),
        ]
    )


def _side(name: str, side: Json) -> list[str]:
    score, interval, usage = side["score"], side["interval"], side["usage"]
    tokens = usage and f"{'about ' * usage['estimated']}{usage['inputTokens'] + usage['outputTokens']:,}"
    return [
        name + " (reused)" * side["reused"],
        side["tier"],
        side["model"],
        _score(score),
        f"{score['passed'] / score['total']:.1%}" if interval else "-",
        f"{interval['lower']:.1%} to {interval['upper']:.1%}" if interval else "-",
        *([f"{usage['calls']:,}", tokens] if usage and not side["reused"] else ["-", "-"]),
    ]


def _marks(answer: Json | None, *, named: bool) -> str:
    """The baseline's checks are the candidate's, in the same order, so they are named once."""
    if answer is None:
        return "not asked"
    marks = [("✔" if check["passed"] else "✖") + f" {check['type']}" * named for check in answer["checks"]]
    return ("  " if named else " ").join(marks) or answer["result"]


def _details(case: Json, sides: list[str]) -> Block:
    rows = [("Case", case["id"]), ("Tags", ", ".join(case["tags"])), ("Input", case["input"] or "")]
    for side in sides:
        if answer := case[side]:
            failed = [check for check in answer["checks"] if not check["passed"]]
            causes = [": ".join(filter(None, (c["type"], c["reason"], c["detail"]))) for c in failed]
            rows += [(side.capitalize(), answer["excerpt"]), ("Tools", " -> ".join(answer["trajectory"]))]
            rows += [("Cause", cause) for cause in causes or [answer["reason"]]]
    return Fields([(name, shorten(value, _QUOTE_LENGTH)) for name, value in rows])
