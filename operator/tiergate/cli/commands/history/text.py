"""The output of `history` for a terminal."""

import json
from collections.abc import Iterator

from tiergate.api.base import format_time
from tiergate.api.parts.record_parts import Diversion
from tiergate.api.tierdecision import Applied
from tiergate.cli.commands.history.in_force import missing
from tiergate.cli.commands.history.model import InForceAt
from tiergate.cli.commands.history.trails import Trail
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, cause_text, counted

_HEADER = ["Record", "Time", "Action", "Tier", "Model", "By", "Cause", "Message"]


def _remark(text: str) -> list[str]:
    return ["...", *[""] * (len(_HEADER) - 2), text]


def trail_blocks(trail: Trail) -> Iterator[Block]:
    rows, expected = [], 1
    for record in trail.records:
        if record.sequence > expected:
            rows.append(_remark(missing(expected, record.sequence - 1) + "."))
        elif record.sequence < expected:
            rows.append(_remark("The numbers go back: records were lost or deleted here."))
        expected, placement = record.sequence + 1, record.served.placement
        canary, weight = record.served.canary, record.served.weight
        when = [str(record.sequence), format_time(record.at), record.action]
        rows.append(
            [
                *when,
                placement.tier,
                placement.model + (f" + {weight}% {canary.model}" if canary else ""),
                record.requested_by or "-",
                cause_text(record.cause) or "-",
                record.message,
            ]
        )
    if trail.reached >= expected:
        rows.append(_remark(missing(expected, trail.reached) + "."))
    yield Heading(str(trail.key))
    yield Table(_HEADER, rows) if rows else "It has no records yet."


def _grounds(applied: Applied) -> list[tuple[str, str]]:
    placement = applied.placement
    basis = {"Pass": "a passed eval", "NotGated": "a change that is not gated"}
    rows = [
        ("Model", placement.model),
        ("Tier", f"{placement.tier} (catalog {placement.catalog}, endpoint {placement.endpoint})"),
        ("URL", applied.base_url),
        ("Parameters", json.dumps(placement.parameters) if placement.parameters else ""),
        ("Since", format_time(applied.since)),
        ("Basis", basis.get(applied.basis, f"an exemption ({applied.exemption})")),
    ]
    if evidence := applied.evidence:
        verdict, used = evidence.verdict, evidence.run.eval_set
        version = f", version {used.version}" if used.version else ""
        size = f", {counted(used.cases, 'case')}" if used.cases else ""
        rows += [
            ("Evidence", State(f"{verdict.phase} at {format_time(evidence.at)}: {verdict.message}")),
            ("Run", evidence.run.name),
            ("Weakened", evidence.weakened.message if evidence.weakened else ""),
            ("EvalSet", f"{used.name}{version}, {used.rule}{size}, {used.digest}"),
        ]
    elif applied.basis == "Pass":
        rows.append(("Evidence", "The record of that pass is gone."))
    return rows


def _diverted(failover: Diversion) -> str:
    under = f"the Failover {failover.name} ({failover.reason})"
    if (served := failover.placement) is None:
        return f"the model below, in spite of {under}"
    return f"{served.model} at {failover.base_url}, in place of the model below, under {under}"


def answer_block(answer: InForceAt) -> Block:
    stale = answer.stale
    source = f" (record {answer.record})" if answer.record else ""
    return Fields(
        [
            ("Agent", f"{answer.namespace}/{answer.agent}"),
            ("At", format_time(answer.at)),
            ("Published", _diverted(answer.failover) if answer.failover else ""),
            (
                "Shares",
                ", ".join(f"{each.weight}% {each.model} ({each.tier})" for each in answer.shares or ()),
            ),
            *(_grounds(answer.applied) if answer.applied else []),
            ("Caused by", cause_text(answer.cause)),
            (
                "Warning",
                f"The evidence was stale, since {format_time(stale.since)}. {stale.message}" if stale else "",
            ),
            ("Warning", f"This model had not passed: {answer.failed.rstrip('.')}." if answer.failed else ""),
            ("Certainty", State(answer.certainty + source)),
            ("Note", answer.note),
        ]
    )
