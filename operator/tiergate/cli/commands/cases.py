"""tiergate cases pack: a case file as ConfigMaps."""

import re
import textwrap
from pathlib import Path

import click
import yaml

from tiergate.api.base import Json
from tiergate.api.names import CASES_LABEL
from tiergate.api.problem import Problem
from tiergate.cli.ui.options import dns_label
from tiergate.cli.ui.terminal import CommandError
from tiergate.evals.casefiles.limits import MAX_BYTES
from tiergate.evals.casefiles.pack import pack


class _Dumper(yaml.SafeDumper):
    """Writes a file's lines as lines, so that its diffs can be read."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        if "\n" in value:
            style = '"' if re.search("[\x85\u2028\u2029]", value) else "|"
        elif value[:1].isdigit():
            style = '"'  # kubectl would read 1e3 as a number.
        return super().represent_scalar(tag, value, style)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _dump(documents: list[Json], *, explicit_start: bool) -> str:
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, explicit_start=explicit_start
    )


def _columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(re.fullmatch(r"[^=]+=.+", pair) and pair.isprintable() for pair in pairs):
        raise click.BadParameter("expected NAME=COLUMN, such as input=text")
    return dict(pair.split("=", 1) for pair in pairs)


@click.group()
def command() -> None:
    """Work with case files."""


@command.command("pack")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", callback=dns_label, help="The ConfigMap's name. Default: from the file's.")
@click.option("-n", "--namespace", callback=dns_label, help="The EvalSet's namespace.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="NAME=COLUMN",
    help="An entry of casesFrom's columns, such as input=text.",
)
def pack_command(file: Path, name: str | None, namespace: str | None, columns: dict[str, str]) -> None:
    """Print FILE as ConfigMaps, below a comment with the EvalSet's casesFrom entries."""
    try:
        with file.open("rb") as stream:
            parts = pack(file.name, stream.read(MAX_BYTES + 1), columns)
    except (Problem, OSError) as error:
        raise CommandError(str(error)) from None
    name = name or re.sub(r"[^a-z0-9]+", "-", file.name.lower().partition(".")[0])[:63].strip("-") or "cases"
    config_maps, sources = [], []
    for number, part in enumerate(parts, start=1):
        metadata: Json = {"name": name if len(parts) == 1 else f"{name}-{number}"}
        metadata |= {"namespace": namespace} if namespace else {}
        metadata["labels"] = {CASES_LABEL: "true"}
        config_maps.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **part})
        (key,) = part.get("data") or part["binaryData"]
        reference = {"configMapKeyRef": {"name": metadata["name"], "key": key}}
        sources.append(reference | ({"columns": columns} if columns else {}))
    comment = textwrap.indent(_dump([{"casesFrom": sources}], explicit_start=False), "# ")
    click.echo((comment + _dump(config_maps, explicit_start=True)).encode(), nl=False)
