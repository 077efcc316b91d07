"""The real store, gathering, decision and writes on the simulated cluster, one request at a time.

Only the reading of an EvalSet, the Jobs, the trials and Prometheus have stand-ins.
"""

import asyncio
from collections import deque
from dataclasses import replace
from datetime import timedelta

from tests.unit.gate.model.objects import KEY, EvalSet, Written, summary_of
from tiergate.api import names
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.controller.agent import reconcile, writes
from tiergate.controller.agent.gather import Gatherer
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.store import Store
from tiergate.controller.settings import Settings
from tiergate.gate.facts import EvalSetVersion, Loading, RunState
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import forget_at, kept_sequences
from tiergate.kube import client
from tiergate.stored.history import read_history
from tiergate.stored.model_config_map import published_of

RETENTION = Retention(records=2, changes=1)  # So that short stories are pruned too.
SETTLE = timedelta(seconds=30)
SETTINGS = Settings(runs_namespace="runs", runner_image="runner", restore_settle=SETTLE)
TABLES = ("catalogs", "eval_sets", "case_files", "agents", "models", "records", "failovers")


class SimulatedOperator:
    """One process. Dropping it is a crash."""

    def __init__(self, cluster, loop):
        self.wake_at, self.frozen = None, False
        self.deciding = None  # The facts, the writes, and where in the timeline their first read was.
        self._cluster, self._loop = cluster, loop
        self._api = _Api(cluster, self)
        self._store = Store(self._api, SETTINGS)
        catalogs = ParsedCatalogs(self._store.catalogs)
        reader, runs = _Reader(cluster, self._store), _Runs(cluster)
        self._gatherer = _Gatherer(cluster, self._store, SETTINGS, catalogs, reader, runs)
        self._logged, self._undelivered = len(cluster.log), []
        self._task, self._doubted = None, False
        for (table, _), body in cluster.bodies.items():
            getattr(self._store, table).put(body)

    @property
    def busy(self):
        return self._task is not None

    def work(self, lags, requests=None):
        """Goes on with its reconcile, or starts one, until that many requests are answered."""
        self._api.allowance = requests
        if self._task is None:
            self._task = self._loop.create_task(self._reconcile(self._deliver(lags)))
        while not self._task.done():
            self._api.answer_one()
            self._turn()
            if self._api.allowance == 0 and self._api.waiting:
                return
        task, self._task = self._task, None
        task.result()

    def abandon(self):
        """The reconcile times out."""
        if self._task:
            self._task.cancel()
            while not self._task.done():
                self._turn()
            self._task = None
            self._api.waiting.clear()

    def _turn(self):
        self._loop.call_soon(self._loop.stop)
        self._loop.run_forever()

    def _deliver(self, lags):
        """Each kind has its own watch, so each is late by its own number of changes.

        Returns the oldest moment that the store may still show.
        """
        cluster, now = self._cluster, len(self._cluster.timeline) - 1
        events, self._undelivered = self._undelivered + cluster.log[self._logged :], []
        self._logged = len(cluster.log)
        for event in events:
            index, table, body, deleted = event
            if index > max(cluster.delivered, now - lags.get(table, 0)):
                self._undelivered.append(event)
            elif deleted:
                getattr(self._store, table).deleted(body)
            else:
                getattr(self._store, table).put(body)
        return min((event[0] - 1 for event in self._undelivered), default=now)

    async def _reconcile(self, stale_since):
        began = len(self._cluster.timeline) - 1
        decision = await reconcile.decided(self._gatherer, KEY, doubted=self._doubted)
        if decision is None:
            self.wake_at = self._cluster.state.now
            return
        snapshot, plan = decision
        self._doubted, self.wake_at, self.frozen = False, plan.wake_at, plan.frozen
        # A new agent starts on what the store shows, and so may a failover.
        from_the_store = plan.record and plan.record.action in ("Admitted", "FailoverStarted")
        self.deciding = snapshot.facts, plan, stale_since if from_the_store else began
        try:
            await self._carry_out(snapshot, plan)
        except (client.Conflict, client.NotFound):
            self._doubted, self.wake_at = True, self._cluster.state.now
        except client.Rejected:
            self.wake_at = None

    async def _carry_out(self, snapshot, plan):
        facts, store = snapshot.facts, self._store
        await writes.put_in_force(store, snapshot, plan, lambda _: None)
        if plan.status:
            await writes.show(store, snapshot, plan.status)
        history = read_history(store.records, KEY) if plan.record else snapshot.history
        if plan.frozen or plan.loading or history.newest is None:
            return
        jobs = self._cluster.jobs
        jobs.wind_up(history.specs)
        if facts.agent and (run := history.newest.run) and run.id not in jobs.by_run and facts.catalogs:
            await self._api.request()
            jobs.launch(run, facts.catalogs, self._cluster.state)
        due = forget_at(history.newest, RETENTION) if facts.agent is None else None
        kept = set() if due and due <= facts.now else kept_sequences(history.specs, RETENTION)
        if not kept and snapshot.model_entry:
            await store.models.delete(snapshot.model_entry)
        for record in history.records:
            if record.spec.sequence not in kept:
                await store.records.delete(record.entry)


class _Api:
    """What `Kube` offers. Each request waits until the story lets it through."""

    def __init__(self, cluster, operator):
        self.allowance = None
        self.waiting = deque()
        self._cluster, self._operator = cluster, operator

    async def request(self):
        if self.allowance is not None:
            self.waiting.append(asyncio.get_running_loop().create_future())
            await self.waiting[-1]

    def answer_one(self):
        if self.waiting:
            self.waiting.popleft().set_result(None)
            self.allowance = self.allowance and self.allowance - 1

    async def get(self, kind, namespace, name, **_options):
        await self.request()
        return self._find(kind, name)

    async def list(self, kind, namespace=None, **_selectors):
        await self.request()
        for body in [body for body in self._cluster.bodies.values() if body["kind"] == kind.name]:
            yield body

    async def create(self, kind, body):
        await self.request()
        cluster, name = self._cluster, body["metadata"]["name"]
        if self._find(kind, name):
            raise client.Conflict(409, "it exists")
        if kind == client.CONFIG_MAP:
            return self._publish(body)
        if cluster.refuses_records:
            raise client.Rejected(403, "exceeded quota")
        facts, _, began = self._operator.deciding
        body["metadata"]["managedFields"] = [{"manager": names.FIELD_MANAGER, "fieldsV1": {"f:spec": {}}}]
        record = TierDecisionSpec.model_validate(body["spec"])
        cluster.set(records={**cluster.state.records, name: Written(body, record)})
        if record not in unrecorded(facts.record, facts.published):  # Or it was judged when it took effect.
            cluster.oracle.committed(record, cluster.timeline[began:], facts)
        for failed, cases in cluster.trial_failures if record.action == "TrialFailed" else ():
            if failed in facts.trial_failures and failed.id not in facts.record.trials_noted:
                cluster.oracle.noted_failures(failed.of.model, cases)
        return self._find(kind, name)

    async def replace(self, kind, body):
        await self.request()
        self._require(kind, body["metadata"]["name"], body["metadata"]["resourceVersion"])
        return self._publish(body)

    async def set_field(self, kind, namespace, name, *, version, path, value):
        await self.request()
        self._require(kind, name, version)
        self._cluster.set(agent=replace(self._cluster.state.agent, status=value))
        return self._find(kind, name)

    async def delete(self, kind, namespace, name, *, uid):
        await self.request()
        cluster, found = self._cluster, self._find(kind, name)
        if found is None or found["metadata"]["uid"] != uid:
            return
        if kind == client.CONFIG_MAP:
            cluster.set(config_map=None)
            return
        records = dict(cluster.state.records)
        record = records.pop(name)
        cluster.set(records=records)
        cluster.oracle.pruned(record.value, cluster.state)

    def _publish(self, body):
        cluster, (facts, plan, began) = self._cluster, self._operator.deciding
        cluster.set(config_map=Written(body, published_of(body)))
        if cluster.state.config_map is None:  # Its owner was gone already.
            raise client.NotFound(404, "it was collected")
        is_of_the_new_record = plan.record and cluster.state.published.sequence == plan.record.sequence
        stored = plan.record if is_of_the_new_record else facts.record
        known, waiting = (
            unrecorded(facts.record, facts.published),
            unrecorded(stored, cluster.state.published),
        )
        for record in waiting:
            if record not in known:
                cluster.oracle.committed(record, cluster.timeline[began:], facts)
                cluster.oracle.seen["unrecorded"] += 1
        cluster.oracle.published(body["data"], [stored, *waiting][-1])
        return self._find(client.CONFIG_MAP, body["metadata"]["name"])

    def _find(self, kind, name):
        bodies = self._cluster.bodies
        return next((b for (_, own), b in bodies.items() if own == name and b["kind"] == kind.name), None)

    def _require(self, kind, name, version):
        if (found := self._find(kind, name)) is None:
            raise client.NotFound(404, "it is gone")
        if found["metadata"]["resourceVersion"] != str(version):
            raise client.Conflict(409, "it has changed")


class _Gatherer(Gatherer):
    """Adds what the watch, the proxy and the trials have found."""

    def __init__(self, cluster, *args):
        super().__init__(*args)
        self._cluster = cluster

    def cached(self, key, **options):
        snapshot, cluster = super().cached(key, **options), self._cluster
        failures = [failed for failed, _ in cluster.trial_failures]
        found = {"watch": cluster.finding, "canary_watch": cluster.canary_finding, "alias": cluster.alias}
        return replace(snapshot, facts=replace(snapshot.facts, trial_failures=failures, **found))


class _Reader:
    """In place of EvalSetCache. It reads what the store holds, however stale."""

    def __init__(self, cluster, store):
        self._cluster, self._store, self._read = cluster, store, None

    def config_maps(self, _key):
        return ["cases"]

    def content(self, key):
        entry = self._store.eval_sets.get(key)
        file = self._store.case_files.get(ObjectKey(key.namespace, "cases"))
        if entry is None or file is None:
            return Problem(Reason.EVAL_SET_NOT_FOUND, "there is no EvalSet")
        variants = (int(each.body()["metadata"]["annotations"]["variant"]) for each in (entry, file))
        is_judged = "judged" in entry.body()["metadata"]["annotations"]
        eval_set = EvalSet(entry.generation, *variants, is_judged)
        if self._cluster.slow_reader and eval_set != self._read:
            return Loading()
        self._read = eval_set
        return EvalSetVersion(key.name, entry.generation, None, summary_of(eval_set))


class _Runs:
    """In place of RunObserver."""

    def __init__(self, cluster):
        self._cluster = cluster

    def state(self, _key, run):
        job = self._cluster.jobs.by_run.get(run.id)
        if job is None or job.ended is None:
            return RunState(), None
        return RunState(judging=True) if self._cluster.slow_judge else job.ended, None

    async def fetch(self, _key):
        pass
