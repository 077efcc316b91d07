"""tiergate cases: makes case files, and the ConfigMaps that hold them."""

import click

from tiergate.cli.commands.cases import importing, pack


@click.group(commands=[importing.command, pack.command])
def command() -> None:
    """Work with case files."""
