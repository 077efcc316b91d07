"""The compact form of a large report, with each distinct case, check, tool and finding written once."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from tiergate.api.base import Json
from tiergate.evals.exchange.report import SIDES, CaseOutcome, CheckOutcome, Measurement, Report

Row = TypeVar("Row", bound=Hashable)

_CASE_FIELDS = ("id", "tags", "critical")
_CHECK_FIELDS = ("type", "passed", "reason", "detail")
_FINDING_FIELDS = ("result", "reason", "lapse", "retryable", "excerpt", "checks", "trajectory")
# These differ from case to case, and would make every finding distinct.
_COLUMNS = (
    "seconds",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "trajectory_id",
    "agreement",
    "reference",
    "judge_met",
    "judge_unmet",
    "top_up",
)


class _Table(Generic[Row]):
    """Numbers distinct values. gzip sees only repeats that are within 32 KiB of each other."""

    def __init__(self) -> None:
        self.rows: dict[Row, int] = {}

    def number(self, row: Row) -> int:
        return self.rows.setdefault(row, len(self.rows))


def is_folded(document: Json) -> bool:
    return "findings" in document


def fold(report: Report) -> Json:
    cases, checks, findings = (_Table[tuple[Any, ...]]() for _ in range(3))
    tools = _Table[str]()

    def finding(outcome: CaseOutcome) -> int:
        results = tuple(checks.number((c.type, c.passed, c.reason, c.detail)) for c in outcome.checks)
        verdict = outcome.result, outcome.reason, outcome.lapse, outcome.retryable
        return findings.number(
            (*verdict, outcome.excerpt, results, tuple(map(tools.number, outcome.trajectory)))
        )

    def columns(side: Measurement) -> Json:
        measured = {name: [getattr(outcome, name) for outcome in side.outcomes] for name in _COLUMNS}
        return {
            "cases": [cases.number((o.id, tuple(o.tags), o.critical)) for o in side.outcomes],
            "findings": list(map(finding, side.outcomes)),
            **{name: column for name, column in measured.items() if set(column) - {None}},
        }

    document = report.model_dump(
        mode="json", exclude_none=True, exclude={str(s): {"outcomes"} for s in SIDES}
    )
    for name, side in report.sides.items():
        document[name]["outcomes"] = columns(side)
    return document | {
        "cases": list(cases.rows),
        "checks": [dict(zip(_CHECK_FIELDS, row, strict=True)) for row in checks.rows],
        "tools": list(tools.rows),
        "findings": [dict(zip(_FINDING_FIELDS, row, strict=True)) for row in findings.rows],
    }


def unfold(document: Json) -> Report:
    cases, checks, tools, findings = (document.pop(key) for key in ("cases", "checks", "tools", "findings"))
    checks = list(map(CheckOutcome.model_validate, checks))
    for finding in findings:
        finding["checks"] = [checks[number] for number in finding["checks"]]
        finding["trajectory"] = [tools[number] for number in finding["trajectory"]]
    for side in filter(None, map(document.get, SIDES)):
        columns = side["outcomes"]
        rows = zip(columns.pop("cases"), columns.pop("findings"), *columns.values(), strict=True)
        side["outcomes"] = [
            CaseOutcome.model_validate(
                dict(zip((*_CASE_FIELDS, *columns), (*cases[case], *measured), strict=True))
                | findings[finding]
            )
            for case, finding, *measured in rows
        ]
    return Report.model_validate(document)
