"""What the workers do. Each task reads and writes files in its folder, and returns something small."""

import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from tiergate.api.base import Json, digest_bytes, explain
from tiergate.api.catalog import Catalogs
from tiergate.api.evalrun import Run
from tiergate.api.evalset import WARNINGS_SHOWN, EvalSetSpec
from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.parts.programs import Harness, Language
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.doubts import anthropic_doubts, gate_doubts
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.evals.evalset.resolve import resolve, summarize
from tiergate.evals.evalset.warnings import Notice, warnings_for
from tiergate.evals.exchange.answer_log import with_log
from tiergate.evals.exchange.report import Report, is_wrong
from tiergate.evals.exchange.report_codec import (
    ensure_report_fits,
    pack_report,
    report_from_log,
    unpack_report,
)
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.hand_over import inherit, only_failures, opening_report, with_report
from tiergate.evals.verdict.profile import spent
from tiergate.gate.facts import RunState
from tiergate.gate.failed_cases import case_results
from tiergate.gate.recorded_input import input_of_run
from tiergate.kube.deep_json import TOO_DEEP, is_too_deep, parse
from tiergate.stored.reports import with_earlier_baseline

# The files in a task's folder.
SPEC, RESOLVED, INPUT, LOG, REPORT, ANSWERS = "spec", "resolved", "input", "log", "report", "answers"


def config_map_file(folder: Path, number: int) -> Path:
    return folder / f"config-map.{number}"


def earlier_report_file(folder: Path, number: int) -> Path:
    return folder / f"earlier.{number:04d}"


@dataclass(frozen=True)
class PodNeeds:
    """What a run's input asks of its pod."""

    run_id: str
    endpoints: list[Endpoint]
    boxes: dict[str, Harness | Language]
    harness: Harness | None
    service: str | None


@dataclass(frozen=True)
class Judged:
    """A report's verdict, and the Service that gave the answers, if one did."""

    state: RunState
    service: str | None


@dataclass(frozen=True)
class Gathered:
    """What a run has answered and spent so far."""

    has_failures: bool
    tokens: int | None
    cost: float | None


def read_eval_set(folder: Path, config_maps: Sequence[str]) -> EvalSetSummary:
    """SPEC and the ConfigMaps' files in, RESOLVED out."""

    def config_map(name: str) -> Json | None:
        file = config_map_file(folder, config_maps.index(name))
        return parse(file.read_bytes()) if file.exists() else None

    written = parse((folder / SPEC).read_bytes())
    if is_too_deep(written):
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {TOO_DEEP}")
    try:
        spec = EvalSetSpec.model_validate(written)
    except ValidationError as error:
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {explain(error)}") from None
    eval_set = resolve(spec, config_map)
    summary = replace(
        summarize(eval_set),
        warnings=_shown([*gate_doubts(eval_set), *warnings_for(eval_set)]),
        anthropic_warnings=_shown(anthropic_doubts(eval_set)),
    )
    (folder / RESOLVED).write_bytes(eval_set.__pydantic_serializer__.to_json(eval_set, by_alias=True))
    return summary


def _shown(notices: Iterable[Notice]) -> tuple[str, ...]:
    return tuple(notice.message for notice in notices)[:WARNINGS_SHOWN]


def build_input(folder: Path, run: Run, namespace: str, catalogs: Catalogs, now: datetime) -> PodNeeds:
    """RESOLVED, earlier reports and any handed-over ANSWERS in, INPUT out."""
    eval_set = ResolvedEvalSet.model_validate_json((folder / RESOLVED).read_bytes())
    run_input = input_of_run(run, namespace, eval_set, catalogs)
    max_age = catalogs[run.candidate.catalog].policy.baseline_max_age
    earlier = (file.read_bytes() for file in sorted(folder.glob("earlier.*")))
    run_input = with_earlier_baseline(run_input, run, earlier, now=now, max_age=max_age)
    if answers := _report_in(folder / ANSWERS):
        run_input = inherit(run_input, answers, now=now, max_age=max_age)
    ensure_report_fits(run_input)
    (folder / INPUT).write_bytes(run_input.pack())
    return PodNeeds(
        run_input.run_id, run_input.endpoints, run_input.boxes, run_input.harness, _service(run_input)
    )


def judge_report(folder: Path, run: Run, termination_message: str, summary: EvalSetSummary | None) -> Judged:
    """INPUT and the end of the LOG in, REPORT out. It is judged against what was asked at the launch."""
    packed = report_from_log((folder / LOG).read_bytes(), termination_message)
    run_input, report = _frozen_input(folder, run), unpack_report(packed)
    verdict = compute_verdict(run_input, report)
    if verdict.reason == Reason.REPORT_INVALID:
        raise Problem(Reason.REPORT_INVALID, verdict.message)
    (folder / REPORT).write_bytes(packed)
    state = RunState(
        verdict=verdict,
        report_digest=digest_bytes(packed),
        input_digest=digest_bytes((folder / INPUT).read_bytes()),
        cases=None if verdict.phase == Phase.ERROR else case_results(run_input, report, summary),
    )
    return Judged(state, _service(run_input))


def gather_answers(
    folder: Path, run: Run, logs: Sequence[Path], began: datetime, *, doubted: bool = False
) -> Gathered:
    """This run's own earlier ANSWERS or its INPUT, its logs and any REPORT in, ANSWERS out."""
    run_input = None
    with suppress(Problem):  # Beside earlier answers, the input gives only the prices.
        run_input = _frozen_input(folder, run)
    answers = _report_in(folder / ANSWERS) or opening_report(run_input or _frozen_input(folder, run), began)
    for log in logs:
        answers = with_log(answers, log.read_bytes())
    if final := _report_in(folder / REPORT):
        answers = with_report(answers, final)
    (folder / ANSWERS).write_bytes(pack_report(only_failures(answers) if doubted else answers))
    tokens, cost = spent(run_input, answers) if run_input else (None, None)
    return Gathered(any(map(is_wrong, answers.candidate.outcomes)), tokens, cost)


def _report_in(file: Path) -> Report | None:
    return unpack_report(file.read_bytes()) if file.exists() else None


def _service(run_input: RunInput) -> str | None:
    return run_input.suite.target.service.name if run_input.suite.target else None


def _frozen_input(folder: Path, run: Run) -> RunInput:
    try:
        run_input = RunInput.unpack((folder / INPUT).read_bytes())
    except (ValueError, OSError, EOFError, zlib.error):
        raise Problem(Reason.INPUT_LOST, "the run's frozen input is gone or damaged") from None
    asked = [
        target.placement if target else None
        for target in (run_input.candidate, run_input.baseline, run_input.judge)
    ]
    recorded = [run.candidate, run.baseline, run.judge]
    if (run_input.run_id, run_input.digest, asked) != (run.id, run.eval_set.digest, recorded):
        raise Problem(Reason.INPUT_LOST, "the run's frozen input is not the one that was recorded")
    return run_input
