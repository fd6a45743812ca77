"""Statistics over episodes, as pure functions. Intervals are 95%, by the percentile bootstrap."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
MIN_EPISODES = 10  # with fewer, a bootstrap interval is too narrow to support a claim
MIN_RATIO = 0.25  # or one scenario that a policy solves outright would rule the combined ratio


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def mean_interval(values: ArrayLike) -> Interval:
    """For a paired comparison, pass the differences. NaN, "does not apply", is left out."""
    sample = np.asarray(values, float)
    sample = sample[~np.isnan(sample)]
    if not len(sample):
        return Interval(np.nan, np.nan, np.nan)
    return _interval(sample.mean(), _resampled_means(sample))


def ratio_of_means(values: ArrayLike, reference: ArrayLike) -> Interval:
    """Of paired episodes, which each resample draws together. NaN over a reference of zero.

    A resample whose reference is zero is left out.
    """
    pairs = np.array([values, reference], float)
    if not pairs[1].any():
        return Interval(np.nan, np.nan, np.nan)
    top, bottom = _resampled_means(pairs)
    return _interval(pairs[0].mean() / pairs[1].mean(), top[bottom != 0] / bottom[bottom != 0])


def differences(values: ArrayLike, reference: ArrayLike) -> NDArray[np.float64]:
    """Episode by episode. Rounded, so that the order of a floating-point sum decides nothing."""
    return np.asarray(np.asarray(values, float) - np.asarray(reference, float)).round(9)


def probability_of_improvement(costs: ArrayLike, reference: ArrayLike) -> Interval:
    """The chance of costing less than the reference in the same episode. A tie counts as half.

    This interval is Wilson's, since a bootstrap would call ten wins in ten a certainty.
    """
    wins = (1 - np.sign(differences(costs, reference))) / 2
    share, pull = float(wins.mean()), 1.96**2 / len(wins)
    centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + pull), 0, 1).tolist()
    return Interval(share, low, high)


def excess_ratio(excess: ArrayLike, baselines: ArrayLike) -> Interval:
    """Mean excess over that of each scenario's best baseline, combined by geometric mean.

    Each resample takes the same episodes for every policy and scenario, and picks the best
    baselines afresh, so the interval covers that choice too.

    Args:
        excess: (scenarios, episodes) USD.
        baselines: (baselines, scenarios, episodes) USD.
    """

    def ratio(means: NDArray[np.float64]) -> NDArray[np.float64]:
        means = np.maximum(means, 1e-9)  # two policies without excess tie
        ratios = np.maximum(means[0] / means[1:].min(axis=0), MIN_RATIO)
        return np.asarray(np.exp(np.log(ratios).mean(axis=0)))

    rows = np.concatenate([np.asarray(excess, float)[None], np.asarray(baselines, float)])
    resampled = np.array([_resampled_means(policy) for policy in rows])
    return _interval(float(ratio(rows.mean(axis=-1))), ratio(resampled))


def _interval(estimate: float, resampled: NDArray[np.float64]) -> Interval:
    low, high = np.quantile(resampled, (0.025, 0.975))
    return Interval(float(estimate), float(low), float(high))


def _resampled_means(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """(..., episodes) to (..., resamples)."""
    episodes = values.shape[-1]
    return np.asarray(values @ _times_drawn(episodes).T / episodes)


@lru_cache(maxsize=2)
def _times_drawn(episodes: int) -> NDArray[np.float64]:
    """(resamples, episodes)."""
    chances = np.full(episodes, 1 / episodes)
    return np.random.default_rng(0).multinomial(episodes, chances, RESAMPLES).astype(float)
