"""`policy.decide`: launches for a cluster's pending pods, by the env's own features and masks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray

from zonewise.agents.advice import reasons
from zonewise.agents.advice.blockers import find_blocker
from zonewise.agents.advice.offerings import FARGATE, Offering, Ranking
from zonewise.agents.advice.present import simulate_present
from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.building.eligibility import POOL_KEY
from zonewise.envs.core.state.arrays import Sizes
from zonewise.envs.core.state.codes import PROVISION
from zonewise.envs.scenario.catalogue import is_burstable
from zonewise.envs.snapshot import Snapshot
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.view import ClusterView, Scores, best_legal

Scorer = Callable[[ClusterView], Scores]  # a policy's `scores`

ALTERNATIVES = 5


@dataclass(frozen=True)
class Launch(Offering):
    pool: str  # as the cluster names it
    pods: tuple[str, ...]  # replicas are interchangeable, so the scheduler may pick their siblings
    reason: str
    alternatives: tuple[Offering, ...]  # best first, should EC2 be out of this one
    scenario_pool: str = field(repr=False)  # differs from `pool` where an import split that


@dataclass(frozen=True)
class Retirement:
    """Nodes to delete, once their replacement is Ready if they have one."""

    pool: str
    nodes: tuple[str, ...]
    replacement: Launch | None
    monthly_saving: float  # USD off the bill. Below zero, the move is for balance or safety.
    pods: dict[str, int]  # replicas that would move, by workload
    reason: str


@dataclass(frozen=True)
class Pods:
    """Pending pods that get no launch, for one reason."""

    pods: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Advice:
    """Iterates over its launches. Every pending pod is named once: in a launch, or in a group."""

    launches: tuple[Launch, ...]
    unhelpable: tuple[Pods, ...]  # no launch can take them
    left_waiting: tuple[Pods, ...]  # a launch could, and the policy chose to wait
    no_launch_needed: tuple[Pods, ...]  # a node that exists or is booting has room
    notes: tuple[str, ...]
    retirements: tuple[Retirement, ...] = ()

    def __iter__(self) -> Iterator[Launch]:
        return iter(self.launches)

    def __len__(self) -> int:
        return len(self.launches)

    def __getitem__(self, index: int) -> Launch:
        return self.launches[index]


def advise(
    policy: Scorer, snapshot: Snapshot, padding: Sizes | None = None, takes_burstable: bool = False
) -> Advice:
    """Repeat the env's provision decision, with no time passing, until none is left."""
    snapshot = _without_unmodelled(snapshot)
    simulator = simulate_present(snapshot.scenario, padding, takes_burstable=takes_burstable)
    plan = simulator.episodes[0].plan
    pending = _PendingPods(snapshot, plan)
    no_launch_needed = tuple(_already_served(simulator, pending))

    launches = []
    while simulator.state.clock["stage"][0] == PROVISION:
        if launch := _decide_once(policy, simulator, pending):
            launches.append(launch)

    unhelpable = [
        Pods((pod,), reasons.NOT_MODELLED.format(why))
        for pod, why in snapshot.unmodelled_pods.items()
    ]
    left_waiting = []
    for w, pods in pending.take(_unplaced(simulator)).items():
        if blocker := find_blocker(simulator, w):
            unhelpable.append(Pods(pods, blocker))
        else:
            left_waiting.append(Pods(pods, reasons.POLICY_WAITS))
    notes = tuple(_notes(snapshot, launches))
    return Advice(tuple(launches), tuple(unhelpable), tuple(left_waiting), no_launch_needed, notes)


def _without_unmodelled(snapshot: Snapshot) -> Snapshot:
    """Leave out the pending pods of a workload with a hard rule that is not modelled."""
    scenario, left_out = snapshot.scenario, dict(snapshot.unmodelled_pods)
    workloads = list(scenario.workloads)
    for index, workload in enumerate(workloads):
        if workload.unmodelled:
            listed = sum(node.count * node.pods.get(workload.name, 0) for node in scenario.nodes)
            names = islice(_names(snapshot, workload.name), max(0, workload.replicas - listed))
            left_out |= dict.fromkeys(names, workload.unmodelled[0])
            workloads[index] = workload.model_copy(
                update={"replicas": min(listed, workload.replicas)}
            )
    scenario = scenario.model_copy(update={"workloads": tuple(workloads)})
    return replace(snapshot, scenario=scenario, unmodelled_pods=left_out)


def _names(snapshot: Snapshot, workload: str) -> Iterator[str]:
    """Of its pending pods. Those without one are `workload#1` and so on."""
    yield from snapshot.pending_pods.get(workload, ())
    yield from (f"{workload}#{number}" for number in count(1))


def with_credit_note(advice: Advice) -> Advice:
    offerings = [each for launch in advice for each in (launch, *launch.alternatives)]
    offerings += [each.replacement for each in advice.retirements if each.replacement]
    if any(is_burstable(each.instance_type) for each in offerings):
        return replace(advice, notes=(*advice.notes, reasons.CPU_CREDITS))
    return advice


class _PendingPods:
    """Hands out each pending pod's name once."""

    def __init__(self, snapshot: Snapshot, plan: Blueprint) -> None:
        self._names = cache(lambda w: _names(snapshot, plan.workloads[w].name))

    def take(self, replicas: NDArray[np.int64]) -> dict[int, tuple[str, ...]]:
        """From (workloads,) counts to names, by workload."""
        return {
            w: tuple(islice(self._names(w), replicas[w])) for w in np.flatnonzero(replicas).tolist()
        }


def _unplaced(simulator: Simulator) -> NDArray[np.int64]:
    """(workloads,) pending pods that no node, booting or running, is planned to take."""
    return np.array(simulator.state.workloads["unplaced"][0])


def _already_served(simulator: Simulator, pending: _PendingPods) -> Iterator[Pods]:
    workloads, plan = simulator.state.workloads[0], simulator.episodes[0].plan
    listed = np.zeros(len(workloads), np.int64)
    listed_at = {workload.name: w for w, workload in enumerate(plan.workloads)}
    for node in plan.scenario.nodes:
        for name, replicas in () if node.ready_in else node.pods.items():
            listed[listed_at[name]] += node.count * replicas
    unbound = workloads["created"] - workloads["bound"]
    bound = np.maximum(workloads["bound"] - listed, 0)
    preempting = workloads["preempts"] & (simulator.state.meters["evictions"][0] > 0)
    for replicas, reason in (
        (bound * ~preempting, reasons.FITS_A_NODE),
        (bound * preempting, reasons.PREEMPTS),
        (workloads["on_booting"], reasons.FITS_A_BOOTING_NODE),
        (unbound - workloads["on_booting"] - workloads["unplaced"], reasons.FITS_ONCE_LEVEL),
    ):
        yield from (Pods(pods, reason) for pods in pending.take(replicas).values())


def _decide_once(policy: Scorer, simulator: Simulator, pending: _PendingPods) -> Launch | None:
    """None if the policy waits, or its node takes no pod, or EC2 would refuse its full subnet."""
    view = simulator.view
    scores = policy(view)
    action = int(best_legal(scores, view.legal)[0])
    s, option = divmod(action, len(view.is_spot))
    if action == view.wait_action or not view.offerings.pods[0, view.subnet_zone[0, s], option]:
        simulator.step([action])
        return None

    # The view follows the simulator, so all that describes this decision is read before the step.
    plan = simulator.episodes[0].plan
    pool, ranking = plan.pools[view.pool_index[0]], Ranking(plan, view, scores, action)
    reason = reasons.for_launch(plan, view, action)
    unplaced = _unplaced(simulator)
    simulator.step([action])
    taken = np.maximum(unplaced - _unplaced(simulator), 0)
    pods = tuple(chain.from_iterable(pending.take(taken).values()))
    if not pods:
        return None
    return Launch(
        **vars(replace(ranking.offering(0), pod_count=len(pods))),
        pool=pool.labels.get(POOL_KEY, pool.name),
        pods=pods,
        reason=reason,
        alternatives=tuple(islice(ranking.alternatives(taken), ALTERNATIVES)),
        scenario_pool=pool.name,
    )


def _notes(snapshot: Snapshot, launches: list[Launch]) -> Iterator[str]:
    market = snapshot.scenario.market
    offerings = chain(launches, *(launch.alternatives for launch in launches))
    if any(
        each.capacity_type == "spot"
        and each.zone not in market.spot_prices.get(each.instance_type, ())
        for each in offerings
    ):
        yield reasons.SPOT_PRICES_ASSUMED.format(market.spot_ratio)
    if any(launch.capacity_type == FARGATE for launch in launches):
        yield reasons.FARGATE_CONTROL
