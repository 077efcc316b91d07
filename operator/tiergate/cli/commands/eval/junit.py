"""Runs as JUnit XML. It has a failure or an error exactly when the result is not Passed."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.cli.commands.eval.output import Printed
from tiergate.cli.ui.terminal import escape
from tiergate.evals.exchange.report import CaseOutcome, Report, is_pass
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.messages import cause
from tiergate.local.running import Judged


def junit_xml(result: Printed, runs: list[Judged]) -> bytes:
    root = Element("testsuites", name="tiergate")
    for run in runs:
        _add_suite(root, run.plan, run.report, run.verdict)
    if result.phase == Phase.ERROR and not any(run.verdict.phase == Phase.ERROR for run in runs):
        suite = SubElement(root, "testsuite", name="tiergate", tests="1", errors="1")
        test = SubElement(suite, "testcase", classname="tiergate", name="every run starts")
        SubElement(test, "error", type=result.reason, message=escape(result.message))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add_suite(root: Element, plan: RunInput, report: Report, verdict: Verdict) -> None:
    name = escape(f"{plan.namespace}.{plan.agent}")
    suite = SubElement(root, "testsuite", name=f"{name} on {plan.candidate.placement.tier}")
    passed = verdict.phase == Phase.PASSED

    gate = SubElement(suite, "testcase", classname=f"{name}.gate", name=plan.suite.gate.rule)
    if passed:
        SubElement(gate, "system-out").text = escape(verdict.message)
    else:
        tag = "error" if verdict.phase == Phase.ERROR else "failure"
        SubElement(gate, tag, type=verdict.reason, message=escape(f"{verdict.phase}: {verdict.message}"))

    outcomes = {outcome.id: outcome for outcome in report.candidate.outcomes}
    for case in plan.suite.cases:
        test = SubElement(suite, "testcase", classname=name, name=escape(case.id))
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
        suite.set(attribute, str(len(suite.findall(path))))


def _details(outcome: CaseOutcome) -> str:
    lines = [f"{check.type}: {check.detail or check.reason}" for check in outcome.checks if not check.passed]
    # XML cannot hold most control characters, even as entities.
    return "\n".join(map(escape, [*lines, f"reply: {outcome.excerpt}"]))
