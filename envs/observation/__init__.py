"""Features of a `ClusterView`: shares, ratios and logs, so that one policy serves any cluster."""

from functools import cache

import numpy as np

from zonewise.envs.core.compiler.jit import entry_point
from zonewise.envs.core.state.codes import MOVES
from zonewise.envs.core.state.prefetch import fetch_whole
from zonewise.envs.observation.arithmetic import Array
from zonewise.envs.observation.launches import observe_launches
from zonewise.envs.observation.moves import observe_moves
from zonewise.envs.observation.names import FEATURES as FEATURES
from zonewise.envs.observation.names import LIMIT as LIMIT
from zonewise.envs.observation.pool import observe_pools
from zonewise.envs.view import ClusterView, Sight

# Raise it whenever a feature changes: stored policies are tied to it. The moves' and the outlook's
# may be added to at the end, since a policy is given as many of them as it knows.
FEATURE_VERSION = 2

Observation = dict[str, Array]
_NO_MOVES = {"moves": np.zeros((0, 0, 0), np.float32), "outlook": np.zeros((0, 0), np.float32)}


@cache
def observation_shapes(
    subnets: int, zones: int, options: int, fleet: bool = False
) -> dict[str, tuple[int, ...]]:
    """In the order of the Gymnasium space, for networks that join the values as they come."""
    count = {key: len(names) for key, names in FEATURES.items()}
    shapes = {
        "moves": (MOVES, count["moves"]),
        "offerings": (count["offerings"], zones, options),
        "options": (count["options"], options),
        "outlook": (count["outlook"],),
        "pool": (count["pool"],),
        "subnet_zones": (subnets, zones),  # 1 where the subnet lies in the zone
        "subnets": (subnets, count["subnets"]),
        "zones": (zones, count["zones"]),
    }
    return {key: shape for key, shape in shapes.items() if fleet or key not in _NO_MOVES}


def observe(view: ClusterView, fleet: bool | None = None) -> Observation:
    """New arrays with the shapes of `observation_shapes`, after a leading axis of clusters.

    `fleet` asks for the features of the other task than the view's own.
    """
    clusters, zones, options = view.offerings.price.shape
    fleet = view.legal_moves.size > 0 if fleet is None else fleet
    shapes = observation_shapes(view.subnet_zone.shape[1], zones, options, fleet)
    seen = {key: np.empty((clusters, *shape), np.float32) for key, shape in shapes.items()}
    _fill(view.sight, **(_NO_MOVES | seen))
    return seen


@entry_point
def _fill(
    sight: Sight,
    moves: Array,
    offerings: Array,
    options: Array,
    outlook: Array,
    pool: Array,
    subnet_zones: Array,
    subnets: Array,
    zones: Array,
) -> None:
    observe_pools(sight, pool, zones, subnets, subnet_zones)
    for b in range(len(pool)):
        if b + 1 < len(pool):
            fetch_whole(sight.fit[b + 1])
        observe_launches(sight, b, pool[b], zones[b], options[b], offerings[b])
        if len(moves):
            observe_moves(sight, b, moves[b], outlook[b])
