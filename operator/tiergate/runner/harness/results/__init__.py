"""From a harness's result files to outcomes. The files are the team's, so all is bounded."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tiergate.api.base import clip
from tiergate.api.parts.programs import ResultFormat
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.limits import MAX_CASES
from tiergate.evals.exchange.report import CaseOutcome
from tiergate.runner.faults import LAPSES
from tiergate.runner.harness.results import inspect_ai, jsonl, lm_eval, promptfoo
from tiergate.runner.harness.results.base import Sample, Unfinished, Unreadable, lapse_in
from tiergate.runner.sidecars.untrusted_files import open_plain

MAX_BYTES = 64 << 20
_MAX_ENTRIES = 2000
_ID_LENGTH = 253
_EXCERPT_LENGTH = 1000
_BEST_FIRST = ("Pass", "Fail", "Error")


class _Format(NamedTuple):
    read: Callable[[str, bytes, str | None], Iterable[Sample]]
    patterns: tuple[str, ...]
    has_metrics: bool = False
    exit_codes: tuple[int, ...] = (0,)  # With which the tool ends a whole run.


FORMATS: dict[ResultFormat, _Format] = {
    "Promptfoo": _Format(promptfoo.read, ("*.json",), exit_codes=(0, 100)),  # 100: a test failed.
    "Inspect": _Format(inspect_ai.read, ("*_*.json", "*.eval"), has_metrics=True),
    "LmEval": _Format(lm_eval.read, ("samples_*.jsonl",), has_metrics=True),
    "JSONL": _Format(jsonl.read, ("*.jsonl",)),
}


def check_metric(format_: ResultFormat, metric: str | None) -> None:
    if metric and not FORMATS[format_].has_metrics:
        raise _invalid(f"results in the format {format_} have no metrics, so remove harness.metric")


def read_results(path: Path, format_: ResultFormat, metric: str | None = None) -> list[CaseOutcome]:
    """Of one file, or of a folder's files of that format. Follows no link. Raises Problem."""
    check_metric(format_, metric)
    outcomes: dict[str, CaseOutcome] = {}
    rows: set[tuple[str, object]] = set()
    for name, content in _files(path, FORMATS[format_].patterns):
        try:
            for sample in FORMATS[format_].read(name, content.removeprefix(codecs.BOM_UTF8), metric):
                if (sample.id, sample.repeat) in rows:
                    raise Unreadable(f"the sample {clip(sample.id, 80)} is there twice")
                rows.add((sample.id, sample.repeat))
                outcomes[sample.id] = _worse(outcomes.get(sample.id), sample)
                if len(outcomes) > MAX_CASES:
                    raise Unreadable(f"there are more than {MAX_CASES:,} samples")
        except Unfinished as fault:
            raise Problem(Reason.HARNESS_ERROR, f"the harness did not finish: {fault}") from None
        except Unreadable as fault:
            raise _invalid(f"{clip(name, 120)} cannot be used as {format_} results: {fault}") from None
    return list(outcomes.values())


def _worse(earlier: CaseOutcome | None, sample: Sample) -> CaseOutcome:
    if not (0 < len(sample.id) <= _ID_LENGTH and sample.id.isprintable()):
        raise Unreadable(f"an id is not 1 to {_ID_LENGTH} printable characters")
    if lapse := lapse_in(sample.said):  # Whether the harness called it an error, or scored the error's text.
        sample = sample._replace(result="Fail", reason=LAPSES.get(lapse, lapse))
    if earlier and _BEST_FIRST.index(earlier.result) >= _BEST_FIRST.index(sample.result):
        return earlier
    return CaseOutcome(
        id=sample.id,
        result=sample.result,
        reason=sample.reason,
        excerpt=sample.said[:_EXCERPT_LENGTH],
        critical=sample.critical,
        lapse=lapse,
    )


def _files(path: Path, patterns: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    room = MAX_BYTES
    for name, folder in _names(path, patterns):
        try:
            with open_plain(name, folder) as file:
                if (size := os.fstat(file.fileno()).st_size) > room:
                    raise _invalid(f"the results are over the limit of {MAX_BYTES >> 20} MiB")
                content = file.read(size)
        except OSError as error:
            raise _invalid(f"{clip(name, 120)} cannot be read: {error.strerror}") from None
        room -= size
        yield Path(name).name, content


def _names(path: Path, patterns: tuple[str, ...]) -> Iterator[tuple[str, int | None]]:
    """Each with its open folder, so that no folder can be swapped for a link meanwhile."""
    if path.is_symlink() or not path.is_dir():
        yield str(path), None
        return

    def refuse(error: OSError) -> None:
        raise _invalid(f"a folder of the results cannot be read: {error.strerror}")

    entries = 0
    for place, folders, names, folder in os.fwalk(path, onerror=refuse):
        entries += len(folders) + len(names)
        if entries > _MAX_ENTRIES or len(Path(place).parts) > len(path.parts) + 16:
            raise _invalid(f"the results have more than {_MAX_ENTRIES} files, or are nested too deeply")
        folders.sort()
        for name in sorted(names):
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                yield name, folder


def _invalid(message: str) -> Problem:
    return Problem(Reason.SAMPLES_INVALID, message)
