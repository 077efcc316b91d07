"""tiergate scan"""

from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.log_options import log_options, window_option
from tiergate.cli.ui.options import namespace_option, output_option


@click.command("scan")
@click.argument(
    "logs",
    nargs=-1,
    required=True,
    metavar="LOG...",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@log_options(required=True)
@click.option("-f", "--filename", "paths", multiple=True, metavar="PATH", help="The TierCatalog's file.")
@click.option("--url", metavar="URL", help="In place of -f: a gateway that serves every model.")
@click.option(
    "--try",
    "tries",
    multiple=True,
    metavar="MODEL",
    help="A model or tier to try; may be repeated. Default with -f: all lower tiers.",
)
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="Scan only this one; may be repeated.")
@namespace_option("Of the agents whose alias has none. Default: default.")
@window_option("The time that the log covers. Default: from its first call to its last.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each agent's manifests here. Your edits there are kept.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the result as one page, with no case's text.",
)
@click.option(
    "--max-cost", type=click.FloatRange(min=0), metavar="AMOUNT", help="Send no request once this is spent."
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before calling models.")
@click.option("--dry-run", is_flag=True, help="Show the agents and the likely cost, and call no model.")
@output_option("markdown", "csv")
def command(yes: bool, output: str, html: Path | None, **given: Any) -> None:
    """Find the agents in a gateway's log, the cheapest tier on which each passes, and what that saves.

    It needs no cluster. An endpoint's key is read from TIERGATE_API_KEY_<ENDPOINT>, which with --url is
    TIERGATE_API_KEY_GATEWAY. Answers are kept in .tiergate/ for a week, so a second run resumes the first.

    Exits with 1 if an agent that has moved down is now worse than safeTier, and with 2 if an error or
    --max-cost left a verdict open.
    """
    from tiergate.cli.commands.scan.run import run_scan  # --help need not wait for it.
    from tiergate.local.fleet import ScanOptions

    options = ScanOptions(**given)
    if bool(options.paths) == bool(options.url):
        raise click.UsageError("give a catalog with -f, or a gateway with --url and --try")
    if options.url and not options.tries:
        raise click.UsageError("--url needs the models to try, as in --try gpt-4o-mini")
    if options.max_cost != options.max_cost:
        raise click.BadParameter("it is no amount", param_hint="--max-cost")
    if "-" in options.logs and not (yes or options.dry_run):
        raise click.UsageError("a log on stdin leaves no way to ask; give --yes or --dry-run")
    run_scan(options, yes=yes, output=output, html=html)
