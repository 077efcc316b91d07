"""From a log to verdicts with no labels, on real parts: `python -m dev.traffic [FOLDER]`.

Banking messages go through LiteLLM to a local model. Its log is imported, and the operator then judges
a close model and a worse one by their agreement with it. A log that is already in FOLDER is used again.
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml

from dev.testbed import ollama
from dev.testbed.banking import DATA
from dev.testbed.installation import installation
from dev.testbed.litellm_proxy import litellm_proxy
from dev.testbed.processes import run
from dev.testbed.team import AGENT
from dev.testbed.wait import wait_for

REQUESTS = 100
_PRINTS_ITS_LOG = {"LITELLM_PRINT_STANDARD_LOGGING_PAYLOAD": "true", "PYTHONUNBUFFERED": "1"}


def _rows(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def record(folder: Path, url: str) -> None:
    """Plays the agent in production, and leaves what LiteLLM printed in litellm.log."""
    route = {"model": f"openai/{ollama.LARGE}", "api_base": url, "api_key": "unused"}
    config = {"model_list": [{"model_name": "support.router", "litellm_params": route}]}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    opening = [{"role": "system", "content": (DATA / "system.txt").read_text(encoding="utf-8").strip()}]
    for row in _rows("fewshot.jsonl"):
        opening += [
            {"role": "user", "content": row["input"]},
            {"role": "assistant", "content": row["expected"]},
        ]
    key = "sk-loopback-only-0123456789"
    with litellm_proxy(folder, _PRINTS_ITS_LOG | {"LITELLM_MASTER_KEY": key}) as client:
        for row in _rows("cases.jsonl")[:REQUESTS]:
            messages = [*opening, {"role": "user", "content": row["input"]}]
            body = {"model": "support.router", "messages": messages, "temperature": 0, "max_tokens": 8}
            reply = client.post("/v1/chat/completions", json=body, headers={"authorization": f"Bearer {key}"})
            last = reply.raise_for_status().json()["id"]
        wait_for(lambda: last in (folder / "litellm.log").read_text(), "the last call to be logged", 60)


def _tiergate(*arguments) -> str:
    print("$ tiergate", *arguments)
    done = run([Path(sys.executable).with_name("tiergate"), *arguments])
    print(done.stderr, end="")
    return done.stdout


def judge(folder: Path, url: str) -> None:
    cases = folder / "cases.jsonl"
    cases.write_text(_tiergate("cases", "import", folder / "litellm.log", "--format", "litellm"))
    models = {"premium": ollama.LARGE, "value": ollama.QUANTISED, "budget": ollama.SMALL}
    with (
        tempfile.TemporaryDirectory() as directory,
        installation(directory) as installed,
        installed.operator(),
    ):
        team = installed.team()
        remap = {tier: {"model": model} for tier, model in models.items()}
        team.catalog(models, remap=remap, endpoint={"url": url, "maxConcurrency": 1})
        for manifest in yaml.safe_load_all(
            _tiergate("init", AGENT, "--cases", cases, "--embed", "-n", team.ns, "--catalog", team.ns)
        ):
            team.kube.apply(manifest)
        team.until("Ready", "True")
        for tier, outcome in (("value", "Ready"), ("budget", "Stalled")):
            team.want(tier)
            team.until(outcome, "True", timeout=900)
            status, published = team.runs()[-1]["status"], team.published()["MODEL"]
            print(f"{models[tier]}: {status['phase']}. {status['message']}\nIn service: {published}")
            assert published == ollama.QUANTISED


def main(folder: Path) -> None:
    with ollama.Ollama() as server:
        if not (folder / "litellm.log").exists():
            record(folder, server.url)
        judge(folder, server.url)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
