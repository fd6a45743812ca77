"""The features by name, in the order of the observation's arrays."""

import math

LIMIT = 5.0  # every feature lies within plus or minus this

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
OUTLOOK_RATIOS: Ratios = {
    "only_empty": ("only_empty", "one", _FLAG),
    "busy": ("busy_bill", "bill", _FLAG),  # such nodes may not be retired
    "recent_waiting": ("recent_waiting", "one", 0.02),
    "dearness": ("bill", "capacity", 0.4),  # about 0.7 on spot, and 1.3 on demand
}
# Each is a / (k * b), given as name: (a, b, k) with fields of `seen.MOVE`. Most are a share of
# the price of the nodes that go, so that a weighted sum of them is the move's gain.
MOVE_RATIOS: Ratios = {
    "one": ("one", "one", 1),  # 0 in the row of a move that is not legal, as are all the others
    "replaces": ("replaces", "one", 1),
    "merges": ("merges", "one", 1),
    "crosses": ("crosses", "one", 1),
    "old_share": ("old_share", "one", 1),
    "settled": ("quiet_minutes", "one", 120),  # its square root
    "load": ("value", "price", 1),
    "spilled": ("spilled", "price", 1),
    "starved_share": ("starved_pods", "pods", 1),
    "stranding": ("stranding", "one", 1),
    "evicted": ("pods", "price", 400),
    "evictions": ("eviction_cost", "price", 1),
    "slow_drain": ("drain_rounds", "one", 4),
    "saving": ("saving", "price", 1),
    "room": ("room", "price", 1),
    "tightening": ("tightening", "price", 1),
    "shortfall": ("shortfall", "price", 1),
    "replica_imbalance": ("replica_imbalance", "price", 1),
    "pool_imbalance": ("pool_imbalance", "price", 1),
    "unevenness": ("unevenness", "price", 1),
    "skew": ("tilt", "price", 4),
    "thinning": ("thinning", "price", 4),
    "traffic": ("traffic", "price", 1),
    "hint_skew": ("hint_skew", "price", 10),
    "to_spot": ("to_spot", "price", 1),
    "added_risk": ("risk", "price", 1),
    "new_trouble": ("trouble", "one", 1),
    "new_addresses": ("address_share", "one", 1),
    "new_share": ("zone_share", "one", 1),
    "restless": ("restlessness", "one", 0.1),  # a brake on moves that keep being undone
    "short_lived": ("eviction_cost", "price", 2),  # times the log of how fast demand churns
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
    # Fleet-v0 adds a row for each move, and the outlook that they are judged in.
    "moves": tuple(MOVE_RATIOS),
    "outlook": (
        "hour_sine",  # this and the next two are 0 without history
        "hour_cosine",
        "troubled",  # log of how many of the pool's offerings were lately refused or reclaimed
        *OUTLOOK_RATIOS,
    ),
}
