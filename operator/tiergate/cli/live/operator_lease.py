"""Whether an operator is running, as far as its Lease shows to this user."""

import os
import time
from contextlib import suppress
from datetime import datetime, timedelta

from tiergate.api.base import Json, format_time
from tiergate.cli.live.cluster import Cluster, Forbidden
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube import clock
from tiergate.kube.cache import key_of
from tiergate.kube.client import LEASE

LEASE_VARIABLE = "TIERGATE_LEASE"
_CHART_DEFAULT = ("tiergate-system", "tiergate.tiergate-system")
_LAPSE = timedelta(seconds=15)  # Longer than a change of leader takes.
_RENEWAL_SECONDS = 3


class OperatorLease:
    """Remembers which renewal it has seen stand still, so that a watch waits for the next one only once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._stuck: list[Json] = []

    def absence(self) -> str | None:
        """A sentence if no operator is running. None if one is, or if no Lease can be read."""
        leases = self._leases()
        if not leases or any(map(_is_fresh, leases)):
            return None
        if leases != self._stuck:
            # This machine's clock may be wrong, so only a Lease that stands still counts as lapsed.
            time.sleep(_RENEWAL_SECONDS)
            if self._leases() != leases:
                return None
            self._stuck = leases
        last = max(leases, key=_renewed)
        return (
            f"No operator is running: the Lease {key_of(last)} was last renewed at "
            f"{format_time(_renewed(last))}. Agents keep their models, no change is applied, "
            "and their status may be out of date."
        )

    def _leases(self) -> list[Json]:
        namespace, name = _CHART_DEFAULT
        if named := os.environ.get(LEASE_VARIABLE):
            namespace, _, name = named.partition("/")
            if not (namespace and name) or "/" in name:
                raise CommandError(f"${LEASE_VARIABLE} must be NAMESPACE/NAME")
        found: list[Json] = []
        with suppress(Forbidden):
            found += filter(None, [self._cluster.get(LEASE, namespace, name)])
        if not named and not any(map(_is_fresh, found)):
            with suppress(Forbidden):
                every = self._cluster.every(LEASE, None, fields="metadata.namespace!=kube-node-lease")
                found = [lease for lease in every if "tiergate." in lease["metadata"]["name"]]
        return [lease for lease in found if "renewTime" in lease.get("spec", {})]


def _renewed(lease: Json) -> datetime:
    return datetime.fromisoformat(lease["spec"]["renewTime"])


def _is_fresh(lease: Json) -> bool:
    return bool(lease.get("spec", {}).get("holderIdentity")) and abs(clock.now() - _renewed(lease)) < _LAPSE
