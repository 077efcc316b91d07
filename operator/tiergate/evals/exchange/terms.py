"""What the operator decides for one run, and a team's EvalSet cannot."""

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.parts.extra_asks import ExtraAsks

FIRST_ATTEMPT = 0.05
ALL_RERUNS = 0.02


class Terms(Model):
    """How strictly one run is judged, and in which order it takes its cases."""

    seed: str = ""  # Gives a sequential test its order.
    attempt: int = Field(1, ge=1)  # One more than the attempts of this model that still count, on any set.
    # Whether its verdict spends an attempt, so that the next run is judged more strictly.
    counted: bool = Field(False, exclude_if=lambda counted: not counted)
    extra_asks: ExtraAsks = Field(
        default_factory=ExtraAsks, exclude_if=lambda asks: asks == ExtraAsks()
    )  # By case id.
    min_pass_rate: float = 0  # The catalog's floor under the gate's own.
    whole_set: bool = False  # No pass before every case is answered.
    trial: bool = False  # It authorises nothing, and no gated run takes its answers.
    candidates: int = Field(1, ge=1)  # Of the trial.

    @property
    def false_pass_rate(self) -> float:
        """How often NonInferiority may pass a true drop of the margin.

        Each later attempt gets half of what is left of ALL_RERUNS, so any number of attempts stays within 7%.
        """
        share = FIRST_ATTEMPT if self.attempt == 1 else ALL_RERUNS * 0.5 ** (min(self.attempt, 30) - 1)
        return share / self.candidates

    def of_next_run(self) -> "Terms":
        """The terms that follow if this run does not pass."""
        return self.replace(attempt=self.attempt + self.counted)
