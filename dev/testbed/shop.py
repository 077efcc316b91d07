"""A small shop's agents, the scripted models behind them, and LiteLLM's log of their day."""

import json
import random
import re
from dataclasses import dataclass, field

from dev.testbed.scripted_models import completion
from tiergate.api.names import API_VERSION

MODELS = {"premium": "large-2", "value": "medium-2", "budget": "small-2"}
PRICES = {  # Of a million tokens: input, cached input and output.
    "premium": (2.5, 0.25, 10),
    "value": (0.4, 0.1, 1.6),
    "budget": (0.1, 0.025, 0.4),
}
CACHED = 0.8
DAY_START, DAY = 1_780_000_000, 86_400
_QUEUES = ("billing", "delivery", "returns", "account")
_TICKET = re.compile(r"Ticket (\d+) for ([-\w]+)")


@dataclass
class ShopAgent:
    """`errs` is the share of tickets that each tier gets wrong, and `serving` its share of the calls."""

    name: str
    errs: dict[str, float] = field(default_factory=dict)
    calls: int = 300
    writes_prose: bool = False
    serving: dict[str, float] = field(default_factory=lambda: {"premium": 1})
    prompt_words: int = 60

    def messages(self, ticket):
        detail = " please" * random.Random(ticket).randrange(self.prompt_words)
        return [
            {"role": "system", "content": "You work for the shop. " + "Be kind. " * (self.prompt_words // 2)},
            {"role": "user", "content": f"Ticket {ticket} for {self.name}: where is my order?{detail}"},
        ]

    def facts(self, ticket, *, wrong=False):
        if self.writes_prose:
            return [f"order {ticket + 1000}", f"{ticket % 9 + 2 + 10 * wrong} days", "tracking link"]
        return [_QUEUES[(ticket + wrong) % len(_QUEUES)]]

    def answer(self, tier, ticket):
        wrong = random.Random(f"{self.name} {tier} {ticket}").random() < self.errs.get(tier, 0)
        facts = self.facts(ticket, wrong=wrong)
        if not self.writes_prose:
            return facts[0]
        if tier == "premium":
            return "Thank you for asking. Your {} is on its way, and will arrive in {}. We sent a {}.".format(
                *facts
            )
        return "We have shipped your {}. You can expect it in {}, and the mail has your {}.".format(*facts)

    def is_right(self, ticket, text):
        words = " {} ".format(" ".join(re.findall(r"\w+", text)))
        return all(f" {fact} " in words for fact in self.facts(ticket)) and " not " not in words


class Shop:
    def __init__(self, agents, namespace="shop"):
        self.agents, self.namespace = {agent.name: agent for agent in agents}, namespace

    def reply(self, body):
        """Any model's text for any request. Each is a sound judge."""
        asked = body["messages"][-1]["content"]
        ticket, name = _TICKET.search(asked).groups()
        agent, tier = self.agents[name], next(t for t, model in MODELS.items() if model == body["model"])
        if "Material:" not in asked:
            return agent.answer(tier, int(ticket))
        material, _ = json.JSONDecoder().raw_decode(asked.partition("Material:")[2].lstrip())
        a, b = (agent.is_right(int(ticket), json.dumps(material[side]).replace("\\n", " ")) for side in "AB")
        return json.dumps({"reason": "By the facts.", "better": "equal" if a == b else "A" if a else "B"})

    def serve_on(self, models):
        for model in MODELS.values():
            models.script(model, self.reply)

    def catalog(self, url, name="default", **endpoint):
        keys = ("input", "cachedInput", "output")
        tiers = [
            {
                "name": tier,
                "endpoint": "gateway",
                "model": model,
                "price": dict(zip(keys, PRICES[tier], strict=True)),
            }
            for tier, model in MODELS.items()
        ]
        spec = {"endpoints": [{"name": "gateway", "url": url, **endpoint}], "tiers": tiers}
        return {"apiVersion": API_VERSION, "kind": "TierCatalog", "metadata": {"name": name}, "spec": spec}

    def _calls(self, agent, day):
        chance = random.Random(f"{agent.name} {day}")
        for number in range(agent.calls):
            (tier,) = chance.choices(list(agent.serving), agent.serving.values())
            yield tier, day * agent.calls + number, DAY_START + DAY * (day + (number + 0.5) / agent.calls)

    def _response(self, agent, tier, ticket):
        response = completion(
            {"model": MODELS[tier], "messages": agent.messages(ticket)}, agent.answer(tier, ticket)
        )
        usage = response["usage"]
        usage["prompt_tokens_details"] = {"cached_tokens": round(CACHED * usage["prompt_tokens"])}
        return response

    def records(self, day=0):
        for agent in self.agents.values():
            for tier, ticket, time in self._calls(agent, day):
                response = self._response(agent, tier, ticket)
                yield {
                    "id": f"chatcmpl-{agent.name}-{ticket}",
                    "call_type": "acompletion",
                    "status": "success",
                    "startTime": time,
                    "model": f"openai/{MODELS[tier]}",
                    "model_group": f"{self.namespace}.{agent.name}",
                    **{key: response["usage"][key] for key in ("prompt_tokens", "completion_tokens")},
                    "messages": agent.messages(ticket),
                    "response": response,
                    "model_parameters": {"temperature": 0},
                    "metadata": {"user_api_key_alias": "shop-key", "usage_object": response["usage"]},
                }

    def write_log(self, path, day=0):
        with path.open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in self.records(day))

    def true_cost(self, name, on=None, day=0):
        """Of 30 such days, as served or all `on` one tier."""
        agent, cost = self.agents[name], 0
        for tier, ticket, _ in self._calls(agent, day):
            usage = self._response(agent, on or tier, ticket)["usage"]
            cached, (fresh_price, cached_price, output_price) = (
                usage["prompt_tokens_details"]["cached_tokens"],
                PRICES[on or tier],
            )
            cost += (usage["prompt_tokens"] - cached) * fresh_price + cached * cached_price
            cost += usage["completion_tokens"] * output_price
        return 30 * cost / 1e6
