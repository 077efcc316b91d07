"""What eval, report and verify say of a comparison with references."""

import pytest

from dev.testbed.runner_stub import completion
from tests.unit.runner.test_agreement import GATE, UNFIT, World, knowing, log_of, logged, reworded, wrong
from tiergate.cli.commands.eval.output import result_of
from tiergate.cli.commands.plan.summary import calls_of_run
from tiergate.cli.report.saved import local_report, saved_view
from tiergate.cli.report.text import blocks
from tiergate.cli.ui.output import as_text
from tiergate.local.running import LocalRun

WHOLE_SET = GATE | {"sequential": False}


async def shown(world, cases=None, **options):
    """The JSON of eval, the view of its saved report, and the text of each."""
    verdict = await world.run(cases, **options)
    run = LocalRun(world.input, world.report, verdict)
    result, view = result_of(run), saved_view(local_report(run).model_dump_json().encode())
    return result.to_json(), view, [result.as_text(), as_text(blocks(view, None))]


def tags(n):
    return ["de"] if n < 40 else ["long", "en"] if n < 46 else ["en"]


async def test_a_pass_names_its_counts_its_judge_and_what_it_assumes():
    def judge(n, a, b):
        better = [side for side, it in (("A", a), ("B", b)) if it["reply"] == "Better."]
        return better[0] if better else knowing()(n, a, b)

    answers = {0: wrong, 1: lambda _: "Better.", 2: reworded, 3: reworded}
    world = World(lambda n: answers.get(n, logged)(n), judge=judge)
    output, view, texts = await shown(world, gate=WHOLE_SET)
    counts = {"same": 196, "wins": 1, "ties": 2, "losses": 1, "unjudged": 0}
    assert output["agreementScore"].items() >= counts.items()
    assert output["judge"].items() >= {"model": "large", "skill": 1, "fit": True}.items()
    assert (output["baseline"]["logged"], output["baseline"]["calls"]) == (True, 0)
    assert view.counts == {"Regressed": 1, "Improved": 1, "Passed": 198}
    assert (view.cases[0].reference, view.cases[0].candidate.excerpt) == (logged(0), wrong(0))
    for text in texts:
        assert "196 the same, 1 won, 2 tied, 1 lost" in text and "large (t), skill 1.00" in text
        assert "baseline (the log)" in text and "The baseline is the log: large wrote" in text
        assert "less than 10% of the requests; it assumes" in text and "at least half as well" in text
        assert text.index(logged(0)) < text.index(wrong(0)) < text.index("It is so.")


async def test_a_difference_that_nobody_judged_is_no_regression():
    output, view, texts = await shown(World(reworded, judge=UNFIT["says equal"]), log_of(20))
    assert (output["reason"], output["shows"], view.counts) == ("NotJudged", None, {"Unjudged": 20})
    for text in texts:
        assert "0 lost, 20 different and not judged" in text and "skill 0.00, unfit" in text
        assert "regressed" not in text.lower()


async def test_each_slice_has_its_interval_and_state_and_a_top_up_counts_for_its_tag_alone():
    cases = log_of(400, tags=tags)
    cases[0] |= {"tags": ["de", "en"], "topUp": "de"}
    world = World(lambda n: wrong(n) if n < 16 else logged(n))
    output, view, texts = await shown(world, cases, gate=WHOLE_SET | {"margin": 0.15})
    assert "on the tag de" in output["message"]
    assert output["slices"] == view.to_json()["slices"]
    assert [(it.tag, it.state, it.cases, it.lost) for it in view.slices] == [
        ("de", "Worse", 40, 16),
        ("long", "Unknown", 6, 0),
        ("en", "NotShownWorse", 360, 0),
    ]
    assert {tag.name: tag.cases for tag in view.tags} == {"de": 40, "long": 6, "en": 360}
    bounds = view.slices[0].difference
    for said in (output["message"], *(text.partition("SLICE")[2] for text in texts)):
        assert f"{bounds.lower * 100:+.1f} to {bounds.upper * 100:+.1f}" in said


async def test_after_an_early_pass_a_slice_has_the_cases_that_the_verdict_looked_at():
    output, view, _ = await shown(World(logged), log_of(600, tags=lambda n: ["de"] if n < 40 else []))
    assert (output["phase"], output["setSize"]) == ("Passed", 600)
    assert [(it.tag, it.cases, it.state) for it in view.slices] == [("de", 30, "NotShownWorse")]


@pytest.mark.parametrize(("author", "reference"), [("large", logged(0)), ("small", None)])
async def test_a_lapse_is_shown_beside_the_log_only_if_that_was_its_reference(author, reference):
    world = World(lambda n: logged(n) if n else completion("", model="small"))
    _, view, texts = await shown(world, log_of(20, by=author))
    assert (view.cases[0].change, view.cases[0].reference) == ("Regressed", reference)
    assert all(("fresh answers of large" in text) == (author == "small") for text in texts)


@pytest.mark.parametrize("author", ["large", "small", None])
async def test_the_planned_calls_are_those_of_a_run_with_no_difference_and_with_nothing_else(author):
    same, other = World(logged), World(reworded, large=logged if author else reworded)
    for world in (same, other):
        await world.run(log_of(20, by=author), gate=WHOLE_SET)
    assert calls_of_run(same.input) == (same.calls.total(), other.calls.total())
