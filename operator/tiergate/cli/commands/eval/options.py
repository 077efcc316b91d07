"""The options of `tiergate eval`, and which of them go together."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason


@dataclass(frozen=True)
class Options:
    """What the command line says. The command's help describes each."""

    agent: str | None
    paths: tuple[str, ...]
    more_paths: tuple[str, ...]
    recursive: bool
    from_tier: str | None
    from_catalog: Path | None
    to_tiers: tuple[str, ...]
    cheapest: bool
    changed: bool
    namespace: str | None
    context: str | None
    kubeconfig: str | None
    cases_file: Path | None
    case_ids: tuple[str, ...]
    tags: tuple[str, ...]
    limit: int | None
    replies: Path | None
    output: str
    junit: Path | None
    html: Path | None
    save_report: Path | None
    baseline_report: Path | None
    service_url: str | None
    results: Path | None
    baseline_results: Path | None
    run_code: bool

    @property
    def is_search(self) -> bool:
        return self.cheapest or len(self.to_tiers) > 1

    def check(self) -> None:
        """Raises Problem or click.UsageError now, and not after the models are paid for."""
        if self.changed:
            about_one_run = {
                "--from": self.from_tier,
                "--from-catalog": self.from_catalog,
                "--to": self.to_tiers,
                "--cheapest": self.cheapest,
                "--cases": self.cases_file,
                "--case": self.case_ids,
                "--tag": self.tags,
                "--html": self.html,
                "--save-report": self.save_report,
                "--baseline-report": self.baseline_report,
                "--service-url": self.service_url,
                "--results": self.results,
            }
            _refuse_any(about_one_run, "is about one agent, and does not go with --changed")
        elif not (self.agent and self.from_tier):
            raise click.UsageError("give AGENT and --from, or --changed")
        else:
            _refuse_any({"--context": self.context, "--kubeconfig": self.kubeconfig}, "needs --changed")
        if self.is_search:
            _refuse_any({"--results": self.results}, "is about one candidate")
        if not self.results:
            _refuse_any({"--baseline-results": self.baseline_results}, "needs --results")
        written = [path for path in (self.junit, self.html, self.save_report, self.replies) if path]
        for path in written:
            if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise Problem(Reason.FILE_ERROR, f"{path}: cannot be written; check that its folder exists")
        if self.replies and [path.resolve() for path in written].count(self.replies.resolve()) > 1:
            raise Problem(Reason.USAGE_ERROR, "--replies needs a file of its own")


def _refuse_any(flags: Mapping[str, object], why: str) -> None:
    for flag, value in flags.items():
        if value:
            raise Problem(Reason.USAGE_ERROR, f"{flag} {why}")
