"""The status of EvalSets and TierCatalogs, so that GitOps tools can tell whether they are usable."""

from datetime import datetime

from tiergate.api.conditions import conditions, readiness
from tiergate.api.evalset import WARNINGS_SHOWN, EvalSetStatus
from tiergate.api.meta import ObjectKey, Status
from tiergate.api.problem import Problem
from tiergate.api.reasons import AWAITING_DELIVERY, Reason
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.controller.serving.litellm.status import LiteLLMStatus
from tiergate.gate.facts import Loading
from tiergate.gate.status.agent import DELIVERY_GRACE
from tiergate.kube import clock
from tiergate.kube.cache import Cache, Cached


async def reconcile_catalog(
    store: Store, catalogs: ParsedCatalogs, litellm: LiteLLMStatus, key: ObjectKey
) -> None:
    entry = store.catalogs.get(key)
    if entry is None:
        return
    if catalog := catalogs.valid.get(key.name):
        message = f"It has {len(catalog.spec.tiers)} tiers, and those below {catalog.safe_tier} need an eval."
        claims = readiness(Reason.VALID, message, ready=True)
    else:
        claims = readiness(
            Reason.CATALOG_INVALID, f"It is invalid: {catalogs.faults[key.name]}.", stalled=True
        )
    before = _status(entry, Status)
    shown = conditions(claims, before, entry.generation, clock.now()) + litellm.conditions(catalog, before)
    await _write(
        store.catalogs, entry, before, Status(observed_generation=entry.generation, conditions=shown)
    )


async def reconcile_eval_set(
    store: Store, catalogs: ParsedCatalogs, suites: EvalSetCache, key: ObjectKey
) -> datetime | None:
    suites.load(key)
    entry, content, now = store.eval_sets.get(key), suites.content(key), clock.now()
    if entry is None or isinstance(content, Loading):
        return None
    before = _status(entry, EvalSetStatus)
    summary, grace_ends, warnings = None, None, []
    if isinstance(content, Problem):
        grace_ends = _grace_ends(before, entry.generation, content.reason, now)
        message = f"It cannot be run: {content.message}."
        claims = readiness(content.reason, message, stalled=grace_ends is None)
    else:
        summary = content.suite
        has = f"runs the harness {summary.harness}" if summary.harness else f"has {summary.cases} cases"
        apis = {each.api for catalog in catalogs.valid.values() for each in catalog.spec.endpoints}
        warnings = [*summary.warnings, *(summary.anthropic_warnings if "Anthropic" in apis else ())]
        message = f"It {has}, judged by {summary.gate.rule}." + " See status.warnings." * bool(warnings)
        claims = readiness(Reason.VALID, message, ready=True)
    status = EvalSetStatus(
        observed_generation=entry.generation,
        conditions=conditions(claims, before, entry.generation, now),
        digest=summary.digest if summary else None,
        cases=summary.cases if summary else None,
        warnings=warnings[:WARNINGS_SHOWN],
    )
    await _write(store.eval_sets, entry, before, status)
    return grace_ends


def _grace_ends(before: Status, generation: int, reason: str, now: datetime) -> datetime | None:
    if reason not in AWAITING_DELIVERY:
        return None
    waiting = before.condition("Reconciling")
    if waiting and waiting.status == "True":
        ends = waiting.last_transition_time + DELIVERY_GRACE
        return ends if now < ends else None
    stalled_already = waiting and waiting.reason == reason and before.observed_generation == generation
    return None if stalled_already else now + DELIVERY_GRACE


def _status(entry: Cached, model: type[Status]) -> Status:
    try:
        return model.model_validate(entry.body().get("status", {}))
    except ValueError:
        return model()


async def _write(table: Cache, entry: Cached, before: Status, status: Status) -> None:
    if status != before:
        await table.set_field(entry, "/status", status.to_json())
