"""The codes kept in the state's integer fields. Plain integers compile fastest."""

from typing import Final

NEVER: Final = 10**9  # a tick that no episode reaches; also "no limit"
NONE: Final = -1

# A node's phase. It is billed from BOOTING on, and the scheduler sees it from READY on.
FREE, FAILING, BOOTING, READY, CORDONED, DRAINING = range(6)

# Where a cluster is within its tick. The three decisions are the stages that a policy sees.
STAGES: Final = ("provision", "replace", "review", "loaded", "warming", "opening", "ended")
PROVISION, REPLACE, REVIEW, LOADED, WARMING, OPENING, ENDED = range(len(STAGES))

# The moves for each candidate node. Its pods go to other nodes, with a replacement for any that do
# not fit; or all to a replacement in its zone; or in another; or, with other nodes' pods, to one.
MOVE_KINDS: Final = ("shed", "swap", "cross", "merge")
SHED, SWAP, CROSS, MERGE = range(len(MOVE_KINDS))
CANDIDATES: Final = 6
MOST_MERGED: Final = 8
MOVES: Final = CANDIDATES * len(MOVE_KINDS)

# Bits of `eligible`.
SELECTED, TOLERATED = 1, 2
ELIGIBLE: Final = SELECTED | TOLERATED

# The kinds of term. A pool's are all LIMIT, and those after REQUEST keep a pod off nodes by other
# pods. SOUGHT is about the pods whose affinity selects it.
LIMIT, COUNTED, SOUGHT, REQUEST, ANTI_AFFINITY, AFFINITY, HARD_SPREAD = range(7)
BY_HOST, BY_ZONE = -1, -2  # in place of a term's trait

SPOT, ON_DEMAND = range(2)  # an option is `2 * type + capacity type`
RECLAIM, STOCK_OUT, OUTAGE, ROLLOUT, BUDGET = range(5)

REASONS: Final = ("Empty", "Underutilized")  # for which a node budget is spent
EMPTY, UNDERUTILIZED = range(len(REASONS))

MANAGE_MODES: Final = ("none", "retire", "all")
MANAGE_NONE, MANAGE_RETIRE, MANAGE_ALL = range(len(MANAGE_MODES))

ROUTING_MODES: Final = ("off", "auto", "same-zone", "taint-aware")
OFF, AUTO, SAME_ZONE, TAINT_AWARE = range(len(ROUTING_MODES))

EXPANDERS: Final = ("least-waste", "random", "priority")
LEAST_WASTE, RANDOM, PRIORITY = range(len(EXPANDERS))

PARTS: Final = ("bill", "traffic", "waiting", "disruption", "imbalance")  # of the objective

WAIT_REASONS: Final = (
    "booting",
    "starved",
    "not_launched",
    "no_capacity",
    "constraint",
    "no_fit",
    "starting",
)
ON_ITS_WAY, STARVED, NOT_LAUNCHED, NO_CAPACITY, CONSTRAINT, NO_FIT, STARTING = range(
    len(WAIT_REASONS)
)

BLOCKERS: Final = ("needed", "too_recent", "spread", "disruption_budget", "node_budget", "declined")
NEEDED, TOO_RECENT, SPREAD, DISRUPTION_BUDGET, NODE_BUDGET, DECLINED = range(len(BLOCKERS))

# Planes of the arrays of room, which are laid out for the compiler to vectorise.
ROOM_PLANES: Final = 3
FREE_CPU, FREE_MEMORY, FREE_SLOTS = range(ROOM_PLANES)

# Planes of `fit`: what a node of each offering would do for the decision at hand.
FIT_PLANES: Final = (
    "price",  # USD an hour
    "vcpu",
    "capacity",  # USD an hour: the price of the pods it would hold, full of the pool's mean pod
    "full_addresses",  # subnet addresses that it would then take
    "reach",  # share of the pool's workloads that may run on it
    "risk",  # spot-capacity signal, 0 (calm) to 8; each step is about three times the reclaims
    "trouble",  # 1 at a refusal or reclaim, fading over half an hour
    "pods",  # unplaced pods that it would take
    "legal",  # 1 if it may be launched, in some subnet of the zone
    "cpu",  # vCPU that they request
    "memory",  # GiB that they request
    "value",  # USD an hour: their price
    "even_value",  # the price of those that stay within their workload's even share of the zone
    "preferred_value",  # the price of those it would take if soft spread were hard
    "addresses",  # subnet addresses that it would take with those pods
)
(
    PRICE,
    VCPU,
    CAPACITY,
    FULL_ADDRESSES,
    REACH,
    RISK,
    TROUBLE,
    PODS,
    LEGAL,
    CPU,
    MEMORY,
    VALUE,
    EVEN_VALUE,
    PREFERRED_VALUE,
    ADDRESSES,
) = range(len(FIT_PLANES))
