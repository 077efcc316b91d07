"""Who plays in the demo. In both casts `value` passes, `budget` fails, and `value` fails the harder cases."""

import re
from dataclasses import dataclass

import yaml

from dev.testbed import example_answers, ollama
from dev.testbed.example_answers import EXAMPLES


@dataclass
class Cast:
    about: str
    namespace: str
    agent: str
    manifests: list[dict]  # All but the AgentTier.
    harder_cases: list[dict]


def _or_by_keyword(canned):
    """For the tutorial: a system prompt with lines of `label: word, word` is followed to the letter."""

    def answer(body):
        rules = re.findall(r"^(\w+): (.+)$", body["messages"][0]["content"], re.MULTILINE)
        if not rules:
            return canned(body)
        message = body["messages"][-1]["content"].lower()
        labels = (label for label, words in rules if any(w.strip() in message for w in words.split(",")))
        return next(labels, "other")

    return answer


def scripted_cast(server):
    agent = "mcc-classifier"
    for model in ("large-2", "small-2"):
        server.script(model, _or_by_keyword(example_answers.good(agent)))
    server.script("tiny-1", _or_by_keyword(example_answers.bad(agent)))
    catalog = yaml.safe_load((EXAMPLES / "catalog.yaml").read_text())
    catalog["spec"]["endpoints"][0]["url"] = server.url
    harder = {
        "id": "crypto-dice",
        "input": {"name": "Block Roll", "description": "Dice games with prizes paid in tokens"},
        "data": {"mcc": "7995"},
    }
    return Cast(
        about="The models are scripted: their answers are canned. For real ones, run: make demo LIVE=1",
        namespace="payments",
        agent=agent,
        manifests=[catalog, *(m for m in example_answers.manifests(agent) if m["kind"] != "AgentTier")],
        harder_cases=[harder],
    )


def live_cast(server):
    models = {"premium": ollama.LARGE, "value": ollama.QUANTISED, "budget": ollama.SMALL}
    catalog = yaml.safe_load((EXAMPLES / "catalog.yaml").read_text())
    catalog["spec"]["endpoints"] = [{"name": "ollama", "url": server.url, "maxConcurrency": 1}]
    catalog["spec"]["tiers"] = [{"name": t, "endpoint": "ollama", "model": m} for t, m in models.items()]
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    return Cast(
        about="The models are real: SmolLM2 with 360 and 135 million parameters, served by Ollama.",
        namespace="shop",
        agent="ticket-router",
        manifests=[catalog, namespace, yaml.safe_load((EXAMPLES / "live/evalset.yaml").read_text())],
        harder_cases=yaml.safe_load((EXAMPLES / "live/harder-cases.yaml").read_text()),
    )
