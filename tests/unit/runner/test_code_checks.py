"""compile_pass and test_pass, run as `tiergate eval --run-code` runs them. tests/e2e has the container."""

import json
import re
import shutil
import textwrap
from pathlib import Path

import pytest
import yaml

from dev.testbed.runner_stub import KEY, SECRET, completion, plan_for, serving
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.parts.programs import Language
from tiergate.evals.checks.base import CheckFailed, Reply
from tiergate.evals.checks.code import CompilePass
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.runner.run import run_plan
from tiergate.runner.sidecars.local import LocalExecutor

PAGE = (Path(__file__).parents[3] / "docs/harnesses.md").read_text()
DOCUMENTED = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[-1])["policy"]["languages"]
PYTHON = {"name": "python"}
SHELL = {
    "name": "shell",
    "image": "shell",
    "file": "main.sh",
    "template": "set -e\n{{code}}\n{{tests}}\necho; echo {{proof}}\n",
    "compile": ["sh", "-n", "main.sh"],
    "test": ["sh", "main.sh"],
}
ADD = "def add(a, b):\n    return a + b\n"
EARLY = "the code exited before the tests had finished"


@pytest.fixture
def run(tmp_path):
    async def run(*replies, tests="assert add(1, 2) == 3", language=PYTHON):
        check = {"type": "test_pass", "tests": tests} if tests else {"type": "compile_pass"}
        async with serving(lambda seen: completion(replies[int(seen.question[1:])])) as stub:
            checks = [check | {"language": language["name"]}]
            plan = plan_for(
                stub.url, cases=len(replies), checks=checks, endpoint=SECRET, plan={"languages": [language]}
            )
            report = await run_plan(plan, keys={"gw": KEY}, boxes=lambda _: LocalExecutor(tmp_path))
        return (
            [outcome.reason for outcome in report.candidate.outcomes],
            compute_verdict(plan, report),
            stub.seen,
        )

    return run


async def test_code_fails_its_own_case_only(run, monkeypatch):
    monkeypatch.setenv("TIERGATE_API_KEY_GW", KEY)
    # Each excess has an end of its own, and would pass without its limit.
    programs = {
        "def add(a, b): return a - b": "the tests failed",
        "import sys; sys.exit(0)\n" + ADD: EARLY,
        "import os; print(*os.listdir(), open('driver.py').read()); os._exit(0)": EARLY,
        "kept = bytearray(300 * 2**20)\n" + ADD: "the code ran out of memory",
        "print('x' * 2**21)\n" + ADD: "the code printed more than 1 MiB",
        "open('big', 'wb').write(bytes(40 * 2**20))\n" + ADD: "the tests failed",
        "import os; assert not [v for v in os.environ if 'KEY' in v]\n" + ADD: "",
        ADD + "if __name__ == '__main__':\n    input()": "",
        "print('naïve', end='')\n" + ADD: "",
    }
    reasons, verdict, _ = await run(*programs)
    assert dict(zip(programs, reasons, strict=True)) == programs
    assert (verdict.phase, verdict.candidate.passed) == ("Failed", 3)


async def test_code_that_never_ends_is_stopped(run):
    reasons, _, _ = await run("sleep 600", "a=1", tests='[ "$a" ]', language=SHELL | {"timeoutSeconds": 2})
    assert reasons == ["the code did not finish within 2 s", ""]


@pytest.mark.parametrize(
    "tests",
    [
        "from solution import add\ndef test_add():\n    assert add(1, 2) == 3",
        "async def test_add():\n    assert add(1, 2) == 3",
        "class TestAdd:\n    def test_add(self):\n        assert add(1, 2) == 3",
        "import unittest\nclass Add(unittest.TestCase):\n    def test_add(self):\n"
        "        self.assertEqual(add(1, 2), 3)\nif __name__ == '__main__':\n    unittest.main()",
    ],
)
async def test_tests_that_are_only_defined_are_run(run, tests):
    reasons, _, _ = await run(ADD, ADD.replace("+", "-"), tests=tests)
    assert reasons == ["", "the tests failed"]


async def test_tests_that_cannot_fail_never_pass(run):
    _, verdict, _ = await run(ADD, tests="def check(candidate):\n    assert candidate(1, 2) == 3")
    assert (verdict.phase, verdict.reason, verdict.retryable) == ("Error", "TestsInvalid", False)
    assert verdict.message == "the tests of the case c0 pass without any code"


async def test_compiling_runs_nothing(run):
    reasons, _, _ = await run("raise SystemExit(1)", "def broken(:", "return 1", tests=None)
    assert reasons == ["", "the code does not compile", "the code does not compile"]


@pytest.mark.parametrize(
    "change",
    [
        {"test": ["no-such-program"]},
        {"test": ["true"]},
        {"test": ["cat", "main.sh"]},
        {"compile": ["true"]},
    ],
)
async def test_a_broken_sandbox_is_an_error_before_any_model_is_asked(run, change):
    _, verdict, asked = await run("a=1", tests='[ "$a" ]', language=SHELL | change)
    assert (verdict.phase, verdict.reason, asked) == ("Error", "SandboxError", [])


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
async def test_the_documented_language_works(run):
    right = "```js\nconst add = (a, b) => a + b\n```"
    tests = "require('assert').equal(add(1, 2), 3)"
    reasons, _, _ = await run(
        right, right.replace("+", "-"), "process.exit(0)", tests=tests, language=DOCUMENTED[1]
    )
    assert reasons == ["", "the tests failed", EARLY]


@pytest.mark.parametrize(
    "text",
    [
        "x = 1\n",
        "Here:\r\n```python\r\nx = 1\r\n```\r\nDone.",
        "<think>```python\nx = 2\n```</think>\n```\nx = 1\n```",
        "1. Save this:\n   ```Py\n   x = 1\n   ```\n2. Run:\n```sh\npython x.py\n```",
        "```python\nx = 1",
    ],
)
def test_the_code_is_found(text):
    assert CompilePass().code_in(Reply(text)).strip() == "x = 1"


def test_the_code_may_be_a_field_and_is_never_picked_from_several():
    assert CompilePass(field="patch").code_in(Reply(json.dumps({"patch": "x = 1"}))) == "x = 1"
    for text, reason in {"```py\na\n```\n```py\nb\n```": "several blocks", "```\n```": "no code"}.items():
        with pytest.raises(CheckFailed, match=reason):
            CompilePass().code_in(Reply(text))


def summary(**check):
    spec = {"cases": [{"id": "a", "input": "a", "checks": [{"type": "compile_pass", **check}]}]}
    return summarize(build_suite(EvalSetSpec.model_validate(spec), {}))


def test_code_checks_need_the_policy_and_a_listed_language():
    def unmet(language, **policy):
        problem = unmet_policy(summary(language=language), Policy.model_validate(policy))
        return problem.message if problem else ""

    assert "policy.allowCodeChecks" in unmet("python")
    assert "policy.languages lacks" in unmet("shell", allowCodeChecks=True)
    assert "no compile command" in unmet("shell", allowCodeChecks=True, languages=[SHELL | {"compile": None}])
    assert (
        unmet("python", allowCodeChecks=True) == unmet("shell", allowCodeChecks=True, languages=[SHELL]) == ""
    )


def test_the_digest_covers_the_languages_in_use_and_no_others():
    def digest(*languages):
        return summary().digest_under(Policy.model_validate({"languages": languages}))

    assert digest() == digest(SHELL) == digest(PYTHON | {"timeoutSeconds": 10})
    assert len({digest(), digest(PYTHON | {"timeoutSeconds": 11}), digest(PYTHON | {"image": "other"})}) == 3


@pytest.mark.parametrize("entry", [{"name": "go"}, SHELL | {"template": "{{code}}{{tests}}"}])
def test_a_language_must_be_whole(entry):
    with pytest.raises(ValueError, match=r"needs image|lacks \{\{proof"):
        Language.model_validate(entry)


SIGNATURE = 'from typing import List\n\n\ndef total(xs: List[int]) -> int:\n    """Adds them up."""\n'
CHECK = "def check(candidate):\n    assert candidate([1, 2]) == 3\n"
LOOP = "n = 0\nfor x in xs:\n    n += x\nreturn n\n"


async def with_prelude(tmp_path, reply, **fields):
    check = {
        "type": "test_pass",
        "tests": CHECK,
        "prelude": "{{input}}",
        "entryPoint": "{{data.name}}",
    } | fields
    cases = [{"id": "a", "input": SIGNATURE, "data": {"name": "total"}}]
    async with serving(completion(reply)) as stub:
        plan = plan_for(stub.url, cases=cases, checks=[check], plan={"languages": [PYTHON]})
        report = await run_plan(plan, keys={}, boxes=lambda _: LocalExecutor(tmp_path))
    return report.stopped or report.candidate.outcomes[0].result


@pytest.mark.parametrize(
    ("reply", "fields", "result"),
    [
        (textwrap.indent(LOOP, "    "), {}, "Pass"),
        (textwrap.indent(LOOP, "    ").lstrip(), {}, "Pass"),
        (f"<think>Easy.</think>\n~~~python\n{LOOP}~~~", {}, "Pass"),
        ("from __future__ import annotations\ndef total(xs: List[int]):\n    return sum(xs)", {}, "Pass"),
        ("def total(xs):\n    return sum(xs)", {"prelude": "def total(xs):\n"}, "Pass"),
        ("    return len(xs)", {}, "Fail"),
        ("def check(candidate):\n    pass", {}, "Fail"),
        ("pass", {"prelude": "total = sum"}, "TestsInvalid"),
    ],
)
async def test_a_reply_continues_the_prelude_or_writes_the_function_anew(tmp_path, reply, fields, result):
    assert await with_prelude(tmp_path, reply, **fields) == result
