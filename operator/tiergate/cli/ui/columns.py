"""The --column option of the commands that read a case file."""

import re

import click


def _columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(re.fullmatch(r"[^=]+=.+", pair) and pair.isprintable() for pair in pairs):
        raise click.BadParameter("expected NAME=COLUMN, such as input=text")
    return dict(pair.split("=", 1) for pair in pairs)


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="NAME=COLUMN",
    help="Which of the file's columns is what, such as input=text.",
)
