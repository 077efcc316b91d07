"""tiergate drift: the gate's drift detector, over windows of a log."""

import json
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import click
from pydantic import ValidationError

from tiergate.api.base import Model, explain
from tiergate.api.evalset import Drift
from tiergate.cli.ui.output import show, table
from tiergate.cli.ui.terminal import CommandError
from tiergate.evals.verdict.drift import Bucket, Trajectory, label, measure

TOP_BUCKETS = 3


class Window(NamedTuple):
    """Consecutive trajectories of the log."""

    first_line: int
    last_line: int
    trajectories: list[Trajectory]


class WindowDrift(Model):
    """How far one window differs from the one that it is compared with."""

    first_line: int
    last_line: int
    value: float
    drifted: bool
    buckets: list[Bucket]


class LogDrift(Drift):
    """What the command prints: the detector's settings, and each window's result."""

    drifted: bool
    windows: list[WindowDrift]


def _tool_name(step: Any) -> Any:
    if isinstance(step, dict):
        call = step.get("function", step)
        return call.get("name") if isinstance(call, dict) else None
    return step


def _trajectory(line: bytes, field: str) -> Trajectory:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("not JSON in UTF-8; the log needs one JSON value on each line") from None
    if isinstance(row, dict) and field not in row:
        raise ValueError(f"no key {field}; name the key that holds the tool calls with --field")
    steps = row[field] if isinstance(row, dict) else row
    names = tuple(map(_tool_name, steps)) if isinstance(steps, list) else None
    if names is None or not all(isinstance(name, str) and name for name in names):
        raise ValueError("a trajectory is a list of tool names, or of objects with a name")
    return tuple(unicodedata.normalize("NFKC", name).strip() for name in names)


def _read(file: BinaryIO, field: str) -> Iterator[tuple[int, Trajectory]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                yield number, _trajectory(line, field)
            except ValueError as error:
                raise CommandError(f"line {number}: {error}") from None


def _windows(rows: Iterable[tuple[int, Trajectory]], size: int) -> Iterator[Window]:
    recent: deque[tuple[int, Trajectory]] = deque(maxlen=size)

    def window() -> Window:
        return Window(recent[0][0], recent[-1][0], [trajectory for _, trajectory in recent])

    count = 0
    for count, row in enumerate(rows, 1):
        recent.append(row)
        if count % size == 0:
            yield window()
    if count < 2 * size:
        raise CommandError(
            f"the log has {count} trajectories, and two windows need {2 * size}; give a smaller --window"
        )
    if count % size:
        yield window()  # A short window would be noise, so the last one overlaps the one before.


def _row(window: WindowDrift) -> list[str]:
    shifts = (f"{label(b.trajectory)} {b.before:.0%} -> {b.after:.0%}" for b in window.buckets[:TOP_BUCKETS])
    state = "drifted" if window.drifted else "steady"
    return [f"{window.first_line}-{window.last_line}", f"{window.value:.3f}", state, ", ".join(shifts)]


@click.command("drift")
@click.argument("file", type=click.File("rb"))
@click.option(
    "--window",
    "size",
    type=click.IntRange(1, 10**7),
    default=100,
    show_default=True,
    help="Trajectories in a window.",
)
@click.option(
    "--metric",
    type=click.Choice(["PSI", "JensenShannon"], case_sensitive=False),
    default="PSI",
    help="Default: PSI.",
)
@click.option(
    "--threshold",
    type=float,
    help="A window above it has drifted. Default: 0.2 for PSI, 0.036 for JensenShannon.",
)
@click.option(
    "--against",
    type=click.Choice(["first", "previous"]),
    default="first",
    show_default=True,
    help="The window that each one is compared with.",
)
@click.option("--field", default="trajectory", show_default=True, help="The key that holds the tool calls.")
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
def command(
    file: BinaryIO, size: int, metric: str, threshold: float | None, against: str, field: str, output: str
) -> None:
    """Find drift in a JSONL log of tool trajectories; - is stdin.

    Exits with 0 if no window drifted, 1 if one did, and 2 on an error.
    """
    try:
        drift = Drift.model_validate({"metric": metric, "threshold": threshold})
    except ValidationError as error:
        raise CommandError(f"--{explain(error)}") from None
    windows = _windows(_read(file, field), size)
    reference = next(windows)
    results = []
    for window in windows:
        divergence = measure(reference.trajectories, window.trajectories, drift)
        results.append(
            WindowDrift(first_line=window.first_line, last_line=window.last_line, **vars(divergence))
        )
        if against == "previous":
            reference = window

    drifted = sum(result.drifted for result in results)
    if output == "json":
        found = LogDrift(metric=drift.metric, threshold=drift.limit, drifted=drifted > 0, windows=results)
        show(output, found.to_json(), list)
    else:
        header = ["LINES", metric.upper(), "STATE", "LARGEST SHIFTS"]
        click.echo(table(header, [_row(result) for result in results], cell_width=160))
        click.echo(
            f"\n{drifted} of {len(results)} windows differ from the {against} by more than {drift.limit:g}."
        )
    raise SystemExit(1 if drifted else 0)
