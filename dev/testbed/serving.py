"""A team's steps and waits around rollouts and LiteLLM's model list."""

import time
from datetime import datetime

import yaml

from dev.testbed.kube import ApiError
from dev.testbed.team import AGENT, condition
from dev.testbed.wait import wait_for
from dev.testbed.workloads import make_pods_ready, manifest, roll_out

PROXY_NS, LIST = "default", "tiergate-models"


def in_use(crew, tier):
    def shown():
        make_pods_ready(crew.kube, crew.ns)
        found = condition(crew.agent(), "InUse")
        assert found["status"] == "True" and crew.model(tier) in found["message"], found
        return True

    wait_for(shown, f"{tier} to be in use", 90)


def deploy(crew, kind="Deployment", name="app", **spec):
    """Its pods are plainly younger than the published model, by the API server's whole seconds."""
    written = crew.kube.get("ConfigMap", f"{AGENT}-model", crew.ns)["metadata"]["managedFields"]
    at = datetime.fromisoformat(max(entry["time"] for entry in written)).timestamp()
    wait_for(lambda: time.time() > at + 2, "the clock to pass the publication")
    applied = manifest(kind, name, crew.ns, **spec)
    crew.kube.apply(applied)
    roll_out(crew.kube, kind, name, crew.ns)
    return applied


def refusal(kube, ns, name, patch):
    path = f"/apis/apps/v1/namespaces/{ns}/deployments/{name}?dryRun=All"
    try:
        kube.request("PATCH", path, json=patch, headers={"Content-Type": "application/merge-patch+json"})
    except ApiError as error:
        return error.message
    return None


def ask_for_aliases(team, enabled=True):
    team.kube.patch("TierCatalog", team.ns, None, {"spec": {"litellm": {"enabled": enabled}}})


def catalog_conditions(team):
    return team.kube.get("TierCatalog", team.ns)["status"]["conditions"]


def shows(crew, reason, type_="LiteLLM"):
    def shown():
        make_pods_ready(crew.kube, PROXY_NS)
        found = condition(crew.kube.get("TierCatalog", crew.ns), type_)
        assert found["reason"] == reason, found
        return found

    return wait_for(shown, f"the catalog to show {reason}")


def aliases(text):
    return {
        each["model_name"]: each["litellm_params"]["model"] for each in yaml.safe_load(text)["model_list"]
    }


def listed(crew, models, name=LIST):
    """Waits until the team's aliases are these, by agent."""

    def found():
        config_map = crew.kube.get("ConfigMap", name, PROXY_NS) or {}
        own = {k: v for k, v in aliases(config_map["data"]["models.yaml"]).items() if k.startswith(crew.ns)}
        assert own == {f"{crew.ns}.{agent}": f"openai/{crew.model(tier)}" for agent, tier in models.items()}
        return config_map

    return wait_for(found, "the aliases")


def sources(kube, config_map=None):
    return (config_map or kube.get("ConfigMap", LIST, PROXY_NS))["metadata"]["annotations"][
        "tiergate.dev/sources"
    ]
