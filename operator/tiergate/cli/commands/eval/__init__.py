"""tiergate eval: the operator's runner and rules, on manifests, with no cluster."""

import os
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

import click

from tiergate.api.names import key_variable
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.verdict import Phase
from tiergate.cli.commands.eval.local_input import local_plan
from tiergate.cli.commands.eval.output import NoVerdict, as_text, result_of
from tiergate.cli.commands.eval.result_files import report_of_files
from tiergate.cli.manifests.load import load
from tiergate.cli.manifests.lookup import agent_key
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError, progress_bar
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.samples import with_samples

_FILE = click.Path(dir_okay=False, path_type=Path)
_RESULTS = click.Path(path_type=Path)
_EXIT_CODES = {Phase.PASSED: 0, Phase.FAILED: 1, Phase.INCONCLUSIVE: 1, Phase.ERROR: 2}


@click.command("eval")
@click.argument("agent")
@click.argument("more_paths", nargs=-1, metavar="-f PATH...")
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    required=True,
    metavar="PATH",
    help="Manifests: a file, a folder, or - for stdin.",
)
@click.option("--from", "from_tier", required=True, metavar="TIER", help="The tier in service.")
@click.option("--to", "to_tier", metavar="TIER", help="The candidate. Default: the AgentTier's tier.")
@click.option("-n", "--namespace", help="The agent's namespace, and that of manifests which name none.")
@click.option("--cases", "cases_file", type=_FILE, help="A case file that stands in for casesFrom.")
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
@click.option("--junit", type=_FILE, help="Write JUnit XML here.")
@click.option("--html", type=_FILE, help="Write the report here, as one self-contained page.")
@click.option("--save-report", type=_FILE, help="Write every outcome here, as JSON.")
@click.option("--baseline-report", type=_FILE, help="Reuse the baseline's outcomes from a saved report.")
@click.option("--service-url", metavar="URL", help="Where target.service is reached from here.")
@click.option("--results", type=_RESULTS, help="Judge a harness's result file or folder, and ask no model.")
@click.option("--baseline-results", type=_RESULTS, help="With --results: those of the baseline.")
@click.option("--run-code", is_flag=True, help="Run generated code or the harness here, with no sandbox.")
def command(
    *,
    agent: str,
    paths: tuple[str, ...],
    more_paths: tuple[str, ...],
    from_tier: str,
    to_tier: str | None,
    namespace: str | None,
    cases_file: Path | None,
    output: str,
    junit: Path | None,
    html: Path | None,
    save_report: Path | None,
    baseline_report: Path | None,
    service_url: str | None,
    results: Path | None,
    baseline_results: Path | None,
    run_code: bool,
) -> None:
    """Evaluate a change of AGENT's tier from manifests. It authorises nothing in a cluster.

    An endpoint's key is read from TIERGATE_API_KEY_<ENDPOINT>. Exits with 0 for Passed, 1 for Failed or
    Inconclusive, and 2 for an error.
    """
    try:
        for path in filter(None, (junit, html, save_report)):
            # Found out now, and not after the models are paid for.
            if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise Problem(Reason.FILE_ERROR, f"{path}: cannot be written; check that its folder exists")
        found = load(paths + more_paths, namespace or "default")
        plan = local_plan(
            found,
            agent_key(found, agent, namespace),
            from_tier=from_tier,
            to_tier=to_tier,
            cases_file=cases_file,
            baseline_report=baseline_report,
        )
        if results:
            plan = plan.model_copy(update={"counts_calls": False})
            report = report_of_files(plan, results, baseline_results)
        elif baseline_results:
            raise Problem(Reason.USAGE_ERROR, "--baseline-results needs --results")
        else:
            report = _run(plan, _service_address(plan, service_url), run_code=run_code)
    except Problem as problem:
        _refuse(problem.reason, problem.message, output)
    except OSError as error:
        _refuse(Reason.FILE_ERROR, f"{error.filename}: {error.strerror}", output)
    except KeyboardInterrupt:
        _refuse(Reason.INTERRUPTED, "interrupted before a verdict", output)
    except Exception as error:
        # Python's own exit code, 1, would read as Failed. The error's text may quote a key.
        place = traceback.extract_tb(error.__traceback__)[-1]
        _refuse(
            Reason.CRASHED, f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}", output
        )

    plan = with_samples(plan, report)
    verdict = compute_verdict(plan, report)
    try:
        if save_report:
            save_report.write_bytes(report.model_dump_json().encode() + b"\n")
        if junit:
            from tiergate.cli.commands.eval.junit import junit_xml

            junit.write_bytes(junit_xml(plan, report, verdict))
        if html:
            from tiergate.cli.report.page import page
            from tiergate.cli.report.view import local_view

            html.write_bytes(page(local_view(plan, report, verdict)))
    except OSError as error:
        raise CommandError(f"{error.filename or 'an output file'}: {error.strerror}") from None
    finally:
        result = result_of(plan, report, verdict)
        if output == "json":
            show(output, result.to_json(), list)
        else:
            click.echo(as_text(result))
    raise SystemExit(_EXIT_CODES[verdict.phase])


def _refuse(reason: str, message: str, output: str) -> NoReturn:
    if output == "json":
        show(output, NoVerdict(reason=reason, message=message).to_json(), list)
    raise CommandError(message)


def _service_address(plan: RunInput, url: str | None) -> str | None:
    target = plan.suite.target
    if target is None and url is None:
        return None
    if target is None:
        raise Problem(
            Reason.USAGE_ERROR, "--service-url is for an EvalSet with target.service, and this one has none"
        )
    if url is None or not url.startswith(("http://", "https://")):
        raise Problem(
            Reason.USAGE_ERROR,
            f"the EvalSet evaluates the Service {target.service.name}; say where that runs, "
            "as in --service-url http://127.0.0.1:8080",
        )
    has_path = "/" in url.rstrip("/").partition("://")[2]
    return url if has_path else url.rstrip("/") + target.service.path


def _run(plan: RunInput, service_url: str | None, *, run_code: bool) -> Report:
    # These take as long to import as all the rest, which --help and a bad manifest need not wait for.
    import asyncio

    from tiergate.runner.run import run_plan
    from tiergate.runner.sidecars.local import LocalExecutor

    if plan.boxes and not run_code:
        what = "a harness; give its results with --results, or" if plan.harness else "generated code;"
        raise Problem(
            Reason.USAGE_ERROR, f"the EvalSet runs {what} add --run-code to run it here, with no sandbox"
        )
    keys = {endpoint.name: os.environ.get(key_variable(endpoint.name), "") for endpoint in plan.endpoints}
    with progress_bar("Evaluating") as draw, tempfile.TemporaryDirectory(prefix="tiergate-") as scratch:
        run = run_plan(
            plan,
            keys=keys,
            on_progress=draw,
            service_url=service_url,
            boxes=lambda _: LocalExecutor(Path(scratch)),
        )
        return asyncio.run(run)
