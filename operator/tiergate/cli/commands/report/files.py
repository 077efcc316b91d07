"""The files of `report`: it opens saved reports and exported evidence, and writes the page."""

from pathlib import Path

import click

from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.audit.evidence import Damaged, Evidence, is_evidence, read_file
from tiergate.cli.audit.verification import verified
from tiergate.cli.report import text
from tiergate.cli.report.page import page
from tiergate.cli.report.saved import saved_view
from tiergate.cli.report.view import About, EvalSetUsed, RunView, view_of_run
from tiergate.cli.ui.git_ignore import STDOUT, keep_out_of_git
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet


def view_of_result(
    key: ObjectKey,
    result: EndedRun,
    report: Report | None,
    eval_set: ResolvedEvalSet | None,
    notes: list[str],
) -> RunView:
    run = result.run
    about = About(
        namespace=key.namespace,
        agent=key.name,
        run=run.name,
        at=format_time(result.at),
        eval_set=EvalSetUsed(
            **run.eval_set.model_dump(by_alias=False, include=set(EvalSetUsed.model_fields))
        ),
        notes=notes,
    )
    return view_of_run(about, result.verdict, (run.candidate, run.baseline), report, eval_set)


def view_of_file(path: Path) -> RunView:
    content = read_file(path)
    try:
        if not is_evidence(content):
            return saved_view(content)
        evidence = Evidence.parse(content)
        run_input, report = verified(evidence)
    except (ValueError, Damaged) as error:
        raise CommandError(f"{path}: {error}") from None
    key = ObjectKey(evidence.namespace, evidence.record.agent)
    return view_of_result(key, evidence.result, report, run_input.suite, [])


def write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}") from None


def keep_private(*paths: Path | None) -> None:
    try:
        keep_out_of_git(written=paths)
    except Problem as problem:
        raise CommandError(str(problem)) from None


def draw(view: RunView, html: Path | None, limit: int, output: str) -> None:
    if view.agreement:  # Its cases are logged calls, and it quotes them.
        keep_private(STDOUT, None if str(html) == "-" else html)
    if html and str(html) == "-":
        click.echo(page(view), nl=False)
    elif html:
        write(html, page(view))
        note(f"Wrote the report of {view.run} to {html}.")
    if not html or output != "text":
        show(output, view, lambda: text.blocks(view, limit or None))
