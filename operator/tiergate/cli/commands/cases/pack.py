"""tiergate cases pack: a case file as ConfigMaps."""

import re
import textwrap
from pathlib import Path

import click

from tiergate.api.problem import Problem
from tiergate.cli.manifests.write import config_maps_of, dump
from tiergate.cli.ui.columns import column_option
from tiergate.cli.ui.options import dns_label
from tiergate.cli.ui.terminal import CommandError
from tiergate.evals.casefiles.limits import MAX_BYTES
from tiergate.evals.casefiles.pack import pack


@click.command("pack")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", callback=dns_label, help="The ConfigMap's name. Default: from the file's.")
@click.option("-n", "--namespace", callback=dns_label, help="The EvalSet's namespace.")
@column_option
def command(file: Path, name: str | None, namespace: str | None, columns: dict[str, str]) -> None:
    """Print FILE as ConfigMaps, below a comment with the EvalSet's casesFrom entries."""
    try:
        with file.open("rb") as stream:
            parts = pack(file.name, stream.read(MAX_BYTES + 1), columns)
    except (Problem, OSError) as error:
        raise CommandError(str(error)) from None
    name = name or re.sub(r"[^a-z0-9]+", "-", file.name.lower().partition(".")[0])[:63].strip("-") or "cases"
    config_maps, sources = config_maps_of(parts, name, namespace, columns)
    comment = textwrap.indent(dump([{"casesFrom": sources}]), "# ")
    click.echo((comment + dump(config_maps, explicit_start=True)).encode(), nl=False)
