"""A team's catalog with fallbacks at a second endpoint, and the platform's steps in an outage."""

from datetime import UTC, datetime, timedelta

from dev.testbed.team import API, TIERS

SPARE = "spare"


def with_fallbacks(team, *tiers, labels=None, endpoint=None, **policy):
    """Each of `tiers` gets the standby spare-<tier>. `labels` gives a tier another model's label."""
    gateway = {"name": "gateway", "url": team.models.url, **(endpoint or {})}
    spec = {
        "endpoints": [gateway, {"name": SPARE, "url": f"{team.models.url}/{SPARE}"}],
        "tiers": [
            {"name": tier, "endpoint": "gateway", "model": team.model((labels or {}).get(tier, tier))}
            | ({"fallback": f"{SPARE}-{tier}"} if tier in tiers else {})
            for tier in TIERS
        ],
        "standbys": [
            {"name": f"{SPARE}-{tier}", "endpoint": SPARE, "model": team.model(f"{SPARE}-{tier}")}
            for tier in tiers
        ],
        "policy": policy,
        **({"litellm": {"enabled": True}} if "canary" in policy else {}),
    }
    catalog = {"apiVersion": API, "kind": "TierCatalog", "metadata": {"name": team.ns}, "spec": spec}
    return team.kube.apply(catalog)


def start_failover(team, seconds=3600):
    until = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    spec = {"catalog": team.ns, "endpoint": "gateway", "until": until, "reason": "the provider is down"}
    return team.kube.apply(
        {"apiVersion": API, "kind": "Failover", "metadata": {"name": team.ns}, "spec": spec}
    )


def end_failover(team):
    team.kube.delete("Failover", team.ns)


def annotate(team, agent, **annotations):
    values = {f"tiergate.dev/{key}": value for key, value in annotations.items()}
    return team.kube.patch("AgentTier", agent, team.ns, {"metadata": {"annotations": values}})
