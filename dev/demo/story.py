"""The demo's story. Each step checks what it claims."""

import json

import yaml

from tiergate.api.names import API_VERSION


def tell(console, cast):
    agent, kubectl = cast.agent, console.kubectl
    catalog = next(manifest for manifest in cast.manifests if manifest["kind"] == "TierCatalog")
    models = {tier["name"]: tier["model"] for tier in catalog["spec"]["tiers"]}

    def want(tier):
        kubectl(f"""patch agenttier {agent} --type=merge -p '{{"spec": {{"tier": "{tier}"}}}}'""")

    def until(condition):
        kubectl(f"wait agenttier/{agent} --for=condition={condition} --timeout=5m")

    def explain(condition):
        path = f'{{.status.conditions[?(@.type=="{condition}")].message}}'
        kubectl(f"get agenttier {agent} -o jsonpath='{path}'")

    def in_service(tier):
        published = kubectl(f"get configmap {agent}-model -o jsonpath='{{.data.MODEL}}'")
        assert published == models[tier], f"expected {models[tier]}"

    print(cast.about)
    tiers = ", ".join(f"{tier} ({model})" for tier, model in models.items())
    console.chapter("An agent starts on the best tier", f"The catalog lists, best first: {tiers}.")
    tier = {"apiVersion": API_VERSION, "kind": "AgentTier", "metadata": {"name": agent}}
    console.write("demo.yaml", yaml.safe_dump_all([*cast.manifests, {**tier, "spec": {"tier": "premium"}}]))
    kubectl("apply -f demo.yaml")
    until("Ready")
    in_service("premium")

    console.chapter(
        "A bad downgrade is held", "The operator runs the EvalSet on the cheapest model, in a Job."
    )
    want("budget")
    until("Stalled")
    explain("DowngradeBlocked")
    kubectl(f"events --for agenttier/{agent} --types=Warning")
    kubectl(f"tiergate report {agent} --limit=2")
    in_service("premium")

    console.chapter("A good downgrade is applied", "The value tier's model passes every case.")
    want("value")
    until("Ready")
    kubectl("get agenttiers,evalruns")
    in_service("value")

    console.chapter("A stricter EvalSet voids the pass", "A pass counts only for the cases that it was on.")
    additions = [{"op": "add", "path": "/spec/cases/-", "value": case} for case in cast.harder_cases]
    console.write("harder-cases.json", json.dumps(additions))
    kubectl(f"patch evalset {agent} --type=json --patch-file=harder-cases.json")
    until("Verified=False")
    explain("Verified")

    console.chapter("An upgrade is immediate", "It needs no eval.")
    want("premium")
    until("Ready")
    in_service("premium")

    console.chapter("The way down needs a new pass", "The model that passed before fails the stricter set.")
    want("value")
    until("Stalled")
    explain("DowngradeBlocked")
    in_service("premium")

    console.chapter("Every step is on record", "Each TierDecision is immutable, and outlives its agent.")
    kubectl("get tierdecisions")
    kubectl("tiergate status")

    console.chapter(
        "What could be saved",
        "A trial finds each agent's cheapest tier that passes, and changes nothing. "
        "The prices and the traffic are made up.",
    )
    if cast.fleet:
        console.write("fleet.yaml", yaml.safe_dump_all(cast.fleet))
        kubectl("apply -f fleet.yaml")
        kubectl("wait agenttier --all -n support --for=condition=Ready --timeout=5m")
    kubectl("tiergate trial -A")
    rows = [f"{namespace},{name},{requests}\n" for (namespace, name), requests in cast.requests.items()]
    console.write("usage.csv", "namespace,agent,requests\n" + "".join(rows))
    kubectl("tiergate savings -A --usage usage.csv --html savings.html")
    in_service("premium")
