"""The HTML report in headless Chromium. It needs no cluster: `tiergate eval` writes the pages."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from dev.testbed.plugin import BIN
from dev.testbed.processes import run
from dev.testbed.scripted_models import Response, ScriptedModels
from tests.unit.runner.test_agreement import World, log_of, logged, wrong
from tiergate.api.catalog import Placement
from tiergate.api.parts.verdict import Verdict
from tiergate.cli.report.page import page as html_of
from tiergate.cli.report.saved import local_report, view_of_local
from tiergate.cli.report.view import About, EvalSetUsed, view_of_run
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report
from tiergate.local.running import LocalRun

MARKUP = "</script><!--<script><img src=x onerror=\"document.title='run'\">$style &amp;"
ID, TAG = f"id {MARKUP}", '"><svg onload=alert(1)>'


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    def evaluate(cases, candidate, rule="NonInferiority"):
        folder = tmp_path_factory.mktemp("page")
        with ScriptedModels() as server:
            server.script("large", lambda body: "no" if asked(body) in ("q1", "q2") else "yes")
            server.script("<i>small</i>", candidate)
            models = {"premium": "large", "value": "<i>small</i>"}
            specs = {
                ("TierCatalog", "default"): {
                    "endpoints": [{"name": "e", "url": server.url, "maxRetries": 0}],
                    "tiers": [{"name": t, "endpoint": "e", "model": m} for t, m in models.items()],
                },
                ("EvalSet", "agent"): {
                    "checks": [{"type": "contains", "value": "yes"}, {"type": "regex", "pattern": "^[a-z]"}],
                    "gate": {"rule": rule},
                },
            }
            manifests = [
                {
                    "apiVersion": "tiergate.dev/v1alpha1",
                    "kind": kind,
                    "metadata": {"name": name},
                    "spec": spec,
                }
                for (kind, name), spec in specs.items()
            ]
            (folder / "cases.json").write_text(json.dumps(cases))
            args = ["eval", "agent", "-f", "-", "--from", "premium", "--to", "value"]
            args += ["--cases", str(folder / "cases.json"), "--html", str(folder / "report.html")]
            done = run([BIN / "tiergate", *args], input=yaml.safe_dump_all(manifests), check=False)
        assert done.stderr == ""
        return folder / "report.html"

    return evaluate


def asked(body):
    return body["messages"][-1]["content"]


def numbered(count):
    return [{"id": f"c{n}", "input": f"q{n}", "tags": ["odd" if n % 2 else "even"]} for n in range(count)]


@pytest.fixture(scope="module")
def report(evaluate):
    cases = [*numbered(8), {"id": ID, "input": MARKUP, "tags": [TAG], "critical": True}]
    replies = {"q2": "no", "q5": "no", MARKUP: f"{MARKUP}\u202eevil"}
    return evaluate(cases, lambda body: replies.get(asked(body), "yes"))


@pytest.fixture
def visit(browser):
    """Fails the test if the page makes a request, or logs an error such as a breach of its policy."""
    page, faults = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def visit(file):
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert faults == []


def test_markup_stays_text(visit, report):
    page = visit(report)
    first = page.locator("tbody tr").first
    expect(first.locator(".id")).to_have_text(ID)
    expect(first.locator(".tag")).to_have_text(TAG)
    expect(first.locator("pre")).to_have_text([MARKUP, "yes", f"{MARKUP}\\u202eevil"])
    expect(page.locator("th").last).to_contain_text("<i>small</i>")
    expect(page.locator("img, i, [onload]")).to_have_count(0)
    assert page.title() == "Failed: agent · tiergate"


def test_the_policy_stops_a_script_and_a_request_that_got_in(browser, report, tmp_path):
    intruder = '<script>document.body.id = "run"</script><img src="data:image/svg+xml,<svg/>">'
    (tmp_path / "edited.html").write_text(report.read_text().replace("<main>", f"<main>{intruder}"))
    page, logged = browser.new_page(), []
    page.on("console", lambda message: logged.append(message.text))
    page.goto((tmp_path / "edited.html").as_uri())
    expect(page.locator("tbody tr")).to_have_count(9)
    assert page.locator("body").get_attribute("id") is None
    assert sum("Content Security Policy" in line for line in logged) == 2
    page.close()


def test_regressions_come_first_and_the_filters_combine(visit, report):
    page = visit(report)
    ids = page.locator(".id")
    expect(ids).to_have_text([ID, "c5", "c2", "c1", "c0", "c3", "c4", "c6", "c7"])
    page.get_by_role("button", name="Regressed").click()
    expect(ids).to_have_text([ID, "c5"])
    page.get_by_label("Tag", exact=True).select_option(label="odd")
    expect(ids).to_have_text(["c5"])
    page.get_by_label("Critical").check()
    expect(page.get_by_role("status")).to_have_text("No case matches.")
    for narrow, expected in [
        (lambda: page.get_by_label("Search").fill("ONERROR"), [ID]),
        (lambda: page.get_by_label("Failed check").select_option(label="Fails contains"), [ID, "c5", "c2"]),
        (lambda: page.locator(".group", has_text="even").click(), ["c2", "c0", "c4", "c6"]),
    ]:
        page.get_by_role("button", name="Clear filters").click()
        narrow()
        expect(ids).to_have_text(expected)


def test_the_plot_shows_the_intervals_in_both_schemes(visit, report):
    page = visit(report)
    expect(page.locator("svg .value")).to_contain_text(["45.3% to 93.7%", "35.4% to 87.9%", " to +"])
    baseline, candidate, difference = (bar.bounding_box() for bar in page.locator("svg .range").all())
    assert candidate["x"] < baseline["x"] < candidate["x"] + candidate["width"]
    assert difference["x"] < page.locator("svg .margin").bounding_box()["x"]
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")


def test_a_run_that_stopped_shows_no_rate(visit, evaluate):
    page = visit(evaluate(numbered(40), lambda _: Response(401, MARKUP), "AllPass"))
    expect(page.locator("#figures strong").first).to_have_text("Incomplete")
    expect(page.locator("svg, img")).to_have_count(0)
    expect(page.locator("tbody tr").last).to_contain_text("Not asked")


def test_a_loss_stands_beside_its_reference_under_the_judge_and_the_slices(visit, tmp_path):
    world = World(lambda n: wrong(n) if n >= 34 else logged(n))
    cases = log_of(40, tags=lambda n: [TAG] if n >= 34 else ["en"])
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        verdict = pool.submit(asyncio.run, world.run(cases, gate={"rule": "NonInferiority"})).result()
    view = view_of_local(local_report(LocalRun(world.input, world.report, verdict)))
    (tmp_path / "report.html").write_bytes(html_of(view))
    page = visit(tmp_path / "report.html")
    expect(page.locator("#figures strong")).to_contain_text(["0 · 0 · 6", "Skill 1.00"])
    first = page.locator("tbody tr").first
    expect(first.locator("pre")).to_have_text(["q34", logged(34), wrong(34)])
    expect(first.locator(".cause")).to_contain_text("It is so.")
    expect(page.locator(".slice .badge")).to_have_text(["Worse", "Not shown worse"])
    page.locator(".slice", has_text=TAG).click()
    expect(page.locator("tbody tr")).to_have_count(6)


def test_ten_thousand_cases_are_paged_and_searched(visit, tmp_path):
    placement = Placement(catalog="c", tier="t", endpoint="e", model="m")

    def side(failing):
        outcomes = [
            CaseOutcome(
                id=f"c{n}", result="Fail" if n == failing else "Pass", excerpt=f"q{n}", tags=[f"t{n % 500}"]
            )
            for n in range(10_000)
        ]
        return Measurement(placement=placement, measured_at="2026-03-01T00:00:00Z", outcomes=outcomes)

    report = Report(run_id="r", digest="d", candidate=side(9876), baseline=side(None))
    about = About(namespace="n", agent="a", run="r", at="", eval_set=EvalSetUsed(rule="AllPass", digest="d"))
    verdict = Verdict(phase="Failed", reason="CasesFailed", message="1 case failed")
    (tmp_path / "report.html").write_bytes(
        html_of(view_of_run(about, verdict, (placement, placement), report, None))
    )
    page = visit(tmp_path / "report.html")
    expect(page.locator(".id").first).to_have_text("c9876")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("status")).to_have_text("101 to 200 of 10,000")
    expect(page.locator("tbody tr")).to_have_count(100)
    page.get_by_label("Search").fill("q9999")
    expect(page.locator(".id")).to_have_text(["c9999"])
