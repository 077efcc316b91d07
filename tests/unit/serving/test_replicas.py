from datetime import UTC, datetime

import pytest

from tiergate.serving.litellm.replicas import PATIENCE, NoReport, Replicas, Report
from tiergate.serving.workloads import Workload

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ROLLED = Workload(
    kind="Deployment",
    name="litellm",
    restarted_for="new",
    confirmed=None,
    loads=True,
    replicas=2,
    ready=2,
    replaced=True,
    obstacle=None,
)


def has(revision, unset=(), faults=()):
    return Report(revisions=["another releases", revision], unset=list(unset), faults=list(faults))


def after(*answers):
    """The pod `a` is always up to date. The pod `b` gives these answers, half of the patience apart."""
    replicas = Replicas()
    for number, answer in enumerate(answers):
        replicas.note({"a": has("new"), "b": answer}, "new", NOW + number * PATIENCE / 2)
    return replicas


@pytest.mark.parametrize(
    ("answers", "has_callback", "rolls", "reason", "saying"),
    [
        ([has("old")], True, False, "RollingOut", "1 of 2 replicas"),
        ([has("old")] * 3, True, True, "RollingOut", "The pod b has not"),
        ([has("1"), has("2"), has("3")], True, False, "RollingOut", "1 of 2"),
        ([has("old", faults=["it is broken"])], True, False, "ValueRefused", "it is broken"),
        ([has("new"), NoReport.SILENT], True, False, "RollingOut", "1 of 2"),
        ([NoReport.SILENT], False, False, "RollingOut", "1 of 2"),
        ([NoReport.SILENT] * 3, False, True, "RolledOut", "does not answer"),
        ([has("new"), NoReport.NO_CALLBACK], False, True, "RolledOut", "does not run the callback"),
    ],
)
def test_a_replica_that_has_not_reported_the_revision(answers, has_callback, rolls, reason, saying):
    replicas = after(*answers)
    usage = replicas.usage(ROLLED, "list")
    assert (replicas.have_loaded, replicas.has_callback, replicas.need_a_roll) == (False, has_callback, rolls)
    assert usage.reason == reason and saying in usage.message


def test_the_status_rests_on_every_replicas_report():
    replicas = after(has("old"), has("old"), has("new"))
    assert replicas.have_loaded and not replicas.need_a_roll and replicas.usage(ROLLED, "list").holds
    assert after(has("new", unset=["KEY"])).usage(ROLLED, "list")[:2] == (False, "KeyNotNamed")


def test_a_pod_that_starts_or_no_pod_at_all_changes_no_verdict_and_confirms_nothing():
    replicas = after(has("new"))
    for answers in ({"a": has("new"), "c": NoReport.SILENT}, {}):
        replicas.note(answers, "new", NOW)
        assert replicas.has_callback and not replicas.have_loaded
        assert not replicas.usage(ROLLED, "list").holds
