"""The options of the commands that read traffic from a gateway's log."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import click

from tiergate.api.base import parse_duration
from tiergate.intake.logs import READERS
from tiergate.intake.logs.call import AGENT_KINDS

F = TypeVar("F", bound=Callable[..., Any])


def log_options(*, required: bool) -> Callable[[F], F]:
    kind = click.option(
        "--format", "log_format", required=required, type=click.Choice(list(READERS)), help="Of the log."
    )
    by = click.option(
        "--by",
        type=click.Choice(AGENT_KINDS),
        help="The logged name that tells agents apart. Default: the first that is more than a model's name.",
    )
    return lambda command: kind(by(command))


def _duration(_: click.Context, __: click.Parameter, text: str | None) -> timedelta | None:
    try:
        span = None if text is None else parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if span is not None and not span:
        raise click.BadParameter("it must be longer than 0s")
    return span


def window_option(meaning: str) -> Callable[[F], F]:
    return click.option("--window", metavar="TIME", callback=_duration, help=meaning)
