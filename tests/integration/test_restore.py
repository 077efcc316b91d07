"""A backup goes into a new cluster, by the commands in docs/monitoring.md."""

import copy
import json
import os
import random
import secrets
from types import SimpleNamespace

import pytest

from dev.testbed.plugin import fenced
from dev.testbed.processes import run
from dev.testbed.team import AGENT, Team, case, jsonl, wrong
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for

(EXPORT,) = fenced("monitoring.md", "Back up", "sh")
IMPORT, FORGET = fenced("monitoring.md", "Restore", "sh")
FILE = "tiergate-backup.json"


def shell(cluster, script, check=True, **variables):
    path = os.pathsep.join([*(str(tool(name).parent) for name in ("kubectl", "jq")), os.defpath])
    env = {**cluster.env, "PATH": path, **variables}
    return run(["sh", "-ec", script], env=env, cwd=cluster.directory, check=check)


@pytest.fixture(scope="module")
def backup(installed):
    team = installed.team(f"own-{secrets.token_hex(3)}")
    with installed.operator(f"--namespace={team.ns}", name=team.ns) as operator:
        team.catalog(safeTier="mid")
        team.answer("budget", wrong)
        for version in ("1", "2"):  # The restored EvalSet has another generation.
            team.eval_set(version=version, casesFrom=team.case_file(jsonl([case("c")])))
        for name, tier in {"passed": "value", "refused": "budget", "raised": "value"}.items():
            team.want(tier, name, evalSet=AGENT)
        team.applied("value", name="raised")
        team.want("premium", "raised", evalSet=AGENT)
        team.applied("premium", name="raised")
        # Its older records apply this very tier on a pass, and to a new agent mid would be free.
        team.want("value", "raised", evalSet="missing")
        team.want("premium", "held")
        team.applied("premium", name="held")
        team.want("mid", "held")
        as_before(team)
        operator.wait_until_idle()
        shell(installed.cluster, EXPORT)
    items = json.loads((installed.cluster.directory / FILE).read_text())["items"]
    items = [
        item for item in items if team.ns in (item["metadata"].get("namespace"), item["metadata"]["name"])
    ]
    assert not any("status" in item or {"uid", "ownerReferences"} & set(item["metadata"]) for item in items)
    unmarked = copy.deepcopy(items)  # As another tool's backup has them.
    for item in unmarked:
        item["metadata"].get("annotations", {}).pop("tiergate.dev/restored", None)
    return SimpleNamespace(
        team=team, items=items, unmarked=unmarked, state=state_of(team), calls=calls_of(team)
    )


def as_before(team):
    team.applied("value", name="passed")
    team.until("Verified", "True", "EvalPassed", "passed")
    team.held("EvalFailed", on="mid", name="refused")
    team.held("EvalSetNotFound", name="raised")
    team.held("EvalSetNotFound", name="held")


def state_of(team):
    return {
        name: (team.records(name), team.published(name), team.phases(name))
        for name in ("passed", "refused", "raised", "held")
    }


def calls_of(team):
    return len(team.calls("value")) + len(team.calls("budget"))


@pytest.fixture
def target(spare, backup):
    """The team's namespace in the new cluster, empty. Its models are the same."""
    kube, ns = spare.cluster.kube, backup.team.ns
    team = Team(kube, backup.team.models, ns)
    team.answer("budget", wrong)
    operator = spare.operator(f"--namespace={ns}", "--restore-settle=8s", name=f"restored-{ns}")

    def restore(items, check=True):
        document = {"apiVersion": "v1", "kind": "List", "items": items}
        (spare.cluster.directory / FILE).write_text(json.dumps(document))
        return shell(spare.cluster, IMPORT, check)

    yield SimpleNamespace(team=team, operator=operator, restore=restore, cluster=spare.cluster)
    operator.kill()
    kube.delete("TierCatalog", ns)
    for kind in ("AgentTier", "EvalSet", "TierDecision", "EvalRun", "ConfigMap"):
        for obj in kube.list(kind, ns):
            kube.delete(kind, obj["metadata"]["name"], ns)


def named(items, *names):
    """In the order of the names."""
    return [item for name in names for item in items if item["metadata"]["name"] == name]


def shuffled(items, seed):
    return random.Random(seed).sample(items, len(items))


def assert_whole(target, backup):
    as_before(target.team)
    wait_for(lambda: state_of(target.team) == backup.state, "records, ConfigMaps and runs to be as they were")
    target.operator.wait_until_idle()
    assert state_of(target.team) == backup.state
    assert calls_of(target.team) == backup.calls
    assert target.team.jobs() == []


def test_an_import_in_random_order_with_the_operator_stopped(target, backup):
    target.restore(shuffled(backup.unmarked, 1))
    target.operator.start()
    assert_whole(target, backup)
    target.team.want("premium", "passed")
    target.team.applied("premium", name="passed")


@pytest.mark.parametrize("first", ["EvalRun", "ConfigMap", "TierDecision"])
def test_an_import_in_random_order_with_the_operator_running(target, backup, first):
    """One object of another agent's past is warning enough, though all that users wrote comes next."""
    target.operator.start()
    past = [item for item in backup.items if "tiergate.dev/agent" in item["metadata"].get("labels", {})]
    sign = next(item for item in past if item["kind"] == first and not item.get("binaryData"))
    target.restore([sign, *shuffled([item for item in backup.unmarked if item not in past], first)])
    target.team.until("Reconciling", "True", "RestoreInProgress", "raised")
    for item in shuffled([item for item in past if item is not sign], first):
        target.team.kube.create(item)
    assert_whole(target, backup)


def test_records_that_kept_their_field_manager_are_waited_for_too(spare, target, backup):
    """Velero leaves them so. The older records of `raised` would put it back on value."""
    team = target.team
    records = [item for item in backup.items if item["kind"] == "TierDecision"]
    [older] = [r for r in records if (r["spec"]["agent"], r["spec"]["action"]) == ("raised", "Downgraded")]
    path = f"/apis/tiergate.dev/v1alpha1/namespaces/{team.ns}/tierdecisions?fieldManager=tiergate"
    team.kube.request("POST", path, json=older)
    target.restore(named(backup.unmarked, "passed-model", team.ns, "raised"))
    with spare.operator(f"--namespace={team.ns}", "--restore-settle=1h", name=f"patient-{team.ns}"):
        team.until("Reconciling", "True", "RestoreInProgress", "raised")
    assert team.published("raised") is None


def test_an_agent_from_the_backup_waits_for_its_records_however_early_it_comes(target, backup):
    early = named(backup.items, "held", backup.team.ns)
    target.operator.start()
    target.restore(early)
    target.team.until("Stalled", "True", "RecordsMissing", "held", saying="comes from a backup")
    assert (target.team.records("held"), target.team.published("held")) == ([], None)
    target.restore(shuffled([item for item in backup.items if item not in early], 2))
    assert_whole(target, backup)


def test_an_unmarked_agent_that_comes_before_any_sign_starts_anew_and_can_be_imported_again(target, backup):
    team, early = target.team, ("refused", "raised", "held")
    target.operator.start()
    target.restore(named(backup.unmarked, team.ns, *early))
    team.held("EvalSetNotFound", on="mid", name="refused")
    team.held("EvalSetNotFound", on="mid", name="raised")
    team.applied("mid", name="held")

    target.restore(named(backup.items, "passed-model", "cases", AGENT))
    team.until("Reconciling", "True", "RestoreInProgress", "refused")  # Its eval does not start.
    assert "already exists" in target.restore(backup.items, check=False).stderr
    team.held("EvalFailed", on="mid", name="refused")  # The backup had a higher number.
    team.held("EvalSetNotFound", on="premium", name="raised")
    team.applied("mid", name="held")  # It had only record 1, which is lost.

    target.operator.kill()
    for name in early:
        shell(target.cluster, FORGET, NAMESPACE=team.ns, AGENT=name)
    target.restore(backup.items, check=False)
    target.operator.start()
    assert_whole(target, backup)
