"""tiergate crds"""

import json

import click
import yaml

from tiergate.api.base import Json
from tiergate.api.crd.definitions import custom_resource_definitions
from tiergate.evals.checks.registry import check_schema


def definitions() -> list[Json]:
    return custom_resource_definitions(check_schema())


def as_yaml(documents: list[Json]) -> str:
    # The JSON round trip separates shared nodes, which YAML would write as aliases.
    return yaml.safe_dump_all(
        json.loads(json.dumps(documents)), sort_keys=False, explicit_start=True, width=110
    )


@click.command()
def command() -> None:
    """Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`."""
    click.echo(as_yaml(definitions()), nl=False)
