"""The agent on fixed validation episodes, with the baselines as flat lines beside it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from zonewise.agents.policies.policy import Policy
from zonewise.agents.policies.registry import UPSTREAM, load_policy
from zonewise.agents.policies.rollout import log_excess, run
from zonewise.agents.training.run_folder import Arrays, prefixed, under
from zonewise.agents.training.settings import Settings
from zonewise.envs.core.state.codes import PARTS
from zonewise.envs.source import Source
from zonewise.envs.world.episode import EpisodeKey, Split

AGENT = "agent"
BASELINES = (*UPSTREAM, "heuristic")
Curves = dict[str, float]  # USD an episode: `excess`, `total`, and each part of the objective


def stored_curves(checkpoint: Arrays) -> dict[str, Curves]:
    """The latest figures of the agent and of each baseline."""
    latest: dict[str, Curves] = {}
    for key, usd in under("validation", checkpoint).items():
        name, _, part = key.rpartition(".")
        latest.setdefault(name, {})[part] = float(usd)
    return latest


def stored_points(checkpoint: Arrays) -> dict[int, float]:
    """The agent's total at each step at which it was validated."""
    return {int(step): total for step, total in checkpoint.get("curve", np.empty(0)).tolist()}


class Validation:
    def __init__(self, source: Source, settings: Settings, board: Path, checkpoint: Arrays) -> None:
        self._source, self._board, self._surcharges = source, board, settings.surcharges
        episodes = settings.validation_episodes
        self._keys = [EpisodeKey(Split.VALIDATION, 0, number) for number in range(episodes)]
        self.latest, self.points = stored_curves(checkpoint), stored_points(checkpoint)
        self._writers: dict[str, SummaryWriter] = {}

    def measure_baselines(self, names: Sequence[str], announce: Callable[[str], None]) -> None:
        """Those that the checkpoint does not hold."""
        for number, name in enumerate(names, 1):
            if name not in self.latest:
                announce(f"measuring {name}, baseline {number} of {len(names)}")
                self.latest[name] = self._measure(load_policy(name))
                for steps in self.points:
                    self._plot(name, steps)

    def record(self, policy: Policy, steps: int) -> float:
        self.latest[AGENT] = self._measure(policy)
        self.points[steps] = self.latest[AGENT]["total"]
        for name in self.latest:
            self._plot(name, steps)
        return self.latest[AGENT]["excess"]

    def checkpoint(self) -> Arrays:
        arrays: Arrays = {"curve": np.array(list(self.points.items()))}
        for name, curves in self.latest.items():
            arrays |= prefixed(f"validation.{name}", curves)
        return arrays

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _plot(self, name: str, steps: int) -> None:
        if name not in self._writers:
            self._writers[name] = SummaryWriter(self._board / name)
        for part, usd in self.latest[name].items():
            self._writers[name].add_scalar(f"validation/{part}", usd, steps)
        self._writers[name].flush()

    def _measure(self, policy: Policy) -> Curves:
        measured = run(policy, self._source, self._keys)
        means = {part: float(np.mean([r[part] for r in measured])) for part in ("total", *PARTS)}
        return {
            "excess": float(np.exp(np.mean([log_excess(r, self._surcharges) for r in measured])))
        } | means
