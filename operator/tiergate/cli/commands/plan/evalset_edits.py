"""How the manifests change an EvalSet, for a reviewer. It names cases and fields, and quotes neither."""

from collections import Counter, defaultdict

from tiergate.api.base import canonical_json
from tiergate.api.evalset import Case, Request
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.record_parts import FailedSet
from tiergate.api.problem import Problem
from tiergate.cli.commands.plan.model import CaseChanges, EasedCases, EvalSetEdit
from tiergate.cli.live.comparison import AgentChange, ManifestEffects
from tiergate.cli.live.forecast import Forecast
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.facts import EvalSetVersion
from tiergate.gate.failed_cases import fingerprints_of
from tiergate.gate.rules.weakening import (
    Weakening,
    approval_of,
    earlier_sets,
    failed_cases_gone,
    looser,
    weakening,
)

_SHORTEST_QUOTE = 12  # A shorter input may be in a prompt by chance.


def evalset_edit(
    comparison: ManifestEffects, old_key: ObjectKey, key: ObjectKey, users: list[AgentChange]
) -> EvalSetEdit | None:
    """None if the content stays the same. Raises Problem if the new set cannot be run."""
    before, after = comparison.before.content(old_key), comparison.after.content(key)
    if not isinstance(before, Problem) and not isinstance(after, Problem) and before.suite == after.suite:
        return None
    _, new = comparison.after.suite(key)
    try:
        _, old = comparison.before.suite(old_key)
    except Problem:
        old = new.replace(cases=[])  # It is new, or could not be run.
    cases, fields = case_changes(old, new), changed_fields(old, new)
    found = [each for user in users if (each := _new_weakening(user))]
    if not (fields or found or any(value for _, value in cases)):
        return None
    summary, earlier = summarize(new), summarize(old)
    eased = [each for user in users for each in _eased(user, old, earlier, summary)]
    ways = looser(old.gate, new.gate)
    # Where the record cannot tell, the two versions can: a new prompt or added cases weaken nothing.
    in_doubt = bool(found and (cases.removed or cases.altered or {"checks", "harness"} & set(fields)))
    approved = bool(users) and all(_is_approved(user, summary) for user in users)
    return EvalSetEdit(
        namespace=key.namespace,
        name=key.name,
        replaces=old_key.name if old_key != key else None,
        agents=[user.key.name for user in users],
        cases=cases,
        fields=fields,
        quoted=newly_quoted(old, new),
        eased=eased,
        looser=ways,
        weakenings=list(dict.fromkeys(each.message for each in found)),
        digest=summary.digest,
        approved=approved,
        weakened=bool(eased or ways or in_doubt or any(each.certain for each in found)) and not approved,
    )


def _eased(
    user: AgentChange, old: ResolvedEvalSet, before: EvalSetSummary, after: EvalSetSummary
) -> list[EasedCases]:
    record = user.after.facts.record
    failed: defaultdict[str, set[bytes]] = defaultdict(set)
    for earlier in record.failed_sets if record else ():
        failed[earlier.of.model] |= failed_cases_gone(earlier, after)
    cases = list(zip(old.cases, fingerprints_of(before), strict=True))
    gone = {model: [case.id for case, mark in cases if mark in marks] for model, marks in failed.items()}
    return [EasedCases(agent=user.key.name, model=model, cases=ids) for model, ids in gone.items() if ids]


def _new_weakening(user: AgentChange) -> Weakening | None:
    """For any model that the agent has failed, since a later pull request may ask for it."""
    record, gated = user.after.facts.record, user.after.view.gated
    if record is None:
        return None
    sets = [
        *record.failed_sets,
        *(earlier_sets(record, gated.placement, user.after.facts.catalogs) if gated else ()),
    ]

    def under(future: Forecast | None, earlier: FailedSet) -> Weakening | None:
        if future is None or future.digest is None or not isinstance(future.facts.eval_set, EvalSetVersion):
            return None
        return weakening([earlier], future.facts.eval_set.suite, future.digest)

    found = [
        new for earlier in sets if (new := under(user.after, earlier)) and new != under(user.before, earlier)
    ]
    return max(found, key=lambda each: each.certain, default=None)


def _is_approved(user: AgentChange, summary: EvalSetSummary) -> bool:
    catalog = user.after.facts.catalogs.get(user.agent.spec.catalog)
    return bool(catalog and approval_of(catalog.policy, *user.key, summary))


def case_changes(old: ResolvedEvalSet, new: ResolvedEvalSet) -> CaseChanges:
    """A case is known by what it asks and expects, so another id, tag or file changes nothing."""
    before, after = ({case.id: _content(case) for case in eval_set.cases} for eval_set in (old, new))
    moved_from = {id_: content for id_, content in before.items() if after.get(id_) != content}
    moved_to = {id_: content for id_, content in after.items() if before.get(id_) != content}
    gone, come = _unmatched(moved_from, moved_to), _unmatched(moved_to, moved_from)
    altered = set(gone) & set(come)
    return CaseChanges(
        added=[id_ for id_ in come if id_ not in altered],
        removed=[id_ for id_ in gone if id_ not in altered],
        altered=[id_ for id_ in gone if id_ in altered],
        renamed=len(moved_from) - len(gone),
    )


def _content(case: Case) -> str:
    return canonical_json(case.model_dump(mode="json", exclude={"id", "tags"}, exclude_defaults=True))


def _unmatched(cases: dict[str, str], others: dict[str, str]) -> list[str]:
    """Each of `others` stands in for one case with its content, so a dropped duplicate still shows."""
    spare, unmatched = Counter(others.values()), []
    for id_, content in cases.items():
        spare[content] -= 1
        if spare[content] < 0:
            unmatched.append(id_)
    return unmatched


def changed_fields(old: ResolvedEvalSet, new: ResolvedEvalSet) -> list[str]:
    """The paths of all that differs beside the cases, such as request.system."""
    before, after = (eval_set.model_dump(mode="json", exclude={"cases"}) for eval_set in (old, new))
    for eval_set in (before, after):
        eval_set["checks"] = sorted(map(canonical_json, eval_set["checks"]))
        for part in ("request", "gate"):
            eval_set |= {f"{part}.{name}": value for name, value in eval_set.pop(part).items()}
    return [path for path in before | after if before.get(path) != after.get(path)]


def newly_quoted(old: ResolvedEvalSet, new: ResolvedEvalSet) -> list[str]:
    """The cases whose input the prompt has come to contain: its answer may be written beside it."""
    before, after = _prompt(old.request), _prompt(new.request)
    if before == after:
        return []
    asked = {case.id: _plain(case.input) for case in new.cases if isinstance(case.input, str)}
    return [
        id_
        for id_, text in asked.items()
        if len(text) >= _SHORTEST_QUOTE and text in after and text not in before
    ]


def _prompt(request: Request) -> str:
    turns = [turn.content for turn in request.examples]
    return _plain(
        " ".join(text for text in (request.system, request.template, *turns) if isinstance(text, str))
    )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
