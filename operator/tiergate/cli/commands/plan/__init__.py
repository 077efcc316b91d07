"""The command `tiergate plan`: what applying manifests would do."""

from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import cluster_options, manifest_options, output_option, words_from

FINDINGS = ("hold", "stale", "weakened", "loosened")


@click.command("plan")
@manifest_options()
@click.option(
    "--fail-on",
    metavar="WHAT",
    multiple=True,
    callback=words_from(FINDINGS),
    help=f"Exit with 1 if the manifests themselves cause one of these: {','.join(FINDINGS)}.",
)
@click.option(
    "--fail-on-hold", is_flag=True, help="Exit with 1 if an agent would be held, even one that already is."
)
@click.option(
    "--usage",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A CSV of namespace, agent and requests a month, to show the change in monthly cost.",
)
@output_option("markdown")
@cluster_options(all_namespaces=False)
def command(
    paths: tuple[str, ...],
    more_paths: tuple[str, ...],
    recursive: bool,
    fail_on: set[str],
    fail_on_hold: bool,
    usage: Path | None,
    output: str,
    **where: Any,
) -> None:
    """Show what the operator would do if these manifests were applied. It writes nothing."""
    from tiergate.api.problem import Problem
    from tiergate.cli.commands.plan.survey import survey
    from tiergate.cli.commands.plan.text import blocks
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.live.comparison import ManifestEffects
    from tiergate.cli.ui.output import show, some
    from tiergate.cli.ui.terminal import CommandError, note
    from tiergate.intake.usage.usage_file import read_usage
    from tiergate.manifests.load import load

    try:
        traffic = read_usage(usage) if usage else None
    except Problem as problem:
        raise CommandError(problem.message) from None
    with connect(ClusterOptions(**where)) as cluster:
        try:
            manifests = load(paths + more_paths, cluster.namespace, recursive=recursive)
        except Problem as problem:
            raise CommandError(problem.message) from None
        plan = survey(ManifestEffects(cluster, manifests), traffic)
    show(output, plan, lambda: blocks(plan))
    failing = {word: names for word, names in plan.findings if word in fail_on and names}
    for word, names in failing.items():
        note(f"--fail-on {word}: {some(names)}")
    if failing or (fail_on_hold and any(agent.held for agent in plan.agents)):
        raise SystemExit(1)
