import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from heldout.stats.rates import estimate


def estimate_of(cells, units=None):
    """`cells` holds (passes, attempts) for each task."""
    passes, attempts = np.array([cells]).transpose(2, 0, 1)
    values = passes / np.where(attempts, attempts, np.nan)
    found = estimate(values, attempts, np.array(units or range(len(cells))))
    return found.rate[0], found.effective_n[0], found.low[0], found.high[0]


@pytest.mark.parametrize(
    ("cells", "rate", "n", "low", "high"),
    [
        ([(0, 1)] * 12, 0, 12, 0, 0.242494),
        ([(1, 1)] * 12, 1, 12, 0.757506, 1),
        ([(5, 5)] * 11 + [(4, 5)], 0.983333, 14.0488, 0.760009, 0.999091),
        ([(5, 5)] * 9 + [(0, 5)] * 3, 0.75, 12, 0.467695, 0.911058),
        ([(c, 5) for c in (5, 5, 4, 4, 4, 3, 3, 3, 2, 2, 1, 0)], 0.6, 26.1798, 0.411495, 0.762913),
        ([(1, 2)] * 6, 0.5, 12, 0.253782, 0.746218),
        ([(10, 10), (0, 1), (0, 1), (1, 2)], 0.375, 4.8276, 0.103396, 0.757385),
    ],
)
def test_reference_intervals(cells, rate, n, low, high):
    found_rate, found_n, *bounds = estimate_of(cells)
    assert found_n == pytest.approx(n, abs=5e-5)
    assert [found_rate, *bounds] == pytest.approx([rate, low, high], abs=5e-7)


@given(st.integers(0, 300), st.integers(1, 300), st.integers(0, 5), st.booleans())
def test_one_attempt_a_task_is_the_plain_wilson_interval(some, others, not_run, flipped):
    passes, failures = (others, some) if flipped else (some, others)
    _, n, low, high = estimate_of([(1, 1)] * passes + [(0, 0)] * not_run + [(0, 1)] * failures)
    assert n == pytest.approx(passes + failures)
    expected = proportion_confint(passes, passes + failures, method="wilson")
    assert (low, high) == pytest.approx(expected, abs=1e-9)


def test_a_group_counts_as_one_unit():
    rate, n, *_ = estimate_of([(1, 1), (0, 1), (1, 1), (1, 1), (0, 0)], units=[7, 2, 7, 7, 7])
    assert (rate, n) == pytest.approx((0.5, 2))


def test_n_is_capped_by_the_attempts_in_each_group():
    # The spread alone gives n = 16, but there are only twelve attempts.
    _, n, *_ = estimate_of([(1, 1), (0, 1)] * 6, units=[task // 2 for task in range(12)])
    assert n == pytest.approx(12)


@pytest.mark.filterwarnings("error")
def test_a_profile_without_values_has_no_rate():
    assert np.isnan(estimate_of([(0, 0), (0, 0)])).all()
