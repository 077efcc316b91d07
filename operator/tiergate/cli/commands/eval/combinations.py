"""Which options of `tiergate eval` go together."""

import os
from collections.abc import Mapping

import click

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.local.options import Options


def check(options: Options) -> None:
    """Raises Problem or click.UsageError now, and not after the models are paid for."""
    if options.changed:
        about_one_run = {
            "--from": options.from_tier,
            "--from-catalog": options.from_catalog,
            "--to": options.to_tiers,
            "--cheapest": options.cheapest,
            "--cases": options.cases_file,
            "--case": options.case_ids,
            "--tag": options.tags,
            "--html": options.html,
            "--save-report": options.save_report,
            "--baseline-report": options.baseline_report,
            "--service-url": options.service_url,
            "--results": options.results,
        }
        _refuse_any(about_one_run, "is about one agent, and does not go with --changed")
    elif not (options.agent and options.from_tier):
        raise click.UsageError("give AGENT and --from, or --changed")
    else:
        _refuse_any({"--context": options.context, "--kubeconfig": options.kubeconfig}, "needs --changed")
    if options.is_search:
        _refuse_any({"--results": options.results}, "is about one candidate")
    if not options.results:
        _refuse_any({"--baseline-results": options.baseline_results}, "needs --results")
    written = [path for path in (options.junit, options.html, options.save_report, options.replies) if path]
    for path in written:
        if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise Problem(Reason.FILE_ERROR, f"{path}: cannot be written; check that its folder exists")
    if options.replies and [path.resolve() for path in written].count(options.replies.resolve()) > 1:
        raise Problem(Reason.USAGE_ERROR, "--replies needs a file of its own")


def _refuse_any(flags: Mapping[str, object], why: str) -> None:
    for flag, value in flags.items():
        if value:
            raise Problem(Reason.USAGE_ERROR, f"{flag} {why}")
