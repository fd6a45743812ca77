"""The Gymnasium env: a batch of one."""

import copy
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from zonewise.envs.core.state.codes import PARTS
from zonewise.envs.episode_loop import EpisodeLoop
from zonewise.envs.errors import InputError
from zonewise.envs.observation import Observation, observe
from zonewise.envs.observing import spaces
from zonewise.envs.observing.render import render_text
from zonewise.envs.scenario.load import Overrides
from zonewise.envs.scoring.measures import measure
from zonewise.envs.source import ScenarioLike, Source
from zonewise.envs.view import ClusterView
from zonewise.envs.world.episode import Split

Info = dict[str, Any]


def checked(actions: ArrayLike, view: ClusterView) -> NDArray[np.int64]:
    """The simulator would round a fraction down, and take -1 as "do not step this cluster"."""
    array = np.asarray(actions)
    if array.dtype.kind not in "iu" or array.shape != (len(view),) or array.min() < 0:
        raise ValueError(f"Give each cluster one whole action, from 0 to {view.wait_action}.")
    return array.astype(np.int64, copy=False)


def check_options(options: Info | None, known: Collection[str] = ()) -> None:
    for key in options or ():
        if key not in known:
            raise InputError(
                f"reset has no option {key!r}. It takes {', '.join(known) or 'none'}. Give the "
                "scenario, its overrides and the split when you make the env."
            )


class PlaysEpisodes:
    """What the single and the vector envs share. A deep copy or a pickle goes on as they would."""

    source: Source
    fleet = False  # is the task Fleet-v0's?
    _loop: EpisodeLoop | None = None

    @property
    def loop(self) -> EpisodeLoop:
        if self._loop is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._loop

    @property
    def view(self) -> ClusterView:
        """For `policy.act(env.view)`."""
        return self.loop.simulator.view

    def fork(self, seed: int) -> Self:
        """A copy with the same past and present, in which `seed` draws the rest of the episode."""
        forked = copy.deepcopy(self)
        forked.loop.redraw_futures(self.source, int(seed))
        return forked


class ProvisioningEnv(PlaysEpisodes, gym.Env[Observation, np.int64]):
    """Choose the node launches of a simulated Kubernetes cluster on AWS.

    A step is one decision about one node pool: *provision* for Pending pods, *replace* nodes with
    one cheaper node, or the five-minute *review*. The cluster then runs until the next one.

    ## Action
    `(subnet * types + type) * 2 + capacity type`, spot first. The last action waits, and so does
    any that `info["action_mask"]` rules out.

    ## Observation
    A dict of float32 arrays, named in `zonewise.envs.observation.FEATURES`.

    ## Reward
    Minus the growth of the objective, in USD. `info` holds its parts (`bill`, `traffic`, `waiting`,
    `disruption`, `imbalance`), the `floor` over the same time, and `elapsed_seconds`. A launch
    takes no time, so discount by that.

    ## Start and ending
    The episode starts with the scenario's nodes, and is truncated after its `duration`. The last
    `info["measures"]` then holds the episode's totals, and the observation is the last decision's.

    ## Arguments
    `scenario` is a built-in name, a YAML file, `random`, or a list of them. `overrides` changes its
    keys, and `demand` and `spot_prices` are trace files. `split` is `training`, `validation` or
    `test`, whose episodes are those of `zonewise.evaluate`.

    >>> import gymnasium as gym, zonewise
    >>> env = gym.make("zonewise/Provisioning-v0", scenario="web-shop")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        scenario: ScenarioLike | Sequence[ScenarioLike] = "web-shop",
        overrides: Overrides | None = None,
        demand: str | Path | None = None,
        spot_prices: str | Path | None = None,
        render_mode: str | None = None,
        split: str = "training",
    ) -> None:
        self.split = Split.named(split)
        self.source = Source.open(scenario, overrides, demand, spot_prices)
        sizes = self.source.sizes.for_task(self.fleet)
        self.action_space = spaces.action_space(sizes)
        self.observation_space: gym.Space[Any] = spaces.observation_space(sizes)
        self.render_mode = render_mode

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        check_options(options)
        super().reset(seed=seed)
        if seed is None and self._loop:
            self._loop.next_episode([0])
        else:
            first = int(self.np_random.integers(2**62)) if seed is None else seed
            self._loop = EpisodeLoop(self.source.episodes, [first], self.split, self.fleet)
        return self._observe(), {"action_mask": self.action_masks()}

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, Info]:
        simulator = self.loop.simulator
        growth, elapsed = self.loop.step(checked(np.reshape(action, 1), self.view))
        parts = growth[0].tolist()
        info: Info = dict(zip(PARTS, parts, strict=True))
        info["floor"] = float(self.loop.floor_growth[0])
        info |= {"elapsed_seconds": int(elapsed[0]), "action_mask": self.action_masks()}
        if simulator.ended[0]:
            info["measures"] = measure(simulator)
            # The search for a next decision has overwritten part of the view.
            return copy.deepcopy(self._seen), -sum(parts), False, True, info
        return self._observe(), -sum(parts), False, False, info

    def action_masks(self) -> np.ndarray[Any, Any]:
        """Where sb3-contrib looks for the mask."""
        return np.array(self.view.legal[0])

    def render(self) -> Any:
        return render_text(self.loop.simulator) if self.render_mode == "ansi" else None

    def _observe(self) -> Observation:
        self._seen = {key: features[0] for key, features in observe(self.view).items()}
        return self._seen


class FleetEnv(ProvisioningEnv):
    """Own the nodes' whole life: launch them as in `ProvisioningEnv`, and retire them too.

    The autoscaler's rule removes only empty nodes. A review offers up to 24 *moves*, which delete a
    node, or replace up to eight with one, within the scenario's limits on disruption. They are the
    actions between the launches and waiting, and the observation's `moves` has a row for each.
    """

    fleet = True
