"""One test's own namespace, catalog and scripted models, with the steps that a user would take."""

import copy
import json
import secrets

from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.wait import wait_for

API = "tiergate.dev/v1alpha1"
TIERS = ("premium", "mid", "value", "budget")
AGENT = "agent"


def right(request):
    """Answers every case that `case` makes."""
    return json.dumps({"echo": request["messages"][-1]["content"]})


def wrong(_request):
    return json.dumps({"echo": "something else"})


def case(id, **fields):
    return {
        "id": id,
        "input": id,
        "checks": [{"type": "field_equals", "field": "echo", "value": id}],
        **fields,
    }


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def slow_cases(count=5000, salt=""):
    """A case file within every limit that takes long to read, since each case has a schema of its own."""
    fields = {name: {"minLength": 1} for name in "abcd"}
    schemas = ({"properties": {"id": {"const": f"{salt}{n}"}, **fields}} for n in range(count))
    rows = ({"input": n, "checks": [{"type": "json_schema", "schema": s}]} for n, s in enumerate(schemas))
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


def condition(obj, type_):
    return next((c for c in obj["status"].get("conditions", []) if c["type"] == type_), {})


class Team:
    """The catalog has the namespace's name. Each tier's model is `model(tier)`, and answers `right`."""

    def __init__(self, kube, models, namespace=None):
        self.kube, self.models = kube, models
        self.ns = namespace or f"team-{secrets.token_hex(3)}"
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.ns}})
        for tier in TIERS:
            self.answer(tier, right)

    def model(self, label):
        return f"{label}-of-{self.ns}"

    def answer(self, label, script):
        self.models.script(self.model(label), script)

    def paused(self, label):
        return self.models.paused(self.model(label))

    def calls(self, label):
        return [request for request in list(self.models.requests) if request.model == self.model(label)]

    def manifest(self, kind, name, **fields):
        version = "v1" if kind == "ConfigMap" else API
        return {
            "apiVersion": version,
            "kind": kind,
            "metadata": {"name": name, "namespace": self.ns},
            **fields,
        }

    def catalog(self, tiers=TIERS, *, name=None, remap=None, endpoint=None, namespaces=None, **policy):
        """`remap` gives a tier another model's label, or a dict of other fields."""
        spec = {
            "endpoints": [{"name": "gateway", "url": self.models.url, **(endpoint or {})}],
            "policy": policy,
        }
        spec["tiers"] = [{"name": tier, "endpoint": "gateway", "model": self.model(tier)} for tier in tiers]
        for tier in spec["tiers"]:
            change = (remap or {}).get(tier["name"], {})
            tier.update({"model": self.model(change)} if isinstance(change, str) else change)
        if namespaces is not None:
            spec["namespaces"] = namespaces
        return self.kube.apply(
            {"apiVersion": API, "kind": "TierCatalog", "metadata": {"name": name or self.ns}, "spec": spec}
        )

    def eval_set(self, cases=("a", "b"), name=AGENT, **spec):
        cases = [case(each) if isinstance(each, str) else copy.deepcopy(each) for each in cases]
        return self.kube.apply(self.manifest("EvalSet", name, spec={"cases": cases, **spec}))

    def case_file(self, text, name="cases", key="cases.jsonl"):
        """Returns the casesFrom entries for it."""
        config_map = self.manifest("ConfigMap", name, data={key: text})
        config_map["metadata"]["labels"] = {"tiergate.dev/cases": "true"}
        self.kube.apply(config_map)
        return [{"configMapKeyRef": {"name": name, "key": key}}]

    def want(self, tier, name=AGENT, **spec):
        return self.kube.apply(
            self.manifest("AgentTier", name, spec={"tier": tier, "catalog": self.ns, **spec})
        )

    def start(self, tier="premium", **catalog):
        """A catalog, an EvalSet and an agent that is in service on `tier`."""
        self.catalog(**catalog)
        self.eval_set()
        self.want(tier)
        self.applied(tier)
        return self

    def rerun(self, value, name=AGENT):
        self.kube.patch(
            "AgentTier", name, self.ns, {"metadata": {"annotations": {"tiergate.dev/rerun": value}}}
        )

    def agent(self, name=AGENT):
        return self.kube.get("AgentTier", name, self.ns)

    def published(self, name=AGENT):
        config_map = self.kube.get("ConfigMap", f"{name}-model", self.ns)
        return config_map["data"] if config_map else None

    def records(self, name=AGENT):
        records = self.kube.list("TierDecision", self.ns, {"tiergate.dev/agent": name})
        return sorted((record["spec"] for record in records), key=lambda spec: spec["sequence"])

    def runs(self, name=AGENT):
        runs = self.kube.list("EvalRun", self.ns, {"tiergate.dev/agent": name})
        return sorted(runs, key=lambda run: run["spec"]["sequence"])

    def phases(self, name=AGENT):
        return [run["status"]["phase"] for run in self.runs(name)]

    def jobs(self):
        return self.kube.list("Job", RUNS_NAMESPACE, {"tiergate.dev/namespace": self.ns})

    def eval_pods(self):
        pods = self.kube.list("Pod", RUNS_NAMESPACE, {"tiergate.dev/namespace": self.ns})
        return [pod["metadata"]["name"] for pod in pods]

    def events(self, reason):
        return [event for event in self.kube.list("Event", self.ns) if event["reason"] == reason]

    def until(self, type_, status, reason=None, name=AGENT, *, saying="", timeout=90):
        """Waits for a condition on the agent's current generation, and returns it."""

        def shown():
            agent = self.agent(name)
            found = condition(agent, type_)
            assert agent["status"]["observedGeneration"] == agent["metadata"]["generation"], (
                "not yet observed"
            )
            assert found.get("status") == status and reason in (None, found["reason"]), found
            assert saying in found["message"], found
            return found

        return wait_for(shown, f"{self.ns}/{name} to show {type_}={status} {reason or ''} {saying}", timeout)

    def applied(self, tier, model=None, name=AGENT, timeout=90):
        """Waits until the tier is Ready, and checks what is published."""
        model = self.model(model or tier)
        self.until("Ready", "True", name=name, saying=f"{model} is in service on {tier}.", timeout=timeout)
        published = self.published(name)
        assert (published["MODEL_TIER"], published["MODEL"]) == (tier, model)

    def held(self, reason, *, on="premium", name=AGENT, saying="", timeout=90):
        """Waits for the hold, checks that the model `on` is still published, and returns the message."""
        blocked = self.until("DowngradeBlocked", "True", reason, name, saying=saying, timeout=timeout)
        assert self.published(name)["MODEL"] == self.model(on)
        assert f"{self.model(on)} stays in service" in blocked["message"]
        check_invariants(self.agent(name))
        return blocked["message"]

    def trial(self, name=AGENT, agent=AGENT, **spec):
        return self.kube.apply(self.manifest("TierTrial", name, spec={"agent": agent, **spec}))

    def trial_status(self, name=AGENT):
        return self.kube.get("TierTrial", name, self.ns)["status"]

    def trial_shows(self, type_, status, name=AGENT, *, saying="", timeout=90):
        def shown():
            found = condition({"status": self.trial_status(name)}, type_)
            assert found.get("status") == status and saying in found["message"], found
            return found

        return wait_for(shown, f"the trial {self.ns}/{name} to show {type_}={status} {saying}", timeout)

    def trial_finished(self, name=AGENT, timeout=120):
        self.trial_shows("Ready", "True", name, timeout=timeout)
        return self.trial_status(name)

    def asked(self, label, calls=1):
        wait_for(lambda: len(self.calls(label)) >= calls, f"{label} to be asked", 90)


def check_invariants(agent):
    true = {c["type"] for c in agent["status"]["conditions"] if c["status"] == "True"}
    assert len(true & {"Ready", "Reconciling", "Stalled"}) == 1, true
    assert not {"Ready", "DowngradeBlocked"} <= true
    assert ("hold" in agent["status"]) or "DowngradeBlocked" not in true
    assert "finalizers" not in agent["metadata"]
