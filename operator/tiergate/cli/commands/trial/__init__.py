"""tiergate trial"""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import Selection, agent_argument, cluster_options, output_option, selector_option


@click.command("trial")
@agent_argument(required=False)
@selector_option()
@click.option("--to", "names", multiple=True, metavar="NAME", help="A tier or standby. Repeat it to compare.")
@click.option("--all", "try_all", is_flag=True, help="Try every lower tier, even after one has passed.")
@click.option("--again", is_flag=True, help="Start afresh, even if the last result is fresh.")
@click.option("--dry-run", is_flag=True, help="Only say what would be tried.")
@click.option(
    "--timeout",
    type=click.IntRange(0),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait. The trials go on without this command.",
)
@output_option("markdown")
@cluster_options()
def command(
    agent: str | None,
    selector: str | None,
    names: tuple[str, ...],
    try_all: bool,
    again: bool,
    dry_run: bool,
    timeout: int,
    output: str,
    **where: Any,
) -> None:
    """Find the cheapest tier on which AGENT would pass, or each agent. It changes nothing in service.

    Exits with 1 if no agent could be tried, or if a trial has not finished or gave no verdict.
    """
    from tiergate.cli.commands.trial.run import Wish, run_trials
    from tiergate.cli.commands.trial.view import blocks
    from tiergate.cli.live.annotations import selected
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.ui.output import show

    if agent and selector:
        raise click.UsageError("give AGENT or -l, not both")
    wish = Wish(list(dict.fromkeys(names)), "All" if try_all or names else "Cheapest", again)
    with connect(ClusterOptions(**where)) as cluster:
        agents = selected(cluster, Selection(agent, selector or ""))
        trials = run_trials(cluster, agents, wish, dry_run=dry_run, timeout=timeout)
    show(output, trials, lambda: blocks(trials))
    if not trials.items or not (dry_run or all(item.is_conclusive for item in trials.items)):
        raise SystemExit(1)
