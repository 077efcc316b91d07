"""A fleet of made-up agents for which it is known which models are safe, with its log and scripted models.

    with ScriptedModels() as server:
        serve(server)
        write_log(path, AGENTS)       # As LiteLLM writes it, with the answers of the premium tier.
        catalog(server.url)           # A TierCatalog with prices, and no policy.

`Agent.cheapest_safe_tier` and `Agent.safe_tiers` are the truth. Everything is seeded.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import NamedTuple

from dev.testbed.scripted_models import Response, completion

NAMESPACE = "shop"
MODELS = {"premium": "large", "value": "medium", "budget": "small"}
PRICES = {"premium": (2.5, 10), "value": (0.8, 3.2), "budget": (0.15, 0.6)}
JUDGE_SEES = 0.95  # The share of pairs on which the judge sees the truth. On the others it has a habit.

NAMES = ["Anna", "Boris", "Chloe", "Deniz", "Emeka", "Farid", "Greta", "Hiro", "Ines", "Jonas"]
# What a customer wants: its share of the traffic, and how it is asked in English and in German.
INTENTS = {
    "track": (
        45,
        "where is the parcel that I ordered last week",
        "wo bleibt das Paket, das ich bestellt habe",
    ),
    "refund": (
        30,
        "the lamp came broken and I want my money back",
        "die Lampe ist kaputt, ich möchte mein Geld",
    ),
    "cancel": (
        18,
        "please cancel my order before it is shipped",
        "bitte stornieren Sie meine Bestellung sofort",
    ),
    "fraud": (
        7,
        "somebody else has paid with my stolen card",
        "jemand hat mit meiner gestohlenen Karte bezahlt",
    ),
}
_RAMBLING = {
    "en": " I have written to you about this before, and nobody from your team has answered me so far.",
    "de": " Ich habe Ihnen deswegen schon geschrieben, und bisher hat mir leider niemand geantwortet.",
}
# Each wording has the same facts, and shares few other words with the rest.
_PROSE = {
    "en": [
        "Hello {name}, your claim for {amount} euros is {no}approved, and the details are in your account.",
        "We looked into it, {name}. The sum of {amount} euros will {no}be paid out by our finance team.",
        "Thanks for waiting, {name}: a payment worth {amount} euros can {no}go ahead after today's review.",
    ],
    "de": [
        "Guten Tag, {name}, der Antrag über {amount} Euro ist {no}genehmigt, und alles weitere steht online.",
        "Wir haben nachgesehen, {name}. Die Summe von {amount} Euro wird {no}an Sie ausgezahlt, wie immer.",
        "Danke fürs Warten, {name}: eine Zahlung von {amount} Euro kann {no}erfolgen, so das Ergebnis.",
    ],
}
_NOTES = [
    "Going by what {name} wrote in the ticket.",
    "This follows from the message of {name}.",
    "See what {name} says.",
]
_INSTRUCTIONS = {
    "classifier": "Answer with one word: track, refund, cancel or fraud.",
    "screen": "Answer with one word: fraud or ok.",
    "extractor": "Answer with JSON that has the customer and the amount.",
    "tools": "Call the tool that the ticket needs, with a note for the log.",
    "decision": "Answer with JSON that has the queue for the ticket, and a note on why.",
    "prose": "Tell the customer, in their language, whether the amount is paid. Over 700 it is refused.",
}
_ARGUMENTS = {"type": "object", "properties": {"amount": {"type": "integer"}, "note": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": _ARGUMENTS}} for name in INTENTS]


class Ticket(NamedTuple):
    number: int
    language: str
    is_long: bool
    intent: str
    name: str
    amount: int
    is_paid: bool

    @property
    def text(self):
        wish = INTENTS[self.intent][1 if self.language == "en" else 2]
        more = _RAMBLING[self.language] * 8 * self.is_long
        return f"#{self.number} {self.name}: {wish} ({self.amount} EUR).{more}"


class Skill(NamedTuple):
    """How a model differs from the one in service."""

    wrong: float = 0  # The share of further tickets that it gets wrong,
    on: str = "all"  # among all, or those that are de, long or fraud.
    reworded: bool = True


SAME, REWORDED = Skill(reworded=False), Skill()
WORSE, MUCH_WORSE = Skill(0.12), Skill(0.4)
BAD_GERMAN, BAD_ON_LONG, MISSES_FRAUD = Skill(0.6, "de"), Skill(0.6, "long"), Skill(1, "fraud")


@dataclass(frozen=True)
class Agent:
    name: str
    kind: str
    value: Skill
    budget: Skill
    slips: float = 0  # How often every model errs, each on other tickets, and anew when it is asked again.
    german: float = 0.08

    @property
    def safe_tiers(self):
        return ["premium", *(tier for tier in ("value", "budget") if not getattr(self, tier).wrong)]

    @property
    def cheapest_safe_tier(self):
        return self.safe_tiers[-1]

    @property
    def system(self):
        return f"You are the agent {self.name}. {_INSTRUCTIONS[self.kind]}"

    @cache  # noqa: B019 - the agents live as long as the module.
    def ticket(self, number):
        chance = Random(f"{self.name} {number}")
        language, is_long = "de" if chance.random() < self.german else "en", chance.random() < 0.05
        [intent] = chance.choices(list(INTENTS), [share for share, *_ in INTENTS.values()])
        name, amount = chance.choice(NAMES), chance.randrange(10, 1000)
        return Ticket(number, language, is_long, intent, name, amount, amount <= 700)

    def request(self, number):
        turns = [
            {"role": "system", "content": self.system},
            {"role": "user", "content": self.ticket(number).text},
        ]
        return {"messages": turns} | ({"tools": TOOLS} if self.kind == "tools" else {})

    def answer(self, tier, number, *, logged=False):
        """The assistant's turn."""
        ticket, skill = self.ticket(number), SAME if tier == "premium" else getattr(self, tier)
        chance = Random(f"{self.name} {number} {tier} {logged}")
        is_weak = skill.on in ("all", ticket.language, ticket.intent, ticket.is_long and "long")
        if chance.random() < self.slips or (is_weak and chance.random() < skill.wrong):
            ticket = self._mistaken(ticket, chance)
        return self._turn(ticket, wording=chance.choice((1, 2)) if skill.reworded else 0)

    def _mistaken(self, ticket, chance):
        """With one fact changed."""
        if self.kind == "prose" and chance.random() < 0.5:
            return ticket._replace(is_paid=not ticket.is_paid)
        if self.kind in ("prose", "extractor"):
            return ticket._replace(amount=ticket.amount + chance.randint(1, 90))
        others = ["fraud"] if self.kind == "screen" and ticket.intent != "fraud" else INTENTS
        return ticket._replace(intent=chance.choice([each for each in others if each != ticket.intent]))

    def _turn(self, ticket, wording):
        note = _NOTES[wording].format(name=ticket.name)
        if self.kind == "tools":
            function = {
                "name": ticket.intent,
                "arguments": json.dumps({"amount": ticket.amount, "note": note}),
            }
            return {
                "role": "assistant",
                "tool_calls": [{"id": "c1", "type": "function", "function": function}],
            }
        no = "" if ticket.is_paid else "not " if ticket.language == "en" else "nicht "
        texts = {
            "classifier": ticket.intent,
            "screen": "fraud" if ticket.intent == "fraud" else "ok",
            "extractor": json.dumps(
                {"customer": ticket.name, "amount": ticket.amount}, indent=wording or None
            ),
            "decision": json.dumps({"queue": ticket.intent, "note": note}),
            "prose": _PROSE[ticket.language][wording].format(name=ticket.name, amount=ticket.amount, no=no),
        }
        return {"role": "assistant", "content": texts[self.kind]}

    def facts_right(self, number, shown):
        """How much of the truth a reply has, as the judge is shown it."""
        ticket, text = self.ticket(number), shown["reply"]
        if self.kind == "tools":
            calls = shown.get("toolCalls", ())
            return sum(
                (c["name"] == ticket.intent) + (c["arguments"].get("amount") == ticket.amount) for c in calls
            )
        if self.kind in ("classifier", "screen"):
            return text == self._turn(ticket, 0)["content"]
        words = re.findall(r"\w+", text)
        facts = [[word for word in words if word in NAMES] == [ticket.name]]
        if self.kind == "decision":
            return sum(facts) + (ticket.intent in words)
        facts += [[word for word in words if word.isdigit()] == [str(ticket.amount)]]
        if self.kind == "prose":
            facts += [{"not", "nicht"}.isdisjoint(words) == ticket.is_paid, text.endswith(".")]
        return sum(facts)


AGENTS = [
    Agent("intent", "classifier", SAME, SAME),
    Agent("triage", "classifier", SAME, WORSE),
    Agent("topics", "classifier", SAME, BAD_GERMAN),
    Agent("tagger", "classifier", SAME, SAME, slips=0.05),
    Agent("sorter", "classifier", WORSE, MUCH_WORSE, slips=0.1),
    Agent("posteingang", "classifier", SAME, BAD_ON_LONG, german=0.9),
    Agent("fraud-screen", "screen", SAME, MISSES_FRAUD),
    Agent("risk-screen", "screen", MISSES_FRAUD, MISSES_FRAUD, slips=0.01),
    Agent("invoices", "extractor", REWORDED, REWORDED),
    Agent("receipts", "extractor", REWORDED, WORSE),
    Agent("contracts", "extractor", BAD_ON_LONG, MUCH_WORSE),
    Agent("belege", "extractor", REWORDED, REWORDED, slips=0.05, german=0.9),
    Agent("forms", "extractor", REWORDED, BAD_GERMAN, slips=0.03),
    Agent("orders", "tools", REWORDED, REWORDED),
    Agent("returns", "tools", REWORDED, MUCH_WORSE),
    Agent("billing", "tools", WORSE, MUCH_WORSE, slips=0.1),
    Agent("accounts", "tools", SAME, MISSES_FRAUD),
    Agent("versand", "tools", REWORDED, REWORDED, slips=0.05, german=0.5),
    Agent("routing", "decision", REWORDED, REWORDED),
    Agent("escalation", "decision", SAME, MISSES_FRAUD),
    Agent("approvals", "decision", REWORDED, WORSE, slips=0.05),
    Agent("moderation", "decision", BAD_GERMAN, MUCH_WORSE),
    Agent("freigabe", "decision", REWORDED, REWORDED, german=0.9),
    Agent("claims", "prose", REWORDED, REWORDED),
    Agent("refunds", "prose", REWORDED, WORSE),
    Agent("support", "prose", REWORDED, BAD_GERMAN),
    Agent("letters", "prose", Skill(0.12, reworded=False), Skill(1, reworded=False)),
    Agent("notices", "prose", REWORDED, REWORDED, slips=0.05),
    Agent("summaries", "prose", BAD_ON_LONG, MUCH_WORSE),
    Agent("antworten", "prose", REWORDED, MUCH_WORSE, german=0.9),
    Agent("bescheide", "prose", REWORDED, REWORDED, german=0.5),
    Agent("appeals", "prose", WORSE, MUCH_WORSE, slips=0.1),
]
_BY_NAME = {agent.name: agent for agent in AGENTS}


def _asked(system, question):
    return _BY_NAME[re.search(r"the agent ([\w-]+)", system)[1]], int(re.match(r"#(\d+)", question)[1])


def judge(prompt):
    """Reads the real prompt. Where it does not see the truth, it has one of a real judge's habits."""
    material, _ = json.JSONDecoder().raw_decode(prompt, prompt.index("Material:\n") + len("Material:\n"))
    agent, number = _asked(material["system"], material["question"][-1]["content"])
    replies = [material["A"], material["B"]]
    chance = Random(f"{number} {sorted(map(json.dumps, replies))}")  # The same in both orders.
    if chance.random() < JUDGE_SEES:
        a, b = (agent.facts_right(number, reply) for reply in replies)
    else:
        first, equal, longer = (1, 0), (0, 0), [len(json.dumps(reply)) for reply in replies]
        a, b = chance.choice([first, equal, longer])
    return json.dumps({"reason": "By the ticket.", "better": "A" if a > b else "B" if b > a else "equal"})


def _completion(request, turn):
    body = completion(request, turn.get("content") or json.dumps(turn["tool_calls"]))
    body["choices"][0] |= {"message": turn, "finish_reason": "tool_calls" if "tool_calls" in turn else "stop"}
    return body


def serve(server):
    """Scripts the three models on a ScriptedModels. Each is a judge too."""

    def reply(tier, request):
        first, last = (request["messages"][at]["content"] for at in (0, -1))
        if "\nMaterial:\n" in last:
            return judge(last)
        agent, number = _asked(first, last)
        return Response(200, _completion(request, agent.answer(tier, number)))

    for tier, model in MODELS.items():
        server.script(model, lambda request, tier=tier: reply(tier, request))


def catalog(url):
    tiers = [
        {
            "name": tier,
            "endpoint": "gateway",
            "model": MODELS[tier],
            "price": {"input": sent, "output": received},
        }
        for tier, (sent, received) in PRICES.items()
    ]
    spec = {"endpoints": [{"name": "gateway", "url": url}], "tiers": tiers}
    return {
        "apiVersion": "tiergate.dev/v1alpha1",
        "kind": "TierCatalog",
        "metadata": {"name": "default"},
        "spec": spec,
    }


def records(agent, numbers, tier="premium"):
    """LiteLLM's payloads for these tickets, a minute apart."""
    for number in numbers:
        request = {"model": MODELS[tier], **agent.request(number)}
        response = _completion(request, agent.answer(tier, number, logged=True))
        yield {
            "id": f"{agent.name}-{number}",
            "call_type": "acompletion",
            "status": "success",
            "startTime": 1_790_000_000 + 60 * number,
            "model": request.pop("model"),
            "model_group": f"{NAMESPACE}.{agent.name}",
            "messages": request.pop("messages"),
            "model_parameters": request,
            "response": response,
        }


def monthly_cost(agent, tier, calls=1200):
    """What the traffic of such a log costs on a tier in 30 days."""
    used = [each["response"]["usage"] for each in records(agent, range(calls), tier)]
    sent, received = (sum(each[f"{kind}_tokens"] for each in used) for kind in ("prompt", "completion"))
    return (sent * PRICES[tier][0] + received * PRICES[tier][1]) / 1e6 * (30 * 24 * 60 / calls)


def write_log(path, agents, calls=1200, tier="premium", first=0):
    with path.open("w") as log:
        for agent in agents:
            log.writelines(
                json.dumps(each) + "\n" for each in records(agent, range(first, first + calls), tier)
            )
