"""The floor: exact where the best fleet is plain to see, and under every total elsewhere."""

import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks.processes import run
from tests.fidelity.cluster import after, small
from tests.importers.builders import SAMPLE
from zonewise.agents.policies.policy import ALL_MOVES, Policy
from zonewise.agents.policies.registry import load_policy
from zonewise.agents.policies.rollout import play
from zonewise.envs.scenario.dice import Dice
from zonewise.envs.scenario.load import changed
from zonewise.envs.scenario.workloads import HOSTNAME_KEY, ZONE_KEY
from zonewise.envs.scoring.floor import floor_parts
from zonewise.envs.scoring.measures import floor_so_far, measure
from zonewise.envs.source import Source
from zonewise.envs.world.episode import EpisodeKey, Split
from zonewise.importers import read_cluster

NODE, WAITING = 0.192, 8 * (0.035 + 0.0035)  # USD an hour: an m6i.xlarge, and a pod of `small`
GPU = "nvidia.com/gpu"
ONE_EACH = [{"count": 3, "pods": {"web": 1}}]


def episode_of(scenario, number=0, **overrides):
    return Source.open(scenario, overrides).episode(EpisodeKey(Split.VALIDATION, 0, number))


def parts(scenario, duration="1h"):
    floor = floor_parts(episode_of(scenario, duration=duration))
    return {name: part.sum() for name, part in floor._asdict().items() if part.sum() > 1e-12}


@pytest.mark.parametrize(
    ("workload", "node", "pool"),
    [
        ({}, {}, {"static": True}),
        ({}, {"cordoned": True}, {}),
        ({}, {"doNotDisrupt": True}, {}),
        ({"doNotDisrupt": True}, {}, {}),
        ({}, {}, {"scaleDown": {"consolidationPolicy": "WhenEmpty"}}),
        ({}, {}, {"scaleDown": {"budget": 0}}),
        ({"localStorage": True}, {}, {"scaleDown": {"rule": "cluster-autoscaler"}}),
    ],
)
def test_nodes_that_must_stay_count_in_full(workload, node, pool):
    scenario = small({"replicas": 3} | workload, nodes=[ONE_EACH[0] | node], pools=[pool])
    assert parts(scenario) == approx({"staying_nodes": 3 * NODE})
    assert after("1h", scenario, "heuristic").measures["bill"] == approx(3 * NODE)


def test_pods_beyond_the_staying_nodes_need_room_of_their_own():
    scenario = small({"replicas": 9}, nodes=[{"doNotDisrupt": True}])
    assert parts(scenario) == approx({"staying_nodes": NODE, "pods": 2 * NODE})


@pytest.mark.parametrize(
    ("workload", "pool", "nodes"),
    [
        ({"replicas": 4, "requests": {"cpu": 2}}, {}, 4),  # only one fits in 3,770m
        ({"replicas": 4, "antiAffinity": [HOSTNAME_KEY]}, {}, 4),
        ({"replicas": 9, "requests": {"cpu": "1m"}}, {"maxPods": 5}, None),
        ({"replicas": 3}, {"minNodes": 3}, 3),
    ],
)
def test_whole_pods_and_hard_rules_force_nodes(workload, pool, nodes):
    scenario = small(workload, nodes=[{"count": 3}], pools=[pool])
    assert parts(scenario) == approx({"pods": (nodes or 9 / 3) * NODE})


def test_pods_that_can_never_run_wait_all_day():
    apart = parts(small({"replicas": 5, "antiAffinity": [ZONE_KEY]}))
    assert apart == approx({"pods": 3 * NODE, "never_running": 2 * WAITING})
    huge = parts(small({"replicas": 1, "requests": {"cpu": 10, "memory": "10Gi"}}))
    assert huge == approx({"never_running": 10 * WAITING})


def test_disks_and_licences_are_in_the_bill_and_the_floor():
    pools, market = [{"disks": [{"size": "100Gi"}]}], {"costPerNodeMonth": 15}
    scenario = small({"replicas": 3}, nodes=[{"pods": {"web": 3}}], pools=pools, market=market)
    measures = after("1h", scenario).measures
    assert measures["floor"] == approx(measures["bill"]) == approx(NODE + (8 + 15) / 730)


def test_gpus_force_nodes():
    pod = {"replicas": 3, "requests": {"cpu": "100m", GPU: 1}}
    scenario = small(pod, pools=[{"instanceTypes": ["g4dn.xlarge"]}], version=2)
    assert parts(scenario) == approx({"pods": 3 * 0.526})


def spot_in_three_zones(*prices, replicas, **objective):
    """A node holds one pod, whose price is $0.0735 an hour."""
    market = {"spotPrices": {"m6i.xlarge": dict(zip("abc", prices, strict=True))}, "hourlyDrift": 0}
    pod = {"replicas": replicas, "requests": {"cpu": 2, "memory": "1Gi"}}
    return small(pod, pools=[{"capacityTypes": ["spot"]}], market=market, objective=objective)


@pytest.mark.parametrize(
    ("replicas", "imbalance", "balance"),
    [(1, 0.5, 0), (2, 0.5, 0.01), (3, 0.5, 0.03), (4, 0.5, 0.02), (6, 0.5, 0.06), (6, 0, 0)],
)
def test_replicas_beyond_an_even_share_go_to_dearer_zones(replicas, imbalance, balance):
    floor = parts(spot_in_three_zones(0.05, 0.06, 0.07, replicas=replicas, imbalance=imbalance))
    assert (floor["pods"], floor.get("balance", 0)) == approx((replicas * 0.05, balance), abs=1e-7)


def test_or_they_pay_for_imbalance_where_that_costs_less():
    floor = parts(spot_in_three_zones(0.05, 0.15, 0.15, replicas=3))
    assert floor["balance"] == approx(2 * 0.5 * 0.0735)


def test_the_even_share_is_of_the_zones_that_are_up():
    outage = {"market.events": [{"kind": "outage", "zone": "c", "at": 0, "duration": "1h"}]}
    scenario = changed(spot_in_three_zones(0.05, 0.06, 0.07, replicas=6), outage)
    assert sum(parts(scenario).values()) == approx(3 * 0.05 + 3 * 0.06)


def test_a_rollouts_extra_pod_may_raise_the_even_share():
    """Four pods in two zones have no surplus, and cost less here than three in three."""
    floor = parts(spot_in_three_zones(0.01, 0.01, 0.19, replicas=3, imbalance=9))
    assert 3 * 0.01 < sum(floor.values()) <= 4 * 0.01


@pytest.mark.parametrize(
    ("workload", "disruption", "moving"),
    [
        ({}, "1m", 3 * WAITING / 60),
        ({}, "1h", 2 * (2 * NODE - NODE)),  # the node wastes less than that in two hours
        ({"rollouts": {"at": ["10m"]}}, "1m", 0),
    ],
)
def test_a_dear_listed_node_costs_its_evictions_or_its_waste(workload, disruption, moving):
    scenario = small(
        {"replicas": 3} | workload,
        nodes=[{"instanceType": "m6i.2xlarge", "pods": {"web": 3}}],
        pools=[{"instanceTypes": ["m6i.xlarge", "m6i.2xlarge"]}],
        objective={"disruption": disruption},
    )
    assert parts(scenario, "2h").get("moving", 0) == approx(moving)


def test_the_samples_floor_is_seven_tenths_of_karpenters_bill():
    scenario = read_cluster(SAMPLE / "cluster.json", SAMPLE / "subnets.json").scenario
    measures = after("24h", scenario).measures
    assert 0.7 * measures["bill"] < measures["floor"] < measures["bill"]


def test_so_is_a_generated_exports_on_demand(tmp_path):
    """With spot it is lower, as docs/results.md says."""
    sizes = ("--nodes", 60, "--workloads", 100, "--pods", 1000)
    run(sys.executable, "-m", "benchmarks.make_export", tmp_path, *sizes)
    cluster = tmp_path / "cluster.json"
    cluster.write_text(cluster.read_text().replace('"spot"', '"on-demand"'))
    measures = after("24h", read_cluster(cluster, tmp_path / "subnets.json").scenario).measures
    assert 0.7 * measures["bill"] < measures["floor"] < measures["bill"]


def awkward_cluster(dice):
    """Small enough for the floor to come close, with all that it counts as unavoidable."""
    types, happens, pick = ["m6i.large", "m6i.xlarge", "c6i.2xlarge"], dice.happens, dice.pick
    pools = [
        {
            "name": name,
            "instanceTypes": dice.sample(types, pick(1, 3)),
            "capacityTypes": pick(["on-demand"], ["spot", "on-demand"]),
            "static": happens(0.3),
            "minNodes": pick(0, 0, 2),
            "disks": pick([], [{"size": "200Gi"}]),
            "scaleDown": {
                "rule": pick("karpenter", "cluster-autoscaler"),
                "consolidationPolicy": pick("WhenEmpty", "WhenEmptyOrUnderutilized"),
                "budget": pick(0, "10%", 5),
                "expireAfter": pick("Never", "Never", "40m"),
            },
        }
        for name in ("general", "other")
    ]
    workloads = [
        {
            "name": name,
            "replicas": pick(0, 1, 2, 4, 7),
            "requests": {"cpu": pick(0, "300m", 1, "1500m"), "memory": pick(0, "1Gi", "3Gi")},
            "antiAffinity": pick([], [], [HOSTNAME_KEY], [ZONE_KEY]),
            "doNotDisrupt": happens(0.3),
            "localStorage": happens(0.3),
            "priority": pick(0, 0, 10),
            "nodeSelector": pick({}, {}, {"karpenter.sh/nodepool": "other"}),
            "schedule": pick([], [], [{"at": "20m", "replicas": pick(0, 5)}]),
            "rollouts": {"at": pick([], [], ["30m"])},
        }
        for name in ("web", "api")
    ]
    nodes = [
        {
            "pool": pick("general", "other"),
            "subnet": pick(*"abc"),
            "capacityType": pick("spot", "on-demand"),
            "cordoned": happens(0.15),
            "leaving": happens(0.1),
            "doNotDisrupt": happens(0.15),
            "pods": {pick("web", "api"): pick(0, 1, 2)},
        }
        for _ in range(pick(0, 2, 4))
    ]
    scenario = small(*workloads, nodes=nodes, pools=pools, autoscaled=happens(0.85))
    faults = pick({}, {}, {"market.reclaimsPerDay": 20}, {"market.outagesPerDay": 12})
    free = {"objective.imbalance": 0, "objective.disruption": "0s"}  # which would hide an excess
    return changed(scenario, faults | free | {"duration": "90m", "start": pick("listed", "warm")})


def tempting_cluster(dice):
    """Pods fill their nodes, so all there is to gain is by cheap zones and leaving dear nodes."""
    types, pick = ["m6i.xlarge", "r6i.xlarge", "g4dn.xlarge"], dice.pick
    workloads = [
        {
            "name": name,
            "replicas": pick(2, 3, 4, 6, 9),
            "requests": pick({"cpu": "1800m"}, {"cpu": "3500m"}, {"cpu": "3500m", GPU: 1}),
            "nodeSelector": pick({}, {}, {}, {ZONE_KEY: "b"}),
            "schedule": pick([], [], [{"at": "20m", "replicas": pick(1, 12)}]),
            "rollouts": {"at": pick([], [], ["5m"]), "maxSurge": pick(1, "100%")},
        }
        for name in ("web", "api")[: pick(1, 2)]
    ]
    nodes = [
        {
            "instanceType": "g4dn.xlarge" if GPU in workloads[0]["requests"] else pick(*types[:2]),
            "subnet": pick(*"abc"),
            "capacityType": pick("spot", "on-demand"),
            "doNotDisrupt": dice.happens(0.15),
            "pods": {"web": 1},
        }
        for _ in range(pick(0, 2, 3, 6))
    ]
    pool = {"instanceTypes": types, "capacityTypes": ["spot", "on-demand"]}
    market = {"zonePriceFactors": {zone: pick(0.3, 1, 1.3) for zone in "abc"}}
    objective = {"imbalance": pick(0.05, 0.5, 5), "disruption": pick("1m", "10m")}
    scenario = small(
        *workloads, nodes=nodes, pools=[pool], market=market, objective=objective, version=2
    )
    faults = pick({}, {}, {"market.outagesPerDay": 8}, {"market.hourlyDrift": 0.2})
    return changed(scenario, faults | {"duration": "4h", "start": pick("listed", "warm")})


class Miser(Policy):
    """Buys the cheapest room in any zone, and makes each move that saves on the bill."""

    role = ALL_MOVES

    def scores(self, view):
        value = view.by_subnet(view.offerings.value / (view.offerings.price + 1e-9))
        saving = np.where(view.moves.saving > 0, view.moves.saving, -1)
        return view.scores(np.where(value > 0, value, -1), 0.0, saving)


def played_above_the_floor(cluster, policy):
    """Each episode's measures, having checked the floor at every decision."""
    dice = Dice(np.random.default_rng(7))
    source = Source(tuple(cluster(dice) for _ in range(100)))
    episodes = source.episodes([EpisodeKey(Split.VALIDATION, 0, number) for number in range(150)])
    floors = np.array([floor_so_far(episode) for episode in episodes])

    def watch(simulator):
        so_far = floors[np.arange(len(floors)), simulator.view.tick]
        assert not np.flatnonzero(so_far > simulator.costs.sum(axis=1)).tolist()

    ended = play(Miser() if policy == "miser" else load_policy(policy), episodes, watch)
    rows = pd.DataFrame(measure(ended, b) for b in range(len(episodes)))
    assert (rows.bill_floor <= rows.bill + rows.traffic + rows.waiting).all()
    return rows


@pytest.mark.parametrize("policy", ["karpenter", "heuristic", "miser"])
def test_the_floor_is_under_every_total(policy):
    rows = played_above_the_floor(awkward_cluster, policy)
    assert (rows.floor > 0.95 * rows.total).sum() >= 10  # or the check would be too easy to pass


@pytest.mark.parametrize("policy", ["karpenter", "heuristic", "miser"])
def test_no_policy_gets_under_it_by_cheap_zones_or_by_leaving_dear_nodes(policy):
    rows = played_above_the_floor(tempting_cluster, policy)
    assert (2 * rows.floor - rows.bill_floor > rows.total).any()  # so doubling those would fail
