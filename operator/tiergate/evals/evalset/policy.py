"""Whether an EvalSet meets a catalog's policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tiergate.api.base import digest_of
from tiergate.api.catalog import Policy
from tiergate.api.evalset import Gate
from tiergate.api.parts.programs import Language
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason

FINGERPRINT_BYTES = 8
WHOLE_SAMPLE = ""  # Among slices, the cases that are no top-ups.


class Marks(NamedTuple):
    """What a set's cases and checks are known by once it has been edited."""

    fingerprints: bytes = b""  # FINGERPRINT_BYTES for each case, in the set's order.
    checks: frozenset[str] = frozenset()  # Short digests of those for every case.


@dataclass(frozen=True)
class EvalSetSummary:
    """What decisions need to know of an EvalSet, small enough to keep in memory for every EvalSet."""

    digest: str
    cases: int | None  # A harness's are known only once it has run.
    gate: Gate
    top_ups: int = 0  # Of the cases, those that count for one tag alone.
    uses_judge: bool = False
    can_go_unjudged: bool = (
        False  # Only matches_reference asks the judge. Without one, differences are losses.
    )
    service: str | None = None  # The Service that is evaluated in place of the bare model.
    harness: str | None = None
    languages: tuple[str, ...] = ()  # Of the code checks.
    compiled: tuple[str, ...] = ()  # Those that compile_pass uses.
    marks: Marks = field(default_factory=Marks)
    marks_without_judge: Marks | None = None
    # Under NonInferiority, the positions of each tag's cases, and of the logged calls that the set compares.
    slices: Mapping[str, Sequence[int]] = field(default_factory=dict)
    logged: Sequence[int] = ()
    reads_expected: frozenset[str] = frozenset()  # Placeholders of the request that a check expects too.
    scoring: int | None = None  # The oldest SCORING_RULES under which a pass on it can be trusted.
    warnings: tuple[str, ...] = ()
    anthropic_warnings: tuple[str, ...] = ()  # These apply only where an endpoint speaks that API.

    def trusts(self, scoring: int | None) -> bool:
        """Whether a pass stands, given the `scoring` that its run was launched with."""
        return (scoring or 0) >= (self.scoring or 0)

    def languages_in(self, policy: Policy) -> list[Language]:
        return [language for name in self.languages if (language := policy.language(name))]

    def digest_under(self, policy: Policy) -> str:
        """What a verdict binds to: the content, and the catalog's entries for the programs that run it."""
        digest, drift = self.digest, self.gate.drift
        if drift and drift.metric == "JensenShannon" and drift.threshold is None:
            digest = digest_of([digest, drift.limit])  # The content's digest is that of a threshold of 0.2.
        if not (self.harness or self.languages):
            return digest
        programs = (policy.harness(self.harness), *self.languages_in(policy))
        return digest_of([digest, [p.model_dump(exclude_defaults=True) for p in programs if p]])


def unmet_policy(eval_set: EvalSetSummary, policy: Policy) -> Problem | None:
    gate = eval_set.gate
    if policy.allowed_rules and gate.rule not in policy.allowed_rules:
        fault = f"uses the rule {gate.rule}, and the catalog allows {', '.join(policy.allowed_rules)}"
    elif eval_set.cases is not None and (count := eval_set.cases - eval_set.top_ups) < policy.min_cases:
        besides = " besides its top-ups" if eval_set.top_ups else ""
        fault = f"has {count} cases{besides}, and the catalog asks for at least {policy.min_cases}"
    elif gate.rule == "NonInferiority" and policy.max_margin is not None and gate.margin > policy.max_margin:
        fault = f"has a margin of {gate.margin:g}, and the catalog allows at most {policy.max_margin:g}"
    elif eval_set.service and not policy.allow_service_targets:
        fault = "uses target.service, and the catalog has not set policy.allowServiceTargets"
    elif eval_set.harness and policy.harness(eval_set.harness) is None:
        listed = ", ".join(harness.name for harness in policy.harnesses) or "none"
        fault = f"uses the harness {eval_set.harness}, and the catalog's policy.harnesses lists {listed}"
    elif eval_set.languages and not policy.allow_code_checks:
        fault = "runs generated code, and the catalog has not set policy.allowCodeChecks"
    elif unknown := [name for name in eval_set.languages if policy.language(name) is None]:
        fault = f"runs code in {unknown[0]}, which the catalog's policy.languages lacks"
    elif lacking := [
        e.name for e in policy.languages if e.name in eval_set.compiled and e.test and not e.compile
    ]:
        fault = f"uses compile_pass, and the catalog's language {lacking[0]} has no compile command"
    else:
        return None
    return Problem(Reason.POLICY_NOT_MET, f"the EvalSet {fault}")
