"""The series about eval Jobs and exemptions, read from the store at each scrape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.telemetry.agent_series import Fleet
from tiergate.controller.telemetry.families import gauge
from tiergate.kube import clock
from tiergate.kube.cache import Cache
from tiergate.stored.labels import trial_of


@dataclass(kw_only=True, eq=False)
class RunsAndExemptions(Collector):
    """Exports the waiting and the live eval Jobs, and the exemptions that are in force."""

    fleet: Fleet
    jobs: Cache
    slots: RunCapacity
    catalogs: ParsedCatalogs
    leads: Callable[[], bool]  # A replica that stands by has the same store, and must not repeat it.

    def collect(self) -> Iterator[Metric]:
        leads = self.leads()
        yield gauge(
            "eval_runs_waiting",
            "Runs that wait for a slot under policy.maxConcurrentRuns.",
            [],
            [((), self.slots.waiting)] if leads else [],
        )
        yield gauge(
            "eval_run_started_timestamp_seconds",
            "When the agent's eval Job was created.",
            ["namespace", "agent"],
            self._oldest_jobs().items() if leads else [],
        )
        now, relying = clock.now(), self.fleet.relying_on_exemptions()
        exemptions = [
            ((name, str(index), exemption.reason), exemption.until.timestamp(), relying[name, index])
            for name, catalog in self.catalogs.valid.items()
            for index, exemption in enumerate(catalog.policy.exemptions)
            if leads and now < exemption.until
        ]
        labels = ["catalog", "index", "reason"]
        ends = ((values, end) for values, end, _ in exemptions)
        yield gauge("exemption_end_timestamp_seconds", "When an exemption ends.", labels, ends)
        agents = ((values, count) for values, _, count in exemptions)
        yield gauge("exemption_agents", "Unverified agents that an exemption covers.", labels, agents)

    def _oldest_jobs(self) -> dict[ObjectKey, float]:
        return {
            agent: min(
                datetime.fromisoformat(job.body()["metadata"]["creationTimestamp"]).timestamp()
                for job in self.jobs.grouped(agent)
            )
            for agent in self.jobs.groups()
            if trial_of(agent) is None
        }
