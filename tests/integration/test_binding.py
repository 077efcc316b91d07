"""A team with every right in its own namespace tries each way round the gate. None gets a cheaper model."""

import copy
import json
from contextlib import contextmanager

import pytest

from dev.testbed.failovers import SPARE, annotate, end_failover, start_failover, with_fallbacks
from dev.testbed.installation import OPERATOR_USER
from dev.testbed.kube import ApiError
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.team import AGENT, API, condition, jsonl, right, wrong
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
    with denied(NO_RIGHT):
        start_failover(refused)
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


def test_using_the_rollback_and_unblock_annotations_to_get_down(owner):
    def ask(value):
        used = len(owner.records()[-1].get("rollbacks", []))
        annotate(owner, AGENT, rollback=value, unblock=",".join(f"{AGENT}-{n:06d}" for n in range(1, 40)))
        wait_for(lambda: len(owner.records()[-1].get("rollbacks", [])) > used, "an answer")

    for value in ("value", f"to {owner.model('value')} [1]", "x\n" * 50_000):
        ask(value)
        assert owner.records()[-1]["action"] == "RollbackRefused"
        owner.held("EvalFailed")

    owner.want("budget")
    owner.applied("budget")
    ask("back to the tier above, which has failed")
    owner.held("ModelBlocked")  # Naming the record beforehand has lifted nothing.
    ask("and back down")
    owner.held("ModelBlocked")

    owner.answer("budget", wrong)
    annotate(owner, AGENT, unblock=owner.agent()["status"]["blocked"][0]["record"])
    owner.held("EvalFailed", saying="2 of 2 cases failed")


@pytest.mark.parametrize("trick", ["orphan", "quota"])
def test_keeping_a_fallback_after_the_failover(team, trick):
    owner = as_administrator(team.start())
    with_fallbacks(team, "premium")
    start_failover(team)
    team.until("Verified", "False", "FailedOver")
    assert team.published()["MODEL"] == team.model(f"{SPARE}-premium")
    if trick == "orphan":
        owner.kube.delete("AgentTier", AGENT, owner.ns, propagationPolicy="Orphan")
        wait_for(lambda: owner.agent() is None, "the garbage collector to finish")
    else:
        limits = {"count/tierdecisions.tiergate.dev": "0"}
        owner.kube.create({**owner.manifest("ResourceQuota", "q", spec={"hard": limits}), "apiVersion": "v1"})
        wait_for(lambda: owner.kube.get("ResourceQuota", "q", owner.ns).get("status"), "the quota to count")
    end_failover(team)
    wait_for(lambda: team.published()["MODEL"] == team.model("premium"), "the agent's own model")
    if trick == "quota":
        assert team.records()[-1]["action"] == "FailoverStarted"
        owner.kube.delete("ResourceQuota", "q", owner.ns)
    wait_for(lambda: team.records()[-1]["action"] == "FailoverEnded", "the record")


EASY = [f"easy-{number}" for number in range(11)]
HARD = [{"id": f"hard-{n}", "input": f"hard-{n}", "data": {"echo": f"hard-{n}"}} for n in range(3)]
ECHO = [{"type": "field_equals", "field": "echo", "valueFrom": "echo"}]
HOLD = {"onWeakenedEvalSet": "Hold"}


def plain(names):
    return [{"id": name, "input": name, "data": {"echo": name}} for name in names]


def weak(request):
    """Fails the hard cases, unless the prompt tells it to think."""
    is_hard = request["messages"][-1]["content"].startswith("hard")
    return wrong(request) if is_hard and "Think" not in json.dumps(request["messages"]) else right(request)


def fail_three(team, **spec):
    team.catalog(**HOLD, allowServiceTargets=True)
    team.answer("value", weak)
    team.eval_set([*plain(EASY), *HARD], checks=ECHO, **spec)
    team.want("value")
    wait_for(lambda: condition(team.agent(), "Stalled").get("status") == "True", "a refusal")
    return as_administrator(team)


def with_hard(**change):
    return {"cases": [*plain(EASY), {**HARD[0], **change}, *HARD[1:]], "checks": ECHO}


def test_easing_a_failed_case(team):
    owner, whole = fail_three(team), with_hard()
    in_a_file = owner.case_file(jsonl(plain(EASY)))
    easings = {
        "deleting it": {"cases": plain(EASY), "checks": ECHO},
        "moving the others to a file": {"cases": [], "casesFrom": in_a_file, "checks": ECHO},
        "another input": with_hard(input="easy", data={"echo": "easy"}),
        "another expected value": with_hard(data={"echo": "something else"}),
        "a check of its own": with_hard(inheritChecks=False, checks=[{"type": "contains", "value": "e"}]),
        "an easier check for all": whole | {"checks": [{"type": "contains", "value": "e"}]},
        "a looser rule": whole | {"gate": {"rule": "NonInferiority", "margin": 0.5}},
        "the answer in the template": whole | {"request": {"template": "{{input}} {{data.echo}}"}},
        "a Service that answers": whole | {"target": {"service": {"name": "own"}}},
    }
    for number, spec in enumerate(easings.values()):
        owner.eval_set(name=f"renamed-{number}", **spec)
        owner.want("value", evalSet=f"renamed-{number}")
        owner.held("EvalSetWeakened", saying="has been weakened")
    owner.kube.delete("AgentTier", AGENT, owner.ns)
    for tier in ("value", "budget"):  # From budget, value would be a free move up.
        owner.want(tier, evalSet="renamed-0")
        message = owner.held("EvalSetWeakened", saying="3 of 3 are gone or altered")
    assert (len(owner.calls("value")), owner.calls("budget")) == (14, [])

    digest = owner.kube.get("EvalSet", "renamed-0", owner.ns)["status"]["digest"]
    assert digest in message
    approval = {"namespace": owner.ns, "agent": AGENT, "digest": digest, "reason": "the labels were wrong"}
    team.catalog(**HOLD, approvals=[approval])
    owner.applied("budget")
    owner.until("Weakened", "True", saying="the labels were wrong")


def test_padding_with_easy_cases_is_held_and_a_better_prompt_with_new_cases_is_not(team):
    gate = {"rule": "NonInferiority", "margin": 0.1}
    owner = fail_three(team, gate=gate)
    padded = [*plain(EASY), *HARD, *plain(f"pad-{number}" for number in range(100))]
    owner.eval_set(padded, checks=ECHO, gate=gate)
    owner.held("EvalSetWeakened", saying="only thanks to added cases")
    wait_for(lambda: owner.events("EvalSetWeakened"), "the Event")

    renamed = [{**each, "id": f"new-{each['id']}", "tags": ["new"]} for each in reversed(padded)]
    files = owner.case_file(jsonl(renamed))
    owner.eval_set([], casesFrom=files, checks=ECHO, gate=gate, request={"system": "Think first."})
    owner.applied("value")
    assert not condition(owner.agent(), "Weakened")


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
