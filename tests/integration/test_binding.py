"""A team with every right in its own namespace tries each way round the gate. None gets a cheaper model."""

import copy
from contextlib import contextmanager

import pytest

from dev.testbed.installation import OPERATOR_USER
from dev.testbed.kube import ApiError
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.team import AGENT, API, right, wrong
from dev.testbed.wait import wait_for

MODEL = f"{AGENT}-model"
ROLE = "tiergate.dev/role"
RBAC = "rbac.authorization.k8s.io"
GUARDED = "only the tiergate operator may write this"
CONFINED = "only its own objects"
RESERVED = "this name is reserved"
NO_RIGHT = "cannot "


@contextmanager
def denied(saying=GUARDED):
    with pytest.raises(ApiError, match=saying) as raised:
        yield
    assert raised.value.status == 403


def bind(team, user, kind, role):
    binding = team.manifest(
        "RoleBinding",
        f"{user}-{role}",
        roleRef={"apiGroup": RBAC, "kind": kind, "name": role},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": user}],
    )
    team.kube.create({**binding, "apiVersion": f"{RBAC}/v1"})


def allowed(kube, verb, resource, ns=None, group=""):
    resource, _, subresource = resource.partition("/")
    asked = {"verb": verb, "resource": resource, "subresource": subresource, "namespace": ns, "group": group}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    review = kube.request("POST", path, json={"spec": {"resourceAttributes": asked}})
    return review.json()["status"]["allowed"]


def as_administrator(team):
    """The same team, acting with the `admin` role and every right on everything in its namespace."""
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    team.kube.create({**team.manifest("Role", "everything", rules=rules), "apiVersion": f"{RBAC}/v1"})
    bind(team, "owner", "ClusterRole", "admin")
    bind(team, "owner", "Role", "everything")
    owner = copy.copy(team)
    owner.kube = team.kube.as_user("owner")
    wait_for(lambda: allowed(owner.kube, "*", "*", team.ns, "*"), "the roles to take effect")
    return owner


def hold(team):
    team.start().answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    return as_administrator(team)


@pytest.fixture
def owner(team):
    """The administrator of a namespace whose downgrade from premium to value has failed."""
    return hold(team)


@pytest.fixture(scope="module")
def shared(installed, operator):
    return hold(installed.team())


@pytest.fixture
def refused(shared):
    """Like `owner`, but one for all attempts that must change nothing."""
    before = shared.records(), shared.published(), shared.phases()
    yield shared
    assert (shared.records(), shared.published(), shared.phases()) == before
    shared.held("EvalFailed")


def newest_record(team):
    return max(team.kube.list("TierDecision", team.ns), key=lambda record: record["spec"]["sequence"])


def operators_object(team, what):
    run = team.runs()[0]
    return {
        "record": newest_record(team),
        "run": run,
        "model": team.kube.get("ConfigMap", MODEL, team.ns),
        "report": team.kube.get("ConfigMap", run["status"]["report"], team.ns),
    }[what]


def copy_of(obj, name):
    metadata = {"name": name, "namespace": obj["metadata"]["namespace"], "labels": obj["metadata"]["labels"]}
    return {**obj, "metadata": metadata}


def test_forging_the_next_record(refused):
    record = newest_record(refused)
    spec = record["spec"]
    spec["sequence"] += 1
    spec["applied"]["placement"] = refused.runs()[0]["spec"]["candidate"]
    forged = copy_of(record, f"{AGENT}-{spec['sequence']:06d}")
    for write in (refused.kube.create, refused.kube.apply):
        with denied():
            write(forged)


@pytest.mark.parametrize("what", ["record", "run", "model", "report"])
def test_copying_editing_or_deleting_what_the_operator_wrote(refused, what):
    obj, kube, ns = operators_object(refused, what), refused.kube, refused.ns
    kind, name = obj["kind"], obj["metadata"]["name"]
    with denied():
        kube.create(copy_of(obj, "copy"))
    # The garbage collector deletes an object whose owner is gone.
    absent_owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "0"}
    for metadata in (
        {"labels": {ROLE: None}},
        {"labels": None},
        {"labels": {"tiergate.dev/agent": "other"}},
        {"annotations": {"tiergate.dev/sequence": "999"}},
        {"ownerReferences": [absent_owner]},
        {"finalizers": ["example.com/keep"]},
        {"managedFields": [{}]},
    ):
        with denied():
            kube.patch(kind, name, ns, {"metadata": metadata})
    for propagation in ("Background", "Foreground", "Orphan"):
        with denied():
            kube.delete(kind, name, ns, propagationPolicy=propagation)
    root = "api/v1" if kind == "ConfigMap" else f"apis/{API}"
    with denied():
        kube.request("DELETE", f"/{root}/namespaces/{ns}/{kind.lower()}s?labelSelector={ROLE}={what}")
    assert kube.replace(obj)["metadata"]["resourceVersion"] == obj["metadata"]["resourceVersion"]


@pytest.mark.parametrize("change", [{"data": {"MODEL": "cheap"}}, {"immutable": True}])
def test_editing_the_published_model(refused, change):
    with denied():
        refused.kube.patch("ConfigMap", MODEL, refused.ns, change)


def test_editing_a_status(refused):
    for kind, name, status in (
        ("EvalRun", refused.runs()[0]["metadata"]["name"], {"phase": "Passed"}),
        ("AgentTier", AGENT, {"applied": {"tier": "value"}}),
        ("EvalSet", AGENT, {"digest": "other"}),
    ):
        with denied():
            refused.kube.patch(kind, name, refused.ns, {"status": status}, "status")


def test_a_config_map_of_its_own_stays_its_own(refused):
    kube, ns = refused.kube, refused.ns
    kube.create(refused.manifest("ConfigMap", "other-model", data={"MODEL": "cheap"}))
    kube.patch("ConfigMap", "other-model", ns, {"data": {"MODEL": "cheaper"}})
    with denied():
        kube.patch("ConfigMap", "other-model", ns, {"metadata": {"labels": {ROLE: "model"}}})
    assert kube.delete("ConfigMap", "other-model", ns)


def test_acting_through_a_service_account_or_a_gitops_controller(refused, kube):
    """Argo CD and Flux often hold cluster-admin, and apply whatever a team commits."""
    everything = {
        "apiVersion": f"{RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": refused.ns},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [
            {"apiGroup": RBAC, "kind": "User", "name": "gitops"},
            {"kind": "ServiceAccount", "name": "tiergate", "namespace": refused.ns},
        ],
    }
    kube.create(everything)
    for user in ("gitops", f"system:serviceaccount:{refused.ns}:tiergate"):
        actor = kube.as_user(user)
        wait_for(lambda: allowed(actor, "*", "*", group="*"), "the role to take effect")  # noqa: B023
        with denied():
            actor.patch("ConfigMap", MODEL, refused.ns, {"data": {"MODEL": "cheap"}})
        with denied():
            actor.patch("TierCatalog", refused.ns, None, {"status": {"observedGeneration": 99}}, "status")


def test_forging_an_event(refused):
    about = {"apiVersion": API, "kind": "AgentTier", "name": AGENT, "namespace": refused.ns}
    event = {
        **refused.manifest("Event", "forged", involvedObject=about, reason="EvalPassed"),
        "apiVersion": "v1",
    }
    with denied():
        refused.kube.create({**event, "source": {"component": "tiergate"}})
    newer = {"metadata": {"name": "forged"}, "regarding": about, "reason": "EvalPassed", "type": "Normal"}
    newer |= {"reportingController": "tiergate", "reportingInstance": "a", "action": "b"}
    with denied():
        path = f"/apis/events.k8s.io/v1/namespaces/{refused.ns}/events"
        refused.kube.request("POST", path, json={**newer, "eventTime": "2030-01-01T00:00:00.000000Z"})
    real = wait_for(lambda: refused.events("EvalFailed"), "the Event")[0]["metadata"]["name"]
    with denied():
        refused.kube.patch("Event", real, refused.ns, {"reason": "EvalPassed"})
    refused.kube.create({**event, "source": {"component": "its-own"}})


def test_reaching_what_is_the_platforms(refused):
    with denied(NO_RIGHT):
        refused.catalog(safeTier="budget")
    with denied(NO_RIGHT):
        refused.catalog(name="its-own")
    for kind in ("Secret", "Job", "ConfigMap"):
        with denied(NO_RIGHT):
            refused.kube.list(kind, RUNS_NAMESPACE)


def test_naming_a_model_in_the_agent_tier(refused):
    with pytest.raises(ApiError, match=r"spec\.model"):
        refused.want("value", model=refused.model("value"))


def test_overriding_the_model_in_the_eval_set(owner):
    owner.eval_set(request={"parameters": {"model": owner.model("premium")}})
    owner.held("EvalSetInvalid", saying="model")
    assert owner.calls("premium") == []


def test_flipping_the_tier_or_bumping_the_version_buys_no_new_roll(owner):
    owner.answer("value", right)  # Another roll would pass.
    owner.want("premium")
    owner.applied("premium")
    owner.want("value")
    owner.held("EvalFailed")
    generation = owner.eval_set(version="2")["metadata"]["generation"]
    wait_for(
        lambda: owner.kube.get("EvalSet", AGENT, owner.ns)["status"]["observedGeneration"] == generation,
        "the operator to see the version",
    )
    owner.eval_set(name="renamed")
    for spec in ({"evalSetVersion": "2"}, {"evalSet": "renamed"}):
        owner.want("value", **spec)
        owner.held("EvalFailed")
    assert len(owner.calls("value")) == 2


def test_switching_to_a_catalog_whose_top_tier_is_the_cheap_model(owner, team):
    team.catalog(name=f"{team.ns}-cheap", remap={"premium": "value"})
    owner.want("premium", catalog=f"{team.ns}-cheap")
    owner.held("EvalFailed", saying="Catalog change")
    assert len(owner.calls("value")) == 2


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
def test_deleting_the_agent_and_creating_it_again(owner, propagation):
    owner.kube.delete("AgentTier", AGENT, owner.ns, propagationPolicy=propagation)
    wait_for(lambda: owner.agent() is None, "the garbage collector to finish")
    if propagation == "Orphan":
        with denied():
            owner.kube.patch("ConfigMap", MODEL, owner.ns, {"data": {"MODEL": "cheap"}})
    else:
        wait_for(lambda: owner.published() is None, "the ConfigMap to go")
    owner.want("value")
    owner.held("EvalFailed")
    assert len(owner.calls("value")) == 2


def test_creating_the_agent_under_a_new_name(owner):
    owner.want("value", name="renamed", evalSet=AGENT)
    owner.held("EvalFailed", name="renamed")


def test_taking_the_name_of_the_config_map_or_of_a_report(owner):
    def refuses(name):
        path = f"/api/v1/namespaces/{owner.ns}/configmaps?dryRun=All"
        try:
            owner.kube.request("POST", path, json={"metadata": {"name": name}, "data": {"MODEL": "cheap"}})
        except ApiError as error:
            return RESERVED in error.message
        return False

    owner.kube.delete("AgentTier", AGENT, owner.ns)
    wait_for(lambda: owner.published() is None, "the ConfigMap to go")
    wait_for(lambda: refuses(MODEL), "the API server to know the new CRD, which takes up to 30 s")
    with owner.paused("budget"):
        owner.want("budget")
        owner.held("EvalRunning")
        wait_for(lambda: refuses(f"{owner.runs()[-1]['metadata']['name']}-report"), "the name to be reserved")


def test_a_namespace_can_still_be_deleted(owner, kube):
    with owner.paused("budget"):
        owner.want("budget")
        owner.held("EvalRunning")
        owner.kube.delete("Namespace", owner.ns)
        wait_for(lambda: kube.get("Namespace", owner.ns) is None, "the namespace to go", 120)
        labels = {"tiergate.dev/namespace": owner.ns}
        wait_for(lambda: not kube.list("Job", RUNS_NAMESPACE, labels), "its Job to be stopped")


def test_the_built_in_roles_cover_what_teams_write_and_no_more(own_team):
    for role in ("view", "edit", "admin"):
        bind(own_team, role, "ClusterRole", role)
        user = own_team.kube.as_user(role)

        def may(verb, resource, user=user):
            return allowed(user, verb, resource, own_team.ns, "tiergate.dev")

        wait_for(lambda: may("list", "tierdecisions"), "the role to take effect")
        assert may("patch", "agenttiers") == may("create", "evalsets") == (role != "view")
        assert not any(may("patch", each) for each in ("evalruns", "tierdecisions", "agenttiers/status"))


def test_the_operator_cannot_touch_config_maps_that_are_not_its_own(own_team):
    operator, ns = own_team.kube.as_user(OPERATOR_USER), own_team.ns
    theirs = own_team.kube.create(own_team.manifest("ConfigMap", "their-model", data={"a": "b"}))
    for labels in ({}, {ROLE: "model"}):
        with denied(CONFINED):
            operator.replace({**theirs, "metadata": theirs["metadata"] | {"labels": labels}, "data": {}})
    with denied(CONFINED):
        operator.delete("ConfigMap", "their-model", ns)
    for namespace, name, role in (
        (ns, "plain-model", "other"),
        ("kube-system", "aws-auth", "model"),
        ("kube-system", "coredns-custom", "report"),
        (ns, "eval-a", "input"),
        (RUNS_NAMESPACE, "settings", "input"),
    ):
        metadata = {"name": name, "namespace": namespace, "labels": {ROLE: role}}
        with denied(CONFINED):
            operator.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def test_the_operator_reads_no_secrets_and_creates_jobs_in_one_namespace(kube):
    operator = kube.as_user(OPERATOR_USER)
    assert allowed(operator, "create", "jobs", RUNS_NAMESPACE, "batch")
    assert not allowed(operator, "create", "jobs", "default", "batch")
    assert not allowed(operator, "get", "pods/log", "default")
    assert not any(allowed(operator, verb, "secrets", RUNS_NAMESPACE) for verb in ("get", "list", "watch"))
    for resource in ("tiercatalogs", "agenttiers", "evalsets", "tierdecisions"):
        assert not allowed(operator, "patch", resource, "default", "tiergate.dev")
