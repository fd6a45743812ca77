"""The terms that the heuristic and the agent weigh, and the scores that follow from their weights.

Launches are ranked by one weighted sum. The best is taken if another sum, a gate, is above 0.
Each move has a sum of its own, which competes with that gate.
The heuristic's weights are constant, and the agent's are set by its network at each decision.

Each function takes NumPy arrays or torch tensors, with their library as `xp`. Axes: b clusters,
z zones, s subnets, o options, m moves, f features, t terms.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from zonewise.envs.observation import FEATURES

Array = Any
Features = dict[str, Array]

ILLEGAL = -1e8


def _terms(stage: str, **features_by_factor: str) -> tuple[tuple[str, str, str], ...]:
    return tuple(
        (stage, feature, factor)
        for factor, features in features_by_factor.items()
        for feature in features.split()
    )


_LAUNCH_GROUPS = ("zones", "subnets", "options", "offerings")
_OF_LAUNCH = [name for group in _LAUNCH_GROUPS for name in FEATURES[group]]
OF_POOL = [*FEATURES["pool"], *FEATURES["outlook"], "one"]

# A term is a stage, a feature, and a feature of the pool that multiplies it. Its name is those
# words less any `one`: `gate review` is the gate's constant at a review.
_LINEAR_LAUNCH_TERMS = _terms(
    "rank",
    one=" ".join(name for name in _OF_LAUNCH if name != "zone_usable"),
    replace="fit_premium size spot",
    review="capacity_premium size zone_vcpu zone_lacking zone_headroom",
) + _terms(
    "gate",
    provision="one starves",
    replace="""one best_saving payback quiet replaced_premium churn trend above_usual headroom
        capacity_premium fit_premium tilt uneven risk starves spot""",
    review="""one headroom trend above_usual crowding volatility churn booting rolling renewal
        fleet_premium lost_traffic starved grace karpenter_rule imbalance_weight
        waiting_weight pods zone_headroom zone_lacking zone_vcpu zone_trailing
        hints_at_stake capacity_premium zone_share tilt""",
)
# The agent's alone. A launch ahead pays for reasons so unlike that one gate cannot serve them all,
# so two have their own: to renew a dear fleet, and to level crowded zones.
_LAUNCH_TERMS = (
    _LINEAR_LAUNCH_TERMS
    + _terms("renew", review="one renewal headroom above_usual booting rolling volatility nodes")
    + _terms("level", review="one crowding headroom above_usual booting rolling zone_lacking")
    # How the moment changes what makes a good launch.
    + _terms(
        "rank",
        trend="size spare zone_vcpu",
        above_usual="size zone_vcpu capacity_premium",
        unplaced="size capacity_premium fit_premium",
        renewal="size capacity_premium",
        crowding="zone_vcpu",
        surge="size uneven",
        rolling="size",
        troubled="spot risk size",
    )
)
_MOVE_FACTORS = """trend above_usual below_peak churn volatility rolling booting headroom pods nodes
    waiting_weight imbalance_weight grace karpenter_rule history fleet_premium busy recent_waiting
    dearness"""
_MOVE_TERMS = _terms(
    "move", one=" ".join(FEATURES["moves"]), **dict.fromkeys(_MOVE_FACTORS.split(), "one")
)
# An actor that was stored with fewer terms is taken to have the first of these.
TERMS = _LAUNCH_TERMS + _MOVE_TERMS
IS_LINEAR = np.array([term in _LINEAR_LAUNCH_TERMS + _MOVE_TERMS for term in TERMS])
FIRST_MOVE = len(_LAUNCH_TERMS)
GATES = ("gate", "renew", "level")
THRESHOLDS = np.array([0, 3, 3], "f4")  # so that the last two stay shut until they have weights
NAMES = tuple(" ".join(word for word in term if word != "one") for term in TERMS)
IS_GATE = np.array([stage in GATES for stage, _, _ in _LAUNCH_TERMS])

_FEATURE = np.array([[*_OF_LAUNCH, *OF_POOL].index(feature) for _, feature, _ in _LAUNCH_TERMS])
_FACTOR = np.array([OF_POOL.index(factor) for _, _, factor in _LAUNCH_TERMS])
_TO_RANK = ((_FEATURE[:, None] == np.arange(len(_OF_LAUNCH))) & ~IS_GATE[:, None]).astype("f4")
TO_GATES = np.array([[stage == each for each in GATES] for stage, _, _ in _LAUNCH_TERMS], "f4")
_SPANS = list(pairwise(accumulate((len(FEATURES[group]) for group in _LAUNCH_GROUPS), initial=0)))
_MOVE_FEATURE = np.array([FEATURES["moves"].index(feature) for _, feature, _ in _MOVE_TERMS])
_MOVE_FACTOR = np.array([OF_POOL.index(factor) for _, _, factor in _MOVE_TERMS])
_TO_MOVE = np.eye(len(FEATURES["moves"]), dtype="f4")[_MOVE_FEATURE]


def stages(xp: Any, seen: Features, legal: Array, weights: Array) -> tuple[Array, Array, Array]:
    """(b, s * o) launches, (b, 1) gate and (b, m) moves, from (b, t) weights."""
    launches = rank(xp, seen, legal, weights[..., :FIRST_MOVE])
    moves = launches[:, :0]
    if "moves" in seen:
        factors = weights[..., FIRST_MOVE:] * of_pool(xp, seen)[:, xp.asarray(_MOVE_FACTOR)]
        moves = (seen["moves"] @ (factors @ xp.asarray(_TO_MOVE))[..., None])[..., 0]
        moves = xp.where(legal[:, launches.shape[1] : -1], moves, ILLEGAL)
    return launches, gate(xp, seen, launches, weights[..., :FIRST_MOVE]), moves


def rank(xp: Any, seen: Features, legal: Array, weights: Array) -> Array:
    by_feature = (weights * of_pool(xp, seen)[:, xp.asarray(_FACTOR)]) @ xp.asarray(_TO_RANK)
    zones, subnets, options, offerings = (by_feature[:, None, start:end] for start, end in _SPANS)
    b, f, z, o = seen["offerings"].shape
    by_zone = (offerings @ seen["offerings"].reshape(b, f, z * o)).reshape(b, z, o)
    by_zone = by_zone + options @ seen["options"] + seen["zones"] @ zones.mT
    launches = seen["subnet_zones"] @ by_zone + seen["subnets"] @ subnets.mT
    return xp.where(legal[:, : launches.shape[1] * o], launches.reshape(b, -1), ILLEGAL)


def gate(xp: Any, seen: Features, launches: Array, weights: Array) -> Array:
    """(b, 1) for the best of the ranked launches, against waiting."""
    best = launches.argmax(1)
    totals = (values(xp, seen, best) * weights) @ xp.asarray(TO_GATES) - xp.asarray(THRESHOLDS)
    total = xp.amax(totals, 1)[:, None]
    return xp.where(launches[xp.arange(best.shape[0]), best][:, None] > ILLEGAL, total, ILLEGAL)


def scores(xp: Any, launches: Array, gate: Array, moves: Array) -> Array:
    """(b, actions), whose masked arg-max is the policy's choice. Waiting scores 0."""
    top = launches[xp.arange(launches.shape[0]), launches.argmax(1)][:, None]
    return xp.concatenate([launches - top + gate, moves, xp.zeros_like(gate)], 1)


def values(xp: Any, seen: Features, launch: Array) -> Array:
    """(b, t) the terms of one launch (b,) in each cluster."""
    rows, options = xp.arange(launch.shape[0]), seen["options"].shape[2]
    subnet = launch // options
    option = launch - subnet * options  # the ONNX exporter has no remainder by an axis length
    zone, pool = seen["subnet_zones"][rows, subnet].argmax(1), of_pool(xp, seen)
    features = [
        seen["zones"][rows, zone],
        seen["subnets"][rows, subnet],
        seen["options"][rows, :, option],
        seen["offerings"][rows, :, zone, option],
        pool,
    ]
    return xp.concatenate(features, 1)[:, xp.asarray(_FEATURE)] * pool[:, xp.asarray(_FACTOR)]


def move_values(seen: Features, rows: Array, moves: Array) -> Array:
    """(rows, t) the terms of one move in each of some clusters."""
    return seen["moves"][rows, moves][:, _MOVE_FEATURE] * of_pool(np, seen)[rows][:, _MOVE_FACTOR]


def of_pool(xp: Any, seen: Features) -> Array:
    pool = seen["pool"]
    outlook = seen.get("outlook", 0 * pool[:, : len(FEATURES["outlook"])])
    return xp.concatenate([pool, outlook, xp.ones_like(pool[:, :1])], 1)
