"""Runs the real tools, from PATH, as docs/harnesses.md lists them, and keeps their results as fixtures.

Usage: python -m dev.record_harnesses [promptfoo] [inspect] [lm-eval]
"""

import asyncio
import base64
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from dev.testbed.program_examples import answering
from dev.testbed.runner_stub import plan_for
from dev.testbed.scripted_models import Response, ScriptedModels
from tiergate.runner.run import run_plan
from tiergate.runner.sidecars.local import LocalExecutor

FIXTURES = Path(__file__).parents[1] / "tests/fixtures/harnesses"
PAGE = (Path(__file__).parent.parent / "docs/harnesses.md").read_text()
_POLICY = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["policy"]
DOCUMENTED = {harness["name"]: harness for harness in _POLICY["harnesses"]}

_two_right = answering({"France": "Paris", "Japan": "Tokyo", "Australia": "Sydney"})


def _one_blocked(body):
    blocked = Response(400, {"error": {"message": "no", "code": "context_length_exceeded"}})
    return blocked if "Japan" in str(body["messages"]) else _two_right(body)


# By tool, each recording's model and further arguments.
_RECORDINGS = {
    "promptfoo": {"two-right": (_two_right, []), "repeated-with-error": (_one_blocked, ["--repeat=2"])},
    "inspect": {"two-right": (_two_right, []), "with-error": (_one_blocked, ["--no-fail-on-error"])},
    "lm-eval": {"two-right": (_two_right, [])},
}


def _without_this_machine(value, scratch):
    if isinstance(value, dict):
        dropped = ("traceback", "traceback_ansi", "events", "events_data", "pretty_env_info", "headers")
        return {k: _without_this_machine(item, scratch) for k, item in value.items() if k not in dropped}
    if isinstance(value, list):
        return [_without_this_machine(item, scratch) for item in value]
    return re.sub(rf"{re.escape(scratch)}/\w+", "", value) if isinstance(value, str) else value


def record(tool, name, models):
    script, arguments = _RECORDINGS[tool][name]
    models.script("small", script)
    files = {
        p.name: base64.b64encode(p.read_bytes()).decode() for p in (FIXTURES / tool / "suite").glob("*.*")
    }
    harness = DOCUMENTED[tool] | {"command": DOCUMENTED[tool]["command"] + arguments}
    suite = {"harness": {"name": tool, "files": files}}
    plan = plan_for(
        models.url.removesuffix("/v1"), cases=0, checks=[], suite=suite, plan={"harness": harness}
    )
    with tempfile.TemporaryDirectory() as scratch:
        box = LocalExecutor(Path(scratch))
        report = asyncio.run(run_plan(plan, keys={}, boxes=lambda _: box))
        print(report.output, report.candidate.usage, *report.candidate.outcomes, sep="\n")
        assert report.stopped is None, report.stop_reason
        shutil.rmtree(folder := FIXTURES / tool / name, ignore_errors=True)
        folder.mkdir()
        for path in Path(scratch).glob("*/results/**/*.json*"):
            parts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
            lines = [json.dumps(_without_this_machine(json.loads(part), scratch)) for part in parts]
            (folder / path.name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with ScriptedModels() as server:
        for chosen in sys.argv[1:] or _RECORDINGS:
            for recording in _RECORDINGS[chosen]:
                record(chosen, recording, server)
