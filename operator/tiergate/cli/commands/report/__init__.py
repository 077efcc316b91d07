"""The command `tiergate report`: a run, case by case."""

from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.options import ClusterOptions, agent_argument, cluster_options, completing, output_option


@click.command("report")
@agent_argument()
@click.option(
    "--run",
    metavar="NAME",
    shell_complete=completing("runs"),
    help="An earlier run. Default: the one that holds the agent, or else the newest.",
)
@click.option("--list", "list_runs", is_flag=True, help="List the runs that are on record.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write one self-contained page here; - is stdout.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    metavar="N",
    help="Cases and tags to print as text or Markdown; 0 is all.",
)
@output_option("markdown")
@cluster_options()
def command(
    agent: str, run: str | None, list_runs: bool, html: Path | None, limit: int, output: str, **where: Any
) -> None:
    """Show a run of AGENT case by case, baseline beside candidate, with regressions first."""
    if list_runs and (run or html):
        raise click.UsageError("--list goes with neither --run nor --html")
    if html and str(html) == "-" and output != "text":
        raise click.UsageError("--html - and -o both write to stdout; give --html a file")
    from tiergate.cli.commands.report import run_list, stored
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.report import text
    from tiergate.cli.report.page import page
    from tiergate.cli.ui.model import Items
    from tiergate.cli.ui.output import show
    from tiergate.cli.ui.terminal import CommandError, note

    with connect(ClusterOptions(**where)) as cluster:
        key = cluster.find(agent, or_deleted=True)
        if list_runs:
            runs = stored.runs_of(cluster, key)
            show(output, Items(items=runs), lambda: run_list.blocks(runs))
            return
        view = stored.view_of(cluster, key, run)
    if html and str(html) == "-":
        click.echo(page(view), nl=False)
    elif html:
        try:
            html.write_bytes(page(view))
        except OSError as error:
            raise CommandError(f"{html}: {error.strerror}") from None
        note(f"Wrote the report of {view.run} to {html}.")
    if not html or output != "text":
        show(output, view, lambda: text.blocks(view, limit or None))
