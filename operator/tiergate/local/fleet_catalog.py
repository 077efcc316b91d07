"""The catalog that a scan works with: the one that is given, or one for a gateway's URL."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from tiergate.api.base import Json
from tiergate.api.catalog import TierCatalog
from tiergate.api.names import API_VERSION, key_variable
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.list_prices import list_price
from tiergate.evals.model_names import read_name
from tiergate.evals.verdict.search import cheapest_first
from tiergate.gate.targets import target_for
from tiergate.intake.usage.log import Arm
from tiergate.local.fleet_files import CATALOG_FILE, Draft, draft_of, saved_in
from tiergate.manifests.load import Manifests, load
from tiergate.manifests.lookup import catalog_named
from tiergate.manifests.write import dump
from tiergate.runner.models.identity import is_name_of

ENDPOINT = "gateway"
_MOST_TIERS = 32
_HEADER = """\
# The models of the log and of --try, dearest first. A tier with no price has its list price in the CLI.
# An endpoint's maxConcurrency sets the pace of a scan.
"""


def given_catalog(paths: Sequence[str]) -> TierCatalog:
    return _the_catalog(load(paths))


def _the_catalog(found: Manifests) -> TierCatalog:
    return catalog_named(found, next(iter(found.catalogs)) if len(found.catalogs) == 1 else "default")


def tiers_serving(catalog: TierCatalog, names: Iterable[str]) -> list[str]:
    """The tiers that have the model with these names, highest first. Its most exact name comes first."""
    catalogs = {catalog.metadata.name: catalog}
    targets = [target_for(catalog.placement(tier.name), catalogs) for tier in catalog.spec.tiers]
    matches = ([each.placement.tier for each in targets if is_name_of(each, name)] for name in names)
    return next(filter(None, matches), [])


def tiers_named(catalog: TierCatalog, wanted: Sequence[str]) -> set[str]:
    """--try takes a tier or its model."""
    found: set[str] = set()
    for name in wanted:
        if not (tiers := [name] if catalog.tier(name) else tiers_serving(catalog, [name])):
            known = ", ".join(tier.name for tier in catalog.spec.tiers)
            raise Problem(Reason.UNKNOWN_TIER, f"the catalog has no tier for {name}; add one to {known}")
        found.update(tiers)
    return found


def gateway_catalog(
    url: str, tries: Sequence[str], arms: Iterable[Arm], out: Path | None, now: datetime
) -> tuple[TierCatalog, Draft]:
    """It keeps the tiers of an earlier scan, since a later log may lack the model that they moved from."""
    path = out / CATALOG_FILE if out else None
    earlier = _the_catalog(saved_in(path)) if path and path.exists() else None
    calls: Counter[str] = Counter()
    # A log names a model's provider. The gateway wants that only if the models to try have theirs.
    as_asked = str if any("/" in name for name in tries) else _without_provider
    for arm in arms:
        if arm.models:
            calls[arm.asked_as or as_asked(arm.models[0])] += arm.calls
    logged = [name for name, _ in calls.most_common()]
    before = [tier.model for tier in earlier.spec.tiers] if earlier else []
    models = _distinct([*before, *(name for name in logged if not _is_among(name, tries))], tries)
    prices = {name: found.price if (found := list_price(name, url, now)) else None for name in models}
    order = cheapest_first(prices)[::-1]
    tiers = [{"name": name, "endpoint": ENDPOINT, "model": model} for name, model in _named(order).items()]
    # The lowest tier that needs no evidence must be above all that are only being tried.
    first_tried = next(index for index, model in enumerate(order) if _is_among(model, tries))
    safe = earlier.safe_tier if earlier else tiers[max(first_tried - 1, 0)]["name"]
    endpoint: Json = {"name": ENDPOINT, "url": url}
    if os.environ.get(key_variable(ENDPOINT)) or (earlier and earlier.spec.endpoints[0].api_key_secret_ref):
        endpoint["apiKeySecretRef"] = {"name": "llm", "key": "apiKey"}
    spec = {"endpoints": [endpoint], "tiers": tiers, "policy": {"safeTier": safe}}
    manifest = {
        "apiVersion": API_VERSION,
        "kind": "TierCatalog",
        "metadata": {"name": "default"},
        "spec": spec,
    }
    draft = draft_of(path, _HEADER + dump([manifest]))
    catalog = _the_catalog(draft.manifests)
    if all(each.url != url for each in catalog.spec.endpoints):
        raise Problem(
            Reason.USAGE_ERROR, f"{path} was edited, and has another URL; change it there, or use -f"
        )
    return catalog, draft


def _without_provider(model: str) -> str:
    return model.partition("/")[2] or model


def _is_among(model: str, others: Iterable[str]) -> bool:
    name = read_name(model)
    return any(name.is_alias_of(other) or other.is_alias_of(name) for other in map(read_name, others))


def _distinct(known: Sequence[str], tries: Sequence[str]) -> list[str]:
    """Those to try come last, which is their place where a price is missing."""
    models: list[str] = []
    for name in known:
        if len(models) + len(tries) < _MOST_TIERS and not _is_among(name, models):
            models.append(name)
    return [*models, *(name for name in dict.fromkeys(tries) if not _is_among(name, models))]


def _named(models: Sequence[str]) -> dict[str, str]:
    """By a tier name that is like the model's."""
    named: dict[str, str] = {}
    for model in models:
        name = re.sub(r"[^-._A-Za-z0-9]+", "-", model.rpartition("/")[2])[:56].strip("-._") or "model"
        named[f"{name}-{len(named) + 1}" if name in named else name] = model
    return named
