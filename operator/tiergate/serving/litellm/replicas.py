"""Whether the proxy has the list: by its replicas' reports through the callback, or else by its rollout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from pydantic import BaseModel

from tiergate.api.base import clip
from tiergate.api.conditions import Claim
from tiergate.api.reasons import Reason
from tiergate.serving.rollout import OBSTACLES
from tiergate.serving.workloads import Workload

PATIENCE = timedelta(seconds=45)  # A replica that has not loaded the list by then is replaced.


class Report(BaseModel):
    """The callback's answer. A proxy may follow the lists of several releases."""

    revisions: list[str]
    unset: list[str]  # Variables that a list names and the replica lacks.
    faults: list[str]


class NoReport(Enum):
    """Why a replica gave none."""

    NO_CALLBACK = auto()
    SILENT = auto()


@dataclass(frozen=True)
class _Replica:
    answer: Report | NoReport
    last_report: Report | None
    behind_since: datetime | None


@dataclass
class Replicas:
    """The ready replicas of a proxy that mounts the callback, by their pods' names."""

    has_callback: bool = (
        False  # It changes only on evidence, so a pod that starts or is busy changes nothing.
    )
    revision: str = ""
    _known: dict[str, _Replica] = field(default_factory=dict)
    _overdue: list[str] = field(default_factory=list)

    def note(self, answers: Mapping[str, Report | NoReport], revision: str, now: datetime) -> None:
        self.revision = revision
        self._known = {name: self._next(name, answer, now) for name, answer in sorted(answers.items())}
        self._overdue = [
            name
            for name, each in self._known.items()
            if each.answer is NoReport.NO_CALLBACK
            or (each.behind_since and now - each.behind_since >= PATIENCE)
        ]
        if any(self._known[name].last_report is None for name in self._overdue):
            self.has_callback = False
        elif self._known and all(each.last_report for each in self._known.values()):
            self.has_callback = True

    def _next(self, name: str, answer: Report | NoReport, now: datetime) -> _Replica:
        old = self._known.get(name, _Replica(NoReport.SILENT, None, None))
        if not isinstance(answer, Report):
            last_report = old.last_report if answer is NoReport.SILENT else None
            return _Replica(answer, last_report, old.behind_since or now)
        if self.revision in answer.revisions:
            return _Replica(answer, answer, None)
        # Under steady changes a replica may always be one behind.
        has_moved = old.last_report is None or old.last_report.revisions != answer.revisions
        return _Replica(answer, answer, now if has_moved else old.behind_since or now)

    @property
    def behind(self) -> list[str]:
        return [name for name, each in self._known.items() if each.behind_since]

    @property
    def need_a_roll(self) -> bool:
        return bool(self._overdue)

    @property
    def have_loaded(self) -> bool:
        return bool(self._known) and not self.behind

    @property
    def unset(self) -> set[str]:
        return {name for each in self._known.values() if each.last_report for name in each.last_report.unset}

    def usage(self, proxy: Workload, config_map: str) -> Claim:
        """The LiteLLM condition."""
        reports = {name: each.answer for name, each in self._known.items() if isinstance(each.answer, Report)}
        if not proxy.loads:
            return proxy_usage(proxy, self.revision, config_map)
        if not self._known:
            return Claim(False, Reason.NO_READY_PODS, f"The {proxy.title} has no ready pod.")
        if name := next((name for name, report in reports.items() if report.faults), None):
            fault = clip(reports[name].faults[0], 200)
            return Claim(False, Reason.VALUE_REFUSED, f"The pod {name} keeps its last list, since {fault}.")
        if name := next((name for name in self._overdue if name not in reports), None):
            why = (
                "does not run the callback. Add tiergate_callback.follower to litellm_settings.callbacks"
                if self._known[name].answer is NoReport.NO_CALLBACK
                else "does not answer the operator. Let it reach the proxy's port"
            )
            rolled = proxy_usage(proxy, self.revision, config_map)
            return Claim(rolled.holds, rolled.reason, f"{rolled.message} The pod {name} {why}.")
        if behind := self.behind:
            count = f"{len(self._known) - len(behind)} of {len(self._known)} replicas of the {proxy.title}"
            message = f"{count} have loaded the revision {self.revision}. The pod {behind[0]} has not."
            return Claim(False, Reason.ROLLING_OUT, message)
        if unset := self.unset:
            lacked = clip(", ".join(sorted(unset)), 200)
            message = (
                f"The {proxy.title} lacks the variable {lacked}. Aliases that need it stay as they were."
            )
            return Claim(False, Reason.KEY_NOT_NAMED, message)
        count = f"Every replica of the {proxy.title} ({len(self._known)} ready)"
        return Claim(True, Reason.ROLLED_OUT, f"{count} has loaded the revision {self.revision}.")


def must_roll(proxy: Workload, revision: str) -> bool:
    """A roll that is under way ends first. Else steady changes could stop each new pod before it is ready."""
    under_way = proxy.restarted_for is not None and not proxy.replaced and proxy.obstacle is None
    return proxy.restarted_for != revision and not under_way


def proxy_usage(proxy: Workload, revision: str, config_map: str) -> Claim:
    if not proxy.loads:
        return Claim(
            False, Reason.NOT_REFERENCED, f"The {proxy.title} does not mount the ConfigMap {config_map}."
        )
    if proxy.restarted_for == revision and proxy.rolled_out:
        return Claim(
            True, Reason.ROLLED_OUT, f"The {proxy.title} has started with the ConfigMap {config_map}."
        )
    if proxy.obstacle:
        return Claim(False, proxy.obstacle, f"The {proxy.title} {OBSTACLES[proxy.obstacle]}.")
    return Claim(False, Reason.ROLLING_OUT, f"The {proxy.title} is replacing its pods.")
