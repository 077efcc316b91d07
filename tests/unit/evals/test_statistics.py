from itertools import pairwise
from statistics import NormalDist

import pytest

from dev.error_rates.simulation import passes_within, phase_shares, shares, simulate
from tiergate.evals.verdict.statistics import TWO_SIDED_95, Pairs, sequential_bounds, wilson


def rounded(bounds, digits):
    return round(bounds.lower, digits), round(bounds.upper, digits)


@pytest.mark.parametrize(
    ("passed", "total", "published"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))],
)
def test_wilson_matches_newcombe(passed, total, published):
    assert rounded(wilson(passed, total), 4) == published


def test_tango_matches_the_published_interval():
    assert rounded(Pairs(gained=1, lost=7, total=21).bounds(TWO_SIDED_95), 3) == (-0.517, -0.026)


@pytest.mark.parametrize("total", [1, 2, 7, 25])
def test_the_tests_agree_with_the_bounds_on_every_table(total):
    for gained in range(total + 1):
        for lost in range(total + 1 - gained):
            pairs = Pairs(gained, lost, total)
            bounds = pairs.bounds()
            assert bounds.lower - 1e-9 <= (gained - lost) / total <= bounds.upper + 1e-9
            assert pairs.shown_below(0) == (bounds.upper < 0)
            for margin in (0.01, 0.05, 0.5):
                assert pairs.shown_above(-margin) == (bounds.lower > -margin)


@pytest.mark.parametrize("difference", [0, -0.001, -0.05, -0.2, -0.5])
@pytest.mark.parametrize("total", [1, 5, 30, 120])
def test_a_loss_never_raises_the_score_and_a_gain_never_lowers_it(total, difference):
    # Stopping early relies on this.
    for gained in range(total):
        for lost in range(total - gained):
            worse, same, better = (
                Pairs(gained + g, lost + x, total).score(difference) for g, x in ((0, 1), (0, 0), (1, 0))
            )
            assert worse <= same <= better


def test_non_inferiority_catches_the_drop_that_wilson_lets_through():
    assert phase_shares("Wilson", 200, 0.1, 0.02, trials=500)[0] > 0.4
    assert phase_shares("NonInferiority", 200, 0.1, 0.02, trials=500)[0] < 0.01
    assert phase_shares("NonInferiority", 200, 0, 0.02, trials=500)[0] > 0.88


def test_obrien_fleming_spending_gives_the_published_bounds():
    spent = [0, *(2 * NormalDist().cdf(-TWO_SIDED_95 / (look / 4) ** 0.5) for look in (1, 2, 3, 4))]
    bounds = sequential_bounds((1, 2, 3, 4), tuple(after - before for before, after in pairwise(spent)))
    assert bounds == pytest.approx((3.750, 2.540, 2.016, 1.720), abs=0.001)


def test_a_sequential_test_keeps_its_error_rate_and_saves_cases():
    drop, equal, far = (
        simulate(1000, shares(drop, 0.05), 2000, rule="NonInferiority", sequential=True)
        for drop in (0.05, 0, 0.2)
    )
    assert 0.02 < drop.passed.mean() <= 0.055
    assert equal.passed.mean() >= 0.98
    assert equal.cases.mean() <= 450
    assert far.cases.mean() <= 70


def test_three_attempts_on_other_content_let_few_more_drops_through_than_one():
    assert 0.05 < passes_within(3, 500, 0.05, 0.05, 5000) <= 0.07
