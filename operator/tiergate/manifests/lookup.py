"""Follows the references among loaded manifests. Each lookup raises Problem, saying what is missing."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from tiergate.api.base import Json
from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.evalset.files import LOGGED_FOLDER, is_logged
from tiergate.evals.evalset.resolve import resolve
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.manifests.load import MAX_FILE_MIB, Manifests


def _missing(kind: str, wanted: object, present: Iterable[object]) -> Problem:
    names = sorted(map(str, present))
    listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
    hint = f"they have {listed}" if names else "add its file with -f"
    return Problem(Reason(f"{kind}NotFound"), f"the manifests have no {kind} {wanted}; {hint}")


def agent_key(found: Manifests, name: str, namespace: str | None) -> ObjectKey:
    """An EvalSet stands for an agent that has no AgentTier yet."""
    for table in (found.agents, found.eval_sets):
        keys = [key for key in table if key.name == name and namespace in (None, key.namespace)]
        if len(keys) > 1:
            namespaces = ", ".join(sorted(key.namespace for key in keys))
            raise Problem(
                Reason.AGENT_AMBIGUOUS, f"{name} is in the namespaces {namespaces}; choose one with -n"
            )
        if keys:
            return keys[0]
    raise _missing("AgentTier", ObjectKey(namespace or "", name), found.agents)


def catalog_named(found: Manifests, name: str) -> TierCatalog:
    if name not in found.catalogs:
        raise _missing("TierCatalog", name, found.catalogs)
    return found.catalogs[name]


def placement_in(catalog: TierCatalog, tier: str) -> Placement:
    if catalog.tier(tier) is None:
        known = ", ".join(known.name for known in catalog.spec.tiers)
        raise Problem(
            Reason.UNKNOWN_TIER, f"the catalog {catalog.metadata.name} has no tier {tier}; it has {known}"
        )
    return catalog.placement(tier)


def suite_of(found: Manifests, key: ObjectKey, cases_file: Path | None = None) -> ResolvedEvalSet:
    """`cases_file` stands in for casesFrom."""
    if key not in found.eval_sets:
        raise _missing("EvalSet", key, found.eval_sets)
    override = None
    if cases_file:
        with cases_file.open("rb") as file:
            # So much is past the limit on cases, which the resolver then names.
            override = {cases_file.name: file.read(MAX_FILE_MIB << 20)}
    config_maps = partial(config_map_named, found, key.namespace)
    try:
        return resolve(found.eval_sets[key].spec, config_maps, cases_override=override)
    except Problem as problem:
        source = found.sources["EvalSet", key]
        raise Problem(problem.reason, f"{source}: EvalSet {key}: {problem.message}", problem.place) from None


def config_map_named(found: Manifests, namespace: str, name: str) -> Json:
    key = ObjectKey(namespace, name)
    if key in found.logged:
        return found.logged[key]
    if key not in found.config_maps and is_logged(name):
        raise Problem(
            Reason.CASES_NOT_FOUND,
            f"the logged cases in the ConfigMap {name} are kept out of Git, and {LOGGED_FOLDER} lacks them; "
            f"copy that folder from where the EvalSet was made, or add the output of `kubectl get configmap "
            f"{name} -o yaml` with -f",
        )
    if key not in found.config_maps:
        raise _missing("ConfigMap", key, found.config_maps)
    if CASES_LABEL not in found.config_maps[key]["metadata"]["labels"]:
        raise Problem(
            Reason.CONFIG_MAP_NOT_FOUND,
            f"the ConfigMap {key} needs the label {CASES_LABEL} for the operator to see it",
            Place(config_map=name, field=("metadata",)),
        )
    return found.config_maps[key]
