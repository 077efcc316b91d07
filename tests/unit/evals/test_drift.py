import itertools
import json
import random
from math import log

import pytest
from click.testing import CliRunner

from tiergate.api.evalset import Drift
from tiergate.cli.main import main
from tiergate.evals.verdict.drift import measure, most_with

A, B = ["search", "answer"], ["answer"]
JS = Drift(metric="JensenShannon")


def test_psi_and_its_largest_bucket():
    divergence = measure([A] * 50 + [B] * 50, [A] * 8 + [B] * 2, Drift())
    assert divergence.value == pytest.approx(0.3 * log(0.8 / 0.5) + 0.3 * log(0.5 / 0.2))
    assert divergence.drifted
    assert [(b.trajectory, b.before, b.after) for b in divergence.buckets] == [
        (("answer",), 0.5, 0.2),
        (("search", "answer"), 0.5, 0.8),
    ]


def test_jensen_shannon_runs_from_0_to_1():
    assert measure([A, B], [B, A] * 3, JS).value == 0
    assert measure([A], [A, B], JS).value == pytest.approx(0.311278, abs=1e-6)
    assert measure([A], [A[::-1]], JS).value == 1


def test_one_new_trajectory_is_no_drift_but_a_whole_change_is():
    assert not measure([A] * 40, [A] * 39 + [B], Drift()).drifted
    assert measure([A], [B], Drift()).drifted


def drift(rows, *args):
    log = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
    return CliRunner().invoke(main, ["drift", "-", "--window", "10", *args], input=log)


def test_windows_are_compared_with_the_first_or_the_previous_and_the_tail_is_covered():
    rows = [A] * 20 + [B] * 15
    for against, expected in (("first", [False, True, True]), ("previous", [False, True, False])):
        result = drift(rows, "-o", "json", "--against", against)
        windows = json.loads(result.stdout)["windows"]
        assert result.exit_code == 1
        assert [w["drifted"] for w in windows] == expected
        assert [(w["firstLine"], w["lastLine"]) for w in windows] == [(11, 20), (21, 30), (26, 35)]


def test_every_way_to_write_a_trajectory_is_the_same():
    calls = [{"name": " search"}, {"type": "function", "function": {"name": "answer"}}]
    assert drift([A] * 10 + [{"calls": A}, {"calls": calls}] * 5, "--field", "calls").exit_code == 0


def test_tool_names_are_escaped():
    assert "\\x1b[2J\\nx 0% -> 100%" in drift([A] * 10 + [["\x1b[2J\nx"]] * 10).stdout


@pytest.mark.parametrize(
    ("rows", "args", "message"),
    [
        ([A] * 19, [], "the log has 19 trajectories, and two windows need 20"),
        ("", [], "the log has 0 trajectories"),
        ("[]\n\n[oops\n", [], "line 3: not JSON"),
        ([{"tools": A}], [], "line 1: no key trajectory"),
        ([{"trajectory": "search"}], [], "line 1: a trajectory is a list"),
        ([[{"tool": "search"}]], [], "line 1: a trajectory is a list"),
        ([A] * 20, ["--threshold", "nan"], "--threshold"),
    ],
)
def test_a_bad_log_is_one_line_and_exit_2(rows, args, message):
    result = drift(rows, *args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize("drift", [Drift(), JS])
def test_no_choice_for_the_unknown_trajectories_diverges_more_than_the_most(drift):
    rng, known = random.Random(1), [[], A, B]
    for _ in range(40):
        before, after = (rng.choices(known, [rng.random() for _ in known], k=size) for size in (17, 20))
        choices = itertools.combinations_with_replacement([*known, ["new"], ["newer"]], 3)
        largest = max(measure([*before, *choice], after, drift).value for choice in choices)
        assert most_with(3, before, after, drift) == pytest.approx(largest)


@pytest.mark.parametrize("metric", ["PSI", "JensenShannon"])
@pytest.mark.parametrize(("before", "after", "code"), [(0, 30, 1), (50, 73, 1), (50, 70, 0)])
def test_both_metrics_draw_the_line_at_about_the_same_shift_by_default(metric, before, after, code):
    rows = [row for count in (before, after) for row in [B] * count + [A] * (100 - count)]
    log_text = "\n".join(map(json.dumps, rows))
    assert CliRunner().invoke(main, ["drift", "-", "--metric", metric], input=log_text).exit_code == code
