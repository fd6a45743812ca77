"""The actor and the critic. The actor weighs the `terms`, so any catalogue fits.

Axes: b clusters, s subnets, o options, m moves, f features, t terms.
"""

import math

import torch
from torch import Tensor, nn

from zonewise.agents.policies import terms
from zonewise.agents.policies.heuristic import Weights
from zonewise.agents.policies.torch_policy import scores_of
from zonewise.agents.training.shaping import BURN, HINDSIGHT
from zonewise.envs.observation import FEATURES

Features = dict[str, Tensor]

WIDTH, MOVE_WIDTH, CRITIC_WIDTH = 64, 32, 128
MOVE_GAIN = 3.0  # a move's features differ by tenths, and its score by whole units
# A move that is passed over comes up again at each review. Unless exploring allows for that, it
# ends up making moves that score below zero, and the policy learns a threshold that is too strict.
OFFERS = 20
RANDOM_START = 0.003  # the spread of the last layers' weights, for an actor without a prior
TYPICAL = 0.7  # of a feature
LARGEST = 3.0  # in training. A larger cluster is treated as the largest there.
_SUMMARY = len(FEATURES["pool"]) + 2 * len(FEATURES["zones"])


def centred(features: Tensor) -> Tensor:
    return features.clamp(-LARGEST, LARGEST) - TYPICAL


def _summary(seen: Features) -> Tensor:
    """(b, f): the pool's features, and the mean and maximum of its usable zones'."""
    usable = seen["zones"][..., :1]
    zones = seen["zones"] * usable
    mean = zones.sum(1) / usable.sum(1).clamp(min=1)
    return centred(torch.cat([seen["pool"], mean, zones.amax(1)], dim=1))


def _mlp(inputs: int, *widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in widths:
        layers += [nn.Linear(inputs, width), nn.SiLU()]
        inputs = width
    return nn.Sequential(*layers)


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that an untrained actor follows its linear prior."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Actor(nn.Module):
    """Sets the weights of the terms for the cluster and the moment, and scores by them.

    Ranking the launches before deciding whether to launch keeps the chance of waiting from
    shrinking as the catalogue grows. A second network sees each move beside the pool and the hour,
    and adds its opinion to the move's score.

    Args:
        prior: (t,) a heuristic's weights, to which the learned ones are added.
        sharpness: logits for each unit of score among launches, and against waiting.
    """

    prior: Tensor
    sharpness: Tensor
    role: str

    def __init__(self, prior: Weights, sharpness: tuple[float, float]) -> None:
        super().__init__()
        self.register_buffer("prior", torch.tensor(prior))
        self.register_buffer("sharpness", torch.tensor(sharpness))
        self.linear = _silent(len(FEATURES["pool"]), len(prior))
        self.deep = nn.Sequential(_mlp(_SUMMARY, WIDTH, WIDTH), _silent(WIDTH, len(prior)))
        self.sees_move = nn.Linear(len(FEATURES["moves"]), MOVE_WIDTH)
        self.sees_pool = nn.Linear(_SUMMARY + len(FEATURES["outlook"]), MOVE_WIDTH)
        self.opinion = _silent(MOVE_WIDTH, 1)
        self.by_outlook = _silent(len(FEATURES["outlook"]), len(prior))
        if not prior.any():
            for layer in (self.linear, self.deep[-1]):
                for weight in layer.parameters():
                    nn.init.normal_(weight, std=RANDOM_START)

    def forward(self, seen: Features, legal: Tensor, change: Tensor | float = 0) -> Tensor:
        """(b, actions) scores, whose masked arg-max is the policy's choice.

        `change` is added to the (b, t) weights.
        """
        scores: Tensor = terms.scores(torch, *self._stages(seen, legal, change))
        return scores

    def log_probabilities(self, seen: Features, legal: Tensor) -> Tensor:
        """(b, actions), for exploring: first whether to launch, move or wait, and then which."""
        launches, gate, moves = self._stages(seen, legal, 0)
        launches, moves = launches * self.sharpness[0], moves * self.sharpness[1]
        best_move = moves.amax(1, keepdim=True) if "moves" in seen else gate * 0 + terms.ILLEGAL
        kinds = [gate * self.sharpness[1], best_move - math.log(OFFERS), gate * 0]
        launch, move, wait = torch.cat(kinds, dim=1).log_softmax(1)[:, :, None].unbind(1)
        return torch.cat([launches.log_softmax(1) + launch, moves.log_softmax(1) + move, wait], 1)

    def _stages(self, seen: Features, legal: Tensor, change: Tensor | float) -> tuple[Tensor, ...]:
        summary = _summary(seen)
        weights = self.prior + change + self.linear(centred(seen["pool"])) + self.deep(summary)
        if "outlook" in seen:
            weights = weights + self.by_outlook(seen["outlook"])
        launches, gate, moves = terms.stages(torch, seen, legal, weights)
        if "moves" in seen:
            pool = self.sees_pool(torch.cat([summary, seen["outlook"]], dim=1))
            hidden = MOVE_GAIN * self.sees_move(seen["moves"]) + pool[:, None]
            moves = moves + MOVE_GAIN * self.opinion(nn.functional.silu(hidden))[..., 0]
        return launches, gate, moves


class OwnActor(nn.Module):
    """A user's network, whose scores are taken as logits. It is not shown `hindsight`."""

    sharpness: Tensor
    role: str

    def __init__(self, network: nn.Module, sharpness: tuple[float, float]) -> None:
        super().__init__()
        self.network, self._first_sharpness = network, sharpness[0]
        self.register_buffer("sharpness", torch.tensor(sharpness))

    def forward(self, seen: Features, legal: Tensor) -> Tensor:
        return scores_of(self.network, {k: v for k, v in seen.items() if k != "hindsight"}, legal)

    def log_probabilities(self, seen: Features, legal: Tensor) -> Tensor:
        logits = self.forward(seen, legal) * self.sharpness[0] / self._first_sharpness
        return torch.where(legal, logits, terms.ILLEGAL).log_softmax(1)


class Critic(nn.Module):
    """The discounted excess to come. It sees `hindsight`, and is never exported."""

    def __init__(self, horizon_hours: float) -> None:
        super().__init__()
        self.horizon_hours = horizon_hours
        inputs = _SUMMARY + HINDSIGHT
        self.deep = nn.Sequential(_mlp(inputs, CRITIC_WIDTH, WIDTH), _silent(WIDTH, 1))
        self.linear = _silent(inputs, 1)
        # A saving lasts. Until it had learned that, the actor would unlearn every slow payback.
        with torch.no_grad():
            self.linear.weight[0, _SUMMARY + BURN], self.linear.bias[0] = -0.6, 0.4

    def forward(self, seen: Features) -> Tensor:
        return self.squashed(seen).clamp(-8, 8).sinh() * self.horizon_hours

    def squashed(self, seen: Features) -> Tensor:
        """The arcsinh of the value for each hour of the horizon, which is what it learns."""
        inputs = torch.cat([_summary(seen), seen["hindsight"]], dim=1)
        squashed: Tensor = self.deep(inputs) + self.linear(inputs) - 0.7
        return squashed
