"""The lines with which a runner logs each outcome as it comes, so that a lost pod loses no answer."""

import base64
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

from pydantic_core import from_json, to_json

from tiergate.api.base import Json
from tiergate.api.evalrun import Progress
from tiergate.evals.exchange.report import (
    CaseOutcome,
    JudgeTest,
    Measurement,
    Report,
    Side,
    TokenUsage,
    is_wrong,
)

Payee = Literal[Side, "judge"]
PAYEES: tuple[Payee, ...] = get_args(Payee)
LAST_LINE = '{"stopped":true}\n'  # Of a runner that was told to stop. It stays a while, for its log's sake.

# The kubelet starts a new log file at 10 MiB, and the report has to fit behind these lines.
_DETAILED_BYTES = 2 * 1024 * 1024
_FAILURES_QUOTED = 200
_QUOTE_LENGTH = 300
_LONGEST_ANSWER = 1024 * 1024
# A line is too short to hold repeats of its own. A runner and its reader must agree on this text.
_COMMON_TEXT = (
    b'"retryable":false,"lapse":"CutOff","excerpt":"","detail":"","trajectory":["]["baseline",{"id":"'
    b'","result":"Fail","reason":" is not the expected value","passed":false,["candidate",{"id":"'
    b'","result":"Pass","checks":[{"type":"exact_match","passed":true}],"seconds":0.,"inputTokens":,'
    b'"outputTokens":'
)
_LINE = re.compile(
    rb'^\{"done":(\d{1,9}),"total":(\d{1,9})(?:,"usage":\[((?:\d{1,15},){11}\d)\])?'
    rb'(?:,"cached":\[((?:\d{1,15},){2}\d{1,15})\])?'
    rb'(?:,"answer":"([A-Za-z0-9+/=]+)")?\}\r?$',
    re.MULTILINE,
)
_JUDGE_TEST = re.compile(rb'^\{"judgeTest":(\{[-\w":,]{1,300}\})\}\r?$', re.MULTILINE)


def judge_test_line(test: JudgeTest) -> str:
    return to_json({"judgeTest": test.to_json()}).decode() + "\n"


def progress_line(
    done: int, total: int, usage: Mapping[Payee, TokenUsage] | None = None, answer: str | None = None
) -> str:
    """`usage` is the run's so far, and `answer` comes from an AnswerEncoder."""
    fields: Json = {"done": done, "total": total}
    if usage:
        spent = (usage[payee] for payee in PAYEES)
        fields["usage"] = [
            n for u in spent for n in (u.calls, u.input_tokens, u.output_tokens, int(u.estimated))
        ]
        if any(cached := [usage[payee].cached_tokens for payee in PAYEES]):
            fields["cached"] = cached
    if answer:
        fields["answer"] = answer
    return to_json(fields).decode() + "\n"


class AnswerEncoder:
    """Packs outcomes for the log. As the log grows, it leaves out what no verdict depends on."""

    def __init__(self) -> None:
        self._written = 0
        self._failures = 0

    def encode(self, side: Side, outcome: CaseOutcome) -> str:
        quoted = is_wrong(outcome) and side == "candidate" and self._failures < _FAILURES_QUOTED
        self._failures += quoted
        outcome = outcome.with_quotes_cut(_QUOTE_LENGTH if quoted else 0)
        if self._written > _DETAILED_BYTES:
            outcome = outcome.replace(checks=[c for c in outcome.checks if not c.passed][:1])
        text = to_json(
            [side, outcome.model_dump(exclude_defaults=True, exclude={"tags", "critical", "top_up"})]
        )
        packer = zlib.compressobj(zdict=_COMMON_TEXT, memLevel=4)
        answer = base64.b64encode(packer.compress(text) + packer.flush()).decode()
        self._written += len(answer)
        return answer


def progress_from_log(tail: bytes) -> Progress | None:
    found = _LINE.findall(tail)
    return Progress(done=int(found[-1][0]), total=int(found[-1][1])) if found else None


def has_stopped(tail: bytes) -> bool:
    return tail.rstrip().endswith(LAST_LINE.rstrip().encode())


def tokens_from_log(log: bytes) -> int:
    """What the run had used when it wrote the last of these lines."""
    return sum(usage.input_tokens + usage.output_tokens for usage in _usage_in(log).values())


def with_log(report: Report, log: bytes) -> Report:
    """The report with the answers and the usage in any part of its run's log. Torn lines are passed over."""
    usage, answers = _usage_in(log), list(_answers_in(log))
    sides = {
        name: merged(side, [outcome for whose, outcome in answers if whose == name], usage.get(name))
        for name, side in report.sides.items()
    }
    judge = later(report.judge_usage, usage.get("judge")) if report.judge else None
    tested = _JUDGE_TEST.search(log)
    test = report.judge_test or (JudgeTest.model_validate_json(tested[1]) if tested else None)
    return report.with_sides(sides, judge_usage=judge, judge_test=test)


def merged(side: Measurement, outcomes: Sequence[CaseOutcome], usage: TokenUsage | None) -> Measurement:
    """The side with further answers. Nothing takes the place of a failure, and an error is no answer."""
    answers = {outcome.id: outcome for outcome in side.outcomes}
    for outcome in outcomes:
        known = answers.get(outcome.id)
        if is_wrong(outcome) or (outcome.result == "Pass" and not (known and is_wrong(known))):
            answers[outcome.id] = outcome
    return side.replace(outcomes=list(answers.values()), usage=later(side.usage, usage))


def later(one: TokenUsage | None, other: TokenUsage | None) -> TokenUsage:
    """Of two readings of one meter."""
    return max(one or TokenUsage(), other or TokenUsage(), key=lambda usage: usage.calls)


def _usage_in(log: bytes) -> dict[Payee, TokenUsage]:
    readings = [line for line in _LINE.finditer(log) if line[3]]
    if not readings:
        return {}
    counts = map(int, readings[-1][3].split(b","))
    hits = map(int, (readings[-1][4] or b"0,0,0").split(b","))
    return {
        payee: TokenUsage(
            calls=calls,
            input_tokens=sent,
            output_tokens=received,
            cached_tokens=cached,
            estimated=bool(estimated),
        )
        for payee, cached, calls, sent, received, estimated in zip(PAYEES, hits, *[counts] * 4, strict=True)
    }


def _answers_in(log: bytes) -> Iterator[tuple[str, CaseOutcome]]:
    for line in _LINE.finditer(log):
        if not line[5]:
            continue
        unpacker = zlib.decompressobj(zdict=_COMMON_TEXT)
        try:
            side, fields = from_json(unpacker.decompress(base64.b64decode(line[5]), _LONGEST_ANSWER))
            outcome = CaseOutcome.model_validate(fields)
        except (zlib.error, ValueError, TypeError):
            continue
        if unpacker.eof:  # Only then has its checksum been read.
            yield side, outcome
