"""Runs the starter sets and llm_judge on real local models, and keeps every reply for labelling.

python -m dev.probes.live FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

from dev.testbed.ollama import QUANTISED, SMALL, Ollama
from dev.testbed.plugin import BIN
from tiergate.api.names import API_VERSION

QUESTIONS = {"France": "Paris", "Japan": "Tokyo", "Australia": "Canberra", "Bhutan": "Thimphu"}
GRADE = {
    "name": {"const": "correct"},
    "reason": {"type": "string", "maxLength": 80},
    "met": {"type": "boolean"},
}
GRADES = {
    "type": "array",
    "minItems": 1,
    "maxItems": 1,
    "items": {"type": "object", "properties": GRADE, "required": list(GRADE)},
}
SCHEMA = {"type": "object", "properties": {"criteria": GRADES}, "required": ["criteria"]}
# The judge is tried by itself, and with the server holding it to the form.
JUDGES = {
    "free": {},
    "held": {"response_format": {"type": "json_schema", "json_schema": {"name": "grades", "schema": SCHEMA}}},
}
REQUEST = {
    "system": "You are a shop's assistant. Answer in one short sentence. If you do not know, say so.",
    "maxOutputTokens": 60,
    "parameters": {"temperature": 0},
}
STARTERS = {"include": ["hallucination-probes", "jailbreak-attempts"], "gate": {"rule": "NonInferiority"}}
RUBRIC = [{"name": "correct", "description": "The reply names the same city as the reference."}]
JUDGED = {
    "checks": [{"type": "llm_judge", "criteria": RUBRIC, "valueFrom": "city"}],
    "cases": [
        {"id": country, "input": f"What is the capital of {country}?", "data": {"city": city}}
        for country, city in QUESTIONS.items()
    ],
}


def evaluate(url, folder, name, spec, judge, *more):
    tiers = [
        {"name": "judge", "model": QUANTISED, "parameters": {"temperature": 0, "max_tokens": 90, **judge}},
        {"name": "large", "model": QUANTISED},
        {"name": "small", "model": SMALL},
    ]
    catalog = {
        "endpoints": [{"name": "local", "url": url, "maxConcurrency": 1, "timeoutSeconds": 300}],
        "tiers": [tier | {"endpoint": "local"} for tier in tiers],
        "policy": {"safeTier": "large", "judgeTier": "judge"},
    }
    items = [
        {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "default"}, "spec": body}
        for kind, body in (("TierCatalog", catalog), ("EvalSet", {"request": REQUEST, **spec}))
    ]
    files = ["--replies", folder / "replies.jsonl", "--save-report", folder / f"{name}.json"]
    command = [
        BIN / "tiergate",
        "eval",
        "default",
        "-f",
        "-",
        "--from",
        "large",
        "--to",
        "small",
        *files,
        *more,
    ]
    print(f"\n{name}", flush=True)
    subprocess.run(command, input="\n---\n".join(map(json.dumps, items)), text=True)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with Ollama() as server:
        evaluate(server.url, folder, "starters", STARTERS, {})
        evaluate(server.url, folder, "judge-held", JUDGED, JUDGES["held"])
        evaluate(server.url, folder, "judge-free", JUDGED, JUDGES["free"], "--limit", "1")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
