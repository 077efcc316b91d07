"""The recorded BANKING77 set: manifests for it, and a replay of what four real models answered."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tiergate.api.names import API_VERSION, CASES_LABEL

DATA = Path(__file__).resolve().parents[3] / "shared" / "models" / "banking"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the banking set is not in ../shared/models")

AGENT = "banking"
MODELS = {tier: f"smol-{tier}" for tier in ("360m-f16", "360m-q8", "360m-q4", "135m-q8")}  # Best first.


class Pair(NamedTuple):
    baseline: str
    candidate: str
    passes: tuple[int, int]  # The baseline's, then the candidate's.
    lost: int
    gained: int
    bounds: tuple[float, float]
    phase: str  # Under NonInferiority and under Wilson.


PAIRS = [
    Pair("360m-f16", "360m-q8", (157, 163), 0, 6, (0.0156, 0.0570), "Passed"),
    Pair("360m-q8", "360m-q4", (163, 138), 26, 1, (-0.1698, -0.0887), "Failed"),
    Pair("360m-q8", "135m-q8", (163, 125), 58, 20, (-0.2590, -0.1201), "Failed"),
]


def _rows(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def replay(server):
    """Scripts each of MODELS on a ScriptedModels."""
    replies = {row["input"]: row["replies"] for row in _rows("recorded.jsonl")}
    for model in MODELS.values():
        server.script(model, lambda body: replies[body["messages"][-1]["content"]][body["model"]])


def manifests(url, pair, *, namespace="support", catalog="default", models=MODELS, concurrency=8, **gate):
    """[TierCatalog, ConfigMap, EvalSet, AgentTier]. The pair's baseline is the safeTier."""

    def resource(kind, spec):
        metadata = {"name": catalog} if kind == "TierCatalog" else {"name": AGENT, "namespace": namespace}
        return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}

    tiers = {
        "endpoints": [{"name": "local", "url": url, "maxConcurrency": concurrency}],
        "tiers": [{"name": tier, "endpoint": "local", "model": model} for tier, model in models.items()],
        "policy": {"safeTier": pair.baseline},
    }
    cases = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "banking-cases", "namespace": namespace, "labels": {CASES_LABEL: "true"}},
        "data": {"cases.jsonl": (DATA / "cases.jsonl").read_text(encoding="utf-8")},
    }
    eval_set = {
        "request": {
            "system": (DATA / "system.txt").read_text(encoding="utf-8").strip(),
            "examples": [
                {"role": role, "content": row[column]}
                for row in _rows("fewshot.jsonl")
                for role, column in (("user", "input"), ("assistant", "expected"))
            ],
            "maxOutputTokens": 8,
            "parameters": {"temperature": 0},
        },
        "checks": [{"type": "exact_match", "valueFrom": "expected"}],
        "casesFrom": [{"configMapKeyRef": {"name": "banking-cases", "key": "cases.jsonl"}}],
        "gate": {"rule": "NonInferiority", **gate},
    }
    agent = {"tier": pair.candidate, "catalog": catalog}
    return [
        resource("TierCatalog", tiers),
        cases,
        resource("EvalSet", eval_set),
        resource("AgentTier", agent),
    ]
