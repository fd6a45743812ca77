"""Features of a `ClusterView`: shares, ratios and logs, so that one policy serves any cluster."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.core import records
from zonewise.envs.view import ClusterView

FEATURE_VERSION = 2  # raise it whenever a feature changes: stored policies are tied to it
LIMIT = 5.0  # every feature lies within plus or minus this

Observation = dict[str, NDArray[np.float32]]
Array = NDArray[np.float32]

# Most features are log((a + k * b) / (k * b)), given as name: (a, b, k), with a and b fields of the
# view. That is a / (k * b) while small, and grows slowly beyond. `k` None means log(a / b).
Ratios = dict[str, tuple[str, str, float | None]]
_FLAG = 1 / (math.e - 1)  # makes a 0 or 1 stay so

POOL_RATIOS: Ratios = {
    "provision": ("provision", "one", _FLAG),
    "replace": ("replace", "one", _FLAG),
    "review": ("review", "one", _FLAG),
    "fargate": ("fargate", "one", _FLAG),
    "history": ("history", "one", _FLAG),
    "karpenter_rule": ("karpenter_rule", "one", _FLAG),
    "grace": ("grace_minutes", "one", 3),
    "boot": ("boot_minutes", "one", 1),
    "failure_delay": ("failure_minutes", "one", 2),
    "imbalance_weight": ("imbalance_weight", "one", 0.3),
    "waiting_weight": ("wanted_waiting", "wanted_value", 8),
    "zones": ("zones", "one", 2),
    "nodes": ("nodes", "one", 10),
    "pods": ("wanted_pods", "one", 100),
    "pod_size": ("pod_vcpu", "one", 0.5),
    "spread": ("spread_value", "wanted_value", _FLAG),
    "limit_used": ("vcpu", "vcpu_limit", 0.5),
    "utilisation": ("wanted_value", "capacity", 0.5),
    "memory_pressure": ("memory_used", "cpu_used", None),
    "headroom": ("headroom", "wanted_value", 0.05),
    "headroom_for_rises": ("headroom", "rises", 5),
    "booting": ("booting", "wanted_value", 0.05),
    "unplaced": ("unplaced_value", "wanted_value", 0.05),
    "unplaced_pods": ("unplaced_pods", "one", 4),
    "unplaced_waiting": ("unplaced_waiting", "unplaced_value", 8),
    "quiet": ("quiet_minutes", "one", 15),
    "surge": ("unplaced_surge", "unplaced_value", _FLAG),
    "rolling": ("outdated_value", "wanted_value", 0.1),
    "trend": ("wanted_value", "recent_value", None),
    "above_usual": ("wanted_value", "usual_value", None),
    "below_peak": ("peak_value", "wanted_value", None),
    "volatility": ("rises", "wanted_value", 0.005),
    "churn": ("churn", "wanted_value", 0.003),
    "fullest_zone": ("fullest_vcpu", "vcpu", 0.2),
    "crowding": ("crowding", "wanted_value", 0.05),
    "starved": ("starved_pods", "wanted_pods", 0.02),
    "address_pressure": ("held_addresses", "free_addresses", 0.5),
    "hinted_traffic": ("hinted_traffic", "wanted_value", 0.05),
    "lost_traffic": ("lost_traffic", "wanted_value", 0.05),
}
ZONE_RATIOS: Ratios = {
    "zone_usable": ("one", "one", _FLAG),
    "zone_address_pressure": ("even_held", "free", 0.5),
    "zone_vcpu": ("vcpu", "even_vcpu", 1),
    "zone_cluster_vcpu": ("cluster_vcpu", "even_cluster_vcpu", 1),
    "zone_headroom": ("headroom", "even_value", 0.05),
    "zone_lacking": ("lacking", "even_value", 0.1),
    "zone_crowding": ("crowding", "even_value", 0.1),
    "zone_leading": ("leading", "wanted_value", _FLAG),
    "zone_trailing": ("trailing", "wanted_value", _FLAG),
}
SUBNET_RATIOS: Ratios = {
    "free_addresses": ("free", "one", 100),
    "emptiest_in_zone": ("free", "best_free", _FLAG),
    "subnet_starved": ("starved_pods", "one", 2),
}

FEATURES = {
    "pool": (
        *POOL_RATIOS,
        "fleet_premium",  # log of the fleet's price per unit of capacity, over the best on offer
        "best_fit_premium",  # the same for the best price per unit of pods taken now
        "best_saving",  # share of the replaced nodes' price that the cheapest replacement saves
        "payback",  # an hour of that saving, against the evictions that it takes
        "replaced_premium",  # as the fleet's, for the nodes to be replaced
        "renewal",  # at a review, how much dearer the spot fleet is than the best of its own zones
    ),
    "zones": (
        *ZONE_RATIOS,
        "hints_at_stake",  # how far its CPU is from level, times the traffic that hangs on hints
    ),
    "subnets": tuple(SUBNET_RATIOS),
    "options": (
        "spot",
        "size",
        "small",  # 1 for two vCPU or fewer, and falling quickly
        "grain",  # share of it that a typical pod takes
        "zone_share",  # its vCPU, over a zone's even share of the demand
        "reach",  # share of the pool's workloads that may run on it
        "memory_rich",  # log of its memory for each vCPU, over the pods', if above
        "cpu_rich",  # and if below
        "relief",  # positive if it is rich in what the fleet is shorter of
    ),
    "offerings": (
        "capacity_premium",  # log of its price per unit of capacity, over the best on offer
        "fit_premium",  # the same, per unit of the pods that it would take now
        "covered",  # share of the unplaced pods that it would take
        "uneven",  # share of those that would exceed their workload's even share of the zone
        "spare",  # capacity left over, against the pool's demand
        "tilt",  # change in the pool's imbalance, over its own vCPU
        "overfill",  # its size, where its zone already leads in replicas
        "risk",
        "trouble",
        "address_cost",  # share of the zone's free addresses, to hold its demand again this way
        "address_share",  # of those in the zone's emptiest subnet, once the node is full
        "starves",  # 1 if that subnet cannot give it the addresses that its pods need
    ),
}

_TINY = np.float32(1e-6)
_ALLOCATABLE_GIB = 0.88 / 2**30  # for each byte that a type has, roughly
_WORST = np.float32(np.exp(3))  # times the best offering's price; anything dearer counts as this
_LARGEST = np.float32(0.999 * np.exp(LIMIT))
_CALM = np.exp(np.float32(-7 * 0.8))
_IN_PLANES = ("options", "offerings")


def observation_shapes(subnets: int, zones: int, options: int) -> dict[str, tuple[int, ...]]:
    count = {key: len(names) for key, names in FEATURES.items()}
    return {
        "pool": (count["pool"],),
        "zones": (zones, count["zones"]),
        "subnets": (subnets, count["subnets"]),
        "subnet_zones": (subnets, zones),  # 1 where the subnet lies in the zone
        "options": (count["options"], options),
        "offerings": (count["offerings"], zones, options),
    }


def observe(view: ClusterView) -> Observation:
    """New arrays with the shapes of `observation_shapes`, after a leading axis of clusters."""
    clusters, zones, options = view.offerings.price.shape
    shapes = observation_shapes(view.subnet_zone.shape[1], zones, options)
    # NumPy is several times quicker on whole planes, so each feature is one until the end.
    for key in _IN_PLANES:
        shapes[key] = (shapes[key][0], clusters, *shapes[key][1:])
    seen = {
        key: np.empty(shape if key in _IN_PLANES else (clusters, *shape), np.float32)
        for key, shape in shapes.items()
    }
    _POOL_TABLE.write(view.pool_rows, seen["pool"])
    _ZONE_TABLE.write(view.zone_rows, seen["zones"])
    _SUBNET_TABLE.write(view.subnet_rows, seen["subnets"])
    level = seen["zones"][..., _ZONE_CLUSTER_VCPU] - np.float32(np.log(2))
    seen["zones"][..., -1] = level * np.minimum(seen["pool"][:, _HINTED_TRAFFIC, None], 1)
    seen["subnet_zones"][:] = view.subnet_zone[..., None] == np.arange(zones)
    capacity, value = view.offerings.capacity + _TINY, view.offerings.value + _TINY
    _observe_options(view, seen)
    _observe_worth(view, seen, capacity, value)
    _observe_effects(view, seen, capacity, value)
    _observe_addresses(view, seen, capacity)
    return seen | {key: np.ascontiguousarray(seen[key].swapaxes(0, 1)) for key in _IN_PLANES}


def _observe_options(view: ClusterView, seen: Observation) -> None:
    pool, offerings = view.pool, view.offerings
    spot, size, small, grain, zone_share, reach, memory_rich, cpu_rich, relief = seen["options"]
    vcpu = view.options.vcpu.astype(np.float32) * np.float32(1e-3) + np.float32(1e-3)
    spot[:] = view.is_spot
    _log_one_plus(vcpu * 0.25, out=size)
    np.square(2 / vcpu).clip(0, 1, out=small)
    (pool.pod_vcpu[:, None] / vcpu).clip(0, 1, out=grain)
    (vcpu * (pool.zones / (pool.wanted_vcpu + _TINY))[:, None]).clip(0, 2, out=zone_share)
    reach[:] = reduce(np.maximum, offerings.reach.swapaxes(0, 1))
    per_pods = (_ALLOCATABLE_GIB * pool.wanted_vcpu / (pool.wanted_gib + _TINY))[:, None]
    shape = np.log(view.options.memory.astype(np.float32) / vcpu * per_pods + _TINY).clip(-2, 2)
    shape.clip(0, 2, out=memory_rich)
    np.subtract(memory_rich, shape, out=cpu_rich)
    np.multiply(shape, seen["pool"][:, _MEMORY_PRESSURE, None].clip(-1, 1), out=relief)


def _observe_worth(view: ClusterView, seen: Observation, capacity: Array, value: Array) -> None:
    """What each offering gives for its price."""
    pool, offerings = view.pool, view.offerings
    per_dollar = offerings.legal / (offerings.price + _TINY) + _TINY
    worth = seen["offerings"][:2]  # full, and with the pods that it would take now
    np.multiply(capacity, per_dollar, out=worth[0])
    np.multiply(value, per_dollar, out=worth[1])
    rows = worth.reshape(2 * len(view), -1)
    renewal, best = _renewal(view, worth[0]), _row_max(rows)
    np.log(np.divide(best[:, None], rows, out=rows).clip(1, _WORST, out=rows), out=rows)

    best_full, best_now = best.reshape(2, -1)
    extra = seen["pool"][:, len(POOL_RATIOS) :]
    extra[:, 0] = np.log((best_full * pool.bill + _TINY) / (pool.capacity + _TINY))
    extra[:, 1] = np.log(best_full / best_now) * (1 - pool.review)
    cheapest = pool.unplaced_value / best_now  # every legal replacement takes all the pods
    saving = np.maximum(pool.replaced_price - cheapest, 0)
    extra[:, 2] = saving / (pool.replaced_price + _TINY)
    extra[:, 3] = np.log1p(saving / (pool.eviction_cost + _TINY))
    extra[:, 4] = np.log(
        (best_full * pool.replaced_price + _TINY) / (pool.replaced_capacity + _TINY)
    )
    extra[:, 5] = renewal
    extra.clip(-LIMIT, LIMIT, out=extra)


def _renewal(view: ClusterView, worth: Array) -> Array:
    """Karpenter never replaces a spot node, but drains a dear one into room on a cheap one."""
    zones, options = worth.shape[1:]
    best = _row_max(worth.reshape(-1, options)).reshape(-1, zones)
    bills = view.offerings.price * view.ledger.nodes.astype(np.float32)
    bills *= view.offerings.legal * view.is_spot.astype(np.float32)
    at_best = np.vecdot(np.vecdot(bills, worth), 1 / best)
    premium = np.einsum("bzo->b", bills) / (at_best + _TINY)
    return np.asarray(np.log1p(10 * np.maximum(premium - 1, 0)) * view.pool.review)


def _row_max(rows: Array) -> Array:
    return np.asarray(rows[np.arange(len(rows)), rows.argmax(axis=1)])  # max is slow on short rows


def _observe_effects(view: ClusterView, seen: Observation, capacity: Array, value: Array) -> None:
    """What each offering does to waiting, headroom and balance, and how safe it is."""
    pool, offerings = view.pool, view.offerings
    covered, uneven, spare, tilt, overfill, risk, trouble = seen["offerings"][2:9]
    np.divide(offerings.value, (pool.unplaced_value + _TINY)[:, None, None], out=covered)
    covered.clip(0, 1, out=covered)
    np.divide(offerings.value - offerings.even_value, value, out=uneven)
    wanted = np.maximum(pool.wanted_value, _TINY)  # 0 in an episode that needs no decision
    _log_one_plus((capacity - value) * (10 / wanted)[:, None, None], out=spare)

    # A pool's imbalance is its fullest zone's vCPU, less an even share and a mean node.
    vcpu, even = offerings.vcpu + _TINY, 1 / np.maximum(pool.zones, 1)
    before = np.maximum(pool.fullest_vcpu - pool.vcpu * (even + 1 / np.maximum(pool.nodes, 1)), 0)
    allowance = even + 1 / (pool.nodes + 1)
    after = (vcpu + (view.zones.vcpu - pool.fullest_vcpu[:, None])[..., None]).clip(0, np.inf)
    after += (pool.fullest_vcpu - pool.vcpu * allowance)[:, None, None]
    after -= vcpu * allowance[:, None, None]
    change = after.clip(0, np.inf, out=after) - before[:, None, None]
    np.divide(change, vcpu + np.abs(change) * np.float32(0.25), out=tilt)
    leading = seen["zones"][..., _ZONE_LEADING, None].clip(0, 1)
    np.multiply(leading, seen["options"][_SIZE][:, None], out=overfill)

    np.exp((offerings.risk - 7) * np.float32(0.8), out=risk)
    risk -= _CALM
    trouble[:] = offerings.trouble


def _observe_addresses(view: ClusterView, seen: Observation, capacity: Array) -> None:
    offerings, zones = view.offerings, view.zones
    cost, share, starves = seen["offerings"][9:]
    per_value = offerings.full_addresses / capacity
    _log_one_plus(per_value * (zones.even_value / (zones.free + 1))[..., None], out=cost)
    free = zones.best_free[..., None] + _TINY
    np.divide(offerings.full_addresses, free, out=share).clip(0, 1, out=share)
    np.greater(offerings.addresses, free, out=starves)


def _log_one_plus(values: Array, out: Array) -> None:
    np.log(np.add(values, 1, out=out).clip(1, _LARGEST, out=out), out=out)


class _RatioTable:
    """Computes a whole table of ratios in a few array operations."""

    def __init__(self, ratios: Ratios, record: np.dtype[Any]) -> None:
        fields = list(record.names or ())
        self._a = np.array([fields.index(a) for a, _, _ in ratios.values()])
        self._b = np.array([fields.index(b) for _, b, _ in ratios.values()])
        self._k = np.array([k or 1 for _, _, k in ratios.values()], np.float32)
        self._offset = np.array([k is not None for _, _, k in ratios.values()], np.float32)

    def write(self, rows: Array, out: Array) -> None:
        ratios = rows.take(self._a, axis=1) / (rows.take(self._b, axis=1) * self._k + _TINY)
        logs = np.log(ratios + self._offset + _TINY)
        logs.clip(-LIMIT, LIMIT, out=out.reshape(len(rows), -1)[:, : logs.shape[1]])


_POOL_TABLE = _RatioTable(POOL_RATIOS, records.SITUATION)
_ZONE_TABLE = _RatioTable(ZONE_RATIOS, records.ZONE_SITUATION)
_SUBNET_TABLE = _RatioTable(SUBNET_RATIOS, records.SUBNET_SITUATION)
_MEMORY_PRESSURE = FEATURES["pool"].index("memory_pressure")
_HINTED_TRAFFIC = FEATURES["pool"].index("hinted_traffic")
_SIZE = FEATURES["options"].index("size")
_ZONE_LEADING = FEATURES["zones"].index("zone_leading")
_ZONE_CLUSTER_VCPU = FEATURES["zones"].index("zone_cluster_vcpu")
