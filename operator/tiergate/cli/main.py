"""The command table. A command's module is imported only when it runs, so that --help is quick."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem, ShellComplete

from tiergate.cli.ui.options import cluster_options, flags_after_command

_FILES, _NO_FILES = ":0", ":4"  # Cobra's directives.

# name: (module in tiergate.cli.commands with a click command called `command`, one line of help)
COMMANDS = {
    "cases": ("cases", "Import cases from logs and suites, or pack them as ConfigMaps."),
    "crds": ("crds", "Print the CustomResourceDefinitions."),
    "drift": ("drift", "Find drift in a log of tool trajectories."),
    "eval": ("eval", "Evaluate a change of tier from manifests, with no cluster."),
    "failover": ("failover", "Move agents off an endpoint that is down, for a time."),
    "history": ("history", "Show the audit trail, or the model in force at a time."),
    "init": ("init", "Print starter manifests for an agent."),
    "operator": ("operator", "Run the operator."),
    "plan": ("plan", "Show what applying manifests would move, gate or hold."),
    "promote": ("promote", "Skip the remaining steps of an agent's canary."),
    "report": ("report", "Show a run case by case, or write it as an HTML page."),
    "rerun": ("rerun", "Ask for one more attempt at an agent's eval."),
    "rollback": ("rollback", "Undo an agent's last gated change, and block that model."),
    "savings": ("savings", "Show what agents cost, and what their trials would save."),
    "scan": ("scan", "From a gateway's log to what each agent could save."),
    "status": ("status", "Show wanted and applied tiers, holds and runs."),
    "trial": ("trial", "Find the cheapest tier on which each agent would pass."),
    "unblock": ("unblock", "Let an agent be given a blocked model again."),
    "validate": ("validate", "Find the problems in manifests, with no cluster."),
    "verify": ("verify", "Check exported evidence, with no cluster."),
}


class LazyGroup(click.Group):
    """A command group that imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"tiergate.cli.commands.{COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][1]) for name in self.list_commands(ctx)])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=COMMANDS[name][1]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, flags_after_command(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise SystemExit(130) from None

    def __call__(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        if Path(sys.argv[0]).stem == "kubectl-tiergate":
            options.setdefault("prog_name", "kubectl tiergate")
        # Looking for plugins takes time, and one that traces would be handed every prompt.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        if "operator" not in sys.argv[1:2]:  # What a command loads lasts until it ends.
            gc.set_threshold(200_000)
            atexit.register(gc.freeze)
        return super().__call__(*args, **options)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tiergate")
@cluster_options(expose=False)
def main() -> None:
    """Hold an AI agent's model downgrade until an eval passes."""


def for_kubectl() -> None:
    """kubectl_complete-tiergate. Its last argument is the word under the cursor."""
    *args, incomplete = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "kubectl tiergate", "").get_completions(args, incomplete)
    for item in items:
        if item.type == "plain":
            print(f"{item.value}\t{item.help}" if item.help else item.value)
    print(_FILES if any(item.type != "plain" for item in items) else _NO_FILES)
