"""Runs as JUnit XML. It has a failure or an error exactly when the result is not Passed."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.cli.commands.eval.output import Printed
from tiergate.cli.ui.terminal import escape
from tiergate.evals.exchange.report import CaseOutcome, Report, is_pass
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.messages import cause
from tiergate.local.running import LocalRun


def junit_xml(result: Printed, runs: list[LocalRun]) -> bytes:
    root = Element("testsuites", name="tiergate")
    for run in runs:
        _add_suite(root, run.plan, run.report, run.verdict)
    if result.phase == Phase.ERROR and not any(run.verdict.phase == Phase.ERROR for run in runs):
        eval_set = SubElement(root, "testsuite", name="tiergate", tests="1", errors="1")
        test = SubElement(eval_set, "testcase", classname="tiergate", name="every run starts")
        SubElement(test, "error", type=result.reason, message=escape(result.message))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add_suite(root: Element, run_input: RunInput, report: Report, verdict: Verdict) -> None:
    name = escape(f"{run_input.namespace}.{run_input.agent}")
    eval_set = SubElement(root, "testsuite", name=f"{name} on {run_input.candidate.placement.tier}")
    passed = verdict.phase == Phase.PASSED

    gate = SubElement(eval_set, "testcase", classname=f"{name}.gate", name=run_input.suite.gate.rule)
    if passed:
        SubElement(gate, "system-out").text = escape(verdict.message)
    else:
        tag = "error" if verdict.phase == Phase.ERROR else "failure"
        SubElement(gate, tag, type=verdict.reason, message=escape(f"{verdict.phase}: {verdict.message}"))

    outcomes = {outcome.id: outcome for outcome in report.candidate.outcomes}
    for case in run_input.suite.cases:
        test = SubElement(eval_set, "testcase", classname=name, name=escape(case.id))
        outcome = outcomes.get(case.id)
        if outcome and outcome.seconds is not None:
            test.set("time", f"{outcome.seconds:.3f}")
        if outcome is None:
            SubElement(test, "skipped", message="not asked: the run stopped first")
        elif is_pass(outcome):
            continue
        elif passed:
            message = f"failed, within what the rule allows: {cause(outcome)}"
            SubElement(test, "skipped", message=escape(message)).text = _details(outcome)
        else:
            tag = "error" if outcome.result == "Error" else "failure"
            SubElement(test, tag, message=escape(cause(outcome))).text = _details(outcome)

    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for attribute, path in counts.items():
        eval_set.set(attribute, str(len(eval_set.findall(path))))


def _details(outcome: CaseOutcome) -> str:
    lines = [f"{check.type}: {check.detail or check.reason}" for check in outcome.checks if not check.passed]
    # XML cannot hold most control characters, even as entities.
    return "\n".join(map(escape, [*lines, f"reply: {outcome.excerpt}"]))
