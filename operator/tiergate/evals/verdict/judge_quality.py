"""How far a judge is believed, going by the pairs whose right answer the run knew."""

from typing import NamedTuple

from tiergate.evals.exchange.report import JudgeTest

LEAST_SKILL = 0.7
# Real mistakes are harder to see than planted ones. On LLMBar, GPT-4 keeps two thirds of its skill.
_CREDITED_SHARE = 0.5
# Controls are longer than their references, so these bound a judge's taste in length.
_MOST_CONTROLS_DECIDED, _MOST_LEANING = 1, 0.1


class Trust(NamedTuple):
    """What a fit judge's word is worth."""

    skill: float
    counts_wins: bool  # False if length sways it: wins by length would hide a model's losses.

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
    is_swayed = (
        max(test.controls_better, test.controls_worse) > _MOST_CONTROLS_DECIDED
        or abs(test.controls_leaning) > _MOST_LEANING * 2 * test.controls
    )
    return Trust(skill_of(test), counts_wins=not is_swayed)


def cure_for(judge: str | None, test: JudgeTest | None) -> str:
    """Why differences were not judged, and what to do. `judge` is the model that the run had for it."""
    if judge is None:
        return "set orJudge: true, and a policy.judgeTier if the baseline is the candidate's model"
    if test and not trust_in(test):
        found = f"its skill on planted defects is {skill_of(test):.2f}, and {LEAST_SKILL} is needed"
        return f"the judge {judge} is unfit: {found}; set policy.judgeTier to a stronger model"
    if (trust := trust_in(test)) and not trust.counts_wins:
        return (
            f"length sways the judge {judge}, so wins do not count; set policy.judgeTier to a stronger model"
        )
    return "see the report for why, and check orJudge and policy.judgeTier"
