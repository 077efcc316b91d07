"""Who plays in the demo. In both casts `value` passes, `budget` fails, and `value` fails the harder cases."""

from dataclasses import dataclass

import yaml

from dev.testbed import example_answers, ollama
from dev.testbed.example_answers import EXAMPLES
from dev.testbed.graded_fleet import graded_agent, skilled

_PRICES = {
    "premium": {"input": 3, "output": 15},
    "value": {"input": 0.8, "output": 4},
    "budget": {"input": 0.15, "output": 0.6},
}
# Each one's hardest case, and its requests a month.
_FLEET = {"reply-drafter": (99, 900_000), "summariser": (80, 2_500_000), "ticket-tagger": (55, 6_000_000)}


@dataclass
class Cast:
    about: str
    namespace: str
    agent: str
    manifests: list[dict]  # All but the AgentTier.
    harder_cases: list[dict]
    fleet: list[dict]  # More agents, for the trials.
    requests: dict[tuple[str, str], int]  # A month's, by namespace and agent.


def _catalog(models, **endpoint):
    catalog = yaml.safe_load((EXAMPLES / "catalog.yaml").read_text())
    catalog["spec"]["endpoints"] = [{"name": "gateway", **endpoint}]
    catalog["spec"]["tiers"] = [
        {"name": tier, "endpoint": "gateway", "model": model, "price": _PRICES[tier]}
        for tier, model in models.items()
    ]
    catalog["spec"]["policy"]["allowTrials"] = True
    return catalog


def scripted_cast(server):
    agent = "mcc-classifier"
    good, bad = example_answers.good(agent), example_answers.bad(agent)
    server.script("large-2", skilled(96, good))
    server.script("small-2", skilled(80, good, words=20))
    server.script("tiny-1", skilled(55, bad, words=30))
    catalog = _catalog({"premium": "large-2", "value": "small-2", "budget": "tiny-1"}, url=server.url)
    fleet = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "support"}}]
    for name, (hardest, _) in _FLEET.items():
        fleet += graded_agent("support", name, hardest=hardest, cases=200, gate={"rule": "NonInferiority"})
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
        fleet=fleet,
        requests={("payments", agent): 400_000} | {("support", n): each for n, (_, each) in _FLEET.items()},
    )


def live_cast(server):
    models = {"premium": ollama.LARGE, "value": ollama.QUANTISED, "budget": ollama.SMALL}
    catalog = _catalog(models, url=server.url, maxConcurrency=1)
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    return Cast(
        about="The models are real: SmolLM2 with 360 and 135 million parameters, served by Ollama.",
        namespace="shop",
        agent="ticket-router",
        manifests=[catalog, namespace, yaml.safe_load((EXAMPLES / "live/evalset.yaml").read_text())],
        harder_cases=yaml.safe_load((EXAMPLES / "live/harder-cases.yaml").read_text()),
        fleet=[],
        requests={("shop", "ticket-router"): 400_000},
    )
