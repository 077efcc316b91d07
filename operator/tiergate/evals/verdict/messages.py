"""Parts of verdict messages. They are lower case, and quote ids and reasons but never a prompt or a reply."""

from collections.abc import Collection

from tiergate.api.base import clip
from tiergate.api.evalset import Drift
from tiergate.evals.exchange.report import CaseOutcome
from tiergate.evals.verdict.drift import Divergence, label


def cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"


def lapses(count: int) -> str:
    return "1 unusable reply" if count == 1 else f"{count} unusable replies"


def differences(count: int) -> str:
    differ = "1 answer differs" if count == 1 else f"{count} answers differ"
    return f"{differ} from the reference, and no fit judge said how much that matters"


def cause(outcome: CaseOutcome) -> str:
    failed = (check.reason or f"{check.type} failed" for check in outcome.checks if not check.passed)
    return clip(outcome.reason or next(failed, "no cause was reported"), 200).rstrip(".")


def example(outcome: CaseOutcome | None) -> str:
    return f"{clip(outcome.id, 80)}: {cause(outcome)}" if outcome else "see the report"


def rate(passed: int, total: int) -> str:
    return f"{passed} of {total} ({passed / total:.1%})"


def drifted(drift: Drift, divergence: Divergence, known_tools: Collection[str]) -> str:
    def name(tool: str) -> str:
        # A name that the EvalSet does not declare is model output.
        return tool if tool in known_tools else "(undeclared)"

    buckets = ", ".join(
        f"{clip(label(map(name, bucket.trajectory)), 90)} {bucket.before:.0%} -> {bucket.after:.0%}"
        for bucket in divergence.buckets[:3]
    )
    return (
        f"tool use differs from the baseline's: {drift.metric} is {divergence.value:.3f}, above"
        f" {drift.limit:g} ({buckets}); if that is wanted, raise gate.drift.threshold"
    )
