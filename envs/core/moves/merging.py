"""Choosing the nodes that go with a candidate into one new node.

A large node often costs a tenth less for each pod than small ones, and no single one fills it.
"""

from zonewise.envs.core.compiler.jit import rule, small_rule
from zonewise.envs.core.kubernetes.placement import host_limit
from zonewise.envs.core.kubernetes.pods import eviction_cost
from zonewise.envs.core.moves.candidates import FIRST, PAYBACK_HOURS, crowding_cost
from zonewise.envs.core.moves.replacements import cost_of_keeping, least_cost
from zonewise.envs.core.state.arrays import State
from zonewise.envs.core.state.codes import MOST_MERGED, NEVER

LARGEST_SHARE = 0.4  # of a zone's demand, that more than two nodes may be merged into


@rule
def list_partners(c: State, p: int, i: int, listed: int, most: int) -> int:
    """Put later nodes of the shortlist behind candidate `i`, at its head. Returns how many in all.

    They are of its zone if any is, and as many as gain most. Where none would, the candidate is
    left alone.
    """
    later, zone = c.shortlist[FIRST + i : FIRST + listed], c.nodes[c.shortlist[0].node].zone
    in_zone = 0
    for j in range(len(later)):
        in_zone += c.nodes[later[j].node].zone == zone
    count, best, most_gain, kept, cpu, memory = 0, 1, 0.0, 0.0, 0, 0
    largest = LARGEST_SHARE * 1000 * c.situation.wanted_vcpu / c.situation.zones
    for j in range(len(later)):
        n = later[j].node
        if j > 0 and ((in_zone > 1 and c.nodes[n].zone != zone) or not _may_join(c, n, count)):
            continue
        c.shortlist[count].node, count, kept = n, count + 1, kept + cost_of_keeping(c, p, n)
        for w in c.residents[n, : c.nodes[n].residents]:
            workload, pods = c.workloads[w], c.placed[w, n].count
            cpu, memory = cpu + pods * workload.cpu, memory + pods * workload.memory
            kept -= pods * eviction_cost(workload) / PAYBACK_HOURS
            kept -= crowding_cost(c, w, n)  # which a large node is seldom drained to put right
        if count > 2 and cpu > largest:
            break
        gain = kept - least_cost(c, p, zone, cpu, memory) if count > 1 else 0.0
        if gain > most_gain:
            best, most_gain = count, gain
        if count == min(most, MOST_MERGED):
            break
    return best


@small_rule
def _may_join(c: State, n: int, count: int) -> bool:
    """Could its pods share a node with those of the nodes before it? An empty one just goes."""
    for w in c.residents[n, : c.nodes[n].residents]:
        room = host_limit(c.workloads[w], 0) - c.placed[w, n].count
        for i in range(count if room < NEVER // 2 else 0):
            room -= c.placed[w, c.shortlist[i].node].count
        if room < 0:
            return False
    return bool(c.nodes[n].pods > 0)
