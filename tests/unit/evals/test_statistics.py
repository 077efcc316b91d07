import pytest

from dev.error_rates import phase_shares
from tiergate.evals.verdict.statistics import TWO_SIDED_95, Pairs, wilson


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
