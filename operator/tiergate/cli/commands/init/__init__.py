"""tiergate init: prints starter manifests for an agent."""

import re
from pathlib import Path

import click

from tiergate.cli.ui.columns import column_option
from tiergate.cli.ui.options import namespace_option, object_name
from tiergate.cli.ui.terminal import CommandError, note

_CATALOG = """\
---
# The platform team's object: one serves the whole cluster. Replace the URL and the models.
apiVersion: tiergate.dev/v1alpha1
kind: TierCatalog
metadata:
  name: {catalog}
spec:
  endpoints:
    - name: gateway
      url: https://llm.example.com/v1
      # apiKeySecretRef: {{name: llm, key: apiKey}}  # A Secret in the runs namespace.
  policy:  # Teams write their own EvalSets. These limits keep a pass from meaning too little.
    minCases: 10
    allowedRules: [AllPass, NonInferiority]  # Wilson passes whatever it cannot show to be worse.
    maxMargin: 0.1
  tiers:  # Best first.
{tiers}"""

_STARTER = """\
  request:
    system: >-
      Classify the customer's message. Answer with one JSON object whose key intent is
      refund, delivery or other.
  checks:  # For every case.
    - {type: keys_present, keys: [intent]}
    - {type: field_equals, field: intent, valueFrom: expected}
  cases:  # `tiergate cases pack` makes ConfigMaps of a larger set.
    - id: broken-on-arrival
      critical: true  # It must pass under every rule.
      tags: [refund]
      input: The lamp arrived broken. I want my money back.
      data: {expected: refund}
    - id: late-parcel
      tags: [delivery]
      input: When will my parcel get here?
      data: {expected: delivery}
    - {id: charged-twice, input: You charged my card twice., data: {expected: refund}}
    - {id: wrong-size, input: The shoes are too small. Please pay me back., data: {expected: refund}}
    - {id: cancelled, input: I cancelled and am still waiting for my money., data: {expected: refund}}
    - {id: new-address, input: Please send my order to my office instead., data: {expected: delivery}}
    - {id: never-came, input: Tracking says delivered but nothing came., data: {expected: delivery}}
    - {id: opening-hours, input: "Is your shop open on Sundays?", data: {expected: other}}
    - {id: no-refund, input: I need no refund. I only want the manual., data: {expected: other}}
    - {id: thanks, input: Thanks for the quick delivery!, data: {expected: other}}
  gate:
    rule: AllPass  # With hundreds of cases, use NonInferiority.
"""


def _tier(_: click.Context, __: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?", value):
        raise click.BadParameter("expected at most 63 letters, digits, dashes, dots and underscores")
    return value


def _fitted(
    cases: Path, columns: dict[str, str], tools: Path | None, agent: str, namespace: str | None, embed: bool
) -> tuple[str, str]:
    """The body of the spec, and the ConfigMaps to print. Those of logged calls are stored instead."""
    from pydantic import ValidationError

    from tiergate.api.base import explain
    from tiergate.api.problem import Problem
    from tiergate.cli.ui.git_ignore import keep_out_of_git
    from tiergate.evals.evalset.files import APPLY_LOGGED, LOGGED_FOLDER
    from tiergate.intake.fitting import fit_to
    from tiergate.manifests.agent_file import spec_text
    from tiergate.manifests.logged_cases import store_logged
    from tiergate.manifests.write import dump

    try:
        fit = fit_to(cases, columns, tools, agent, namespace, embed=embed)
        if fit.logged:
            keep_out_of_git(read=(cases,))
            store_logged(fit.logged)
            note(f"The logged cases are in {LOGGED_FOLDER}, which Git ignores. For a cluster: {APPLY_LOGGED}")
    except (Problem, OSError, ValidationError) as error:
        raise CommandError(explain(error) if isinstance(error, ValidationError) else str(error)) from None
    for text in fit.notes:
        note(text)
    return spec_text(fit.spec, fit.comments), dump(fit.config_maps, explicit_start=True)


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("init", context_settings={"show_default": True})
@click.argument("agent", callback=object_name)
@namespace_option("Default: none is written.")
@click.option("--tier", default="premium", metavar="TIER", callback=_tier, help="The wanted tier.")
@click.option("--catalog", default="default", metavar="NAME", callback=object_name, help="The TierCatalog.")
@click.option("--with-catalog", is_flag=True, help="Print a starter TierCatalog too.")
@click.option("--cases", type=_FILE, help="Fit the EvalSet to this case file, and make its ConfigMaps.")
@click.option("--embed", is_flag=True, help="Print logged calls too, for text that may be kept in Git.")
@column_option
@click.option("--tools", type=_FILE, help="With --cases: the tools' schemas, as JSON or YAML.")
def command(
    agent: str,
    namespace: str | None,
    tier: str,
    catalog: str,
    with_catalog: bool,
    cases: Path | None,
    embed: bool,
    columns: dict[str, str],
    tools: Path | None,
) -> None:
    """Print an EvalSet and an AgentTier for AGENT, to edit and apply. It needs no cluster.

    Logged calls, which are cases with references, are not printed. They go to .tiergate/cases/, and that
    folder and their file are kept out of Git.
    """
    from tiergate.manifests.agent_file import agent_text, scalar  # --help need not wait for it.

    if (columns or tools or embed) and not cases:
        raise click.UsageError("--column, --tools and --embed need --cases")
    spec, config_maps = _fitted(cases, columns, tools, agent, namespace, embed) if cases else (_STARTER, "")
    if with_catalog:
        models = {"premium": "large-2", "value": "small-2"}
        models.setdefault(tier, "tiny-1")
        tiers = [f"    - {{name: {scalar(t)}, endpoint: gateway, model: {m}}}" for t, m in models.items()]
        click.echo(_CATALOG.format(catalog=scalar(catalog), tiers="\n".join(tiers)))
    advice = "" if cases else " Replace the prompt, the checks and the cases with your own."
    text = agent_text(agent, namespace, spec, catalog=catalog, tier=tier, advice=advice)
    click.echo((text + config_maps).encode(), nl=False)
