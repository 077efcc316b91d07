"""Carries out local runs, and judges them."""

import asyncio
import os
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from tiergate.api.catalog import Policy
from tiergate.api.names import key_variable
from tiergate.api.parts.verdict import Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.evals.verdict.baseline import NotReusable, with_stored_baseline
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.samples import with_samples
from tiergate.local.local_input import LocalPlan
from tiergate.local.options import Note, Options, Progress
from tiergate.local.selection import as_partial, selected

if TYPE_CHECKING:
    from tiergate.local.limits import SharedLimits
    from tiergate.local.replies import KeptReplies
    from tiergate.runner.models.chat import Ask
    from tiergate.runner.run import AroundAsk


@dataclass(frozen=True)
class LocalRun:
    """One local run, from its input to its verdict."""

    plan: RunInput = field(repr=False)  # asyncio.run takes the repr of its result.
    report: Report
    verdict: Verdict
    partial: bool = False
    replayed: int = 0  # Replies that came from --replies.


class Session:
    """Runs inputs as the options say. Its methods raise Problem."""

    def __init__(
        self,
        options: Options,
        note: Note,
        progress: Progress,
        *,
        limits: "SharedLimits | None" = None,
        kept: "KeptReplies | None" = None,
        around: "AroundAsk | None" = None,
    ) -> None:
        """`kept` stands in for --replies, and `around` may answer before those are looked at."""
        self.note, self._progress = note, progress
        self._options = options
        self._limits, self._kept, self._around = limits, kept, around

    def run(self, local: LocalPlan) -> LocalRun:
        return asyncio.run(self.run_prepared(self.prepared(local), len(local.input.suite.cases)))

    def prepared(self, local: LocalPlan, *, reuse_baseline: bool = True) -> RunInput:
        """The input with the saved baseline, if that can serve, and with only the chosen cases."""
        run_input, path = local.input, self._options.baseline_report
        if path and reuse_baseline:
            run_input = _with_saved_baseline(run_input, path, local.catalog.policy, self.note)
        return selected(run_input, self._options)

    async def run_prepared(self, run_input: RunInput, set_size: int) -> LocalRun:
        options, replayed = self._options, 0
        if options.replies and run_input.harness:
            raise Problem(
                Reason.USAGE_ERROR, "a harness makes its own requests, so --replies cannot keep them"
            )
        if options.results:
            from tiergate.local.result_files import report_of_files

            run_input = run_input.replace(counts_calls=False)
            report = report_of_files(run_input, options.results, options.baseline_results, self.note)
        else:
            report, replayed = await self._ask(run_input)
        chosen = len(run_input.suite.cases)
        run_input = with_samples(run_input, report)
        verdict = compute_verdict(run_input, report)
        if partial := chosen < set_size:
            verdict = as_partial(verdict, chosen, set_size)
        return LocalRun(run_input, report, verdict, partial, replayed)

    async def _ask(self, run_input: RunInput) -> tuple[Report, int]:
        # These take as long to import as all the rest, which --help and a bad manifest need not wait for.
        from tiergate.local.replies import KeptReplies, Replay
        from tiergate.runner.run import run_plan
        from tiergate.runner.sidecars.local import LocalExecutor

        options = self._options
        service_url = _service_address(run_input, options.service_url)
        if run_input.boxes and not options.run_code:
            what = (
                "a harness; give its results with --results, or" if run_input.harness else "generated code;"
            )
            raise Problem(
                Reason.USAGE_ERROR, f"the EvalSet runs {what} add --run-code to run it here, with no sandbox"
            )
        if options.replies:
            self._kept = self._kept or KeptReplies(options.replies)
        replay = Replay(self._kept, run_input, service_url) if self._kept else None

        def around(model: ResolvedModel, ask: "Ask") -> "Ask":
            ask = replay.around(model, ask) if replay else ask
            return self._around(model, ask) if self._around else ask

        keys = {
            endpoint.name: os.environ.get(key_variable(endpoint.name), "") for endpoint in run_input.endpoints
        }
        label = f"Evaluating {run_input.agent} on {run_input.candidate.placement.tier}"
        with self._progress(label) as draw, tempfile.TemporaryDirectory(prefix="tiergate-") as scratch:
            report = await run_plan(
                run_input,
                keys=keys,
                on_progress=draw,
                service_url=service_url,
                boxes=lambda _: LocalExecutor(Path(scratch)),
                around_ask=around,
                ledger=self._limits.ledger_for(run_input) if self._limits else None,
                lanes=self._limits.lanes_for(run_input) if self._limits else None,
            )
            return report, replay.replayed if replay else 0


def _with_saved_baseline(run_input: RunInput, path: Path, policy: Policy, note: Note) -> RunInput:
    try:
        report = Report.model_validate_json(path.read_bytes())
        return with_stored_baseline(run_input, report, now=datetime.now(UTC), max_age=policy.baseline_max_age)
    except FileNotFoundError:
        note(f"{path} is not reused: it does not exist.")
    except NotReusable as why:
        note(f"{path} is not reused: {why}.")
    except ValidationError:
        raise Problem(Reason.REPORT_INVALID, f"{path} is not a report that --save-report wrote") from None
    return run_input


def _service_address(run_input: RunInput, url: str | None) -> str | None:
    target = run_input.suite.target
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
