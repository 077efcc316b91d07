"""The files that `lm_eval --log_samples` writes, one for each task."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict

from tiergate.api.base import Json, clip
from tiergate.evals.checks.prompt import as_text
from tiergate.runner.harness.results.base import (
    ForeignModel,
    Sample,
    Unreadable,
    is_critical,
    parse_lines,
    scored,
)

_TASK = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[-.\d]+\.jsonl")


class _Row(ForeignModel):
    model_config = ConfigDict(extra="allow")  # Each metric is a field.

    doc_id: int
    doc: Json
    filter: str
    metrics: list[str]
    filtered_resps: list[Any]


def read(name: str, content: bytes, metric: str | None) -> Iterator[Sample]:
    """A document has one row for each filter. `metric` is NAME or NAME,FILTER, as in lm-eval's results."""
    task = found[1] if (found := _TASK.fullmatch(name)) else "task"
    rows = chosen = 0
    for row in parse_lines(_Row, content):
        names = [each for each in row.metrics if metric in (None, each, f"{each},{row.filter}")]
        rows += 1
        if names or metric is None:
            chosen += 1
            result, reason = scored((each, (row.model_extra or {}).get(each)) for each in names)
            said = " ".join(map(as_text, row.filtered_resps))
            yield Sample(f"{task}/{row.doc_id}", result, reason, said, is_critical(row.doc), row.filter)
    if metric and rows and not chosen:
        raise Unreadable(f"no sample has the metric {clip(metric, 60)}, which harness.metric names")
