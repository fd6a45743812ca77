"""Training by trials of whole episodes: an evolution strategy on the weights that the actor sets.

PPO judges single launches, and what one is worth is small against a day's noise. A change to a
weight sways every launch of the day the same way, which is far easier to measure.
"""

from itertools import compress

import numpy as np
import torch
from joblib import delayed

from zonewise.agents.policies import terms
from zonewise.agents.policies.heuristic import Weights, tuned_weights, weights_from
from zonewise.agents.policies.on_features import Legal
from zonewise.agents.training.network import Actor, centred
from zonewise.agents.training.settings import Settings
from zonewise.agents.training.trials import OUTLIER, Trials, directions, try_changes
from zonewise.agents.workers import worker_pool
from zonewise.envs.observation import FEATURES, Observation
from zonewise.envs.source import Source
from zonewise.envs.view import Scores
from zonewise.envs.world.episode import EpisodeKey, Split

# What tells one cluster from another, and holds for most of an episode. A trial lasts that long,
# so it can only teach how the weights should depend on these.
TRAITS = (
    *("history", "grace", "imbalance_weight", "waiting_weight", "pods", "churn", "starved"),
    *("address_pressure", "only_empty", "recent_waiting", "dearness"),
)
_TRAITS = [terms.OF_POOL.index(name) for name in TRAITS]
_OF_OUTLOOK = np.array([name in FEATURES["outlook"] for name in TRAITS])
# Weights in groups that move together. The first differ most from cluster to cluster, and depend on
# the traits. With a slope for every one, the noise of so many slopes costs as much as they gain.
SLOPED = (
    ("rank capacity_premium",),
    ("rank fit_premium",),
    ("rank size",),
    ("rank spare",),
    ("rank zone_share",),
    ("rank uneven", "rank overfill"),
    ("rank zone_address_pressure", "rank address_cost", "rank address_share"),
    ("gate replace",),
    ("move",),
    ("move room",),
    ("move saving",),
    ("move evictions", "move evicted"),
    ("move replica_imbalance", "move pool_imbalance"),
    ("move shortfall", "move tightening"),
    ("move replaces",),
)
LEVERS = (
    *SLOPED,
    *((f"rank {name}",) for name in ("covered", "small", "relief", "spot", "zone_headroom")),
    ("rank hints_at_stake",),
    ("rank zone_vcpu", "rank zone_cluster_vcpu", "rank tilt"),
    ("rank zone_lacking", "rank zone_crowding", "rank zone_trailing"),
    ("rank risk", "rank trouble"),
    ("gate quiet replace",),
    ("rank size replace",),
    *((f"{gate} review",) for gate in terms.GATES),
    ("move skew", "move unevenness"),
    *((f"move {name}",) for name in ("merges", "restless", "spilled", "new_share", "settled")),
    *((f"move {name}",) for name in ("recent_waiting", "dearness", "stranding", "short_lived")),
)
SPREAD = 1.8  # of the changes, in steps of the directions
RIDGE = 0.03  # keeps a trait that hardly varies from getting a steep slope


class Search:
    """Each update tries opposite changes on the same worlds, and moves towards the better.

    Of a `trained` actor it moves the levers alone. `linear` keeps to those of the heuristic.
    """

    def __init__(
        self,
        actor: Actor,
        source: Source,
        settings: Settings,
        seed: int,
        trained: bool = False,
        linear: bool = False,
    ) -> None:
        source = settings.worlds_from(source)
        self._actor, self._source, self._settings, self._seed = actor, source, settings, seed
        worlds = source.episodes(self._keys(0))
        basis = _basis(settings.warm_start)[: len(LEVERS) if linear or trained else None]
        if linear:
            basis = basis[~basis[:, ~terms.IS_LINEAR].any(axis=1)]
        self._directions = SPREAD * directions(actor.prior.numpy(), worlds, basis, settings.fleet)

    def update(self, number: int) -> int:
        """The update of this number, from 1. Returns the steps that it took."""
        keys, settings = self._keys(number), self._settings
        rng = np.random.default_rng([self._seed, number])
        noise = rng.standard_normal((len(keys), settings.twins, len(self._directions)), np.float32)
        changes = np.concatenate([noise, -noise], axis=1) @ self._directions
        shares = np.array_split(np.arange(len(keys)), min(settings.threads, len(keys)))
        tried = worker_pool(len(shares))(
            delayed(_try)(
                self._actor, self._source, [keys[i] for i in share], changes[share], settings
            )
            for share in shares
        )
        raised, lowered = np.hsplit(np.vstack([each.log_excess for each in tried]), 2)
        gains = np.tanh((lowered - raised) / OUTLIER)
        # Noisy worlds count for less, or they would drown out the rest.
        spread = np.square(gains).mean(axis=1, keepdims=True)
        gains /= np.sqrt(spread + np.median(spread) + 1e-12)
        moves = (gains[..., None] * noise).mean(axis=1)  # (worlds, directions)
        self._move(torch.tensor(moves), torch.tensor(np.vstack([each.pools for each in tried])))
        return sum(each.steps for each in tried)

    def _move(self, moves: torch.Tensor, pools: torch.Tensor) -> None:
        """Regress the worlds' moves on their traits, and add that line to the actor's."""
        traits, places = pools[:, _TRAITS], np.array(_TRAITS)
        traits[:, ~_OF_OUTLOOK] = centred(traits[:, ~_OF_OUTLOOK])
        mean = traits.mean(0)
        deviations, ridge = traits - mean, RIDGE * len(traits) * torch.eye(len(mean))
        slopes = torch.linalg.solve(deviations.T @ deviations + ridge, deviations.T @ moves)
        steps, levers = torch.tensor(self._directions).double(), len(SLOPED)
        slopes = self._settings.trait_rate * slopes[:, :levers] @ steps[:levers]
        shift = self._settings.search_rate * moves.mean(0) @ steps
        with torch.no_grad():
            self._actor.linear.weight[:, places[~_OF_OUTLOOK]] += slopes[~_OF_OUTLOOK].T
            in_outlook = places[_OF_OUTLOOK] - len(FEATURES["pool"])
            self._actor.by_outlook.weight[:, in_outlook] += slopes[_OF_OUTLOOK].T
            self._actor.linear.bias.add_(shift - mean @ slopes)

    def _keys(self, number: int) -> list[EpisodeKey]:
        worlds = self._settings.worlds
        return [EpisodeKey(Split.TRAINING, self._seed, number * worlds + n) for n in range(worlds)]


def _basis(warm_start: bool) -> Weights:
    """(directions, terms): the levers, and then each other term that the start lacks."""
    untuned = compress(terms.NAMES, ~(terms.IS_LINEAR & warm_start))
    others = [(name,) for name in untuned if (name,) not in LEVERS]
    basis, tuned = [], tuned_weights() if warm_start else 1
    for names in (*LEVERS, *others):
        members = weights_from(dict.fromkeys(names, 1))
        row = members * tuned if len(names) > 1 else members
        basis.append(row / np.linalg.norm(row))
    return np.array(basis)


def _try(
    actor: Actor, source: Source, keys: list[EpisodeKey], changes: Weights, settings: Settings
) -> Trials:
    def score(seen: Observation, legal: Legal, change: Weights) -> Scores:
        tensors = {key: torch.from_numpy(features) for key, features in seen.items()}
        return np.asarray(actor(tensors, torch.tensor(legal), torch.from_numpy(change)).numpy())

    torch.set_num_threads(1)
    with torch.no_grad():
        return try_changes(score, source.episodes(keys), changes, settings)
