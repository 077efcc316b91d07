"""tiergate cases import: other tools' suites, and logs of production traffic, as JSONL cases."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from tiergate.api.base import Json
from tiergate.api.problem import Problem
from tiergate.cli.ui.columns import column_option
from tiergate.cli.ui.git_ignore import STDIN, STDOUT, keep_out_of_git
from tiergate.cli.ui.terminal import CommandError, note, progress_bar
from tiergate.evals.casefiles.limits import MAX_BYTES, MAX_CASES
from tiergate.evals.evalset.validation import LOGGED_TOOLS
from tiergate.intake import logs as traffic
from tiergate.intake import suites
from tiergate.intake.masking import masked
from tiergate.intake.selection import USUAL_SAMPLE, Selection
from tiergate.intake.source import sources_of
from tiergate.intake.suites.options import SuiteOptions
from tiergate.intake.tally import ImportCounts

_FORMATS_OF = {
    **dict.fromkeys(["agent", "model"], tuple(traffic.READERS)),
    "check": ("openai-evals",),
    "prompt": ("promptfoo",),
    "columns": ("promptfoo", "xlsx"),
    "sheet": ("xlsx",),
}
_CHECKS = ["exact_match", "contains", "text_similarity"]


def _print(rows: Iterator[Json], tally: ImportCounts) -> None:
    size, lacking_tools = 0, 0
    for row in rows:
        line = json.dumps(row, ensure_ascii=False).encode()
        click.echo(line)
        size, lacking_tools = size + len(line) + 1, lacking_tools + (LOGGED_TOOLS in row)
    if lacking_tools:
        tally.note(
            f"The log has no tool schemas for {lacking_tools:,} of them, so the EvalSet must supply those."
        )
    if tally.kept > MAX_CASES or size > MAX_BYTES:
        limit = f"{MAX_CASES:,} cases and {MAX_BYTES >> 20} MiB"
        tally.note(f"One EvalSet holds {limit}, so take a --sample, or split the file among sets.")


@click.command("import")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--format", "kind", required=True, type=click.Choice([*traffic.READERS, *suites.READERS]))
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Keep N cases, drawn at random. Default: all of a suite, and {USUAL_SAMPLE:,} of a log, "
    "whose rare tags are then topped up.",
)
@click.option("--seed", default=0, metavar="N", help="Another seed draws other cases and turns. Default: 0.")
@click.option(
    "--turns",
    type=click.Choice(["one", "all"]),
    default="one",
    help="Of each logged conversation. Default: one.",
)
@click.option("--agent", metavar="NAME", help="Keep the calls of this agent, alias or service.")
@click.option("--model", metavar="NAME", help="Keep this model's answers. Default: the one with the most.")
@click.option(
    "--redact/--no-redact",
    default=True,
    help="Mask e-mail addresses, phone, card, IBAN and id numbers, keys and passwords in traffic.",
)
@click.option(
    "--embed", is_flag=True, help="The logged text may be kept in Git, so list no file in .gitignore."
)
@click.option(
    "--check", type=click.Choice(_CHECKS), help="openai-evals: how ideal is compared. Default: exact_match."
)
@click.option(
    "--prompt", type=click.File(encoding="utf-8-sig"), help="promptfoo: the file of the prompt to fill in."
)
@click.option("--sheet", metavar="NAME", help="xlsx: the sheet to read. Default: the first.")
@column_option
def command(
    files: tuple[str, ...],
    kind: str,
    sample: int | None,
    seed: int,
    turns: str,
    redact: bool,
    embed: bool,
    **given: Any,
) -> None:
    """Print the suites or logs in FILE... as JSONL cases, and say on stderr what was left out.

    A log in a checkout, and the file that its cases are redirected to, are listed in .gitignore.
    Exits with 1 if no case is left.
    """
    for option, formats in _FORMATS_OF.items():
        if given[option] and kind not in formats:
            raise click.UsageError(f"--{option.removesuffix('s')} is for --format {' or '.join(formats)}")
    tally, is_traffic = ImportCounts(), kind in traffic.READERS
    masks: Counter[str] = Counter()

    def finish(row: Json) -> Json:
        if is_traffic and redact:
            row, counts = masked(row)
            masks.update(counts)
        return row

    try:
        if is_traffic and not embed:
            logs = tuple(STDIN if name == "-" else Path(name) for name in files)
            keep_out_of_git(read=logs, written=(STDOUT,))
        with closing(Selection(tally, seed, by_question=is_traffic)) as selection:
            with progress_bar("MiB read") as show:
                sources = sources_of(files, show)
                if is_traffic:
                    found = traffic.read_traffic(
                        kind,
                        sources,
                        tally,
                        agent=given["agent"],
                        model=given["model"],
                        turn_seed=seed if turns == "one" else None,
                    )
                else:
                    prompt = given["prompt"] and given["prompt"].read().strip()
                    options = SuiteOptions(
                        given["columns"], given["check"] or _CHECKS[0], prompt, given["sheet"]
                    )
                    found = suites.read_suite(kind, sources, options, tally)
                for each in found:
                    selection.add(each)
            if is_traffic:
                selection.keep_one_model()
                if turns == "one":
                    selection.keep_one_turn_of_each_conversation()
            _print(selection.chosen(sample, finish), tally)
    except BrokenPipeError:
        raise
    except (Problem, OSError, UnicodeDecodeError, sqlite3.OperationalError) as error:
        raise CommandError(str(error)) from None
    except MemoryError:
        raise CommandError(f"there is too little memory for a record of {', '.join(files)}") from None
    if masks:
        listed = ", ".join(f"{count:,} {kind}" for kind, count in masks.most_common())
        tally.note(f"Masked: {listed}.")
    if is_traffic and tally.kept:
        left = "Names, addresses and attachments are not masked" if redact else "Nothing is masked"
        tally.note(f"{left}: keep the cases as private as the log.")
    for line in tally.lines():
        note(line)
    if not tally.kept:
        raise SystemExit(1)
