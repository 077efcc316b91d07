from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from dev.testbed.workloads import REVISION, manifest
from tiergate.api.published import Published
from tiergate.serving.rollout import RolloutAction, next_step, revision_of, unchanged_since, usage
from tiergate.serving.workloads import Pod, pod_selector, read_pods, read_workload

AT = datetime(2030, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
PUBLISHED = Published(1, {"MODEL": "large"}, "uid", "new")
OLD_POD, YOUNG_POD = Pod(AT, None, True), Pod(AT + SECOND, None, True)


def body(**status):
    deployment = manifest("Deployment", "app", "team")
    deployment["metadata"]["generation"] = 2
    done = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
    return deployment | {"status": done | status}


def workload(**changes):
    return replace(read_workload("Deployment", body(), "agent-model"), **changes)


@pytest.mark.parametrize(
    ("changes", "pods", "step"),
    [
        ({}, [YOUNG_POD, OLD_POD], RolloutAction.RESTART),
        ({"restarted_for": "old", "confirmed": "old"}, [Pod(AT, "old", True)], RolloutAction.RESTART),
        ({"obstacle": "Paused"}, [OLD_POD], RolloutAction.RESTART),
        ({"loads": False}, [OLD_POD], RolloutAction.RESTART),
        ({}, [YOUNG_POD], RolloutAction.CONFIRM),
        ({"replicas": 0}, [], RolloutAction.CONFIRM),
        ({"restarted_for": "new"}, [Pod(AT, "new", True)], RolloutAction.CONFIRM),
        (
            {"restarted_for": "old"},
            [Pod(AT, "new", True)],
            RolloutAction.CONFIRM,
        ),  # After a rollout undo.
        ({"restarted_for": "new"}, [OLD_POD, YOUNG_POD], RolloutAction.WAIT),
        ({}, [replace(YOUNG_POD, loads=False)], RolloutAction.WAIT),
        ({"restarted_for": "new", "replaced": False}, [OLD_POD], None),
        ({"confirmed": "new"}, [OLD_POD], None),
        ({"loads": False}, [YOUNG_POD], None),
    ],
)
def test_the_next_step(changes, pods, step):
    assert next_step(workload(**changes), pods, "new", AT) is step


def test_a_pod_is_old_when_the_time_of_publication_is_unknown():
    assert next_step(workload(), [YOUNG_POD], "new", None) is RolloutAction.RESTART


@pytest.mark.parametrize(
    ("created", "published", "written", "since"),
    [
        (0, 100, 101, 102),
        (0, 100, 9000, 220),  # Later records have touched it.
        (0, 5000, 101, 102),  # The operator's clock is ahead.
        (9000, 100, 9000, 9001),  # It was restored.
    ],
)
def test_since_when_the_data_is_known_to_stand(created, published, written, since):
    def time(seconds):
        return (AT + seconds * SECOND).isoformat()

    metadata = {
        "creationTimestamp": time(created),
        "annotations": {"tiergate.dev/published-at": time(published)},
        "managedFields": [{"time": time(created)}, {"time": time(written)}],
    }
    assert unchanged_since({"metadata": metadata}) == AT + since * SECOND


def test_a_revision_moves_with_the_data_alone_and_never_returns():
    def publish(current, sequence, applied, **data):
        record = SimpleNamespace(
            sequence=sequence, rerouted_in=None, applied=SimpleNamespace(since=AT + applied * SECOND)
        )
        return Published(sequence, data, "uid", revision_of(data, record, current))

    first = publish(None, 1, 0, MODEL="a", URL="x")
    assert publish(first, 2, 0, MODEL="a", URL="x").revision == first.revision
    assert publish(None, 3, 0, MODEL="a", URL="x").revision == first.revision
    steps = [first]
    for sequence, applied, model, url in (
        (1, 0, "a", "y"),
        (1, 0, "a", "x"),
        (2, 5, "b", "x"),
        (3, 9, "a", "x"),
    ):
        steps.append(publish(steps[-1], sequence, applied, MODEL=model, URL=url))
    assert len({step.revision for step in steps}) == 5


@pytest.mark.parametrize(
    ("workloads", "reason"),
    [
        ([{"confirmed": "new"}], "RolledOut"),
        ([{"confirmed": "new", "replaced": False, "obstacle": "Paused"}], "RolledOut"),
        ([{"confirmed": "new"}, {"confirmed": "new", "replicas": 0, "ready": 0}], "RolledOut"),
        ([], "NoWorkload"),
        ([{"confirmed": "old", "restarted_for": "old"}], "RollingOut"),
        ([{"confirmed": "new"}, {"restarted_for": "new"}], "RollingOut"),
        ([{}, {"restarted_for": "new", "replaced": False, "obstacle": "OnDelete"}], "OnDelete"),
        ([{"refusal": "no"}], "WriteRefused"),
        ([{"confirmed": "new", "loads": False}], "NotReferenced"),
        ([{"confirmed": "new", "ready": 0}], "NoReadyPods"),
        ([{"confirmed": "new", "replicas": 0, "ready": 0}], "ScaledToZero"),
    ],
)
def test_in_use(workloads, reason):
    shown = usage("agent", PUBLISHED, [workload(**changes) for changes in workloads])
    assert (shown.holds, shown.reason) == (reason == "RolledOut", reason)


def test_nothing_is_in_use_while_nothing_is_published():
    assert usage("agent", None, [workload(confirmed="new")])[:2] == (False, "NotPublished")


@pytest.mark.parametrize(
    "status", [{"observedGeneration": 1}, {"replicas": 2}, {"updatedReplicas": 0}, {"availableReplicas": 0}]
)
def test_a_rollout_is_not_complete(status):
    assert workload().rolled_out
    assert not read_workload("Deployment", body(**status), "agent-model").rolled_out


FROM = {"envFrom": [{"configMapRef": {"name": "agent-model"}}]}
KEY = {"name": "M", "valueFrom": {"configMapKeyRef": {"name": "agent-model", "key": "MODEL"}}}


@pytest.mark.parametrize(
    ("container", "loads"),
    [
        (FROM, True),
        ({"env": [KEY]}, True),
        ({"volumeMounts": [{"name": "model"}]}, True),
        ({}, False),
        ({"envFrom": [{"configMapRef": {"name": "other-model"}}]}, False),
        (FROM | {"env": [{"name": "MODEL", "value": "pinned"}]}, False),
    ],
)
def test_whether_a_template_loads_the_model(container, loads):
    deployment = body()
    volume = {"name": "model", "projected": {"sources": [{"configMap": {"name": "agent-model"}}]}}
    deployment["spec"]["template"]["spec"] = {"containers": [container], "volumes": [volume]}
    assert read_workload("Deployment", deployment, "agent-model").loads is loads


def test_only_its_own_live_pods_count():
    def pod(kind, owner, phase="Running"):
        metadata = {
            "creationTimestamp": AT.isoformat(),
            "annotations": {REVISION: f"{owner} {phase}"},
            "ownerReferences": [{"kind": kind, "name": owner, "controller": True}],
        }
        return {"metadata": metadata, "spec": {"containers": [FROM]}, "status": {"phase": phase}}

    pods = [pod("ReplicaSet", "app-5d", phase) for phase in ("Running", "Failed")]
    pods += [pod("ReplicaSet", "app-canary-5d"), pod("Job", "app-1"), pod("StatefulSet", "app")]
    for kind, own in (("Deployment", "app-5d Running"), ("StatefulSet", "app Running")):
        assert read_pods(workload(kind=kind), pods, "agent-model") == [Pod(AT, own, True)]


def test_a_selector_with_expressions():
    terms = [
        {"key": "b", "operator": "NotIn", "values": ["1", "2"]},
        {"key": "c", "operator": "DoesNotExist"},
    ]
    selector = {"matchLabels": {"a": "1"}, "matchExpressions": terms}
    assert pod_selector({"spec": {"selector": selector}}) == "a=1,b notin (1,2),!c"
