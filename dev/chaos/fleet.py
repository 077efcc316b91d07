"""The agents, the people who edit them at random, and the models that answer their evals."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count, pairwise

import httpx

from dev.chaos.judged import Judging
from dev.testbed.failovers import annotate, end_failover, start_failover, with_fallbacks
from dev.testbed.judged_prose import CHECKS, logged_case, material_of
from dev.testbed.kube import ApiError
from dev.testbed.live_traffic import canary_policy
from dev.testbed.team import TIERS, case, jsonl, right, wrong
from dev.testbed.wait import wait_for

CASES = tuple("abcdefghijklmnopqrstuvwx")
STEPS = ((5, 1), (25, 2))  # Of a canary: the weights, and their seconds.
_AGENTS_PER_TEAM = 10


@dataclass
class Agent:
    team: object
    name: str
    tier: str
    revision: int = 0  # Of its cases. Each question names it, so a model knows what it is asked.
    answers: list = field(default_factory=list)
    replaced_at: dict = field(default_factory=dict)  # By revision: the resourceVersion of the next.
    is_being_asked: bool = False  # Its newest eval has begun, and has not reached its last case.
    rollbacks: int = 0  # That were asked for.
    unblocked_at: dict = field(default_factory=dict)  # By record: the resourceVersion of the request.


@dataclass(frozen=True)
class Answer:
    """A right answer to a case that was still current when it was given."""

    tier: str
    model: str
    revision: int
    case: str
    version: int  # The cluster's resourceVersion then.


def persist(call):
    """Through an API server restart."""

    def attempt():
        try:
            return [call()]
        except (ApiError, httpx.TransportError) as error:
            raise AssertionError(error) from error

    return wait_for(attempt, "the API server", 300)[0]


class Fleet:
    def __init__(self, installed, size, seed):
        self.edits = Counter()
        self.calls = []  # (model, question)
        self.judging = Judging()
        self.failed_over = {}  # By namespace that has had a Failover: whether it has one now.
        self.agents: dict[str, Agent] = {}
        self._kube, self._seed, self._random = installed.cluster.kube, seed, random.Random(f"{seed} edits")
        self.has_live_data = True
        self._labels = {}  # Of each team's model for each tier.
        for number in range(size):
            if number % _AGENTS_PER_TEAM == 0:
                team = installed.team(f"team-{number // _AGENTS_PER_TEAM}")
                self._labels[team.ns] = {}
                for tier in TIERS:
                    self._new_model(team, tier)
                self._write_catalog(team)
            agent = Agent(team, f"agent-{number}", self._random.choice(TIERS))
            self.agents[agent.name] = agent
            self._write_cases(agent, 0)
            team.want(agent.tier, agent.name)

    def wanted_model(self, agent):
        return agent.team.model(self._labels[agent.team.ns][agent.tier])

    def is_good(self, model, agent, revision):
        return random.Random(f"{self._seed} {model} {agent.name} {revision}").random() < 0.6

    def dropped_failed_cases(self, agent):
        """Whether the wanted model, or one that it skips, got cases wrong that a later revision lacks."""
        reached = {
            agent.team.model(self._labels[agent.team.ns][t]) for t in TIERS[: TIERS.index(agent.tier) + 1]
        }
        asked = {(model, *question.split(".")[:2]) for model, question in self.calls if model in reached}
        return any(
            name == agent.name and int(revision) < agent.revision and not self.is_good(model, agent, revision)
            for model, name, revision in asked
        )

    def has_canaries(self, team):
        """Every other team has."""
        return list(self._labels).index(team.ns) % 2 == 0

    def errs_live(self, name, model):
        """Whether it errs as a canary, whatever its eval says."""
        return random.Random(f"{self._seed} {model} {name} live").random() < 0.25

    def live_errors(self, name, model):
        """As a canary's checks see it. The old model is always well."""
        published = persist(lambda: self.agents[name].team.published(name))
        is_the_canary = published is not None and published["MODEL"] != model
        return float(is_the_canary and self.errs_live(name, model)) if self.has_live_data else None

    def edit(self):
        weights = {self._want: 55, self._change_cases: 20, self._rerun: 8, self._recreate: 8, self._remap: 1}
        weights |= {self._roll_back: 7, self._unblock: 4, self._fail_over: 3}
        weights[self._end_failovers] = 10 * any(self.failed_over.values())
        [edit] = self._random.choices(list(weights), list(weights.values()))
        # Some edits land in a run. If most did, the calls would measure them and not the faults.
        agents = list(self.agents.values())
        edit(self._random.choices(agents, [0.25 if agent.is_being_asked else 1 for agent in agents])[0])
        self.edits[edit.__name__.strip("_").replace("_", " ")] += 1

    def wasted_calls(self, needed):
        """By cause. A run asks one case at a time and in order, so a step back shows what was lost."""
        asked, wasted = defaultdict(list), Counter()
        for model, question in self.calls:
            content, _, case_id = question.rpartition(".")
            asked[model, content].append(CASES.index(case_id))
        for positions in asked.values():
            for last, then in pairwise(positions):
                if then <= last and (last, then) != (len(CASES) - 1, 0):
                    wasted["in flight at a kill or an edit"] += 1
                    wasted["answered and lost"] += last - then
            wasted["abandoned by an edit"] += (positions[-1] + 1) % len(CASES)
        wasted["in whole runs with no verdict"] = len(self.calls) - needed - wasted.total()
        return wasted

    def calm_down(self):
        self._end_failovers(None)

    def with_a_canary(self):
        """A further agent, once its model has passed and the proxy has that canary."""
        team = next(iter(self.agents.values())).team
        options = (Agent(team, f"agent-{number}", TIERS[-1]) for number in count(len(self.agents)))
        agent = next(each for each in options if self.is_good(self.wanted_model(each), each, 0))
        self.agents[agent.name] = agent
        self._write_cases(agent, 0)
        team.want(agent.tier, agent.name)
        wait_for(lambda: "CanaryLoaded" in [r["action"] for r in team.records(agent.name)], "a canary", 600)
        return agent

    def version(self):
        """The cluster's resourceVersion."""
        path = "/api/v1/namespaces/default/configmaps"
        return int(persist(lambda: self._kube.request("GET", path)).json()["metadata"]["resourceVersion"])

    def roll_back(self, agent):
        agent.rollbacks += 1
        persist(lambda: annotate(agent.team, agent.name, rollback=f"complaints [{agent.rollbacks}]"))

    def _roll_back(self, agent):
        """Mostly of one that has somewhere to go."""
        bodies = persist(lambda: self._kube.list("AgentTier"))
        lower = [each for each in bodies if each["status"].get("applied", {}).get("tier") in TIERS[1:]]
        if lower and self._random.random() < 0.8:
            agent = self.agents[self._random.choice(lower)["metadata"]["name"]]
        self.roll_back(agent)

    def _unblock(self, _agent):
        found = [
            each for each in persist(lambda: self._kube.list("AgentTier")) if "blocked" in each["status"]
        ]
        if found:
            body = self._random.choice(found)
            agent, record = self.agents[body["metadata"]["name"]], body["status"]["blocked"][0]["record"]
            agent.unblocked_at.setdefault(record, self.version())
            persist(lambda: annotate(agent.team, agent.name, unblock=f"{record} [{self.edits.total()}]"))

    def _fail_over(self, agent):
        self.failed_over[agent.team.ns] = True
        persist(lambda: start_failover(agent.team, seconds=self._random.choice([5, 3600])))

    def _end_failovers(self, _agent):
        for team in {agent.team for agent in self.agents.values() if self.failed_over.get(agent.team.ns)}:
            persist(lambda team=team: end_failover(team))
            self.failed_over[team.ns] = False

    def _want(self, agent):
        agent.tier = self._random.choice([tier for tier in TIERS if tier != agent.tier])
        persist(lambda: agent.team.want(agent.tier, agent.name))

    def _change_cases(self, agent):
        persist(lambda: self._write_cases(agent, agent.revision + 1))
        agent.replaced_at[agent.revision] = self.version()
        agent.revision += 1

    def _rerun(self, agent):
        persist(lambda: agent.team.rerun(str(self.edits.total()), agent.name))

    def _recreate(self, agent):
        persist(lambda: self._kube.delete("AgentTier", agent.name, agent.team.ns))
        self._want(agent)

    def _remap(self, agent):
        self._new_model(agent.team, agent.tier)
        persist(lambda: self._write_catalog(agent.team))

    def _write_catalog(self, team):
        models = {"labels": self._labels[team.ns], "endpoint": {"maxConcurrency": 1}}
        policy = canary_policy(*STEPS) if self.has_canaries(team) else {}
        with_fallbacks(team, "premium", "value", **models, **policy, maxConcurrentRuns=2, maxErrorRetries=50)

    def _write_cases(self, agent, revision):
        """Half the agents keep theirs in a file, whose edits the EvalSet's generation does not show."""
        cases = [case(f"{agent.name}.{revision}.{each}") for each in CASES]
        if Judging.covers(agent.name):
            cases = [logged_case(each["id"], "an-earlier-model") | {"checks": CHECKS} for each in cases]
        if int(agent.name[-1]) % 2:
            agent.team.eval_set([], agent.name, casesFrom=agent.team.case_file(jsonl(cases), agent.name))
        else:
            agent.team.eval_set(cases, agent.name)

    def _new_model(self, team, tier):
        label = self._labels[team.ns][tier] = f"{tier}-{self.edits['remap']}-{self.edits.total()}"
        team.answer(label, lambda request: self._answer(tier, request))

    def _answer(self, tier, request):
        if material_of(request):
            return self.judging.judge(request)
        question = request["messages"][-1]["content"]
        name, revision, case_id = question.split(".")
        agent, model = self.agents[name], request["model"]
        self.calls.append((model, question))
        agent.is_being_asked = case_id != CASES[-1]
        time.sleep(random.Random(question + model).uniform(0, 0.12))  # So that edits and kills land in runs.
        if is_good := self.is_good(model, agent, int(revision)):
            version = self.version()
            if int(revision) >= agent.revision:
                agent.answers.append(Answer(tier, model, int(revision), case_id, version))
        if Judging.covers(name):
            return self.judging.answer(request, is_good=is_good, is_first=case_id == CASES[0])
        return (right if is_good else wrong)(request)
