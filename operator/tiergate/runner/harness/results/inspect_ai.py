"""The log that `inspect eval --log-format json` writes."""

from collections.abc import Iterator
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.runner.harness.results.base import (
    ForeignModel,
    Sample,
    Unfinished,
    Unreadable,
    is_critical,
    parse,
    scored,
)

# As Inspect reads them, but partial credit (P) is no pass.
_GRADES = {"c": 1, "yes": 1, "true": 1, "i": 0, "n": 0, "p": 0, "no": 0, "false": 0}


class _Score(ForeignModel):
    value: Any
    explanation: str | None = None

    @property
    def is_ungraded(self) -> bool:
        """Before Inspect wrote NaN for a grade that it could not read, it wrote I and said so."""
        return (self.explanation or "").startswith("Grade not found in model output")


class _Output(ForeignModel):
    completion: str = ""


class _Error(ForeignModel):
    message: str = ""


class _Sample(ForeignModel):
    id: int | str
    epoch: int
    scores: dict[str, _Score] | None = None
    output: _Output | None = None
    metadata: Json | None = None
    error: _Error | None = None


class _Eval(ForeignModel):
    task: str


class _Results(ForeignModel):
    total_samples: int


class _Log(ForeignModel):
    status: str
    eval: _Eval
    results: _Results | None = None
    samples: list[_Sample] | None = None


def read(name: str, content: bytes, metric: str | None) -> Iterator[Sample]:
    if name.endswith(".eval"):
        raise Unreadable(
            "it is in the binary format; use --log-format json, or `inspect log convert --to json`"
        )
    log = parse(_Log, content)
    samples = log.samples or []
    if log.status == "error":
        raise Unfinished("Inspect stopped at a sample's error; --no-fail-on-error lets it go on")
    if log.status != "success" or log.results is None:
        raise Unreadable(f"the eval has no results, and its status is {clip(log.status, 20)}")
    if len(samples) != log.results.total_samples:
        raise Unreadable(f"it counts {log.results.total_samples} samples and holds {len(samples)}")
    scorers = {scorer for sample in samples for scorer, _ in _scores(sample, metric)}
    if metric and not scorers:
        raise Unreadable(f"no sample has the score {clip(metric, 60)}, which harness.metric names")
    for sample in samples:
        scores = dict(_scores(sample, metric))
        result, reason = scored(scores.items() if scores.keys() == scorers else ())
        said = sample.output.completion if sample.output else ""
        if sample.error:
            result, reason, said = "Error", "Inspect reports an error", sample.error.message
        yield Sample(
            f"{log.eval.task}/{sample.id}", result, reason, said, is_critical(sample.metadata), sample.epoch
        )


def _scores(sample: _Sample, metric: str | None) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.scores or {}).items():
        values = score.value if isinstance(score.value, dict) else {scorer: score.value}
        for name, value in values.items():
            if metric in (None, scorer, name):
                grade = _GRADES.get(value.lower(), value) if isinstance(value, str) else value
                yield (name if name == scorer else f"{scorer}.{name}"), None if score.is_ungraded else grade
