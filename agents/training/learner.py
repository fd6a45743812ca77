"""All that training changes: the networks, their mean, the optimiser and the best so far."""

import base64
import copy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import ConstantSchedule
from torch import nn

from zonewise.agents.policies.exported import WEIGHTS_KEY, ExportedPolicy
from zonewise.agents.policies.torch_policy import TorchPolicy as TorchPolicy
from zonewise.agents.training.network import Actor
from zonewise.agents.training.ppo import ProvisioningPolicy
from zonewise.agents.training.run_folder import Arrays, prefixed, under, unpack
from zonewise.agents.training.settings import Settings
from zonewise.envs.errors import InputError


@dataclass
class Progress:
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    best_excess: float = np.inf  # USD an episode: the geometric mean on the validation episodes
    best_steps: int = 0

    @property
    def is_validated(self) -> bool:
        return self.best_excess < np.inf


class Learner:
    """Gradients are noisy, so what is validated and kept is a running mean of the actor."""

    def __init__(self, model: MaskablePPO) -> None:
        self.networks = cast(ProvisioningPolicy, model.policy)
        self.average = copy.deepcopy(self.networks.actor)
        self.progress = Progress()
        self._best: Arrays = {}

    def start_from(self, path: Path) -> None:
        self._load_networks(stored_networks(path), path)
        self.average.load_state_dict(self.networks.actor.state_dict())

    def update(self, model: MaskablePPO, settings: Settings) -> None:
        """One rollout, and PPO's update from it."""
        model.lr_schedule = ConstantSchedule(settings.learning_rate / self.sharpen(settings))
        model.learn(1, reset_num_timesteps=False, log_interval=2)

    def update_average(self, enabled: bool) -> None:
        """The mean spans about the last third of the run, so it needs no schedule or budget."""
        self.progress.updates += 1
        weight = 3 / (self.progress.updates + 2) if enabled else 1
        for mean, latest in zip(
            self.average.parameters(), self.networks.actor.parameters(), strict=True
        ):
            mean.detach().lerp_(latest.detach(), weight)
        for kept, latest_buffer in zip(
            self.average.buffers(), self.networks.actor.buffers(), strict=True
        ):
            kept.copy_(latest_buffer)

    def sharpen(self, settings: Settings) -> float:
        """Explore a little less, and return how many times sharper than at the start that is.

        A policy learns what is best while it explores, and then acts without exploring. Left
        blurred, it learns to favour nodes that are too small, as its larger draws make up for them.
        """
        sharpness = self.networks.actor.sharpness
        times = float(sharpness[0]) / settings.launch_sharpness
        step = max(1, min(settings.sharpen_each_update, settings.sharpen_at_most / times))
        sharpness.mul_(step)
        return times * step

    def keep_if_best(self, excess: float) -> None:
        if excess < self.progress.best_excess:
            self.progress.best_excess = excess
            self.keep()

    def keep(self) -> None:
        self.progress.best_steps = self.progress.steps
        self._best = prefixed("actor", _arrays(self.average))
        self._best |= prefixed("critic", _arrays(self.networks.critic))

    def kept_actor(self) -> nn.Module:
        actor = copy.deepcopy(self.average)
        actor.load_state_dict({k: torch.tensor(a) for k, a in under("actor", self._best).items()})
        return actor

    def checkpoint(self) -> Arrays:
        arrays = prefixed("progress", asdict(self.progress)) | prefixed("best", self._best)
        arrays |= prefixed("actor", _arrays(self.networks.actor))
        arrays |= prefixed("critic", _arrays(self.networks.critic))
        arrays |= prefixed("average", _arrays(self.average))
        for index, moments in self.networks.optimizer.state_dict()["state"].items():
            arrays |= prefixed(f"adam.{index}", {name: m.numpy() for name, m in moments.items()})
        return arrays

    def restore(self, arrays: Arrays, source: Path) -> None:
        self._load_networks(arrays, source)
        load_weights(self.average, under("average", arrays), source)
        self.progress = Progress(**{k: v.item() for k, v in under("progress", arrays).items()})
        self._best = under("best", arrays)
        # Adam numbers the weights in order, and an older actor had fewer.
        optimiser = self.networks.optimizer.state_dict()
        named = list(self.networks.named_parameters())
        stored = [index for index, (name, _) in enumerate(named) if name in arrays]
        for old, index in enumerate(stored):
            if moments := under(f"adam.{old}", arrays):
                zeros = torch.zeros_like(named[index][1])
                optimiser["state"][index] = {
                    name: _laid_over(zeros, m) if m.ndim else torch.tensor(m)
                    for name, m in moments.items()
                }
        self.networks.optimizer.load_state_dict(optimiser)

    def _load_networks(self, arrays: Arrays, source: Path) -> None:
        load_weights(self.networks.actor, under("actor", arrays), source)
        load_weights(self.networks.critic, under("critic", arrays), source)


def stored_networks(policy: Path) -> Arrays:
    return unpack(base64.b64decode(ExportedPolicy(policy).metadata.get(WEIGHTS_KEY, "")), policy)


def load_weights(network: nn.Module, arrays: Arrays, source: Path) -> None:
    """An actor stored before there were moves keeps the new one's start for all that it lacks."""
    try:
        weights = {name: torch.tensor(array) for name, array in arrays.items()}
        if isinstance(network, Actor) and 0 < len(arrays.get("prior", ())) < len(network.prior):
            start = network.state_dict()
            weights = start | {name: _laid_over(start[name], arrays[name]) for name in arrays}
        network.load_state_dict(weights)
    except (RuntimeError, TypeError, KeyError) as error:
        raise InputError(f"{source} holds the weights of another network. Train again.") from error


def _laid_over(larger: torch.Tensor, rows: NDArray[Any]) -> torch.Tensor:
    return torch.cat([torch.tensor(rows), larger[len(rows) :]])


def _arrays(network: nn.Module) -> Arrays:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}
