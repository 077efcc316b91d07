"""From a log to verdicts with no labels, on real parts: `python -m dev.traffic [FOLDER]`.

Banking messages go through LiteLLM to a local model. Its log is imported, and the operator then judges
a close model and a worse one by their agreement with it. A log that is already in FOLDER is used again.
"""

import json
from pathlib import Path

import yaml

from dev.testbed import ollama
from dev.testbed.banking import DATA
from dev.testbed.litellm_proxy import litellm_proxy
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
