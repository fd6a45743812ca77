import numpy as np
import pytest
from pytest import approx

from zonewise.evaluation.statistics import (
    differences,
    excess_ratio,
    mean_interval,
    probability_of_improvement,
    ratio_of_means,
)


def test_the_interval_of_a_large_sample_is_the_normal_one():
    sample = np.resize([4.0, 6.0], 400)  # a standard error of 1 / 20
    assert mean_interval(sample) == approx((5, 5 - 1.96 / 20, 5 + 1.96 / 20), abs=0.01)


def test_about_95_intervals_in_100_hold_the_true_mean():
    samples = np.random.default_rng(1).normal(size=(400, 100))
    missed = np.mean([mean_interval(sample).excludes_zero for sample in samples])
    assert 0.025 < missed < 0.085


def test_pairing_finds_a_small_gain_among_large_swings():
    days = np.random.default_rng(2).normal(100, 30, 50)
    assert mean_interval(differences(days - 1, days)) == approx((-1, -1, -1))


def test_rounding_error_is_no_difference():
    assert mean_interval(differences([0.1 + 0.2] * 20, [0.3] * 20)) == (0, 0, 0)


def test_episodes_to_which_a_measure_does_not_apply_are_left_out():
    assert mean_interval([1, np.nan, 3]).mean == 2
    assert np.isnan(mean_interval([np.nan])).all()
    assert not mean_interval([np.nan]).excludes_zero


def test_a_tie_is_half_an_improvement():
    assert probability_of_improvement([1, 1, 2, 3], [2, 2, 2, 2]).mean == 0.625


@pytest.mark.parametrize(
    ("wins", "wilson"), [(10, (0.7225, 1)), (5, (0.2366, 0.7634)), (0, (0, 0.2775))]
)
def test_ten_episodes_never_make_an_improvement_certain(wins, wilson):
    chance = probability_of_improvement([0] * wins + [2] * (10 - wins), [1] * 10)
    assert chance == approx((wins / 10, *wilson), abs=1e-4)


def test_ratios_are_to_each_scenarios_best_baseline_and_combine_geometrically():
    baselines = [[[8, 8], [50, 50]], [[90, 90], [3, 3]]]
    assert excess_ratio([[2, 2], [3, 3]], baselines) == approx((0.5, 0.5, 0.5))


def test_a_ratio_is_of_means_and_not_a_mean_of_ratios():
    assert excess_ratio([[1, 9]], [[[10, 10]]]).mean == approx(0.5)
    assert excess_ratio([[5, 5]], [[[1, 19]]]).mean == approx(0.5)


def test_a_ratio_counts_as_at_least_a_quarter():
    assert excess_ratio([[1, 1]], [[[100, 100]]]).mean == approx(0.25)
    assert excess_ratio([[1, 1], [9, 9]], [[[100, 100], [9, 9]]]).mean == approx(0.5)
    assert excess_ratio([[0.1, 0.1]], [[[0.2, 0.2]]]).mean == approx(0.5)
    assert excess_ratio([[0, 0]], [[[0, 0]]]).mean == approx(1)


@pytest.mark.parametrize("factor", [1, 0.5])
def test_the_ratios_interval_is_paired(factor):
    excess = np.random.default_rng(3).uniform(1, 100, (3, 40))
    assert excess_ratio(factor * excess, [excess]) == approx((factor,) * 3)


def test_the_ratios_interval_against_a_constant_is_the_means():
    excess = np.random.default_rng(4).uniform(1, 9, 60)
    assert excess_ratio([excess], [[[10] * 60]]) == approx(mean_interval(excess / 10))


@pytest.mark.filterwarnings("error")
def test_a_ratio_to_nothing_does_not_apply():
    assert np.isnan(ratio_of_means([0, 0], [0, 0])).all()
    assert ratio_of_means([0, 1], [0, 2]) == (0.5, 0.5, 0.5)
