"""What an edit of a catalog does to the gate: where it loosens it, and which tiers get another model."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from tiergate.api.base import format_duration, format_time
from tiergate.api.catalog import Exemption, Policy, Reverify, TierCatalog
from tiergate.api.parts.watch import CanaryPolicy
from tiergate.cli.commands.plan.model import Remap

# Fields of the policy, by the way in which they loosen it. Unset is the loosest where it is allowed.
_LOOSER_IF_HIGHER = ("rollback_window", "max_attempts", "max_margin", "baseline_max_age")
_LOOSER_IF_LOWER = ("min_cases", "min_pass_rate")
_LOOSER_IF_ON = ("allow_service_targets", "allow_code_checks")
_ON_FAILURE = ("Revert", None, "Report")  # Strictest first.


def remaps(old: TierCatalog, new: TierCatalog) -> list[Remap]:
    kept = [tier.name for tier in new.spec.tiers if old.tier(tier.name)]
    pairs = [(old.placement(name), new.placement(name)) for name in kept]
    return [Remap(replaced=before, to=after) for before, after in pairs if before != after]


def loosenings(old: TierCatalog, new: TierCatalog, now: datetime) -> list[str]:
    """One clause for each way in which a model could get into service, or stay there, more easily."""
    before, after = old.policy, new.policy
    return [
        *_ranks(old, new),
        *_routes(old, new),
        *(
            f"an exemption covers {_covered(exemption)} until {format_time(exemption.until)}"
            + (", even for a model that has failed" if exemption.overrides_failures else "")
            for exemption in after.exemptions
            if exemption.until > now and not any(_within(exemption, known) for known in before.exemptions)
        ),
        *(
            f"an approval lets {approval.namespace}/{approval.agent} pass on a weakened EvalSet"
            for approval in after.approvals
            if approval not in before.approvals
        ),
        *_limits(before, after),
        *_programs(old, new),
        *_upkeep(before, after),
        *_canary(before.canary, after.canary),
    ]


def _ranks(old: TierCatalog, new: TierCatalog) -> Iterator[str]:
    def ungated(catalog: TierCatalog) -> list[str]:
        return [tier.name for tier in catalog.spec.tiers[: catalog.rank(catalog.safe_tier) + 1]]

    if freed := [name for name in ungated(new) if name not in ungated(old)]:
        lowered = f"safeTier goes from {old.safe_tier} to {new.safe_tier}, so " * (
            new.safe_tier != old.safe_tier
        )
        yield f"{lowered}a new agent may start on {', '.join(freed)} with no eval"
    order = [tier.name for tier in new.spec.tiers]
    for index, name in enumerate(order):
        kept = [below for below in order[index + 1 :] if old.tier(below)]
        if not old.tier(name) and kept:
            yield f"the new tier {name} ranks above {kept[0]}, so a move to it from there needs no eval"
        elif overtaken := [below for below in kept if old.rank(below) < old.rank(name)]:
            yield f"{name} now ranks above {', '.join(overtaken)}, so a move to it from there needs no eval"
    # An agent on the tier is gated, but one that moves up to it or starts on it is not.
    for remap in remaps(old, new):
        if remap.to.tier in ungated(new) and remap.to.model != remap.replaced.model:
            yield f"a new agent may start on {remap.to.model}, the new model of {remap.to.tier}, with no eval"


def _routes(old: TierCatalog, new: TierCatalog) -> Iterator[str]:
    if "*" not in old.spec.namespaces and (opened := set(new.spec.namespaces) - set(old.spec.namespaces)):
        yield f"it opens to the namespaces {', '.join(sorted(opened))}"
    for tier in new.spec.tiers:
        before = old.tier(tier.name)
        if before and (names := set(tier.answers_as) - set(before.answers_as)):
            yield f"answers from {', '.join(sorted(names))} count as those of {tier.name}"
        if tier.fallback and tier.fallback != (before and before.fallback):
            yield f"in a failover, {tier.name} goes to {tier.fallback} with no eval"


def _covered(exemption: Exemption) -> str:
    return f"{', '.join(exemption.agents or ['every agent'])} in {', '.join(exemption.namespaces)}"


def _within(one: Exemption, other: Exemption) -> bool:
    agents = other.agents is None or (one.agents is not None and set(one.agents) <= set(other.agents))
    failures = other.overrides_failures or not one.overrides_failures
    return agents and failures and one.until <= other.until and set(one.namespaces) <= set(other.namespaces)


def _limits(before: Policy, after: Policy) -> Iterator[str]:
    for field in (*_LOOSER_IF_HIGHER, *_LOOSER_IF_LOWER, *_LOOSER_IF_ON):
        old, new = getattr(before, field), getattr(after, field)
        if old is not None and (new is None or (new < old if field in _LOOSER_IF_LOWER else new > old)):
            yield _goes(str(Policy.model_fields[field].alias), old, new)
    if before.allowed_rules and (
        not after.allowed_rules or set(after.allowed_rules) - set(before.allowed_rules)
    ):
        yield _goes(
            "allowedRules", ", ".join(before.allowed_rules), ", ".join(after.allowed_rules or ["all"])
        )
    if before.on_weakened_eval_set == "Hold" and after.on_weakened_eval_set != "Hold":
        yield _goes("onWeakenedEvalSet", "Hold", "Report")
    if dropped := set(before.audit_annotations) - set(after.audit_annotations):
        yield f"records no longer copy {', '.join(sorted(dropped))}"


def _programs(old: TierCatalog, new: TierCatalog) -> Iterator[str]:
    before, after = old.policy.judge_tier, new.policy.judge_tier
    was, now = before or old.safe_tier, after or new.safe_tier  # The baseline is safeTier or above.
    if before != after and new.tier(was) and new.rank(now) > new.rank(was):
        yield _goes("judgeTier", before, after)
    for harness in new.policy.harnesses:
        if harness not in old.policy.harnesses:
            yield f"the harness {harness.name} is new or changed"
    for language in new.policy.languages:
        if language not in old.policy.languages:
            yield f"the language {language.name} is new or changed"


def _upkeep(before: Policy, after: Policy) -> Iterator[str]:
    old, new = before.reverify or Reverify(), after.reverify or Reverify()
    if before.reverify and not after.reverify and (old.on_eval_set_change or old.max_age):
        yield "evidence at or above safeTier is no longer checked again"
    if old.on_eval_set_change and not new.on_eval_set_change:
        yield _goes("reverify.onEvalSetChange", True, False)
    if old.max_age and (not new.max_age or new.max_age > old.max_age):
        yield _goes("reverify.maxAge", old.max_age, new.max_age)
    if _ON_FAILURE.index(new.on_failure) > _ON_FAILURE.index(old.on_failure):
        yield _goes("reverify.onFailure", old.on_failure, new.on_failure)
    if before.watch and not after.watch:
        yield "production is no longer watched after a change"
    elif before.watch and after.watch:
        if after.watch.duration < before.watch.duration:
            yield _goes("watch.duration", before.watch.duration, after.watch.duration)
        for check in before.watch.checks:
            if check not in after.watch.checks:
                yield f"the watch's check {check.name} is changed or gone"


def _canary(before: CanaryPolicy | None, after: CanaryPolicy | None) -> Iterator[str]:
    if before and not after:
        yield "a model that has passed gets all traffic at once, and so does each canary under way"
    elif before and after:
        if after.duration < before.duration:
            yield _goes("the time of canary.steps", before.duration, after.duration)
        if after.steps[0].weight > before.steps[0].weight:
            yield _goes("the canary's first weight", before.steps[0].weight, after.steps[0].weight)


def _goes(field: str, old: object, new: object) -> str:
    def shown(value: object) -> str:
        if isinstance(value, timedelta):
            return format_duration(value)
        return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    return f"{field} goes from {shown(old)} to {shown(new)}"
