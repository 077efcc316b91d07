"""tiergate cases pack: a case file as ConfigMaps."""

import re
import textwrap
from pathlib import Path

import click

from tiergate.api.problem import Place, Problem
from tiergate.cli.ui.columns import column_option
from tiergate.cli.ui.git_ignore import STDOUT, keep_out_of_git
from tiergate.cli.ui.options import dns_label
from tiergate.cli.ui.terminal import CommandError
from tiergate.evals.casefiles.layout import FIELDS_UNLESS_READ, Layout
from tiergate.evals.casefiles.limits import MAX_BYTES, ReadBudget
from tiergate.evals.casefiles.pack import pack
from tiergate.evals.casefiles.reader import cases_in, read_rows
from tiergate.manifests.logged_cases import holds_logged_calls
from tiergate.manifests.write import config_maps_of, dump


def _is_logged(file: Place, content: bytes, columns: dict[str, str]) -> bool:
    layout = Layout(columns, FIELDS_UNLESS_READ)
    rows = read_rows(file, content, columns.values(), ReadBudget(), layout.positions)
    return holds_logged_calls(case for _, case, _ in cases_in(file, rows, layout))


@click.command("pack")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", callback=dns_label, help="The ConfigMap's name. Default: from the file's.")
@click.option("-n", "--namespace", callback=dns_label, help="The EvalSet's namespace.")
@click.option(
    "--embed", is_flag=True, help="The logged text may be kept in Git, so list no file in .gitignore."
)
@column_option
def command(
    file: Path, name: str | None, namespace: str | None, embed: bool, columns: dict[str, str]
) -> None:
    """Print FILE as ConfigMaps, below a comment with the EvalSet's casesFrom entries.

    If it holds logged calls, it is listed in .gitignore, and so is the file that the output is redirected to.
    """
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        parts = pack(file.name, content, columns)
        if not embed and _is_logged(Place(file=file.name), content, columns):
            keep_out_of_git(read=(file,), written=(STDOUT,))
    except (Problem, OSError) as error:
        raise CommandError(str(error)) from None
    name = name or re.sub(r"[^a-z0-9]+", "-", file.name.lower().partition(".")[0])[:63].strip("-") or "cases"
    config_maps, sources = config_maps_of(parts, name, namespace, columns)
    comment = textwrap.indent(dump([{"casesFrom": sources}]), "# ")
    click.echo((comment + dump(config_maps, explicit_start=True)).encode(), nl=False)
