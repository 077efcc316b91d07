"""The workflow of gitops/pull-request, step by step, with the rights that are beside it."""

import shutil

import yaml

from dev.testbed.plugin import DOCS, Plugin, member_of, shell
from dev.testbed.team import AGENT, case, right, wrong

CHECK = DOCS.parent / "gitops/pull-request"
QUEUES = {"parcel": "shipping", "lamp": "refund", "log in": "password"}


def routing(*, unless):
    def answer(body):
        system, asked = (message["content"] for message in body["messages"])
        return "other" if unless in system + asked else next(q for word, q in QUEUES.items() if word in asked)

    return answer


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_check_of_a_pull_request(team, cluster, tmp_path):
    job = yaml.safe_load((CHECK / "workflow.yaml").read_text())["jobs"]["check"]
    steps = {step["name"]: step["run"] for step in job["steps"][2:]}
    deploy, summary = tmp_path / job["env"]["FOLDER"], tmp_path / "summary.md"
    shutil.copytree(DOCS.parent / "gitops/kustomize", deploy)
    edit(deploy / "kustomization.yaml", "namespace: support", f"namespace: {team.ns}")
    edit(deploy / "tier.yaml", "tier: value", f"tier: value\n  catalog: {team.ns}")
    team.catalog()
    team.answer("value", routing(unless="Be vague"))
    team.answer("budget", routing(unless="lamp"))

    cluster.kubectl("apply", "-n", team.ns, "-f", CHECK / "rights.yaml")
    cluster.kubectl("create", "clusterrole", team.ns, "--verb=get,list", "--resource=tiercatalogs")
    group = f"--group=system:serviceaccounts:{team.ns}"
    cluster.kubectl("create", "clusterrolebinding", team.ns, f"--clusterrole={team.ns}", group)
    shutil.copy(
        cluster.service_account_kubeconfig(team.ns, "tiergate-check"), tmp_path / job["env"]["KUBECONFIG"]
    )
    env = cluster.env | job["env"] | {"GITHUB_STEP_SUMMARY": str(summary), "TIERGATE_API_KEY_GATEWAY": "key"}

    def check(*names, fails=None):
        summary.write_text("")
        for name in names or steps:
            shell(steps[name], env, cwd=tmp_path, code=int(name == fails))
        return summary.read_text()

    def merge():
        cluster.kubectl("apply", "--server-side", "-k", deploy)

    merge()
    team.applied("value", name="ticket-router")

    edit(deploy / "system.txt", "Sort", "Be vague. Sort")
    assert "Evidence goes stale" in check(fails="Evaluate")
    edit(deploy / "system.txt", "Be vague.", "Be brief.")
    calls = len(team.calls("value"))
    check("Render", "Evaluate")
    assert len(team.calls("value")) == calls + 3

    edit(deploy / "tier.yaml", "tier: value", "tier: budget")
    merge()
    team.held("EvalFailed", on="value", name="ticket-router")
    assert "Already held" in check("Render", "Plan")
    edit(deploy / "cases.csv", 'broken-lamp,"The lamp came broken, and I want my money back.",refund\n', "")
    assert f"{team.model('budget')} had failed, for ticket-router, 1 case: broken-lamp" in check(
        "Render", "Plan", fails="Plan"
    )


def test_fail_on_counts_only_what_the_manifests_cause(team, cluster):
    plugin = Plugin(cluster.kubeconfig, "-n", team.ns)
    team.start("mid")
    team.answer("value", lambda body: wrong(body) if body["messages"][-1]["content"] == "b" else right(body))
    team.want("value")
    team.held("EvalFailed", on="mid")

    def eval_set(*cases, name=AGENT, **spec):
        return team.manifest("EvalSet", name, spec={"cases": list(cases), **spec})

    def findings(*manifests):
        return {word for word, names in plugin.json("plan", manifests=manifests)["findings"].items() if names}

    a, b, agent = case("a"), case("b"), team.agent()
    plugin("plan", "--fail-on", "hold,stale,weakened,loosened", manifests=[agent, eval_set(a, b)])
    plugin("plan", "--fail-on-hold", manifests=[agent], code=1)
    assert findings(agent | {"spec": agent["spec"] | {"tier": "absent"}}) == {"hold"}
    assert findings(eval_set(a, b, case("c"))) == findings(eval_set(a, b | {"id": "renamed"})) == {"stale"}
    assert findings(eval_set(a, b, request={"system": "Better."})) == findings(eval_set(b)) == {"stale"}
    assert findings(eval_set(a, b | {"input": "easy"})) == {"hold", "stale", "weakened"}
    assert findings(eval_set(a, b, gate={"rule": "NonInferiority"})) == {"hold", "stale", "weakened"}
    moved = agent | {"spec": agent["spec"] | {"evalSet": "other"}}
    (change,) = plugin.json("plan", manifests=[moved, eval_set(a, name="other")])["evalSets"]
    assert (change["replaces"], change["eased"][0]["cases"], change["weakened"]) == (AGENT, ["b"], True)

    catalog = team.kube.get("TierCatalog", team.ns)
    approval = {"namespace": team.ns, "agent": AGENT, "digest": change["digest"], "reason": "b was wrong"}
    catalog["spec"]["policy"]["approvals"] = [approval]
    assert findings(catalog, eval_set(a)) == {"stale", "loosened"}
    failing = plugin("plan", "--fail-on", "Loosened", manifests=[catalog], code=1)
    assert (
        "Looser:  an approval lets" in failing.stdout and failing.stderr == f"--fail-on loosened: {team.ns}\n"
    )


def test_usage_gives_the_monthly_cost_of_a_change(team, cluster, tmp_path):
    prices = {"premium": {"input": 10, "output": 30}, "value": {"input": 1, "output": 2}}
    team.catalog(remap={tier: {"price": price} for tier, price in prices.items()})
    team.eval_set()
    wishes = {AGENT: "value", "unlisted": "value", "unpriced": "mid", "same": "premium"}
    for name in wishes:
        team.want("premium", name, evalSet=AGENT)
    for name in wishes:
        team.applied("premium", name=name)
    rows = "".join(f"{team.ns},{name},1000,2000000,1000000\n" for name in wishes if name != "unlisted")
    (tmp_path / "usage.csv").write_text("namespace,agent,requests,input_tokens,output_tokens\n" + rows)
    manifests = [
        team.manifest("AgentTier", name, spec={"tier": tier, "catalog": team.ns, "evalSet": AGENT})
        for name, tier in wishes.items()
    ]
    reader, usage = member_of(team, cluster, catalogs=True), ("--usage", tmp_path / "usage.csv")
    cost = reader.json("plan", *usage, manifests=manifests)["monthlyCost"]
    assert [(each["name"], each["now"], each["after"]) for each in cost["agents"]] == [
        (AGENT, 50, 4),
        ("unlisted", None, None),
        ("unpriced", 50, None),
    ]
    shown = reader("plan", *usage, manifests=manifests).stdout
    assert (
        "Monthly cost: -46.00 USD, without 2 agents" in shown and "if it passes; at today's tokens" in shown
    )
