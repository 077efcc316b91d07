"""What the operator decides for one run, and a team's EvalSet cannot."""

from pydantic import Field

from tiergate.api.base import Model

FIRST_ATTEMPT = 0.05
ALL_RERUNS = 0.02


class Terms(Model):
    """How strictly one run is judged, and in which order it takes its cases."""

    seed: str = ""  # Gives a sequential test its order.
    attempt: int = Field(1, ge=1)  # One more than the final verdicts that this candidate has had on this set.
    min_pass_rate: float = 0  # The catalog's floor under the gate's own.
    whole_set: bool = False  # No pass before every case is answered.
    trial: bool = False  # It authorises nothing, and no gated run takes its answers.
    candidates: int = Field(1, ge=1)  # Of the trial.

    @property
    def false_pass_rate(self) -> float:
        """How often NonInferiority may pass a true drop of the margin.

        Each rerun gets half of what is left of ALL_RERUNS, so any number of attempts stays within 7%.
        """
        share = FIRST_ATTEMPT if self.attempt == 1 else ALL_RERUNS * 0.5 ** (min(self.attempt, 30) - 1)
        return share / self.candidates
