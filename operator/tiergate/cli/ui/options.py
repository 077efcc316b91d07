"""kubectl's options. Every --help imports this module, so it imports nothing heavy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import click

from tiergate.cli.ui.cluster_options import ClusterOptions

F = TypeVar("F", bound=Callable[..., Any])

_REASON_BYTES = 253
_WITH_VALUE = ("-n", "--namespace", "--context", "--kubeconfig")
_SELF_CONTAINED = re.compile(r"-A|--all-namespaces|-n.+|--(namespace|context|kubeconfig)=.*")
_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_AGENT = re.compile(rf"(?=.{{1,63}}$){_LABEL.pattern}(\.{_LABEL.pattern})*")


@dataclass(frozen=True)
class Selection:
    """The agents that a command acts on: one by name, or else all in its scope that have the labels."""

    agent: str | None
    labels: str

    @classmethod
    def of(cls, agent: str | None, labels: str, where: ClusterOptions) -> Self:
        if agent and labels:
            raise click.UsageError("give AGENT or --selector, not both")
        if not (agent or labels or where.all_namespaces):
            raise click.UsageError("give AGENT, --selector or --all-namespaces")
        return cls(agent, labels)


def flags_after_command(args: list[str]) -> list[str]:
    """`-n x status` becomes `status -n x`, so that a command refuses what it would otherwise ignore."""
    at = 0
    while at < len(args) and (args[at] in _WITH_VALUE or _SELF_CONTAINED.fullmatch(args[at])):
        at += 2 if args[at] in _WITH_VALUE else 1
    return [args[at], *args[:at], *args[at + 1 :]] if at < len(args) else args


def dns_label(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not _LABEL.fullmatch(value):
        raise click.BadParameter("expected at most 63 lower-case letters, digits and dashes")
    return value


def _namespace(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    return dns_label(ctx, parameter, value or None)


def object_name(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    """Takes agenttier/NAME too, as `kubectl get -o name` prints it."""
    name = value and re.sub(r"^agenttiers?(\.tiergate\.dev)?/", "", value)
    if name is not None and not _AGENT.fullmatch(name):
        raise click.BadParameter("expected at most 63 lower-case letters, digits, dashes and dots")
    return name


def words_from(known: Sequence[str]) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], set[str]]:
    """For an option that may be repeated, and takes words with commas between them, in any letter case."""
    spelling = {word.lower(): word for word in known}

    def parse(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[str]:
        words = {word.strip().lower() for value in values for word in value.split(",")}
        if words - spelling.keys():
            raise click.BadParameter(f"expected one or more of {','.join(spelling)}")
        return {spelling[word] for word in words}

    return parse


def completing(what: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
        from tiergate.cli.completion import names

        return [name for name in names(what, ctx.params) if name.startswith(incomplete)]

    return complete


def _all(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def namespace_option(text: str, **settings: Any) -> Callable[[F], F]:
    return click.option("-n", "--namespace", metavar="NS", callback=_namespace, help=text, **settings)


def cluster_options(*, expose: bool = True, all_namespaces: bool = True) -> Callable[[F], F]:
    """The options that fill ClusterOptions."""
    everywhere = click.option(
        "-A", "--all-namespaces", is_flag=True, expose_value=expose, help="Look in every namespace."
    )
    return _all(
        namespace_option(
            "Default: the context's namespace.", expose_value=expose, shell_complete=completing("namespaces")
        ),
        *([everywhere] if all_namespaces else []),
        connection_options(expose=expose),
    )


def connection_options(*, expose: bool = True) -> Callable[[F], F]:
    return _all(
        click.option(
            "--context",
            metavar="NAME",
            expose_value=expose,
            shell_complete=completing("contexts"),
            help="The kubeconfig context.",
        ),
        click.option(
            "--kubeconfig",
            type=click.Path(),
            metavar="FILE",
            expose_value=expose,
            help="Default: $KUBECONFIG, or ~/.kube/config.",
        ),
    )


def agent_argument(*, required: bool = True) -> Callable[[F], F]:
    return click.argument(
        "agent", required=required, callback=object_name, shell_complete=completing("agents")
    )


def not_empty(_: click.Context, __: click.Parameter, value: str | None) -> str:
    if value is not None and not value.strip():
        raise click.BadParameter("it is empty, and would select every agent")  # As from an unset variable.
    return value or ""


def selector_option() -> Callable[[F], F]:
    return click.option(
        "-l", "--selector", metavar="LABELS", callback=not_empty, help="The agents with these labels."
    )


def timeout_option() -> Callable[[F], F]:
    return click.option(
        "--timeout",
        type=click.IntRange(0),
        default=15,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the operator's answer.",
    )


def rollout_timeout_option() -> Callable[[F], F]:
    return click.option(
        "--rollout-timeout",
        type=click.IntRange(0),
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait after that for the pods to be replaced.",
    )


def _reason(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if not 0 < len((line := " ".join(value.split())).encode(errors="replace")) <= _REASON_BYTES:
        raise click.BadParameter(f"expected some text, of at most {_REASON_BYTES} bytes")
    if not line.isprintable():
        raise click.BadParameter("it has a character that cannot be printed")
    return line


def reason_option(*, required: bool) -> Callable[[F], F]:
    return click.option(
        "--reason", metavar="TEXT", required=required, callback=_reason, help="Why. It goes on the record."
    )


def request_options() -> Callable[[F], F]:
    """For the commands that ask the operator for something on behalf of one agent or many."""
    return _all(agent_argument(required=False), selector_option(), timeout_option())


def output_option(*more: str) -> Callable[[F], F]:
    formats = click.Choice(["text", "json", "yaml", *more])
    return click.option("-o", "--output", type=formats, default="text", help="Default: text.")


def manifest_options() -> Callable[[F], F]:
    """`more_paths` takes what the shell makes of -f *.yaml."""
    path = click.Path(allow_dash=True, readable=False)
    return _all(
        click.argument("more_paths", nargs=-1, type=path, metavar="-f PATH..."),
        click.option(
            "-f",
            "--filename",
            "paths",
            type=path,
            multiple=True,
            required=True,
            help="Manifests: a file, a folder, or - for stdin.",
        ),
        click.option("-R", "--recursive", is_flag=True, help="Read subfolders too."),
    )
