"""The readers, on files that the real tools wrote: see dev/record_harnesses.py."""

import json
import os
import re

import pytest

from dev.record_harnesses import DOCUMENTED, FIXTURES, PAGE
from tiergate.api.problem import Problem
from tiergate.runner.harness.results import MAX_BYTES, read_results
from tiergate.runner.harness.results.base import lapse_mark

PASS = '{"id": "a", "outcome": "pass"}\n'


def recorded(tool, name="two-right", pattern="*.json"):
    [path] = (FIXTURES / tool / name).glob(pattern)
    return path


def results(path, format_, metric=None):
    return {outcome.id: outcome.result for outcome in read_results(path, format_, metric)}


def refusal(path, format_="JSONL", metric=None):
    with pytest.raises(Problem) as raised:
        read_results(path, format_, metric)
    assert raised.value.reason == "SamplesInvalid"
    return raised.value.message


@pytest.fixture
def edited(tmp_path):
    def edited(tool, edit):
        document = json.loads(recorded(tool).read_text())
        edit(document)
        (tmp_path / "a_b.json").write_text(json.dumps(document))
        return tmp_path

    return edited


@pytest.mark.parametrize(
    ("tool", "own_rate", "failed"),
    [
        ("promptfoo", lambda file: file["results"]["stats"]["successes"] / 3, "test-2 australia"),
        (
            "inspect",
            lambda f: f["results"]["scores"][0]["metrics"]["accuracy"]["value"],
            "capitals/australia",
        ),
        ("lm-eval", lambda file: file["results"]["capitals"]["exact_match,none"], "capitals/2"),
    ],
)
def test_the_pass_count_is_the_tools_own(tool, own_rate, failed):
    outcomes = read_results(FIXTURES / tool / "two-right", DOCUMENTED[tool]["format"])
    passed = [outcome for outcome in outcomes if outcome.result == "Pass"]
    assert len(passed) / len(outcomes) == pytest.approx(own_rate(json.loads(recorded(tool).read_text())))
    [wrong] = [outcome for outcome in outcomes if outcome not in passed]
    assert (wrong.id, wrong.result, wrong.excerpt, wrong.critical) == (failed, "Fail", "Sydney", True)
    assert len(passed) == 2 and not any(outcome.critical for outcome in passed)
    assert "Sydney" not in wrong.reason and "Canberra" not in wrong.reason


def test_an_errored_sample_is_no_failure_and_repeats_are_one_sample():
    assert results(recorded("promptfoo", "repeated-with-error"), "Promptfoo") == {
        "test-0 france": "Pass",
        "test-1 japan": "Error",
        "test-2 australia": "Fail",
    }
    assert results(recorded("inspect", "with-error"), "Inspect")["capitals/japan"] == "Error"


@pytest.mark.parametrize(
    "score",
    [
        {"value": float("nan")},
        {"value": None},
        {"value": "I", "explanation": "Grade not found in model output: Looks fine."},
    ],
)
def test_a_sample_that_inspect_could_not_grade_is_an_error(edited, score):
    def ungrade(log):
        scores = log["samples"][0]["scores"]
        scores.update(dict.fromkeys(scores, score))

    found = results(edited("inspect", ungrade), "Inspect")
    assert (len(found), list(found.values()).count("Error")) == (3, 1)


@pytest.mark.parametrize("row", [0, 2])  # One passed, and one failed.
@pytest.mark.parametrize(
    "mark",
    [{"metadata": {"graderError": True}}, {"reason": "Could not extract JSON from llm-rubric response"}],
)
def test_a_sample_that_promptfoo_could_not_grade_is_an_error(edited, row, mark):
    def ungrade(file):
        parts = file["results"]["results"][row]["gradingResult"]["componentResults"]
        parts.append({"pass": False, "componentResults": [{"pass": False, **mark}]})

    assert list(results(edited("promptfoo", ungrade), "Promptfoo").values())[row] == "Error"


def test_an_inspect_run_that_an_error_stopped_is_worth_another(edited):
    with pytest.raises(Problem) as raised:
        read_results(edited("inspect", lambda log: log.update(status="error")), "Inspect")
    assert raised.value.reason == "HarnessError"


@pytest.mark.parametrize("outcome", ["error", "pass"])
def test_a_sample_that_quotes_the_proxys_word_of_a_lapse_fails(tmp_path, outcome):
    line = {"id": "a", "outcome": outcome, "output": f"400: {lapse_mark('TooLong')}"}
    (tmp_path / "a.jsonl").write_text(json.dumps(line))
    [found] = read_results(tmp_path, "JSONL")
    assert (found.result, found.lapse) == ("Fail", "TooLong")


def test_a_promptfoo_test_without_assertions_is_no_pass(edited):
    path = edited("promptfoo", lambda f: f["results"]["results"][0]["gradingResult"].pop("componentResults"))
    assert results(path, "Promptfoo")["test-0 france"] == "Error"


@pytest.mark.parametrize(
    ("tool", "edit", "said"),
    [
        ("promptfoo", lambda file: file["results"]["results"].pop(), "counts 3 results and holds 2"),
        ("inspect", lambda file: file["samples"].pop(0), "counts 3 samples and holds 2"),
        ("inspect", lambda file: file.update(status="cancelled"), "its status is cancelled"),
        ("inspect", lambda file: file["samples"][0].update(id="france"), "capitals/france is there twice"),
        (
            "inspect",
            lambda file: file["samples"][0]["scores"]["includes"].update(value=0.5),
            "neither 0 nor 1",
        ),
    ],
)
def test_partial_or_unclear_results_are_refused(edited, tool, edit, said):
    assert said in refusal(edited(tool, edit), DOCUMENTED[tool]["format"])


def test_every_epoch_and_every_scorer_must_pass_unless_one_is_chosen(edited):
    def edit(file):
        australia, france, japan = file["samples"]
        australia.update(id="france", epoch=2)
        for sample, value in ((australia, "C"), (france, "C"), (japan, "P")):
            sample["scores"]["style"] = {"value": value}

    path = edited("inspect", edit)
    assert results(path, "Inspect") == {"capitals/france": "Fail", "capitals/japan": "Fail"}
    assert results(path, "Inspect", "includes") == {"capitals/france": "Fail", "capitals/japan": "Pass"}
    assert "no sample has the score typo" in refusal(path, "Inspect", "typo")


def test_an_lm_eval_metric_can_name_its_filter(tmp_path):
    source = recorded("lm-eval", pattern="samples_*")
    row = json.loads(source.read_text().splitlines()[0]) | {"metrics": ["exact_match", "f1"], "f1": 0.4}
    rows = [row, row | {"filter": "strict", "exact_match": 0.0}]
    (tmp_path / source.name).write_text("\n".join(map(json.dumps, rows)))
    assert "the score f1 is neither" in refusal(tmp_path, "LmEval")
    assert results(tmp_path, "LmEval", "exact_match") == {"capitals/0": "Fail"}
    assert results(tmp_path, "LmEval", "exact_match,none") == {"capitals/0": "Pass"}
    assert "no sample has the metric acc" in refusal(tmp_path, "LmEval", "acc")


def test_the_documented_jsonl_is_read_as_windows_saves_it(tmp_path):
    text = re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1]
    (tmp_path / "r.jsonl").write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert results(tmp_path, "JSONL") == {"charged-twice": "Pass", "stolen-account": "Fail", "3": "Error"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PASS * 2, "the sample a is there twice"),
        (PASS + '{"id": "b", "outc', "line 2: Invalid JSON"),
        ('{"id": "a", "outcome": true}', "line 1: outcome"),
        ('{"id": "a\\u001b[2J", "outcome": "pass"}', "printable"),
        ("[" * 100_000, "line 1"),
        ("".join(f'{{"id": {n}, "outcome": "pass"}}\n' for n in range(10_001)), "more than 10,000 samples"),
    ],
    ids=range(6),
)
def test_bad_lines_are_named(tmp_path, text, said):
    (tmp_path / "r.jsonl").write_text(text)
    assert said in refusal(tmp_path)


def test_no_link_is_followed_no_pipe_is_read_and_size_is_bounded(tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "r.jsonl").write_text(PASS)
    (folder := tmp_path / "results").mkdir()
    (folder / "inner").symlink_to(private)
    assert results(folder, "JSONL") == {}
    assert "it is a link" in refusal(folder / "inner")

    file = folder / "r.jsonl"
    file.symlink_to(private / "r.jsonl")
    assert "it is a link" in refusal(folder)
    file.unlink()
    os.mkfifo(file)
    assert "not a plain file" in refusal(folder)
    file.unlink()
    file.touch()
    os.truncate(file, MAX_BYTES + 1)
    assert "over the limit of 64 MiB" in refusal(folder)


def test_a_binary_inspect_log_says_how_to_convert_it(tmp_path):
    (tmp_path / "log.eval").write_bytes(b"PK")
    assert "--log-format json" in refusal(tmp_path, "Inspect")
