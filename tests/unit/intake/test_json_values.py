"""However a log is laid out or damaged, each record is in one count, and damage costs only its own."""

import json
import random

import pytest

from tests.unit.intake.samples import RECORDS, imported, jsonl, payload
from tiergate.api.problem import Problem
from tiergate.intake import json_values, source

NAMES = [f"r{number}" for number in range(8)]
PAYLOADS = [payload(name) for name in NAMES]
STRAYS = [
    b"[",
    b"{",
    b"]",
    b"}",
    b'{"a":',
    b'{"a": [',
    b"[{",
    b'"',
    b"\xff\xfe",
    b"[12:00] INFO [x]",
    b"null",
]
STRAYS += [b'  "a": 1,', b"\0\0\0\0", b"[" * 5000 + b"{", b'{"a":' * 5000]
LAYOUTS = {
    "one line": json.dumps(PAYLOADS),
    **{f"indent {indent!r}": json.dumps(PAYLOADS, indent=indent) for indent in (0, 2, "\t")},
    "a line each": "[" + ",\n".join(map(json.dumps, PAYLOADS)) + "]",
    "commas first": "[ " + "\n, ".join(map(json.dumps, PAYLOADS)) + "\n]",
    "braces together": "[" + ", ".join(json.dumps(each, indent=2) for each in PAYLOADS) + "]",
    "no line breaks": "".join(map(json.dumps, PAYLOADS)),
    "hanging": "\n".join(json.dumps(each, separators=(",\n ", ": ")) for each in PAYLOADS),
    "page": json.dumps({"data": PAYLOADS}, indent=1),
    "flush page": json.dumps({"data": PAYLOADS}, indent=0),
    "page with a line each": '{"data": [\n' + ",\n".join(map(json.dumps, PAYLOADS)) + "\n]}",
    "NaN": jsonl(each | {"cost": float("nan")} for each in PAYLOADS).decode(),
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_every_record(text):
    result = imported("litellm", text.encode())
    assert (result.ids, result.tally.left_out) == (NAMES, {})


def damaged(line, noise):
    at = noise.randrange(1, len(line))
    ends = [place + 1 for place, sign in enumerate(line[:-1]) if sign in b"[{,:"] or [at]
    return noise.choice(
        [
            line[:at],
            line[: noise.choice(ends)],  # It looks like the start of an indented object.
            line[:at] + noise.choice([b"\xff", b'"', b"\0"]) + line[at:],
            b"x" + line[at:],
            noise.choice(STRAYS),
        ]
    )


@pytest.mark.parametrize("log_format", RECORDS)
def test_a_damaged_line_costs_only_its_own_record(log_format):
    noise = random.Random(1)
    whole = jsonl(map(RECORDS[log_format], NAMES)).splitlines()
    rows = imported(log_format, b"\n".join(whole)).rows
    for _ in range(200):
        lines, hit = list(whole), noise.sample(range(1, len(whole)), noise.choice([1, 1, 3]))
        for at in hit:
            lines[at] = damaged(lines[at], noise)
        result = imported(log_format, b"\n".join(lines))
        assert result.rows == [row for at, row in enumerate(rows) if at not in hit], lines
        # Two damaged lines may be taken for one object, or for a list's brackets.
        assert len(hit) > 1 or result.tally.left_out.total() == 1, lines


@pytest.mark.parametrize("around", [(b"", b"\n", b""), (b"[\n", b",\n", b"\n]"), (b"[", b", ", b"]")])
def test_a_damaged_line_of_an_indented_record_costs_only_that_record(around):
    noise = random.Random(1)
    whole = [json.dumps(each, indent=2).encode().splitlines() for each in PAYLOADS]
    for _ in range(200):
        records, hit = [list(lines) for lines in whole], noise.randrange(len(whole))
        at = noise.randrange(1, len(records[hit]) - 1)
        line = records[hit][at]
        records[hit][at] = noise.choice([line + b"]", line + b"{", line[:-1] + b"?\xff", b"INFO: a\n" + line])
        texts = [b"\n".join(lines) for lines in records]
        text = around[0] + around[1].join(texts) + around[2]
        result = imported("litellm", text)
        assert result.ids == NAMES[:hit] + NAMES[hit + 1 :], text
        result.tally.left_out.pop("a JSON list that does not end", None)  # The last record may take its end.
        assert result.tally.left_out.total() == 1, text


def test_a_list_that_breaks_off_keeps_the_records_before():
    text = json.dumps(PAYLOADS, indent=2)
    result = imported("litellm", text[: text.index('"r5"')].encode())
    assert result.ids == NAMES[:5] and "a JSON list that does not end" in result.tally.left_out


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_no_text_is_parsed_over_and_over(text, monkeypatch):
    sizes, decode = [], json_values._PLAIN.raw_decode

    def measured(text, start):
        try:
            value, end = decode(text, start)
        except ValueError:
            sizes.append(len(text) - start)
            raise
        sizes.append(end - start)
        return value, end

    monkeypatch.setattr(json_values._PLAIN, "raw_decode", measured)
    imported("litellm", text.encode())
    assert 0 < sum(sizes) <= 1.2 * len(text)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (b"[" + b"{}," * 600 + b"{}]", "1,000 values"),
        (b'{"data": [\n' + b"{},\n" * 600 + b"{}]}", "1,000 values"),
        (b'{"a": "' + b"x" * 2**20 + b'"}', "1 MiB"),
        (b'{\n  "a": [\n' + b"    1,\n" * 2**16, "1 MiB"),
    ],
    ids=["values", "values over lines", "size", "size over lines"],
)
def test_a_record_past_a_limit_is_refused_by_its_line(text, limit, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_RECORD_VALUES", 1000)
    monkeypatch.setattr(json_values, "MAX_RECORD_MIB", 1)
    monkeypatch.setattr(source, "_LIMIT", 2**20)
    with pytest.raises(Problem, match=f"log line 2: .* over the limit of {limit.replace('1 MiB', '.* MiB')}"):
        imported("litellm", jsonl([payload()]) + text)
