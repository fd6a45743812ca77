"""Copies, pickles and forks of the envs, and what a policy can learn of the future."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import zonewise
from tests.envs.invariants import erratic_actions
from tests.envs.test_adapters import ID
from tests.fidelity.cluster import small
from zonewise.envs.core.state.codes import OUTAGE
from zonewise.envs.source import Source
from zonewise.envs.world.episode import EpisodeKey, Split

KEY = EpisodeKey(Split.TRAINING, 0, 0)
HOURS = {"scenario": "web-shop", "overrides": {"duration": "3h"}}


def make(kind):
    return gym.make(ID, **HOURS) if kind == "single" else gym.make_vec(ID, 3, **HOURS)


def steps(env, count, seed=0):
    """All that the env returns in so many steps, across the ends of episodes."""
    rng, returned = np.random.default_rng(seed), []
    single = isinstance(env, gym.Env)
    for _ in range(count):
        actions = erratic_actions(env.unwrapped.view.legal, rng)
        returned.append(env.step(actions[0] if single else actions))
        if single and returned[-1][3]:
            env.reset()
    return returned


@pytest.mark.parametrize("kind", ["single", "vector"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_exactly_as_its_original_does(kind, clone):
    env = make(kind)
    env.reset(seed=0)
    steps(env, 20)
    copied = steps(clone(env), 200)
    np.testing.assert_equal(copied, steps(env, 200))
    assert any(np.any(step[3]) for step in copied)


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_a_fork_has_the_same_present_and_a_future_set_by_its_seed(kind):
    env = make(kind).unwrapped
    env.reset(seed=0)
    steps(env, 20)
    untouched, forks = copy.deepcopy(env), [env.fork(seed) for seed in (1, 1, 2)]
    for fork in forks:
        np.testing.assert_equal(fork.view.sight.pool_rows, env.view.sight.pool_rows)
        np.testing.assert_equal(fork.loop.simulator.costs, env.loop.simulator.costs)
    one, same, other, own, expected = (
        np.sum([step[1] for step in steps(each, 25)]) for each in (*forks, env, untouched)
    )
    assert one == same and own == expected and len({one, other, own}) == 3


@pytest.mark.parametrize("name", ["web-shop", "batch-bursts", "spot-crunch"])
def test_a_forks_world_keeps_the_past_and_does_not_jump(name):
    source, now = Source.open(name), 700
    old = source.episode(KEY)
    forks = [source.fork(old, now, seed) for seed in range(20)]
    for new in forks:
        np.testing.assert_equal(new.wanted[: now + 1], old.wanted[: now + 1])
        np.testing.assert_equal(new.spot_price[:12], old.spot_price[:12])
        np.testing.assert_allclose(new.spot_price[12], old.spot_price[11], rtol=0.02)
        past = (old.events["tick"] <= now).sum()
        assert (new.events[:past] == old.events[:past]).all() and new.events["tick"][past] > now
        assert (new.wanted != old.wanted).any() and new.wanted.shape == old.wanted.shape
    following = np.median([new.wanted[now + 1] for new in forks], axis=0)
    np.testing.assert_allclose(following, old.wanted[now], atol=1)


def test_a_scripted_event_happens_once_however_a_fork_cuts_its_window():
    event = {"kind": "outage", "at": "1h", "jitter": "4h"}
    source = Source.open("web-shop", {"market.events": [event]})
    episode = source.episode(KEY)
    for seed, now in enumerate(range(0, 360, 10)):
        episode = source.fork(episode, now, seed)
        (tick,) = episode.events["tick"][episode.events["kind"] == OUTAGE]
        assert 60 <= tick <= 300


def test_the_view_is_the_same_whatever_the_day_holds():
    future = {"schedule": [{"at": "5m", "replicas": 9}], "rollouts": {"at": ["4m"], "perDay": 3}}
    market = {"events": [{"kind": "outage", "at": "3m", "zone": "a"}], "reclaimsPerDay": 9}
    calm, stormy = (
        gym.make(ID, scenario=scenario).unwrapped
        for scenario in (small({}), small(future, market=market, duration="7h"))
    )
    calm.reset(seed=0), stormy.reset(seed=0)
    assert vars(stormy.view.plans[0]) == vars(calm.view.plans[0])


def test_the_test_split_plays_the_episodes_of_evaluate_and_the_floor_adds_up():
    env, karpenter = gym.make(ID, split="test", **HOURS), zonewise.load_policy("karpenter")
    expected = zonewise.evaluate(policies=["karpenter"], episodes=2, seed=4, **HOURS)
    for row, seed in zip(expected.itertuples(), (4, None), strict=True):
        env.reset(seed=seed)
        floor, truncated = 0, False
        while not truncated:
            *_, truncated, info = env.step(karpenter.act(env.unwrapped.view)[0])
            floor += info["floor"]
        assert (info["measures"]["total"], floor) == pytest.approx((row.total, row.floor))


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_an_unknown_option_or_split_is_an_error(kind):
    with pytest.raises(zonewise.InputError, match="no option 'scenario'"):
        make(kind).reset(options={"scenario": "zone-outage"})
    with pytest.raises(zonewise.InputError, match="Did you mean 'training'"):
        gym.make(ID, split="train")
