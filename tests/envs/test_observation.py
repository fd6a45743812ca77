"""The compiled features, against sums that can be done by hand."""

import math

import gymnasium as gym
import numpy as np
import pytest

from tests.fidelity.cluster import small
from zonewise.envs.core.state.arrays import CACHE_LINE
from zonewise.envs.core.state.records import NODE
from zonewise.envs.observation import FEATURES
from zonewise.envs.observation.arithmetic import highest, log


def test_the_log_is_as_exact_as_a_float32():
    values = np.exp(np.random.default_rng(0).uniform(-30, 30, 500)).astype(np.float32)
    assert [log(each) for each in values] == pytest.approx(np.log(values), rel=3e-7, abs=2e-7)
    assert log(np.float32(1)) == 0 and highest(values) == values.max()


def test_offerings_are_set_against_the_best_for_the_pods_that_wait():
    pools = [{"instanceTypes": ["m6i.large", "m6i.xlarge"]}]  # the second at twice the price
    web = {"replicas": 1, "requests": {"cpu": 1, "memory": "1Gi"}}
    env = gym.make("zonewise/Fleet-v0", scenario=small(web, nodes=[], pools=pools))
    seen, _ = env.reset(seed=0)
    offerings = dict(zip(FEATURES["offerings"], seen["offerings"][:, 0, 1::2], strict=True))
    options = dict(zip(FEATURES["options"], seen["options"][:, 1::2], strict=True))
    assert offerings["fit_premium"] == pytest.approx([0, math.log(2)], abs=1e-4)
    assert offerings["covered"] == pytest.approx([1, 1], abs=1e-4)
    assert options["size"] == pytest.approx([math.log(1.5), math.log(2)], abs=1e-3)
    assert options["grain"] == pytest.approx([0.5, 0.25], abs=1e-3)
    assert not seen["moves"].any()


def test_a_node_takes_two_cache_lines():
    assert NODE.itemsize == 2 * CACHE_LINE
