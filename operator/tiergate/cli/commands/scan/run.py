"""Carries out `tiergate scan` in a terminal: its question, its progress, its output and its exit code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from tqdm import tqdm

from tiergate.api.problem import Problem
from tiergate.cli.commands.scan.forecast import blocks
from tiergate.cli.savings.show import print_savings
from tiergate.cli.ui.git_ignore import STDIN, keep_out_of_git
from tiergate.cli.ui.output import as_text, counted, show, some
from tiergate.cli.ui.terminal import CommandError, escape, note
from tiergate.costs.model import AgentSavings
from tiergate.evals.evalset.files import APPLY_LOGGED
from tiergate.local.fleet import Forecast, ScanOptions, scan

_RESUME = "Run the same command again to go on; no answer is paid for twice."


class _Terminal:
    def __init__(self, *, yes: bool) -> None:
        self._yes = yes
        self._done = self._agents = 0

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """A line for each run under way, if stderr is a terminal."""
        form = "{desc:<56.56} {bar:20} {n}/{total}"
        with tqdm(desc=escape(label), total=1, leave=False, disable=None, bar_format=form) as bar:

            def draw(done: int, total: int) -> None:
                bar.total = max(total, 1)
                bar.update(done - bar.n)

            yield draw

    def agrees_to(self, forecast: Forecast) -> bool:
        self._agents = len(forecast.items)
        click.echo(as_text(blocks(forecast)) + "\n", err=True)
        try:
            return self._yes or not forecast.calls or click.confirm("Go on?", err=True)
        except click.Abort:
            raise CommandError("no model was asked; --yes goes on without the question") from None

    def hears_of(self, savings: AgentSavings) -> None:
        self._done += 1
        move = f"move to {savings.recommended}" if savings.recommended else "no move"
        whom = f"[{self._done}/{self._agents}] {savings.namespace}/{savings.agent}"
        tqdm.write(escape(f"{whom}: {'worse; ' * savings.worse}{move}"), file=sys.stderr)


def run_scan(options: ScanOptions, *, yes: bool, output: str, html: Path | None) -> None:
    try:
        if not options.dry_run:
            keep_out_of_git(read=tuple(STDIN if name == "-" else Path(name) for name in options.logs))
        scanned = scan(options, _Terminal(yes=yes))
    except Problem as problem:
        raise CommandError(problem.message) from None
    except OSError as error:
        raise CommandError(f"{error.filename or 'a temporary file'}: {error.strerror}") from None
    except KeyboardInterrupt:
        note(f"Interrupted. {_RESUME}")
        raise
    if (savings := scanned.savings) is None:
        if options.dry_run:
            show(output, scanned.forecast, lambda: blocks(scanned.forecast))
        return
    click.echo(err=True)
    print_savings(savings, output, html)
    if options.out and options.out.exists():
        note(f"The manifests are in {options.out}. Their cases stay out of Git: {APPLY_LOGGED}")
    if scanned.unfinished:
        names = some([str(key) for key in scanned.unfinished])
        note(f"No verdict for {counted(len(scanned.unfinished), 'agent')}: {names}. {_RESUME}")
    if worse := [f"{item.namespace}/{item.agent}" for item in savings.items if item.worse]:
        note(f"Worse since moving down: {', '.join(worse)}.")
        raise SystemExit(1)
    if scanned.unfinished:
        raise SystemExit(2)
