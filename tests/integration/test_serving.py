"""Rollouts and LiteLLM's model list, on a control plane whose chart has both turned on."""

import signal
from contextlib import contextmanager

import pytest

from dev.testbed.installation import OPERATOR_USER, installation
from dev.testbed.kube import ApiError
from dev.testbed.serving import (
    LIST,
    PROXY_NS,
    ask_for_aliases,
    catalog_conditions,
    deploy,
    in_use,
    listed,
    refusal,
    shows,
    sources,
)
from dev.testbed.team import AGENT, API, condition, wrong
from dev.testbed.wait import wait_for
from dev.testbed.webhooks import mutating_webhook
from dev.testbed.workloads import REVISION, manifest, restarts, roll_out

VALUES = {"litellm": {"namespace": PROXY_NS}}
FLAGS = (f"--litellm-namespace={PROXY_NS}", "--litellm-batch=1s", "--restore-settle=5s")


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("serving"), VALUES) as installed:
        yield installed


@pytest.fixture(scope="module")
def running(serving):
    with serving.operator(*FLAGS) as operator:
        yield operator
        assert not [line for line in operator.log() if line["level"] == "ERROR"]


@pytest.fixture
def crew(serving, running):
    return serving.team()


@contextmanager
def stopped(operator):
    operator.kill()
    try:
        yield
    finally:
        operator.start()


def test_one_restart_for_each_change_and_none_otherwise(crew, running):
    kube, ns = crew.start().kube, crew.ns
    crew.until("InUse", "False", "NoWorkload")
    applied = deploy(crew)
    in_use(crew, "premium")

    crew.answer("budget", wrong)
    crew.want("budget")
    crew.held("EvalFailed")
    crew.until("InUse", "True")
    assert restarts(kube, "app", ns) == 0

    crew.want("value")
    crew.applied("value")
    crew.until("InUse", "False", "RollingOut", saying="is replacing its pods")
    in_use(crew, "value")
    assert restarts(kube, "app", ns) == 1

    before = kube.get("Deployment", "app", ns)
    owners = [entry["manager"] for entry in before["metadata"]["managedFields"] if REVISION in str(entry)]
    assert owners == ["tiergate"]
    kube.apply(applied)
    with stopped(running):
        kube.delete("AgentTier", AGENT, ns)
        wait_for(lambda: crew.published() is None, "the ConfigMap to be collected")
        crew.want("value")
    in_use(crew, "value")
    running.wait_until_idle()
    assert kube.get("Deployment", "app", ns)["metadata"]["generation"] == before["metadata"]["generation"]

    crew.catalog(endpoint={"url": "http://127.0.0.1:1/v1"})
    crew.until("InUse", "False", "RollingOut")
    in_use(crew, "value")
    assert restarts(kube, "app", ns) == 2


def test_a_mutating_policy_stops_no_rollout_or_is_named_with_its_cure(serving, crew):
    def labelling(place):
        rule = {"apiGroups": ["apps"], "operations": ["UPDATE"], "resources": ["deployments"]}
        patch = [{"op": "add", "path": f"{place}/metadata/labels/cost-center", "value": "7"}]
        return mutating_webhook(serving.cluster, crew.ns, rule, lambda _: patch)

    deploy(crew.start("mid", safeTier="budget"))
    in_use(crew, "mid")
    with labelling(""):
        crew.want("premium")
        in_use(crew, "premium")
    assert restarts(crew.kube, "app", crew.ns) == 1

    with labelling("/spec/template"):
        crew.want("value")
        crew.applied("value")
        refused = crew.until("InUse", "False", "WriteRefused", saying="a mutating webhook or policy")
        assert "kubectl rollout restart on this workload" in refused["message"]
        serving.cluster.kubectl("rollout", "restart", "deployment/app", "-n", crew.ns)
        in_use(crew, "value")


def test_a_pod_that_is_older_than_the_model_is_restarted_once(crew):
    crew.kube.apply(manifest("Deployment", "app", crew.ns))
    roll_out(crew.kube, "Deployment", "app", crew.ns)
    in_use(crew.start(), "premium")
    assert restarts(crew.kube, "app", crew.ns) == 1


def test_an_old_pod_that_is_still_stopping_keeps_in_use_false(crew):
    kube, ns = crew.start("mid", safeTier="mid").kube, crew.ns
    deploy(crew)
    old = kube.list("Pod", ns)[0]["metadata"]["name"]
    kube.patch("Pod", old, ns, {"metadata": {"finalizers": ["example.com/slow"]}})
    crew.want("premium")
    crew.until("InUse", "False", saying="is replacing its pods")
    roll_out(kube, "Deployment", "app", ns)
    crew.until("InUse", "False", saying="is stopping its old pods")
    kube.patch("Pod", old, ns, {"metadata": {"finalizers": None}})
    in_use(crew, "premium")


def test_each_obstacle_is_named_until_it_is_gone(crew):
    kube, ns = crew.start("mid", safeTier="mid").kube, crew.ns
    deploy(crew, name="a")
    deploy(crew, name="b", progressDeadlineSeconds=1)
    deploy(crew, "StatefulSet", "c", updateStrategy={"type": "OnDelete"})
    deploy(crew, "StatefulSet", "d", replicas=2)
    in_use(crew, "mid")
    kube.patch("Deployment", "a", ns, {"spec": {"paused": True}})
    kube.patch("StatefulSet", "d", ns, {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 1}}}})

    crew.want("premium")
    crew.until("InUse", "False", "Paused", saying="Deployment a")
    crew.applied("premium")
    kube.patch("Deployment", "a", ns, {"spec": {"paused": False}})
    crew.until("InUse", "False", "ProgressDeadlineExceeded", saying="Deployment b")
    roll_out(kube, "Deployment", "b", ns)
    crew.until("InUse", "False", "OnDelete", saying="StatefulSet c")
    kube.delete("Pod", "c-0", ns)
    roll_out(kube, "StatefulSet", "c", ns)
    crew.until("InUse", "False", "Partitioned", saying="StatefulSet d")
    kube.patch("StatefulSet", "d", ns, {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}})
    in_use(crew, "premium")


def test_a_refused_write_is_shown_and_does_not_hold_the_upgrade(crew):
    kube, ns = crew.start("mid", safeTier="mid").kube, crew.ns
    deploy(crew)
    in_use(crew, "mid")
    rule = {
        "apiGroups": ["apps"],
        "apiVersions": ["v1"],
        "operations": ["UPDATE"],
        "resources": ["deployments"],
    }
    check = {"expression": f"request.namespace != '{ns}'", "message": "a change freeze"}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": ns}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    kube.create({**head, "kind": "ValidatingAdmissionPolicy", "spec": policy})
    binding = {"policyName": ns, "validationActions": ["Deny"]}
    kube.create({**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    wait_for(lambda: refusal(kube, ns, "app", {}), "the freeze to take effect")

    crew.want("premium")
    crew.applied("premium")
    crew.until("InUse", "False", "WriteRefused", saying="a change freeze")
    kube.delete("ValidatingAdmissionPolicyBinding", ns)
    in_use(crew, "premium")


def test_the_operator_may_change_its_annotation_and_nothing_else(serving):
    kube, ns = serving.cluster.kube, serving.team().ns
    labelled = manifest("Deployment", "app", ns)
    labelled["spec"]["template"]["metadata"]["annotations"] = {"theirs": "1"}
    kube.apply(labelled)
    kube.apply(manifest("Deployment", "other", ns, agent=None))
    operator = kube.as_user(OPERATOR_USER)
    ours = {"metadata": {"annotations": {REVISION: "1"}}}
    assert refusal(operator, ns, "app", {**ours, "spec": {"template": ours}}) is None
    for name, patch in (
        ("other", {"spec": {"template": ours}}),
        ("app", {"spec": {"replicas": 0}}),
        ("app", {"spec": {"paused": True}}),
        ("app", {"spec": {"template": {"spec": {"serviceAccountName": "other"}}}}),
        ("app", {"spec": {"template": {"metadata": {"labels": {"new": "1"}}}}}),
        ("app", {"spec": {"template": {"metadata": {"annotations": {"theirs": None}}}}}),
        ("app", {"metadata": {"labels": {"tiergate.dev/agent": "other"}}}),
        ("app", {"metadata": {"finalizers": ["example.com/new"]}}),
    ):
        assert "only its own annotation" in (refusal(operator, ns, name, patch) or ""), patch
    for place, name, role in ((PROXY_NS, "config", "litellm"), (ns, LIST, "litellm"), (PROXY_NS, LIST, "")):
        metadata = {"name": name, "namespace": place, "labels": {"tiergate.dev/role": role}}
        with pytest.raises(ApiError, match="only its own objects"):
            operator.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def test_by_default_rollouts_are_on_and_aliases_are_off(team):
    team.start()
    ask_for_aliases(team)
    team.until("InUse", "False", "NoWorkload")
    wait_for(
        lambda: any(c["reason"] == "NotConfigured" for c in catalog_conditions(team)), "the catalog to say so"
    )


def test_the_list_follows_the_fleet_and_the_proxy_follows_the_list(crew, running):
    kube = crew.start("mid", safeTier="mid").kube
    theirs = {"metadata": {"name": LIST, "namespace": PROXY_NS}, "data": {"models.yaml": "theirs"}}
    theirs = kube.create({"apiVersion": "v1", "kind": "ConfigMap", **theirs})
    ask_for_aliases(crew)
    shows(crew, "ConfigMapNotOurs")
    assert kube.get("ConfigMap", LIST, PROXY_NS) == theirs
    kube.delete("ConfigMap", LIST, PROXY_NS)
    shows(crew, "NoWorkload")
    kube.apply(manifest("Deployment", "litellm", PROXY_NS, agent=None, mounts=LIST))
    shows(crew, "RolledOut")
    first, rolls = listed(crew, {AGENT: "mid"}), restarts(kube, "litellm", PROXY_NS)

    crew.answer("budget", wrong)
    crew.want("budget")
    crew.held("EvalFailed", on="mid")
    with stopped(running):
        kube.patch("TierCatalog", crew.ns, None, {"spec": {"policy": {"maxAttempts": 2}}})
    wait_for(lambda: shows(crew, "RolledOut")["observedGeneration"] == 3, "a pass of the new operator")
    assert kube.get("ConfigMap", LIST, PROXY_NS) == first

    burst = {f"burst-{number}": "premium" for number in range(5)} | {AGENT: "premium"}
    with stopped(running):
        for name, tier in burst.items():
            crew.want(tier, name)
    listed(crew, burst)
    shows(crew, "RollingOut")
    shows(crew, "RolledOut")
    assert restarts(kube, "litellm", PROXY_NS) - rolls in (1, 2)  # A busy machine may split the burst.

    crew.catalog(safeTier="mid", endpoint={"headers": [{"name": "x", "value": "os.environ/HOME"}]})
    assert "os.environ/" in shows(crew, "ValueRefused")["message"]
    assert "os.environ" not in listed(crew, burst)["data"]["models.yaml"]
    ask_for_aliases(crew, False)
    listed(crew, {})
    wait_for(lambda: len(catalog_conditions(crew)) == 3, "the condition to go")


def test_a_list_that_outgrows_its_config_map_stays_whole(crew):
    agents = {f"agent-{number}": "mid" for number in range(8)}
    crew.catalog(safeTier="mid")
    ask_for_aliases(crew)
    for name in agents:
        crew.want("mid", name)
    before = listed(crew, agents)
    bulky = [{"name": f"h{number}", "value": "\\" * 2048} for number in range(32)]
    crew.catalog(safeTier="mid", endpoint={"headers": bulky, "url": "http://127.0.0.1:1/v1"})
    shows(crew, "TooLarge")
    assert crew.kube.get("ConfigMap", LIST, PROXY_NS) == before
    ask_for_aliases(crew, False)
    listed(crew, {})


def test_an_operator_that_wakes_with_old_knowledge_takes_nothing_back(serving, crew, running):
    kube = crew.start("mid", safeTier="mid").kube
    ask_for_aliases(crew)
    deploy(crew)
    in_use(crew, "mid")
    listed(crew, {AGENT: "mid"})
    running.process.send_signal(signal.SIGSTOP)
    try:
        with serving.operator(*FLAGS, name="successor"):
            crew.want("premium")
            in_use(crew, "premium")
            written = listed(crew, {AGENT: "premium"})
    finally:
        running.process.send_signal(signal.SIGCONT)
    edited = kube.patch("TierCatalog", crew.ns, None, {"spec": {"policy": {"maxAttempts": 2}}})["metadata"]

    def seen():
        return condition(kube.get("TierCatalog", crew.ns), "LiteLLM")["observedGeneration"]

    wait_for(lambda: seen() == edited["generation"], "a pass of the woken operator")
    assert kube.get("ConfigMap", LIST, PROXY_NS) == written
    assert restarts(kube, "app", crew.ns) == 1


def test_a_restore_never_shortens_the_list(crew, running):
    kube, ns = crew.start().kube, crew.ns
    crew.want("premium", "second")
    ask_for_aliases(crew)
    before = listed(crew, {AGENT: "premium", "second": "premium"})
    backup = [obj for kind in ("TierDecision", "AgentTier") for obj in kube.list(kind, ns)]

    def restore(agent):
        for obj in backup:
            if obj["metadata"]["name"].startswith(agent):
                metadata = {k: v for k, v in obj["metadata"].items() if k in ("name", "namespace", "labels")}
                kube.create({k: obj[k] for k in ("apiVersion", "kind", "spec")} | {"metadata": metadata})

    with stopped(running):
        for obj in backup:
            kube.delete(obj["kind"], obj["metadata"]["name"], ns)
        wait_for(lambda: not crew.published() and not crew.published("second"), "the models to go")
    restore(AGENT)
    crew.applied("premium")
    wait_for(lambda: sources(kube) != sources(kube, before), "a pass over half of the fleet")
    assert kube.get("ConfigMap", LIST, PROXY_NS)["data"] == before["data"]
    restore("second")
    crew.applied("premium", name="second")
    wait_for(lambda: sources(kube) == sources(kube, before), "a pass over all of it")
    assert kube.get("ConfigMap", LIST, PROXY_NS)["data"] == before["data"]


def test_a_failover_reaches_the_pods_and_the_alias_and_so_does_its_end(crew):
    kube, ns = crew.kube, crew.ns
    spec = crew.catalog()["spec"]
    spec["endpoints"].append({"name": "spare", "url": "http://spare.example/v1", "api": "OpenAIResponses"})
    spec["standbys"] = [{"name": "stand-in", "endpoint": "spare", "model": crew.model("stand-in")}]
    spec["tiers"][0]["fallback"] = "stand-in"
    kube.patch("TierCatalog", ns, None, {"spec": spec | {"litellm": {"enabled": True}}})
    crew.want("premium")
    crew.applied("premium")
    deploy(crew)
    in_use(crew, "premium")
    listed(crew, {AGENT: "premium"})

    failover = {"catalog": ns, "endpoint": "gateway", "until": "2099-01-01T00:00:00Z", "reason": "outage"}
    kube.create({"apiVersion": API, "kind": "Failover", "metadata": {"name": ns}, "spec": failover})
    in_use(crew, "stand-in")
    route = (
        f'"http://spare.example/v1", "api_key": "none", "model": "openai/responses/{crew.model("stand-in")}"'
    )
    wait_for(
        lambda: route in kube.get("ConfigMap", LIST, PROXY_NS)["data"]["models.yaml"], "the stand-in's route"
    )

    kube.delete("Failover", ns)
    in_use(crew, "premium")
    listed(crew, {AGENT: "premium"})
    assert restarts(kube, "app", ns) == 2
    ask_for_aliases(crew, False)
