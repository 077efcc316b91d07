"""The checks of canaries. They judge by the proxy's list and the models' answers."""

import threading
from collections import Counter, defaultdict
from math import inf

from dev.chaos.fleet import CASES, STEPS, persist
from dev.testbed.live_traffic import canaries_in
from dev.testbed.serving import LIST, PROXY_NS

_OWN_FIELDS = ("name", "namespace", "labels", "annotations")


class ListWatcher(threading.Thread):
    """Sees each version of the list as the proxy would, and asks of every share what earned it."""

    def __init__(self, kube, fleet, stopped):
        super().__init__(daemon=True)
        self.shares = Counter()  # By weight.
        self.faults = []
        self.versions = []  # (resourceVersion, {agent: (model, weight)})
        self._kube, self._fleet, self._stopped = kube, fleet, stopped

    def run(self):
        for _, config_map in self._kube.watch("ConfigMap", PROXY_NS, stop=self._stopped):
            if config_map["metadata"]["name"] == LIST:
                listed = {alias.partition(".")[2]: arm for alias, arm in canaries_in(config_map).items()}
                self.judge(int(config_map["metadata"]["resourceVersion"]), listed)

    def judge(self, version, listed):
        before = self.versions[-1][1] if self.versions else {}
        self.versions.append((version, listed))
        for name, (model, weight) in listed.items() - before.items():
            agent = self._fleet.agents[name]
            self.shares[f"{weight}%"] += 1
            answered = defaultdict(set)
            for answer in list(agent.answers):
                if answer.model == model and answer.version < version:
                    answered[answer.revision].add(answer.case)
            if set(CASES) not in answered.values():
                self.faults.append(f"{name} gave {weight}% to {model}, which had no pass")
            if weight > STEPS[0][0] and self._fleet.errs_live(name, model):
                self.faults.append(f"{name} gave {weight}% to {model}, which erred at its first step")

    def after_rollbacks(self):
        """How many canaries were rolled back, and the faults. One write may have been under way."""
        count, faults = 0, []
        for record in self._kube.list("TierDecision"):
            spec, metadata = record["spec"], record["metadata"]
            if spec["action"] != "RolledBack":
                continue
            agent, model = self._fleet.agents[spec["agent"]], spec["blocks"][-1]["of"]["model"]
            start, end = int(metadata["resourceVersion"]), agent.unblocked_at.get(metadata["name"], inf)
            later = [listed for version, listed in list(self.versions) if start < version < end][1:]
            count += "ended the canary" in spec["message"]
            if any(listed.get(agent.name, ("",))[0] == model for listed in later):
                faults.append(f"{agent.name} gave a share to {model}, which {metadata['name']} had blocked")
        return count, faults

    def left_over(self):
        return [f"{name} still has the canary {arm}" for name, arm in self.versions[-1][1].items()]


def restore(kube, agent):
    """Puts an agent and its records back as a backup has them: with no uid, owner or status."""
    ns = agent.team.ns
    records = persist(lambda: kube.list("TierDecision", ns, {"tiergate.dev/agent": agent.name}))
    objects = [("AgentTier", agent.team.agent(agent.name)), *(("TierDecision", each) for each in records)]
    for kind, body in objects:
        kube.delete(kind, body["metadata"]["name"], ns)
    for kind, body in objects:
        metadata = {key: value for key, value in body["metadata"].items() if key in _OWN_FIELDS}
        kube.create(
            {"apiVersion": "tiergate.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": body["spec"]}
        )
