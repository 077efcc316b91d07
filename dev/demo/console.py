"""Shows each kubectl command as it is run, with its real output."""

import os
import shlex
import sys
import textwrap
from pathlib import Path

import click

from dev.testbed.processes import run
from dev.testbed.tools import tool


def heading(title, text):
    click.secho(f"\n== {title} ==", bold=True)
    click.echo(textwrap.fill(text, 100))


class Console:
    def __init__(self, cluster, namespace):
        self._cluster = cluster
        # The second folder has the kubectl plugin.
        self._path = os.pathsep.join(
            str(program.parent) for program in (tool("kubectl"), Path(sys.executable))
        )
        self._chapters = 0
        cluster.kubectl("config", "set-context", "--current", f"--namespace={namespace}")

    def chapter(self, title, text):
        self._chapters += 1
        heading(f"{self._chapters}. {title}", text)

    def write(self, name, text):
        (self._cluster.directory / name).write_text(text)

    def kubectl(self, command):
        """Raises if the command fails, as `kubectl wait` does when the story goes another way."""
        click.secho(f"\n$ kubectl {command}", fg="cyan")
        env = {**self._cluster.env, "PATH": self._path}
        done = run([tool("kubectl"), *shlex.split(command)], env=env, cwd=self._cluster.directory)
        click.echo(done.stdout.rstrip())
        return done.stdout.strip()

    def exports(self):
        kubeconfig = shlex.quote(str(self._cluster.kubeconfig))
        return f'  export KUBECONFIG={kubeconfig}\n  export PATH={shlex.quote(self._path)}:"$PATH"'
