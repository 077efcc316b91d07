"""A few of the simulated judges of `make error-rates`, on made-up answers."""

import numpy as np
import pytest

from dev.error_rates.judged import CASES, Judge, Pairs, bad_slice, made_up_planted, share_passed


def wordy(lost, won):
    return lambda rng: Pairs(
        rng.choice([-1, 0, 1], CASES, p=[lost, 1 - lost - won, won]), np.ones(CASES, int)
    )


@pytest.mark.parametrize(
    "judge", [Judge(0.8, "longer"), Judge(0.9, "longer", stubborn=True), Judge(0, "equal")]
)
def test_a_wordy_model_that_is_worse_by_the_margin_is_held(judge):
    assert share_passed(judge, wordy(0.14, 0.04), made_up_planted(), 30) <= 0.05


def test_an_equal_model_passes_a_good_judge_and_one_with_a_bad_slice_does_not():
    judge = Judge(0.95, "coin")
    assert share_passed(judge, wordy(0.04, 0.04), made_up_planted(), 30) >= 0.9
    assert share_passed(judge, bad_slice, made_up_planted(), 30) <= 0.05
