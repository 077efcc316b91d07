"""Runs `history`: lists the records, or says what was in force at a time."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import click

from tiergate.api.base import format_time, parse_duration
from tiergate.api.output import Items
from tiergate.cli.commands.history.model import ExportedRecord, InForceAt, in_force_at
from tiergate.cli.commands.history.text import answer_block, trail_blocks
from tiergate.cli.commands.history.trails import cluster_trails, file_trails
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube import clock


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


def show_history(
    where: ClusterOptions, name: str | None, paths: Sequence[str], *, at: str | None, output: str
) -> None:
    time = None if at is None else parse_time(at, clock.now())
    namespace = None if where.all_namespaces else where.namespace
    trails = file_trails(paths, namespace, name) if paths else cluster_trails(where, name)
    items: list[ExportedRecord] | list[InForceAt]
    if time is None:
        items = [
            ExportedRecord(namespace=trail.key.namespace, **dict(r))
            for trail in trails
            for r in trail.records
        ]
        blocks = [block for trail in trails for block in trail_blocks(trail)]
    else:
        items = [in_force_at(trail, time) for trail in trails]
        blocks = [answer_block(answer) for answer in items]
    if output == "jsonl":
        click.echo("".join(json.dumps(item.to_json()) + "\n" for item in items), nl=False)
    else:
        show(output, items[0] if time and name and items else Items(items=list(items)), lambda: blocks)
    if any(isinstance(item, InForceAt) and item.certainty == "Unknown" for item in items):
        raise SystemExit(1)
