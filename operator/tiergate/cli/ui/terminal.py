"""Text for a terminal. What users and models wrote is escaped, so it cannot move the cursor."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click


def escape(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


class CommandError(click.ClickException):
    """One line, and exit code 2: 1 means that the command worked and the answer is no."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(escape(message))


def note(text: str) -> None:
    click.echo(escape(text), err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). It draws on stderr, and only if that is a terminal."""
    stream = sys.stderr
    bar: Any = None
    with ExitStack() as stack:

        def show(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                drawn = click.progressbar(
                    length=total, label=label, file=stream, show_pos=True, hidden=not stream.isatty()
                )
                bar = stack.enter_context(drawn)
            bar.update(done - bar.pos)

        yield show
