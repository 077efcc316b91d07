"""The command `tiergate eval`: the operator's runner and rules, on manifests."""

from pathlib import Path
from typing import Any

import click

from tiergate.local.options import Options

_FILE = click.Path(dir_okay=False, path_type=Path)
_RESULTS = click.Path(path_type=Path)


@click.command("eval")
@click.argument("agent", required=False)
@click.argument("more_paths", nargs=-1, metavar="-f PATH...")
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    required=True,
    metavar="PATH",
    help="Manifests: a file, a folder, or - for stdin.",
)
@click.option("-R", "--recursive", is_flag=True, help="Read subfolders too.")
@click.option("--from", "from_tier", metavar="TIER", help="The tier in service. Needed unless --changed.")
@click.option("--from-catalog", type=_FILE, help="The catalog before a remap, in which --from is looked up.")
@click.option(
    "--to",
    "to_tiers",
    multiple=True,
    metavar="TIER",
    help="The candidate; repeat it to compare several. Default: the AgentTier's tier.",
)
@click.option("--cheapest", is_flag=True, help="Try the lower tiers, or those of --to, until one passes.")
@click.option("--changed", is_flag=True, help="Run each agent whose evidence the manifests make stale.")
@click.option("-n", "--namespace", help="The agent's namespace, and that of manifests which name none.")
@click.option("--context", metavar="NAME", help="With --changed: the kubeconfig context.")
@click.option("--kubeconfig", type=click.Path(), metavar="FILE", help="With --changed: the kubeconfig.")
@click.option("--cases", "cases_file", type=_FILE, help="A case file that stands in for casesFrom.")
@click.option("--case", "case_ids", multiple=True, metavar="ID", help="Run only this case; may be repeated.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Run only its cases; may be repeated.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Run only the first N cases.")
@click.option("--replies", type=_FILE, help="Keep the replies here, and ask only for those that it lacks.")
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
@click.option("--junit", type=_FILE, help="Write JUnit XML here.")
@click.option("--html", type=_FILE, help="Write the report here, as one self-contained page.")
@click.option("--save-report", type=_FILE, help="Write every outcome here, as JSON.")
@click.option("--baseline-report", type=_FILE, help="Reuse the baseline's outcomes from a saved report.")
@click.option("--service-url", metavar="URL", help="Where target.service is reached from here.")
@click.option("--results", type=_RESULTS, help="Judge a harness's result file or folder, and ask no model.")
@click.option("--baseline-results", type=_RESULTS, help="With --results: those of the baseline.")
@click.option("--run-code", is_flag=True, help="Run generated code or the harness here, with no sandbox.")
def command(**given: Any) -> None:
    """Evaluate a change of AGENT's tier from manifests. It authorises nothing in a cluster.

    An endpoint's key is read from TIERGATE_API_KEY_<ENDPOINT>. Exits with 0 for Passed, 1 for Failed or
    Inconclusive, and 2 for an error. Only --changed reads a cluster.
    """
    from tiergate.cli.commands.eval.evaluate import evaluate  # --help need not wait for it.

    evaluate(Options(**given))
