"""One description of a command's output, drawn for a terminal or as Markdown. Both escape every text."""

import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click
import yaml

from tiergate.api.output import as_json
from tiergate.api.parts.verdict import Phase, Score
from tiergate.cli.ui.terminal import escape, shorten

if TYPE_CHECKING:
    from tiergate.api.parts.record_parts import Cause

_COLOURS = {
    **dict.fromkeys(
        [
            "Ready",
            "Passed",
            "Pass",
            "Improved",
            "Immediate",
            "Started",
            "RolledBack",
            "Unblocked",
            "Promoted",
            "FailedOver",
            "Returned",
        ],
        "green",
    ),
    **dict.fromkeys(
        [
            "Held",
            "Failed",
            "Fail",
            "Regressed",
            "Worse",
            "Refused",
            "Unreachable",
            "KnownFailure",
            "NoFallback",
        ],
        "red",
    ),
    **dict.fromkeys(
        [
            "Inconclusive",
            "Error",
            "Waiting",
            "Unobserved",
            "Unknown",
            "Unjudged",
            "Unsettled",
            "Stale",
            "Requested",
        ],
        "yellow",
    ),
    **dict.fromkeys(["Evaluating", "Canary", "Running", "Pending", "Gated", "Reverified"], "cyan"),
}
_PLAIN_WORD = re.compile(
    r"(?!.*www\.)\(?[-+]?[a-z0-9]+([-/.,'][a-z0-9]+)*%?\)?[.,;:]?|->|[-✔✖]|", re.IGNORECASE
)
_CELL_WIDTH = 160


class State(str):
    """Text that is coloured by its first word."""


@dataclass(frozen=True)
class Heading:
    """A title line."""

    text: str


@dataclass(frozen=True)
class Fields:
    """Lines of the form "name: value", with the values aligned."""

    rows: Sequence[tuple[str, str]]  # Those with no value are left out.


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = str | Heading | Fields | Table


def age(span: timedelta) -> str:
    seconds = max(0, int(span.total_seconds()))
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_scored(phase: Phase) -> bool:
    """The counts of a run that gave no verdict say nothing about the model."""
    return phase == Phase.PASSED or phase.is_refusal


def fraction(score: Score | None) -> str:
    return f"{score.passed}/{score.total}" if score and score.total else "-"


def cause_text(cause: "Cause | None") -> str:
    if cause is None:
        return ""
    return " ".join(
        [f"{cause.kind}/{cause.name}", *(f"{key}={value}" for key, value in cause.annotations.items())]
    )


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def _painted(cell: str, text: str) -> str:
    colour = _COLOURS.get(cell.partition(" ")[0]) if isinstance(cell, State) else None
    return click.style(text, fg=colour) if colour else text


def _wrapped(text: str, indent: int) -> str:
    if not sys.stdout.isatty():
        return escape(text)  # One line, for grep.
    width = max(40, min(shutil.get_terminal_size().columns, 120) - indent)
    lines = textwrap.wrap(escape(text), width, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines)


def _text(block: Block) -> str:
    match block:
        case Heading(text):
            return click.style(escape(text), bold=True)
        case Fields(rows):
            indent = max((len(escape(name)) for name, value in rows if value), default=0) + 3
            return "\n".join(
                f"{escape(name) + ':':{indent}}{_painted(value, _wrapped(value, indent))}"
                for name, value in rows
                if value
            )
        case Table(header, rows):
            cells = [[name.upper() for name in header], *rows]
            texts = [[shorten(escape(cell), _CELL_WIDTH) for cell in row[:-1]] for row in cells]
            widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
            lines = (
                [*map(_painted, row, map(str.ljust, text, widths)), _painted(row[-1], escape(row[-1]))]
                for row, text in zip(cells, texts, strict=True)
            )
            return "\n".join("  ".join(line).rstrip() for line in lines)
    return _wrapped(block, 0)


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, blocks)))


def table(header: Sequence[str], rows: Sequence[Sequence[str]], cell_width: int = 60) -> str:
    """With every cell cut to the width, the last column's too."""
    return _text(Table(header, [[shorten(escape(cell), cell_width) for cell in row] for row in rows]))


def _inert(text: str, *, in_table: bool = False) -> str:
    """Other words go in code spans, since GitHub finds links and mentions even behind a backslash."""

    def span(word: str) -> str:
        if in_table:
            word = word.replace("\\|", "\\x5c|").replace("|", "\\|")
        fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
        return f"{fence} {word} {fence}" if "`" in word else f"`{word}`"

    return " ".join(word if _PLAIN_WORD.fullmatch(word) else span(word) for word in escape(text).split(" "))


def _markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {_inert(text)}"
        case Fields(rows):
            return "\n".join(f"- **{_inert(name)}:** {_inert(value)}" for name, value in rows if value)
        case Table(header, rows):
            cells = [[_inert(cell, in_table=True) for cell in row] for row in (header, *rows)]
            cells.insert(1, ["---"] * len(header))
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return _inert(block)


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_markdown, blocks)))


def echo(text: str) -> None:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(text, color=False if plain else None)


def show(output: str, data: Any, blocks: Callable[[], Iterable[Block]]) -> None:
    """`data` is a model or plain JSON, and `blocks` the same for people."""
    if output == "json":
        click.echo(json.dumps(as_json(data), indent=2))
    elif output == "yaml":
        # The JSON round trip separates shared nodes, which YAML would write as aliases.
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        plain = json.loads(json.dumps(as_json(data)))
        click.echo(yaml.dump(plain, Dumper=dumper, sort_keys=False, explicit_start=True), nl=False)
    else:
        echo(as_markdown(blocks()) if output == "markdown" else as_text(blocks()))
