"""The command `tiergate report`: a run, case by case."""

from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import agent_argument, cluster_options, completing, output_option

_AT_ODDS = {
    "--list": ("--run", "--trial", "--html", "--export"),
    "--file": ("--run", "--trial", "--list", "--export"),
    "--trial": ("--run", "--export"),
    "--export": ("--html",),
}


@click.command("report")
@agent_argument(required=False)
@click.option(
    "--run",
    metavar="NAME",
    shell_complete=completing("runs"),
    help="An earlier run. Default: the one that holds the agent, or else the newest.",
)
@click.option(
    "--trial", metavar="CANDIDATE", help="This tier's or standby's run in the agent's newest trial of it."
)
@click.option("--list", "list_runs", is_flag=True, help="List the runs that are on record.")
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Open a file from `eval --save-report` or from --export, with no cluster.",
)
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a run's record, report and cases here. Default run: the one behind the applied model.",
)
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
    agent: str | None,
    run: str | None,
    trial: str | None,
    list_runs: bool,
    file: Path | None,
    export: Path | None,
    html: Path | None,
    limit: int,
    output: str,
    **where: Any,
) -> None:
    """Show a run of AGENT case by case, baseline beside candidate, with regressions first."""
    if bool(agent) == bool(file):
        raise click.UsageError("give either AGENT or --file")
    given = {
        "--run": run,
        "--trial": trial,
        "--list": list_runs,
        "--file": file,
        "--export": export,
        "--html": html,
    }
    for option, others in _AT_ODDS.items():
        if given[option] and (other := next(filter(given.get, others), None)):
            raise click.UsageError(f"{option} does not go with {other}")
    if html and str(html) == "-" and output != "text":
        raise click.UsageError("--html - and -o both write to stdout; give --html a file")
    from tiergate.cli.commands.report.files import draw, view_of_file

    if file:
        draw(view_of_file(file), html, limit, output)
        return
    from tiergate.api.output import Items
    from tiergate.cli.commands.report import run_list, stored
    from tiergate.cli.commands.report.export import export_evidence
    from tiergate.cli.commands.report.trial import view_of_trial
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.ui.output import show

    assert agent
    with connect(ClusterOptions(**where)) as cluster:
        key = cluster.find(agent, or_deleted=True)
        if list_runs:
            runs = stored.runs_of(cluster, key)
            show(output, Items(items=runs), lambda: run_list.blocks(runs))
        elif export:
            export_evidence(cluster, key, run, export)
        else:
            view = view_of_trial(cluster, key, trial) if trial else stored.view_of(cluster, key, run)
            draw(view, html, limit, output)
