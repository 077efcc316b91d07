"""The checks. They judge by what was published and answered, and use none of tiergate's code."""

import json
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from math import inf

from dev.chaos.fleet import CASES
from dev.testbed.installation import OPERATOR_USER
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.team import TIERS, condition

MODELS = {"tiergate.dev/role": "model"}
_SEQUENCE = "tiergate.dev/sequence"


@dataclass
class _Spell:
    tier: str
    model: str
    since: int  # A resourceVersion.
    sequence: int = 0


class Watcher(threading.Thread):
    """Sees each model ConfigMap as an agent's pods would, and asks of every change what earned it."""

    def __init__(self, kube, fleet):
        super().__init__(daemon=True)
        self.stopped = threading.Event()
        self.changes = Counter()
        self.faults = []
        self.spells: dict[str, _Spell] = {}
        self.shown = defaultdict(list)  # By agent: every version of its ConfigMap.
        self._kube, self._fleet = kube, fleet
        self._earlier = {}  # By agent: when the spell before the present one began.
        self._used = set()

    def run(self):
        for change, config_map in self._kube.watch("ConfigMap", labels=MODELS, stop=self.stopped):
            if change != "DELETED":  # A spell outlasts its ConfigMap, so that re-creating gains nothing.
                self._judge(config_map["metadata"], config_map["data"])

    def _judge(self, metadata, data):
        agent = self._fleet.agents[metadata["name"].removesuffix("-model")]
        sequence = int(metadata["annotations"][_SEQUENCE])
        new = _Spell(data["MODEL_TIER"], data["MODEL"], int(metadata["resourceVersion"]), sequence)
        old, shown = self.spells.get(agent.name), self.shown[agent.name]
        if shown and sequence < shown[-1].sequence:
            self.faults.append(f"{agent.name} went back from record {shown[-1].sequence} to {sequence}")
        is_new = not shown or shown[-1].model != new.model
        was_served = any((each.tier, each.model) == (new.tier, new.model) for each in shown)
        shown.append(new)
        if new.tier not in TIERS:  # A fallback. The spell of the agent's own model goes on behind it.
            self.changes["fallbacks"] += is_new
            if agent.team.ns not in self._fleet.failed_over:
                self.faults.append(f"{agent.name} got {new} with no Failover")
            return
        if old and (old.tier, old.model) == (new.tier, new.model):
            return
        if old is None:
            kind, earned = "starts", new.tier == TIERS[0]
        elif TIERS.index(new.tier) < TIERS.index(old.tier):
            kind, earned = "upgrades", True
        elif new.tier == old.tier and was_served and agent.rollbacks:
            kind, earned = "remaps rolled back", True
        else:
            kind, earned = "remaps" if new.tier == old.tier else "downgrades", self._uses_a_pass(agent, new)
        self.changes[kind] += 1
        if not earned:
            self.faults.append(f"{agent.name} went from {old} to {new}, which it had not earned")
        self._earlier[agent.name], self.spells[agent.name] = old.since if old else 0, new

    def _uses_a_pass(self, agent, new):
        """Every case of a recent revision was answered well, and those answers have earned nothing yet.

        They may come from several runs. A lower tier's pass counts too: after a kill, it may be applied and
        raised before anything is published.
        """
        answered = defaultdict(list)
        for answer in list(agent.answers):
            covers = answer.model == new.model or TIERS.index(answer.tier) > TIERS.index(new.tier)
            is_recent = agent.replaced_at.get(answer.revision, inf) > self._earlier[agent.name]
            if covers and is_recent and answer.version < new.since and (agent.name, answer) not in self._used:
                answered[answer.model == new.model, answer.revision, answer.model].append(answer)
        for _, answers in sorted(answered.items(), reverse=True):
            if {answer.case for answer in answers} == set(CASES):
                self._used |= {(agent.name, answer) for answer in answers}
                return True
        return False


class EndedRuns(threading.Thread):
    """Each run's result, from its record. A killed operator's log lacks some, and old records are pruned."""

    def __init__(self, kube, stopped):
        super().__init__(daemon=True)
        self._kube, self._stopped = kube, stopped
        self._results = {}  # By the run's id.

    def run(self):
        for _, record in self._kube.watch("TierDecision", stop=self._stopped):
            self._note(record)

    def all(self):
        for record in self._kube.list("TierDecision"):
            self._note(record)
        return list(self._results.values())

    def _note(self, record):
        if result := record["spec"].get("result"):
            self._results[result["run"]["id"]] = result


def rollback_faults(kube, fleet, watcher):
    """A rollback never lowers a tier, and the model that it left is not published until it is unblocked.

    The exception is a revert with no other safe tier to go to. This check alone reads records, to learn
    when each request was carried out.
    """
    faults, count, records = [], 0, kube.list("TierDecision")
    for record in records:
        spec, name = record["spec"], record["metadata"]["name"]
        if spec["action"] != "RolledBack":
            continue
        count += 1
        agent, left, new = fleet.agents[spec["agent"]], spec["replaced"], spec["applied"]["placement"]
        blocked = spec["blocks"][-1]["of"]["model"]
        if left["tier"] in TIERS and TIERS.index(new["tier"]) > TIERS.index(left["tier"]):
            faults.append(f"the rollback {name} went down from {left['tier']} to {new['tier']}")
        faults += [
            f"{agent.name} got {shown}, which {name} had blocked"
            for shown in watcher.shown[agent.name]
            if shown.model == blocked
            and spec["sequence"] <= shown.sequence < _last_resort_after(spec, blocked, records)
            and shown.since < agent.unblocked_at.get(name, inf)
        ]
    return count, faults


def _last_resort_after(rollback, blocked, records):
    """The number of the record that reverted to the blocked model. The first tier is the only safe one."""
    reverts = (
        spec["sequence"]
        for spec in (record["spec"] for record in records)
        if (spec["agent"], spec["action"]) == (rollback["agent"], "Reverted")
        and (spec["applied"]["placement"]["tier"], spec["applied"]["placement"]["model"])
        == (TIERS[0], blocked)
        and spec["sequence"] > rollback["sequence"]
    )
    return min(reverts, default=inf)


class Audit:
    """The operators' writes, as the API server logs them."""

    def __init__(self, cluster):
        self.writes = 0
        self.records = 0
        self.conflicts = 0
        self.jobs = Counter()  # Creations by name, which ends in the run's id.
        self._file, self._offset = cluster.directory / "audit.log", 0

    def read_on(self):
        with self._file.open("rb") as log:
            log.seek(self._offset)
            *lines, _unfinished = log.read().split(b"\n")
        self._offset += sum(len(line) + 1 for line in lines)
        for event in map(json.loads, lines):
            if event["user"]["username"] == OPERATOR_USER and event["verb"] not in ("get", "list", "watch"):
                code = event.get("responseStatus", {}).get("code", 500)
                self.writes += code < 300
                self.conflicts += code == 409
                self.records += code == 201 and event["objectRef"]["resource"] == "tierdecisions"
                if code == 201 and event["objectRef"]["resource"] == "jobs":
                    self.jobs[event["objectRef"]["name"]] += 1
        return self

    def runs_with_two_jobs(self):
        return [name for name, count in self.read_on().jobs.items() if count > 1]


def half_written(kube):
    """Whether some agent's ConfigMap or status is behind its newest record."""
    accept = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
    newest = Counter()
    for record in kube.request("GET", "/apis/tiergate.dev/v1alpha1/tierdecisions", accept).json()["items"]:
        name, _, number = record["metadata"]["name"].rpartition("-")
        newest[name] = max(newest[name], int(number))
    shown = [(a["metadata"]["name"], a["status"].get("sequence")) for a in kube.list("AgentTier")]
    return any(sequence is not None and sequence < newest[name] for name, sequence in shown)


def unsettled(kube, fleet):
    """Each agent has what it wants, or is held for good from a model that has really failed its cases."""
    published = {each["metadata"]["name"]: each["data"] for each in kube.list("ConfigMap", labels=MODELS)}
    found = {each["metadata"]["name"]: each for each in kube.list("AgentTier")}
    faults = [f"the Job {job['metadata']['name']} is left" for job in kube.list("Job", RUNS_NAMESPACE)]
    for name, agent in fleet.agents.items():
        model, data, body = fleet.wanted_model(agent), published.get(f"{name}-model"), found[name]
        stalled = condition(body, "Stalled")
        if (
            data is None
            or body["status"]["observedGeneration"] != body["metadata"]["generation"]
            or data["MODEL_TIER"] not in TIERS
            or "failover" in body["status"]
        ):
            settled = False
        elif (data["MODEL_TIER"], data["MODEL"]) == (agent.tier, model):
            settled = condition(body, "Ready").get("status") == "True"
        else:
            gated = TIERS.index(agent.tier) >= TIERS.index(data["MODEL_TIER"])
            refused = (stalled.get("status"), stalled.get("reason")) == ("True", "EvalFailed")
            has_cause = agent.rollbacks or (fleet.has_canaries(agent.team) and fleet.errs_live(name, model))
            blocked = has_cause and stalled.get("reason") == "ModelBlocked"
            fails = refused and not fleet.is_good(model, agent, agent.revision)
            weakened = stalled.get("reason") == "EvalSetWeakened" and fleet.dropped_failed_cases(agent)
            settled = blocked or (gated and (fails or weakened))
        if not settled:
            faults.append(f"{name} wants {model}, has {data and data['MODEL']}: {condition(body, 'Ready')}")
    return faults
