"""Prints savings in the form that was asked for."""

from pathlib import Path

import click

from tiergate.cli.savings.page import page
from tiergate.cli.savings.text import as_csv, blocks
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.costs.model import Savings


def print_savings(savings: Savings, output: str, html: Path | None) -> None:
    if output == "csv":
        click.echo(as_csv(savings), nl=False)
        for text in savings.notes:
            note(text)
    else:
        show(output, savings, lambda: blocks(savings))
    if html:
        try:
            html.write_bytes(page(savings))
        except OSError as error:
            raise CommandError(f"{html}: {error.strerror}") from None
