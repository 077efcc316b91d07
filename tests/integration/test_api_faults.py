"""The operator outlives the faults of an API server, and objects that it cannot use."""

import itertools
import json
import secrets

import pytest

from dev.testbed.chart import RELEASE
from dev.testbed.faulty_proxy import FaultyProxy
from dev.testbed.operator_process import RUNS_NAMESPACE, OperatorProcess
from dev.testbed.team import AGENT, TIERS, case, condition, right, wrong
from dev.testbed.wait import wait_for


@pytest.fixture(scope="module")
def proxy(spare):
    with FaultyProxy(spare.kubeconfig) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def survivor(spare, proxy):
    """One process goes through all the faults."""
    with OperatorProcess(spare.cluster, proxy.kubeconfig, "--namespace=team-*", name="survivor") as operator:
        yield operator


@pytest.fixture
def team(spare, survivor):
    wait_for(lambda: survivor.probe("/readyz") == 200, "the watches to be up")
    team = spare.team()
    yield team
    assert survivor.probe("/healthz") == 200
    for agent in team.kube.list("AgentTier", team.ns):
        team.kube.delete("AgentTier", agent["metadata"]["name"], team.ns)


def actions(team):
    return [record["action"] for record in team.records()]


def test_an_api_server_restart_during_a_run_costs_no_second_run(spare, team):
    team.start()
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning")
        spare.cluster.restart_api_server()
    team.applied("value")
    assert len(team.calls("value")) == 2
    assert actions(team) == ["Admitted", "EvalStarted", "Downgraded"]
    team.want("premium")
    team.applied("premium")


def test_throttling_only_delays(team, proxy, monkeypatch):
    team.start()
    turns, record_tries = itertools.count(), itertools.count()

    def throttles(method, path):
        """A record is refused more often than one request is tried, and so is every sixth of the rest."""
        if (method, path.rpartition("/")[2]) == ("POST", "tierdecisions"):
            return next(record_tries) < 5
        return next(turns) % 6 == 0

    monkeypatch.setattr(proxy, "throttles", throttles)
    proxy.drop_watches()
    team.want("value")
    team.applied("value", timeout=180)
    assert actions(team) == ["Admitted", "EvalStarted", "Downgraded"]
    assert len(team.calls("value")) == 2
    assert {"GET", "POST"} <= {method for method, _, status in proxy.answered if status == 429}


def test_a_deletion_in_the_gap_before_a_410_is_noticed(team, proxy, survivor):
    team.start("value").until("Verified", "True", "EvalPassed")
    proxy.silence("evalsets")
    team.kube.delete("EvalSet", AGENT, team.ns)
    survivor.wait_until_idle()
    assert condition(team.agent(), "Verified")["status"] == "True", "the deletion was not missed"
    proxy.expire_silent_watches()
    team.until("Verified", "False", "EvidenceStale", saying="there is no EvalSet", timeout=45)


def test_a_pass_is_not_applied_on_the_word_of_a_silent_watch(team, proxy):
    team.start().answer("value", lambda ask: wrong(ask) if "hard" in str(ask) else right(ask))
    with team.paused("value"):
        team.want("value")
        team.asked("value", 2)
        proxy.silence("evalsets")
        team.eval_set(["a", "b", "hard"])
    team.held("EvalFailed", saying="hard")
    assert team.phases() == ["Superseded", "Failed"]
    proxy.drop_watches()


def test_a_lagging_watch_neither_hides_an_object_nor_wastes_a_run(team, proxy):
    proxy.silence("tiercatalogs")
    proxy.silence("evalsets")
    team.start().want("value")
    team.applied("value")
    team.eval_set(["a", "b", "c"])
    team.want("budget")
    team.applied("budget")
    assert team.phases() == ["Passed", "Passed"]
    assert not [event for event in team.events("DowngradeBlocked") if "there is no" in event["message"]]
    proxy.drop_watches()


def test_a_silent_watch_is_opened_again(spare):
    team = spare.team(f"own-{secrets.token_hex(3)}")
    with (
        FaultyProxy(spare.kubeconfig) as proxy,
        OperatorProcess(spare.cluster, proxy.kubeconfig, f"--namespace={team.ns}", "--watch-timeout=3s"),
    ):
        team.catalog(safeTier="mid")
        team.want("mid")
        team.applied("mid")
        proxy.silence("agenttiers")
        team.want("premium")
        team.applied("premium", timeout=45)


def test_a_rotated_token_is_taken_up(spare):
    team = spare.team(f"own-{secrets.token_hex(3)}")
    first, second = (_revocable_token(team.kube, name) for name in ("first", "second"))
    with FaultyProxy(spare.kubeconfig) as proxy:
        proxy.use_token(first)
        args = (f"--namespace={team.ns}", f"--lease={team.ns}")
        with OperatorProcess(spare.cluster, proxy.kubeconfig, *args, name="rotated") as operator:
            team.catalog(safeTier="mid")
            team.want("mid")
            team.applied("mid")
            proxy.kubeconfig.write_text("")  # As a tool that writes in place leaves it for a moment.
            team.kube.delete("Secret", "first", RUNS_NAMESPACE)
            wait_for(lambda: 401 in [status for *_, status in proxy.answered], "the old token to be refused")
            proxy.drop_watches()
            team.want("premium")
            wait_for(lambda: operator.probe("/readyz") == 503, "the watches to be refused too")
            proxy.use_token(second)
            team.applied("premium")
            wait_for(lambda: operator.probe("/readyz") == 200, "the watches to be up")
            assert first not in operator.log_file.read_text()


def test_objects_that_cannot_be_used_stop_only_their_own_agents(spare, team):
    """Both when they come by a watch, and when they are in the first list."""
    bad, kube = spare.team(f"{team.ns}-bad"), team.kube
    bad.catalog()
    depths = {"deep-150": 150, "deep-300": 300, "deep-4000": 4000}
    for name, depth in depths.items():
        eval_set = bad.manifest("EvalSet", name, spec={"cases": [case("a", input={"deep": "NESTED"})]})
        _create_nested(kube, f"namespaces/{bad.ns}/evalsets", eval_set, depth)
    catalog = bad.catalog(name=f"{bad.ns}-deep", remap={"value": {"parameters": {"deep": "NESTED"}}})
    kube.delete("TierCatalog", f"{bad.ns}-deep")
    _create_nested(kube, "tiercatalogs", {**catalog, "metadata": {"name": f"{bad.ns}-deep"}}, 1500)
    bad.eval_set([], "huge", casesFrom=bad.case_file('{"id": "a"' + " " * 1_000_000, "huge"))
    bad.eval_set([case("a", checks=[{"type": "regex", "pattern": "("}])], "malformed")
    names = [*depths, "huge", "malformed"]
    for name in names:
        bad.want("value", name)
    bad.want("premium", "deep-catalog", catalog=f"{bad.ns}-deep")
    try:
        team.start("value")
        for name in names:
            bad.held(None, name=name, saying="nested more than 100 deep" if name in depths else "")
            bad.until("Stalled", "True", name=name)
        bad.until("Stalled", "True", "CatalogInvalid", "deep-catalog", saying="nested more than 100 deep")
        assert bad.calls("value") == []

        late = spare.team(f"own-{team.ns}")
        with spare.operator(f"--namespace={late.ns}", name="late"):
            late.catalog()
            late.want(TIERS[0])
            late.applied(TIERS[0])
    finally:
        kube.request("DELETE", f"/apis/tiergate.dev/v1alpha1/tiercatalogs/{bad.ns}-deep")
        for name in depths:
            kube.request("DELETE", f"/apis/tiergate.dev/v1alpha1/namespaces/{bad.ns}/evalsets/{name}")


def _create_nested(kube, path, manifest, depth):
    """As text, since Python's own JSON gives up on it."""
    text = json.dumps(manifest).replace('"NESTED"', "[" * depth + "]" * depth)
    headers = {"Content-Type": "application/json"}
    kube.request("POST", f"/apis/tiergate.dev/v1alpha1/{path}", content=text, headers=headers)


def _revocable_token(kube, name):
    """The operator's own, valid until the Secret of this name is deleted."""
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": RUNS_NAMESPACE}}
    kube.create(secret)
    spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}
    path = f"/api/v1/namespaces/{RUNS_NAMESPACE}/serviceaccounts/{RELEASE}/token"
    return kube.request("POST", path, json={"spec": spec}).json()["status"]["token"]
