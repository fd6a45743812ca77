"""What each offering would cost as a replacement, and the cheapest that takes some pods."""

from zonewise.envs.core.autoscalers.offerings import queued_requests, takes_queue
from zonewise.envs.core.aws.price_list import mean_pod, mean_pods_on, unstranded
from zonewise.envs.core.compiler.jit import rule, small_rule, wide
from zonewise.envs.core.moves.effects import (
    reclaim_rate,
)
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import (
    CAPACITY,
    FREE_CPU,
    FREE_MEMORY,
    FULL_ADDRESSES,
    LEGAL,
    NONE,
    PRICE,
    RISK,
    TROUBLE,
)

SPARE_WORTH = 0.4  # of its capacity, which later moves may or may not fill
RISK_COST = 1.0  # share of its price, for the riskiest spot pool or one just refused
ADDRESS_COST = 0.5  # and for taking all that is left in a subnet

# A rank is a cost with the option in its low bits, since the least of integers is found far faster.
RANKS_A_USD, OPTION_BITS, DEAREST = 2.0**32, 16, 2.0**14
OPTION_MASK, UNRANKED = 2**OPTION_BITS - 1, 2**63 - 1


@small_rule
@wide
def unit_price(c: State) -> float:
    """The lowest price on offer for each USD of pods held, or the fleet's own if that is less."""
    best = c.situation.capacity / max(c.situation.bill, 1e-6)
    for z in range(len(c.zones)):
        capacity, price, legal = c.fit[CAPACITY, z], c.fit[PRICE, z], c.fit[LEGAL, z]
        for o in range(len(price)):
            best = max(best, capacity[o] * legal[o] / (price[o] + 1e-6))
    return float(1 / max(best, 1e-3))


@small_rule
def emptiest_subnet(c: State, z: int) -> int:
    """NONE if pods starve there, as they do among free addresses where no prefix is whole."""
    for s in range(len(c.subnets)):
        seen = c.subnet_situation[s]
        if c.subnets[s].zone == z and seen.one > 0 and seen.free == seen.best_free > 0:
            return NONE if c.subnets[s].refused_at == c.clock.tick or seen.starved_pods else s
    return NONE


@rule
@wide
def rank_replacements(c: State) -> None:
    for z in range(len(c.zones)):
        s, ranks = emptiest_subnet(c, z), c.ranks[z]
        free = c.subnet_situation[s].free if s != NONE else 0
        for o in range(len(ranks)):
            cost = max(min(cost_of(c, z, o, free), DEAREST), -DEAREST)
            usable = (c.fit[LEGAL, z, o] > 0) & (c.fit[FULL_ADDRESSES, z, o] <= free) & (s != NONE)
            ranks[o] = int(cost * RANKS_A_USD) << OPTION_BITS | o if usable else UNRANKED


@small_rule
def cost_of(c: State, z: int, o: int, free_addresses: float) -> float:
    fit = c.fit
    addresses = fit[FULL_ADDRESSES, z, o] / max(free_addresses, 1)
    danger = RISK_COST * (reclaim_rate(fit[RISK, z, o]) + fit[TROUBLE, z, o])
    cost = fit[PRICE, z, o] * (1 + danger + ADDRESS_COST * addresses)
    return float(cost - SPARE_WORTH * c.clock.unit_price * fit[CAPACITY, z, o])


@rule
def cheapest(c: State, p: int, z: int) -> int:
    """The first in rank with enough CPU and memory nearly always takes the queue."""
    (cpu, memory), ranks = queued_requests(c), c.ranks[z]
    cpus, memories = c.new_room[FREE_CPU, p, z], c.new_room[FREE_MEMORY, p, z]
    first = _first_rank(c, p, z, cpu, memory)
    if first == UNRANKED:
        return NONE
    if takes_queue(c, p, z, first & OPTION_MASK):
        return int(first & OPTION_MASK)
    option, least = NONE, UNRANKED
    for o in range(len(ranks)):
        is_better = (first < ranks[o]) & (ranks[o] < least)
        if is_better & (cpus[o] >= cpu) & (memories[o] >= memory) and takes_queue(c, p, z, o):
            option, least = signed(o), ranks[o]
    return option


@small_rule
def least_cost(c: State, p: int, z: int, cpu: int, memory: int) -> float:
    """Of a node with so much CPU and memory. It is beyond any price if there is none."""
    return float((_first_rank(c, p, z, cpu, memory) >> OPTION_BITS) / RANKS_A_USD)


@small_rule
def cost_of_keeping(c: State, p: int, n: int) -> float:
    """A node, on the scale of `cost_of`."""
    seen = c.situation
    capacity = (
        unstranded(mean_pods_on(c.nodes[n], mean_pod(c.pools[p])))
        * seen.wanted_value
        / seen.wanted_pods
    )
    return float(c.nodes[n].price - SPARE_WORTH * c.clock.unit_price * capacity)


@rule
@wide
def _first_rank(c: State, p: int, z: int, cpu: int, memory: int) -> int:
    ranks, first = c.ranks[z], UNRANKED
    cpus, memories = c.new_room[FREE_CPU, p, z], c.new_room[FREE_MEMORY, p, z]
    for o in range(len(ranks)):
        first = min(first, max(ranks[o], _bar((cpus[o] >= cpu) & (memories[o] >= memory))))
    return first


@small_rule
def _bar(fits: bool) -> int:
    return -UNRANKED if fits else UNRANKED
