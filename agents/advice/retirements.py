"""Nodes to delete or replace, by the moves that Fleet-v0 would offer at a review held now."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from zonewise.agents.advice import reasons
from zonewise.agents.advice.launches import Launch, Scorer
from zonewise.agents.advice.launches import Retirement as Retirement
from zonewise.agents.advice.present import simulate_present
from zonewise.envs.building.eligibility import POOL_KEY
from zonewise.envs.core.autoscalers.disruption import above_minimum, budget_left, node_blocker
from zonewise.envs.core.autoscalers.drain_trial import THINNEST_ZONE, pods_fit_elsewhere
from zonewise.envs.core.state.arrays import Sizes, State
from zonewise.envs.core.state.codes import BLOCKERS, EMPTY, NONE, REVIEW, UNDERUTILIZED
from zonewise.envs.scenario.base import CAPACITY_TYPES
from zonewise.envs.scenario.disks import HOURS_A_MONTH
from zonewise.envs.scenario.infrastructure import Node
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.snapshot import Snapshot
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.view import best_legal


def advise_retirements(
    policy: Scorer, snapshot: Snapshot, padding: Sizes | None = None
) -> Iterator[Retirement]:
    """In order: each counts on those before it, and on the launches for any pending pods."""
    simulator = _present(snapshot, padding)
    while not simulator.ended[0]:
        view = simulator.view
        scores = np.array(policy(view))
        if simulator.state.clock["stage"][0] == REVIEW:
            scores[:, : view.first_move] = -np.inf  # a launch ahead is a bet on demand's history
        action = int(best_legal(scores, view.legal)[0])
        is_move = view.first_move <= action < view.wait_action
        retirement = _retirement(simulator, action - view.first_move) if is_move else None
        unplaced = _unplaced(simulator.state)
        simulator.step([action])
        # The scheduler may pack otherwise than the trial did, and then the move would cost a node.
        if retirement and _unplaced(simulator.state) <= unplaced:
            yield retirement


def blocker(snapshot: Snapshot, nodes: Sequence[str]) -> str | None:
    """Why these nodes of one pool may not be deleted now, or None if they may.

    A replacement must be Ready in the snapshot. Nodes that are leaving count against the budgets,
    and their pods need room too.
    """
    simulator = _present(snapshot, None)
    scenario, c = simulator.episodes[0].plan.scenario, State._make(a[0] for a in simulator.state)
    slot_of = {name: n for n, name in enumerate(_names(scenario))}
    if missing := [name for name in nodes if name not in slot_of]:
        return f"{missing[0]} is not in the cluster"
    slots = [slot_of[name] for name in nodes]
    for name, n in zip(nodes, slots, strict=True):
        if (code := node_blocker(c, n)) != NONE:
            return f"{name} {reasons.STAYS[BLOCKERS[code]]}"
    p, reason = (
        int(c.nodes[slots[0]].pool),
        UNDERUTILIZED if c.nodes["pods"][slots].any() else EMPTY,
    )
    if min(budget_left(c, p, reason), above_minimum(c, p)) < len(slots):
        return "the pool's budgets or its minimum size allow no more"
    is_leaving = np.repeat([n.leaving for n in scenario.nodes], [n.count for n in scenario.nodes])
    leaving = np.flatnonzero(is_leaving).tolist()
    if _stranded(c, [*slots, *leaving]) > _stranded(c, leaving):
        return "their pods no longer fit on the other nodes"
    return None


def is_doomed(retirement: Retirement, snapshot: Snapshot) -> bool:
    """Would `blocker` stop this move once its replacement is Ready?

    A move's plan fills the other nodes first, but the scheduler may begin with the new one.
    """
    if (launch := retirement.replacement) is None:
        return False
    new = Node.model_validate(
        {
            "pool": launch.scenario_pool,
            "subnet": launch.subnet,
            "instanceType": launch.instance_type,
            "capacityType": launch.capacity_type,
        }
    )
    scenario = snapshot.scenario.model_copy(update={"nodes": (*snapshot.scenario.nodes, new)})
    return blocker(replace(snapshot, scenario=scenario), retirement.nodes) is not None


def _present(snapshot: Snapshot, padding: Sizes | None) -> Simulator:
    """A pod with a hard rule that is not modelled might find no other node, so it holds its own."""
    scenario = snapshot.as_now()
    workloads = tuple(
        each.model_copy(update={"do_not_disrupt": True}) if each.unmodelled else each
        for each in scenario.workloads
    )
    return simulate_present(scenario.model_copy(update={"workloads": workloads}), padding, True)


def _unplaced(state: State) -> int:
    return int(state.workloads["unplaced"][0, state.queue[0, : state.clock["queued"][0]]].sum())


def _stranded(c: State, slots: list[int]) -> int:
    """The pods of these nodes that would find no place on the others."""
    if not slots:
        return 0
    c.shortlist["node"][: len(slots)], c.nodes["on_trial"][slots] = slots, True
    pods_fit_elsewhere(c, 0, len(slots), True, THINNEST_ZONE)
    c.nodes["on_trial"][slots] = False
    return int(c.workloads["unplaced"][c.queue[: c.clock.queued]].sum())


def _names(scenario: Scenario) -> list[str]:
    """By slot. Nodes that have no name of their own are `pool#1` and so on."""
    names: list[str] = []
    for node in scenario.nodes:
        numbers = range(len(names) + 1, len(names) + node.count + 1)
        has_own = node.name and node.count == 1
        names += [node.name] if has_own else [f"{node.name or node.pool}#{n}" for n in numbers]
    return names


def _retirement(simulator: Simulator, m: int) -> Retirement:
    state, plan = simulator.state, simulator.episodes[0].plan
    move, pool = state.moves[0, m], plan.pools[state.clock["pool"][0]]
    slots = move["nodes"][: move["count"]].tolist()
    counts = state.placed["count"][0][:, slots].sum(axis=1)
    names, pool_name, replacement = (
        _names(plan.scenario),
        pool.labels.get(POOL_KEY, pool.name),
        None,
    )
    if move["replaces"]:
        subnet, (t, capacity) = plan.scenario.subnets[move["subnet"]], divmod(move["option"], 2)
        replacement = Launch(
            zone=subnet.zone,
            subnet=subnet.name,
            instance_type=plan.types[t].name,
            capacity_type=CAPACITY_TYPES[capacity],
            price=round(float(move["price"] - move["saving"]), 5),
            pod_count=0,
            pool=pool_name,
            pods=(),
            reason="",
            alternatives=(),
            scenario_pool=pool.name,
        )
    return Retirement(
        pool=pool_name,
        nodes=tuple(names[n] for n in slots),
        replacement=replacement,
        monthly_saving=round(float(move["saving"]) * HOURS_A_MONTH, 2),
        pods={plan.workloads[w].name: int(counts[w]) for w in np.flatnonzero(counts)},
        reason=reasons.for_retirement(simulator, move, slots),
    )
