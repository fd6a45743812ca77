"""Picking the few nodes of a pool whose retirement is most worth working out."""

from zonewise.envs.core.autoscalers.disruption import budget_left, node_blocker
from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.pods import eviction_cost
from zonewise.envs.core.state.arithmetic import signed
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import EMPTY, MOST_MERGED, NONE
from zonewise.envs.core.state.node_sets import take_first, words

LOOKED_AT = 96  # nodes at one decision, so that its cost does not grow with the cluster
PAYBACK_HOURS = 4.0  # over which a node's evictions are set against what it wastes
FIRST = MOST_MERGED  # the candidates' place in the shortlist. A trial uses those before it.
LISTED = 32  # the candidates, and then nodes that they may be merged with


@rule
def allowance(c: State, p: int, reason: int) -> int:
    """What the budgets leave. A node that a review deletes is gone at once, and still counts."""
    retired, part = c.pools[p].retired, signed(c.pools[p].next_part)
    while part != p:
        retired, part = retired + c.pools[part].retired, signed(c.pools[part].next_part)
    return int(budget_left(c, p, reason) - retired)


@rule
def list_candidates(c: State, p: int, budget: int) -> int:
    """Shortlist from `FIRST` on, by what each node wastes for its price. Returns how many."""
    listed = looked = 0
    may_go = (allowance(c, p, EMPTY) > 0, budget > 0)  # without pods, and with
    for _ in range(words(c) if may_go[0] or may_go[1] else 0):
        if looked >= LOOKED_AT:
            break
        c.clock.review_word = word = (c.clock.review_word + 1) % words(c)
        members = c.sets[word].ready & c.pool_nodes[word, p]
        while members:
            n, members = take_first(word, members)
            is_due = c.nodes[n].next_review <= c.clock.tick and may_go[int(c.nodes[n].pods > 0)]
            if is_due and node_blocker(c, n) == NONE:
                listed, looked = _insert(c, n, int(1e6 * _promise(c, n)), listed), looked + 1
    return listed


@small_rule
def crowding_cost(c: State, w: int, n: int) -> float:
    """USD an hour of imbalance that taking a node's replicas out of their zone could save."""
    workload, seen = c.workloads[w], c.situation
    is_ahead = (c.replicas[w, c.nodes[n].zone].bound - 1) * seen.zones >= workload.bound
    pods = min(c.placed[w, n].count, workload.surplus) * is_ahead
    return float(pods * workload.price * seen.imbalance_weight)


@small_rule
def _promise(c: State, n: int) -> float:
    """Less for what its pods would cost, packed on the best offering, and more for crowding."""
    node, seen = c.nodes[n], c.situation
    cost = 0.0
    for w in c.residents[n, : node.residents]:
        workload, pods = c.workloads[w], c.placed[w, n].count
        cost += pods * workload.price * c.clock.unit_price
        cost += pods * eviction_cost(workload) / PAYBACK_HOURS
        cost -= crowding_cost(c, w, n)
    zone = c.zone_situation[node.zone]
    lead = min(max(zone.vcpu - zone.even_vcpu, 0), node.vcpu * 1e-3)
    cost -= lead * c.settings.vcpu_price * seen.imbalance_weight / 2
    return float(min(node.starved, 1) - max(min(cost / max(node.price, 1e-6), 100), -100))


@small_rule
def _insert(c: State, n: int, score: int, listed: int) -> int:
    at, shortlist = listed, c.shortlist[FIRST:]
    while at > 0 and shortlist[at - 1].score < score:
        shortlist[at].node, shortlist[at].score = shortlist[at - 1].node, shortlist[at - 1].score
        at -= 1
    shortlist[at].node, shortlist[at].score = n, score
    return min(listed + 1, LISTED)
