"""The demo's first chapter, which needs no cluster: from a small shop's log to its savings."""

import shlex
import sys
from pathlib import Path

import click
import yaml

from dev.demo.console import heading
from dev.testbed.processes import run
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.shop import Shop, ShopAgent

_COMMAND = (
    "scan litellm.jsonl --format litellm -f catalog.yaml --window 15m --out agents --html scan.html --yes"
)
_AGENTS = [
    ShopAgent("ticket-router", calls=240, prompt_words=300),
    ShopAgent("reply-writer", {"budget": 0.4}, calls=200, writes_prose=True, prompt_words=500),
    ShopAgent("fraud-screen", {"budget": 0.4, "value": 0.3}, calls=120, prompt_words=200),
]


def scan_a_log(folder: Path, models: ScriptedModels):
    """The tutorial goes on with the log, the catalog and the models, beside the demo's own catalog."""
    heading(
        "One log, the whole fleet",
        "Three agents run on the best tier. scan finds them in the gateway's log, and tries cheaper tiers "
        "on each one's own calls. The log, the models and the prices are made up.",
    )
    shop = Shop(_AGENTS)
    folder.mkdir()
    shop.write_log(folder / "litellm.jsonl")
    shop.serve_on(models)
    (folder / "catalog.yaml").write_text(yaml.safe_dump(shop.catalog(models.url, name="shop")))
    click.secho(f"\n$ tiergate {_COMMAND}", fg="cyan")
    click.echo(run([Path(sys.executable).with_name("tiergate"), *shlex.split(_COMMAND)], cwd=folder).stdout)
    files = (folder / f"agents/shop.{agent.name}.yaml" for agent in _AGENTS)
    tiers = [list(yaml.safe_load_all(file.read_text()))[1]["spec"]["tier"] for file in files]
    assert tiers == ["budget", "value", "premium"], tiers
