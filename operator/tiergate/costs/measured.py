"""What evals have measured of an agent's models, and what the catalog charges for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tiergate.api.catalog import Placement, Price, TierCatalog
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

    @property
    def tokens(self) -> Tokens | None:
        profile = self.profile
        if profile is None or profile.input_tokens is None or profile.output_tokens is None:
            return None
        return Tokens(profile.input_tokens, profile.output_tokens)


def measured_models(record: TierDecisionSpec, trials: Sequence[TierTrial]) -> dict[str, Measured]:
    """By fingerprint: from the applied placement's evidence, and over that from the fresh trials."""
    found = (
        each for each in _results(record, trials) if each.score and each.score.passed + each.score.failed
    )
    return {each.placement.fingerprint: each for each in found}


def measured_tokens(record: TierDecisionSpec, trials: Sequence[TierTrial]) -> dict[str, Tokens]:
    return {key: each.tokens for key, each in measured_models(record, trials).items() if each.tokens}


def price_of(placement: Placement, catalog: TierCatalog) -> Price | None:
    """After a remap, the tier's price is that of another model."""
    entries = catalog.tiers_and_standbys
    same = [e for e in entries if (e.endpoint, e.model) == (placement.endpoint, placement.model) and e.price]
    best = min(same, key=lambda entry: entry.name != placement.tier, default=None)
    return best.price if best else None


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
            for each in trial.status.candidates:
                yield Measured(each.placement, each.score, each.profile, each.phase)
