"""The native Gymnasium VectorEnv: every cluster in one batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from zonewise.envs.core.engine import HOLD
from zonewise.envs.env import FleetEnv, Info, PlaysEpisodes, ProvisioningEnv, check_options, checked
from zonewise.envs.episode_loop import EpisodeLoop
from zonewise.envs.observation import Observation, observe
from zonewise.envs.observing.render import render_text
from zonewise.envs.scoring.measures import measure

Array = NDArray[Any]


class ProvisioningVectorEnv(PlaysEpisodes, VectorEnv[Observation, Array, Array]):
    """`num_envs` of `ProvisioningEnv`, with its arguments. Cluster `i` takes the seed `seed + i`.

    The step after an episode's end ignores its action and returns the next first observation.
    `info["measures"][name]` has an entry for each cluster, valid where `info["_measures"]` is set.
    """

    metadata = ProvisioningEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **arguments: Any) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}.")
        single = (FleetEnv if self.fleet else ProvisioningEnv)(**arguments)
        self.num_envs, self.source, self.render_mode = num_envs, single.source, single.render_mode
        self.split = single.split
        self.single_action_space = single.action_space
        self.single_observation_space = single.observation_space
        self.action_space = batch_space(single.action_space, num_envs)
        self.observation_space = batch_space(single.observation_space, num_envs)
        self._ended = np.zeros(num_envs, bool)
        self._seen: Observation = {}

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Without a seed, `options["reset_mask"]` chooses which clusters start anew."""
        check_options(options, ["reset_mask"])
        chosen = np.broadcast_to((options or {}).get("reset_mask", True), self.num_envs)
        if seed is None and self._loop:
            self._loop.next_episode(np.flatnonzero(chosen).tolist())
        elif not chosen.all():
            raise ValueError("reset_mask works after a full reset, and without a seed.")
        elif isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise ValueError(f"Give one seed or {self.num_envs}, not {len(seed)}.")
            self._loop = EpisodeLoop(self.source.episodes, seed, self.split, self.fleet)
        else:
            super().reset(seed=seed)
            first = int(self.np_random.integers(2**62)) if seed is None else seed
            seeds = range(first, first + self.num_envs)
            self._loop = EpisodeLoop(self.source.episodes, seeds, self.split, self.fleet)
        self._ended[chosen] = False
        return self._observe(), self._info({})

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, Info]:
        actions = np.where(self._ended, HOLD, checked(actions, self.view))
        growth, elapsed = self.loop.step(actions)
        restarting = self._ended
        if restarting.any():
            self.loop.next_episode(np.flatnonzero(restarting).tolist())
        self._ended = self.loop.simulator.ended & ~restarting
        info = self._info(self.loop.facts(growth, elapsed))
        if self._ended.any():
            info |= {"measures": self._measures(), "_measures": self._ended.copy()}
        terminated = np.zeros(self.num_envs, bool)
        return self._observe(), -growth.sum(axis=1), terminated, self._ended.copy(), info

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        return tuple(render_text(self.loop.simulator, b) for b in range(self.num_envs))

    def _observe(self) -> Observation:
        last, self._seen = self._seen, observe(self.view)
        if self._ended.any():  # as in the single env, they repeat their last decision's
            for key, features in self._seen.items():
                features[self._ended] = last[key][self._ended]
        return self._seen

    def _measures(self) -> Info:
        ended = [measure(self.loop.simulator, b) for b in np.flatnonzero(self._ended).tolist()]
        columns = np.zeros((len(ended[0]), self.num_envs))
        columns[:, self._ended] = np.transpose([list(each.values()) for each in ended])
        masks = {f"_{name}": self._ended.copy() for name in ended[0]}
        return dict(zip(ended[0], columns, strict=True)) | masks

    def _info(self, info: Info) -> Info:
        info["action_mask"] = self.view.legal.copy()
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}


class FleetVectorEnv(ProvisioningVectorEnv):
    """`num_envs` of `FleetEnv`."""

    fleet = True
