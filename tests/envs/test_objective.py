"""The objective on hours whose dollars can be worked out by hand, and the floor beneath it."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

from tests.envs.invariants import episodes
from tests.evaluation.cases import NeverLaunch
from tests.fidelity.cluster import after, small
from zonewise.envs.core.state.codes import PARTS, SPOT
from zonewise.envs.scenario.quantities import GIB
from zonewise.envs.scoring.floor import floor_parts
from zonewise.envs.source import Source

NODE = 0.192  # USD an hour for an m6i.xlarge
POD = 0.035 + 0.0035  # for 1 vCPU and 1 GiB
FROZEN = ({"static": True},)


def hour_of(scenario, policy=None, **overrides):
    """The parts that are not zero."""
    measures = after("1h", scenario, policy or NeverLaunch(), overrides).measures
    return {part: measures[part] for part in PARTS if measures[part]}


def one_in_each_zone(**workload):
    nodes = [{"subnet": zone, "pods": {"web": 1}} for zone in "abc"]
    return small({"replicas": 3} | workload, nodes=nodes, pools=FROZEN)


@pytest.mark.parametrize("tick", ["20s", "1m", "5m"])
def test_level_running_pods_cost_only_their_nodes(tick):
    assert hour_of(one_in_each_zone(), tick=tick) == approx({"bill": 3 * NODE})


def test_a_discount_lowers_the_bill():
    parts = hour_of(one_in_each_zone(), **{"market.onDemandDiscount": 0.25})
    assert parts == approx({"bill": 0.75 * 3 * NODE})


@pytest.mark.parametrize(
    ("requests", "usd"), [({"cpu": 1, "memory": "1Gi"}, 8 * POD), ({"cpu": "10m"}, 0.15)]
)
def test_waiting_costs_eight_times_a_pods_price_with_a_minimum(requests, usd):
    assert hour_of(small({"replicas": 2, "requests": requests})) == approx({"waiting": 2 * usd})


def test_a_launch_is_billed_while_its_pod_waits_for_it():
    scenario = small({}, pools=[{"bootTime": "3m"}])
    assert hour_of(scenario, "karpenter") == approx({"bill": NODE, "waiting": 8 * POD * 3 / 60})


def test_imbalance_counts_replicas_and_vcpu_above_an_even_share():
    scenario = small(
        {"replicas": 3, "doNotDisrupt": True}, nodes=[{"count": 3, "pods": {"web": 1}}]
    )
    replicas, vcpu = 3 - 1, 12 - 12 / 3 - 4  # the pool is allowed one mean node more
    usd = 0.5 * (replicas * POD + vcpu * 0.035)
    assert hour_of(scenario) == approx({"bill": 3 * NODE, "imbalance": usd})


@pytest.mark.parametrize(("routing", "crossing"), [("off", 2 / 3), ("same-zone", 0)])
def test_traffic_is_billed_where_it_crosses_zones(routing, crossing):
    scenario = one_in_each_zone(service={"routing": routing, "gbPerReplicaHour": 10})
    assert hour_of(scenario).get("traffic", 0) == approx(3 * 10 * crossing * 0.02)


def test_an_eviction_costs_a_minute_of_waiting():
    outage = [{"kind": "outage", "at": "30m", "zone": "a", "duration": "1h"}]
    parts = hour_of(one_in_each_zone(), **{"market.events": outage})
    assert parts == approx({"bill": 2.5 * NODE, "disruption": 8 * POD / 60})


def test_fargate_bills_the_next_size_up_and_that_is_its_floor():
    pod = {"fargateProfile": "general", "requests": {"cpu": "300m", "memory": "1Gi"}}
    node = {"instanceType": None, "pods": {"web": 1}}
    measures = after("1h", small(pod, nodes=[node], pools=[{"fargate": True}])).measures
    assert measures["total"] == measures["bill"] == approx(0.5 * 0.04048 + 2 * 0.004445)
    assert measures["floor"] == approx(measures["total"])


def test_the_floor_is_the_pods_share_of_a_node_or_else_their_waiting():
    def floor(**objective):
        return after("1h", small({"replicas": 5}, objective=objective)).measures["floor"]

    assert floor() == approx(5 * NODE / 3)  # whole pods
    assert floor(waiting=0, minWaitingPerHour=0.01) == approx(5 * 0.01)


def test_the_floor_holds_for_pods_that_stay_where_they_could_not_be_scheduled_now():
    """Kubernetes evicts nothing when a node's labels change or it gains a NoSchedule taint."""
    measures = after("1h", one_in_each_zone(nodeSelector={"label": "gone"})).measures
    assert measures["floor"] <= measures["total"] == approx(3 * NODE)


def cheapest_mix(episode, tick):
    """USD an hour, as a linear programme over fractional nodes and replicas left waiting."""
    state, hour = episode.plan.state, tick * episode.plan.scenario.tick // 3600
    price = state.offerings["price"].astype(float)
    price[:, SPOT::2] = episode.spot_price[hour]
    price += state.pools["node_cost"][0]
    nodes, pods, wanted = (
        state.templates[state.templates["allowed"]],
        state.workloads,
        episode.wanted[tick],
    )
    room = np.array([nodes["free_cpu"] / 1000, nodes["free_memory"] / GIB])
    requests = np.array([pods["cpu"] / 1000, pods["memory"] / GIB])
    return linprog(
        [*price.ravel()[state.templates["allowed"]], *pods["waiting_price"]],
        A_ub=-np.hstack([room, requests]),
        b_ub=-requests @ wanted,
        bounds=[(0, None)] * len(nodes) + [(0, count) for count in wanted],
    ).fun


@pytest.mark.parametrize("memory", [None, "256Mi", "6Gi"])
def test_the_floor_is_close_to_the_linear_programme(memory):
    overrides = {"objective.crossZoneGb": 0}
    if memory:
        overrides["workloads.api.requests.memory"] = memory
    for episode in episodes(Source.open("web-shop", overrides), 3):
        floor = 60 * floor_parts(episode).pods
        for tick in (0, 500, 1439):
            assert 0.98 <= floor[tick] / cheapest_mix(episode, tick) <= 1.02
