import gzip
import json
import random
import re

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate.api.evalset import EvalSetSpec
from tiergate.api.problem import Problem
from tiergate.cli.main import main
from tiergate.evals.evalset.files import files_of
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

CHECKS = [{"type": "exact_match", "valueFrom": "expected"}]
ROWS = [
    {"id": "1", "input": "Café, for dogs", "expected": "0742", "tags": ["a", "b"]},
    {"id": "2", "input": 'Say "hi"\nagain', "expected": "NO", "critical": True},
]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = 'id,input,expected,tags,critical\n1,"Café, for dogs",0742,a|b,\n2,"Say ""hi""\nagain",NO,,TRUE\n'
YAML = """\
- {id: 1, input: "Café, for dogs", expected: 0742, tags: [a, b]}
- id: 2
  input: |-
    Say "hi"
    again
  expected: NO
  critical: yes
"""


def load(name, content, columns=None):
    source = {"configMapKeyRef": {"name": "unused", "key": "unused"}, "columns": columns or {}}
    content = content.encode() if isinstance(content, str) else content
    return build_suite(EvalSetSpec(checks=CHECKS, casesFrom=[source]), {}, cases_override={name: content})


def cases(*arguments):
    return [case.model_dump(exclude_defaults=True) for case in load(*arguments).cases]


def short(value):
    return str(value)[:30]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.jsonl", JSONL),
        ("f.JSONL", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n")),
        ("f.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)),
        ("f.json", json.dumps(ROWS, indent=2)),
        ("f.json", json.dumps({"cases": ROWS})),
        ("f.yaml", YAML),
        ("f.yml", f"---\ncases:\n{YAML}---\n"),
        ("f.csv", CSV),
        ("f.csv", CSV.replace("\n", "\r")),
        ("f.csv", "\ufeffGolden set,,,,\nBy support, in May\n,,,,\n" + CSV + ",,,,\n\n"),
        ("f.csv", "sep=;\n" + re.sub(",(?! )", ";", CSV)),
        ("f.tsv", re.sub(",(?! )", "\t", CSV)),
        ("f.csv", CSV.replace("id,input,expected", "ID, Input ,EXPECTED").replace("0742", " 0742 ")),
    ],
    ids=short,
)
def test_every_form_gives_the_same_cases(name, content):
    assert cases(name, content) == [
        {"id": "1", "input": "Café, for dogs", "data": {"expected": "0742"}, "tags": ["a", "b"]},
        {"id": "2", "input": 'Say "hi"\nagain', "data": {"expected": "NO"}, "critical": True},
    ]


def test_columns_map_a_teams_own_names():
    columns = {"id": "Ticket", "input": "customer text", "expected": "label", "tags": "label"}
    assert cases("f.csv", "id,Ticket,Customer Text,Label,note\n9,T-1,Hello,greet,n\n", columns) == [
        {"id": "T-1", "input": "Hello", "tags": ["greet"], "data": {"expected": "greet", "note": "n"}}
    ]
    with pytest.raises(Problem, match="has no column must_pass"):
        load("f.jsonl", JSONL, {"critical": "must_pass"})


def test_a_made_up_id_does_not_depend_on_order_or_format():
    first = load("f.csv", "input,expected\na,1\nb,2\n")
    second = load("g.yaml", "- {input: b, expected: '2'}\n- {expected: '1', input: a}")
    assert [case.id for case in first.cases] == [case.id for case in reversed(second.cases)]
    assert summarize(first).digest == summarize(second).digest


def test_yaml_anchors_and_merges():
    text = "- &first {id: a, input: x, expected: y}\n- {<<: *first, id: b, input: z}"
    assert cases("f.yaml", text)[1] == {"id": "b", "input": "z", "data": {"expected": "y"}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.jsonl", JSONL + "\n{broken", "line 4: not valid JSON"),
        ("f.jsonl", JSONL + "[]", "line 3: each line must be one JSON object"),
        ("f.jsonl", JSONL.replace("}\n", "}", 1), "line 1: text follows the case"),
        ("f.jsonl", '{"input": "a", "input": "b"}', "line 1: an object has the same key twice"),
        ("f.jsonl", '{"input": "a", "Input": "b"}', "line 1: two columns stand for input: input and Input"),
        ("f.jsonl", '{"input": NaN}', "line 1: a number is not finite"),
        ("f.jsonl", '{"input": "\\ud800"}', "line 1: a text has half of a surrogate pair"),
        ("f.jsonl", '{"input": ' + "9" * 400 + "}", "line 1: a number is too large"),
        ("f.jsonl", '{"input": ' + "[" * 100_000, "line 1: values are nested"),
        ("f.jsonl", '{"input": ' + "[" * 99 + "]" * 99 + "}", "line 1: values are nested"),
        ("f.jsonl", '{"input": "a", "checks": [{"type": "x"}]}', "line 1: unknown check type x"),
        ("f.jsonl", '{"input": "a", "critcal": true}', "line 1: is the column critcal meant to be critical"),
        ("f.json", json.dumps([ROWS[0], {"input": "a"}], indent=1), "line 11: exact_match: valueFrom"),
        ("f.json", json.dumps(ROWS)[:-1], "line 1: expected a comma"),
        ("f.json", json.dumps(ROWS) + "\n[]", "line 1: expected a comma"),
        ("f.json", JSONL, "line 1: expected a list of cases"),
        ("f.yaml", YAML + "  input: again", "line 8: a mapping has the same key twice"),
        ("f.yaml", YAML + "- text", "line 8: a case must be a mapping"),
        ("f.yaml", YAML + "- input: a: b", "line 8: not valid YAML"),
        ("f.yaml", YAML + "- input: \x07", "line 8: not valid YAML"),
        ("f.yaml", "- input: !!python/name:os.getcwd", "line 1: YAML tags"),
        ("f.yaml", "- &a {input: *a}", "line 1: an alias names no finished anchor"),
        ("f.yaml", "[" * 99, "line 1: values are nested"),
        ("f.yaml", "[" * 100_000, "line 1: "),
        ("f.csv", f"```csv\n{CSV}```", "line 1: remove the Markdown fence"),
        ("f.csv", CSV + "3,a, b,c,d,no", "line 5: the row has 6 cells"),
        ("f.csv", CSV + "3,a,b", "line 5: the row has 3 cells"),
        ("f.csv", CSV + '3,"a,b,,\n4,a,b,,', "line 5: a quoted cell is not closed"),
        ("f.csv", CSV + "3,a,,,", "line 5: exact_match: valueFrom names the column expected"),
        ("f.csv", CSV + "3,a,b,,maybe", "line 5: critical"),
        ("f.csv", CSV + CSV, "line 5: the header is repeated"),
        ("f.csv", "input,Input\na,b", "line 1: the header has the column Input twice"),
        ("f.csv", "text,expected\na,b", "line 2: the case has no input"),
        ("f.csv", "input,expected\na,b\na,b", "line 3 asks the same as f.csv line 2"),
        ("f.csv", CSV.encode("cp1252"), "line 2: the file is not UTF-8"),
        ("f.csv", "input,expected\na,b".encode("utf-16-le"), "line 1: the file has a NUL byte"),
        ("f.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-4], "is a damaged or incomplete gzip file"),
    ],
    ids=short,
)
def test_a_bad_row_is_named_by_file_and_line(name, content, message):
    with pytest.raises(Problem, match=re.escape(f"{name} {message}")) as raised:
        load(name, content)
    assert raised.value.reason == "EvalSetInvalid"


def table(count):
    return "input,expected\n" + "".join(f"q{number},a\n" for number in range(count))


def alias_bomb(leaf):
    levels = [f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]" for n in range(12)]
    return "\n".join([f"- k0: &k0 {leaf}", *levels])


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("f.csv", lambda: table(10_001), "10,000 cases"),
        ("f.jsonl.gz", lambda: gzip.compress(b" " * (1 << 20)) * 1000, "64 MiB"),
        ("f.json", lambda: '[{"input": [' + "[]," * 1_100_000, "2,000,000 values"),
        ("f.yaml", lambda: alias_bomb("x" * 1000), "64 MiB"),
        ("f.yaml", lambda: alias_bomb("[]"), "2,000,000 values"),
    ],
)
def test_past_a_limit(name, content, limit):
    with pytest.raises(Problem, match=limit) as raised:
        load(name, content())
    assert raised.value.reason == "CasesTooLarge"


def test_at_the_limit():
    assert len(load("f.csv", table(10_000)).cases) == 10_000


SAMPLES = {"f.csv": CSV, "f.jsonl": JSONL, "f.json": json.dumps(ROWS), "f.yaml": YAML}
EDITS = st.lists(
    st.tuples(st.integers(0, 200), st.text("\"'{}[]:,;\n\t -&*!?<%|\\1eé", max_size=3)), max_size=3
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(list(SAMPLES)), EDITS)
def test_a_damaged_file_gives_a_problem_or_a_suite_that_can_be_sent(name, edits):
    text = SAMPLES[name]
    for at, noise in edits:
        text = text[:at] + noise + text[at + 1 :]
    try:
        suite = load(name, text)
    except Problem as problem:
        assert name in problem.message
    else:
        assert ResolvedEvalSet.model_validate_json(suite.model_dump_json()) == suite


def noisy_table(count):
    noise = random.Random(1)
    rows = (f"{noise.randbytes(100).hex()},0742,{'yes' if n == 0 else ''}\n" for n in range(count))
    return "Text,expected,Must\n" + "".join(rows)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("Text;expected;Must\r\nCafé \x85\u2028 <b>;0742;\r\n", ["cases.csv"]),
        (f"Text,expected,Must\n{'<' * 60_000},a,\n", ["cases.csv.gz"]),
        (noisy_table(2500), ["cases.jsonl.gz"] * 2),
    ],
    ids=["as it is", "gzipped", "split"],
)
def test_pack_keeps_the_digest_and_fits_client_side_apply(tmp_path, content, keys):
    (path := tmp_path / "Golden Set.csv").write_bytes(content.encode())
    options = ["-n", "team", "--column", "input=Text", "--column", "critical=Must"]
    printed = CliRunner().invoke(main, ["cases", "pack", str(path), *options]).stdout
    sources = yaml.safe_load(re.sub("(?m)^# ", "", printed.partition("---\n")[0]))
    files = {}
    for config_map in yaml.safe_load_all(printed):
        metadata = config_map["metadata"]
        assert metadata["name"].startswith("golden-set") and metadata["namespace"] == "team"
        assert "tiergate.dev/cases" in metadata["labels"]
        assert len(json.dumps(config_map).replace("<", "\\u003c")) < 256 * 1024
        files |= {(metadata["name"], key): data for key, data in files_of(config_map).items()}
    assert [key for _, key in files] == keys
    packed = build_suite(EvalSetSpec(checks=CHECKS, **sources), files)
    assert summarize(packed) == summarize(load("f.csv", content, {"input": "Text", "critical": "Must"}))


def test_pack_names_a_bad_row_and_prints_nothing(tmp_path):
    (path := tmp_path / "f.jsonl").write_text(JSONL + "{")
    result = CliRunner().invoke(main, ["cases", "pack", str(path)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "f.jsonl line 3" in result.stderr
