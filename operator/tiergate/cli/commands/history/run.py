"""The audit trail, from TierDecisions."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import click

from tiergate.api.base import format_time, parse_duration
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import Applied, TierDecisionSpec
from tiergate.cli.commands.history.in_force import in_force, missing
from tiergate.cli.commands.history.model import ExportedRecord, InForceAt
from tiergate.cli.live.cluster import connect
from tiergate.cli.ui.model import Items
from tiergate.cli.ui.options import ClusterOptions
from tiergate.cli.ui.output import Block, Fields, Heading, State, Table, show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.cache import key_of
from tiergate.kube.client import AGENT_TIER
from tiergate.stored.history import History


def parse_time(text: str, now: datetime) -> datetime:
    with suppress(ValueError):
        return now - parse_duration(text)
    try:
        time = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
    except ValueError:
        raise CommandError(f"--at {text}: expected a time such as 2026-03-01T09:00:00Z, or 36h") from None
    if time.tzinfo is None:
        raise CommandError(f"--at {text} has no time zone; for UTC, write {time.isoformat()}Z")
    if time.replace(microsecond=0) > now:
        raise CommandError(f"--at {text} is in the future; it is now {format_time(now)}")
    return time


def show_history(where: ClusterOptions, name: str | None, *, at: str | None, output: str) -> None:
    time = None if at is None else parse_time(at, clock.now())
    with connect(where) as cluster:
        namespace = cluster.find(name, or_deleted=True).namespace if name else cluster.scope
        # The agents come first. Read last, they could be ahead of the records.
        agents = cluster.every(AGENT_TIER, namespace, fields=f"metadata.name={name}" if name else "")
        reached = {key_of(body): body.get("status", {}).get("sequence", 0) for body in agents}
        histories = {key: History([]) for key in reached} | cluster.histories(namespace, name)
        if not histories:
            note(f"There are no records in {cluster.place}.")
    for history in histories.values():
        if history.unreadable:
            raise CommandError(f"a record cannot be read ({history.unreadable}); use the operator's release")
    trails = {key: histories[key].specs for key in sorted(histories)}
    items: list[ExportedRecord] | list[InForceAt]
    if time is None:
        items = [ExportedRecord(namespace=key.namespace, **dict(r)) for key in trails for r in trails[key]]
        blocks = [block for key in trails for block in _trail(key, trails[key], reached.get(key, 0))]
    else:
        items = [_in_force_at(key, time, trails[key], reached.get(key, 0)) for key in trails]
        blocks = [_answer(answer) for answer in items]
    if output == "jsonl":
        click.echo("".join(json.dumps(item.to_json()) + "\n" for item in items), nl=False)
    else:
        show(output, items[0] if time and name and items else Items(items=list(items)), lambda: blocks)
    if any(isinstance(item, InForceAt) and item.certainty == "Unknown" for item in items):
        raise SystemExit(1)


def _trail(key: ObjectKey, records: list[TierDecisionSpec], reached: int) -> Iterator[Block]:
    rows, expected = [], 1
    for record in records:
        if record.sequence > expected:
            rows.append(["..."] + [""] * 5 + [missing(expected, record.sequence - 1) + "."])
        expected, placement = record.sequence + 1, record.applied.placement
        when = [str(record.sequence), format_time(record.at), record.action]
        rows.append([*when, placement.tier, placement.model, record.requested_by or "-", record.message])
    if reached >= expected:
        rows.append(["..."] + [""] * 5 + [missing(expected, reached) + "."])
    yield Heading(f"{key.namespace}/{key.name}")
    header = ["Record", "Time", "Action", "Tier", "Model", "By", "Message"]
    yield Table(header, rows) if rows else "It has no records yet."


def _in_force_at(key: ObjectKey, time: datetime, records: list[TierDecisionSpec], reached: int) -> InForceAt:
    answer = in_force(records, time, reached=reached)
    return InForceAt(namespace=key.namespace, agent=key.name, at=time, **vars(answer))


def _grounds(applied: Applied) -> list[tuple[str, str]]:
    placement = applied.placement
    basis = {"Pass": "a passed eval", "NotGated": "a change that is not gated"}
    rows = [
        ("Model", placement.model),
        ("Tier", f"{placement.tier} (catalog {placement.catalog}, endpoint {placement.endpoint})"),
        ("Parameters", json.dumps(placement.parameters) if placement.parameters else ""),
        ("Since", format_time(applied.since)),
        ("Basis", basis.get(applied.basis, f"an exemption ({applied.exemption})")),
    ]
    if evidence := applied.evidence:
        verdict, used = evidence.verdict, evidence.run.eval_set
        version = f", version {used.version}" if used.version else ""
        rows += [
            ("Evidence", State(f"{verdict.phase} at {format_time(evidence.at)}: {verdict.message}")),
            ("Run", evidence.run.name),
            ("EvalSet", f"{used.name}{version}, {used.rule}, {used.digest}"),
        ]
    elif applied.basis == "Pass":
        rows.append(("Evidence", "The record of that pass is gone."))
    return rows


def _answer(answer: InForceAt) -> Block:
    source = f" (record {answer.record})" if answer.record else ""
    return Fields(
        [
            ("Agent", f"{answer.namespace}/{answer.agent}"),
            ("At", format_time(answer.at)),
            *(_grounds(answer.applied) if answer.applied else []),
            ("Certainty", State(answer.certainty + source)),
            ("Note", answer.note),
        ]
    )
