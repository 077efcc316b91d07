"""The command `tiergate verify`: checks exported evidence, with no cluster."""

from pathlib import Path

import click

from tiergate.cli.ui.options import output_option


@click.command("verify")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--records",
    type=click.Path(dir_okay=False, allow_dash=True),
    multiple=True,
    help="The operator's log, or an export of the history, that must have the same record.",
)
@output_option()
def command(file: Path, records: tuple[str, ...], output: str) -> None:
    """Check the digests in a FILE from `report --export`, and compute its verdict again.

    Exits with 1 if anything in it has been changed, or its parts do not agree.
    """
    from tiergate.cli.commands.verify.result import blocks, verify_file
    from tiergate.cli.ui.output import show

    result = verify_file(file, records)
    show(output, result, lambda: blocks(result))
    if not result.verified:
        raise SystemExit(1)
