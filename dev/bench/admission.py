"""What the policy that reserves names adds to a team's own ConfigMap, with 1 record and with 1,500."""

import base64
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from dev.bench.figures import ratio
from dev.testbed.installation import installation
from dev.testbed.kube import ApiError
from dev.testbed.wait import wait_for

AGENTS, RECORDS_EACH = 50, 30
SIZES = {"100 bytes": 100, "100 KB": 100_000, "900 KB": 900_000}
TRIES = 15
IMPORTER = "importer"


def measure(folder):
    # The records are made as a user of their own, so that the usual client is refused as a team is.
    values = {"admissionPolicy": {"restoreGroups": [], "restoreUsers": [IMPORTER]}}
    with installation(folder, values) as installed:
        small, large = installed.team("small"), installed.team("large")
        with installed.operator():
            [record] = small.start().records()
            wait_for(lambda: _is_reserved(small, "agent-model"), "the name to be reserved", 120)
        _add_records(large, record)
        with installed.operator(f"--namespace={large.ns}", f"--keep-records={RECORDS_EACH}"):
            wait_for(lambda: _is_reserved(large, f"a{AGENTS - 1}-model"), "the names to be reserved", 120)
        for title, size in SIZES.items():
            data = {"x": base64.b64encode(os.urandom(size)).decode()}
            pairs = [[_seconds(team, data) for team in (large, small)] for _ in range(TRIES)]
            what = f"a ConfigMap of {title}, beside {AGENTS * RECORDS_EACH:,} records and beside 1"
            yield ratio(what, *map(statistics.median, zip(*pairs, strict=True)), at_most=1.5)


def _add_records(team, template):
    def add(number):
        agent, sequence = f"a{number // RECORDS_EACH}", number % RECORDS_EACH + 1
        spec = template | {"agent": agent, "sequence": sequence}
        record = team.manifest("TierDecision", f"{agent}-{sequence:06d}", spec=spec)
        record["metadata"]["labels"] = {"tiergate.dev/agent": agent}
        team.kube.as_user(IMPORTER, ["system:masters"]).create(record)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(AGENTS * RECORDS_EACH)))


def _create(kube, namespace, name, data):
    body = {"metadata": {"name": name}, "binaryData": data}
    kube.request("POST", f"/api/v1/namespaces/{namespace}/configmaps?dryRun=All", json=body)


def _seconds(team, data):
    started = time.monotonic()
    _create(team.kube, team.ns, "weights-model", data)
    return time.monotonic() - started


def _is_reserved(team, name):
    try:
        _create(team.kube, team.ns, name, {})
    except ApiError as error:
        return "this name is reserved" in error.message
    return False
