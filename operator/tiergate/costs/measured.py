"""What evals have measured of an agent's models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tiergate.api.catalog import Placement
from tiergate.api.parts.verdict import RequestProfile, Score
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.api.tiertrial import TierTrial
from tiergate.costs.traffic import Tokens


@dataclass(frozen=True)
class Measured:
    """One model's results on the agent's cases."""

    placement: Placement
    score: Score | None
    profile: RequestProfile | None
    phase: str | None = None  # Its verdict. A baseline has none.
    message: str | None = None
    trial: str | None = None
    in_service: Tokens | None = None  # What the model in service took for just these cases, if a log says.

    @property
    def is_scored(self) -> bool:
        return bool(self.score and self.score.passed + self.score.failed)

    @property
    def tokens(self) -> Tokens | None:
        profile = self.profile
        if profile is None or profile.input_tokens is None or profile.output_tokens is None:
            return None
        return Tokens(profile.input_tokens, profile.output_tokens)


def measured_models(record: TierDecisionSpec, trials: Sequence[TierTrial]) -> dict[str, Measured]:
    """By fingerprint: from the applied placement's evidence, and over that from the fresh trials."""
    found = (each for each in _results(record, trials) if each.is_scored)
    return {each.placement.fingerprint: each for each in found}


def measured_tokens(record: TierDecisionSpec, trials: Sequence[TierTrial]) -> dict[str, Tokens]:
    return {key: each.tokens for key, each in measured_models(record, trials).items() if each.tokens}


def candidates_of(trial: TierTrial) -> list[Measured]:
    return [
        Measured(each.placement, each.score, each.profile, each.phase, each.message, trial.metadata.name)
        for each in trial.status.candidates
    ]


def _results(record: TierDecisionSpec, trials: Sequence[TierTrial]) -> Iterator[Measured]:
    if evidence := record.applied.evidence:
        run, verdict = evidence.run, evidence.verdict
        if run.baseline:
            yield Measured(run.baseline, verdict.baseline, verdict.baseline_profile)
        yield Measured(run.candidate, verdict.candidate, verdict.candidate_profile, verdict.phase)
    for trial in trials:
        if trial.is_fresh:
            if baseline := trial.status.baseline:
                yield Measured(baseline.placement, baseline.score, baseline.profile)
            yield from candidates_of(trial)
