"""How far a judge is believed, going by the pairs whose right answer the run knew."""

from typing import NamedTuple

from tiergate.evals.exchange.report import JudgeTest

LEAST_SKILL = 0.7
# Real mistakes are harder to see than planted ones. On LLMBar, GPT-4 keeps two thirds of its skill.
_CREDITED_SHARE = 0.5
_MOST_CONTROLS_PREFERRED = 0.1


class Trust(NamedTuple):
    """What a fit judge's word is worth."""

    skill: float
    counts_wins: bool  # False if it prefers padded answers: a wordy model's wins would hide its losses.

    @property
    def credit(self) -> float:
        """The share of a true loss that it is assumed to show."""
        return self.skill * _CREDITED_SHARE


def skill_of(test: JudgeTest) -> float:
    seen = (test.defects_worse - test.defects_better) / test.defects
    return round(seen - (test.controls_worse + test.controls_better) / max(test.controls, 1), 6)


def trust_in(test: JudgeTest | None) -> Trust | None:
    """None for a judge that is unfit, or was not tested in full."""
    if test is None or not test.controls or skill_of(test) < LEAST_SKILL:
        return None
    return Trust(skill_of(test), test.controls_better <= _MOST_CONTROLS_PREFERRED * test.controls)


def cure_for(judge: str | None, test: JudgeTest | None) -> str:
    """Why differences were not judged, and what to do. `judge` is the model that the run had for it."""
    if judge is None:
        return "set orJudge: true, and a policy.judgeTier if the baseline is the candidate's model"
    if test and not trust_in(test):
        found = f"its skill on planted defects is {skill_of(test):.2f}, and {LEAST_SKILL} is needed"
        return f"the judge {judge} is unfit: {found}; set policy.judgeTier to a stronger model"
    return "see the report for why, and check orJudge and policy.judgeTier"
