"""Fleet-v0's moves, on clusters whose best move and whose limits are known."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import zonewise
from tests.envs.invariants import episodes
from tests.fidelity.cluster import ZONE_SPREAD, after, small
from zonewise.agents.policies.policy import ALL_MOVES, Policy
from zonewise.agents.policies.rollout import play
from zonewise.envs.core.state.codes import BOOTING, CORDONED, READY
from zonewise.envs.source import Source

AT_ONCE = {"consolidateAfter": "0s", "budget": "100%"}
LARGE = 0.096  # USD an hour for an m6i.large, which is half an m6i.xlarge


class Greedy(Policy):
    """The move with most of `field`, if any has more than `above`. It launches only if told to."""

    role = ALL_MOVES

    def __init__(self, field="saving", sign=1, above=0.0, launching=False):
        self.field, self.sign, self.above, self.launching = field, sign, above, launching

    def scores(self, view):
        moves = self.sign * getattr(view.moves, self.field)
        launches = np.where(
            self.launching & (view.offerings.pods > 0), view.offerings.pods, -np.inf
        )
        return view.scores(view.by_subnet(launches), self.above, moves - 1e-6)


def one_pod_each(nodes=6, workload=None, pool=None, node=None, **scale_down):
    listed = [{"subnet": "abc"[n % 3], "pods": {"web": 1}} | (node or {}) for n in range(nodes)]
    web = {"replicas": nodes} | (workload or {})
    return small(web, nodes=listed, pools=[pool or {}], scaleDown=AT_ONCE | scale_down)


def test_deleting_packs_six_pods_onto_the_two_nodes_that_hold_them():
    cluster = after("10m", one_pod_each(), Greedy())
    assert cluster.pods_by_node() == [3, 3] and cluster.measures["waiting"] == 0


def test_without_moves_the_autoscaler_takes_only_empty_nodes():
    scenario = small({"replicas": 2}, nodes=[{"pods": {"web": 1}, "count": 2}, {}])
    assert after("10m", scenario, Greedy(above=np.inf)).pods_by_node() == [1, 1]


def test_a_replacement_is_ready_before_its_node_drains():
    pool = {"instanceTypes": ["m6i.large", "m6i.xlarge"], "bootTime": "3m"}
    booting = after("2m", one_pod_each(1, pool=pool), Greedy())
    assert booting.nodes["phase"].tolist() == [CORDONED, BOOTING] and booting.running() == 1
    done = after("10m", one_pod_each(1, pool=pool), Greedy())
    assert done.types == {"m6i.large": 1} and done.measures["waiting"] == 0
    assert done.measures["bill"] == pytest.approx((3 * 2 * LARGE + 10 * LARGE) / 60)


def test_two_nodes_merge_where_neither_can_go_or_shrink():
    web = {"replicas": 2, "requests": {"cpu": 1.2, "memory": "1Gi"}}
    nodes = [{"count": 2, "instanceType": "r6i.large", "pods": {"web": 1}}]
    pools = [{"instanceTypes": ["r6i.large", "c6i.xlarge"]}]
    scenario = small(web, nodes=nodes, pools=pools, scaleDown=AT_ONCE)
    assert after("10m", scenario, Greedy()).types == {"c6i.xlarge": 1}
    assert len(after("10m", scenario, Greedy(), {"scaleDown.budget": 1}).nodes) == 2


def test_a_node_is_swapped_for_one_as_large_and_a_tenth_cheaper():
    web = {"replicas": 1, "requests": {"cpu": 1.5, "memory": "1Gi"}}
    nodes = [{"instanceType": "m6i.large", "pods": {"web": 1}}]
    scenario = small(web, nodes=nodes, pools=[{"instanceTypes": ["m6i.large", "c6i.large"]}])
    assert after("1h", scenario, Greedy()).types == {"c6i.large": 1}


def test_a_leaving_pod_leaves_another_node_in_flight_to_the_pods_that_it_is_for():
    old = {"name": "old", "replicas": 1, "requests": {"cpu": 1.7, "memory": "1Gi"}}
    new = {"name": "new", "replicas": 30, "requests": {"cpu": 0.05, "memory": "32Mi"}}
    nodes = [
        {
            "instanceType": "m6i.large",
            "pods": {"old": 1},
            "allocatable": {"cpu": 1.7, "memory": "7Gi", "pods": 29},
        }
    ]
    pools = [{"instanceTypes": ["m6i.large", "c6a.large", "c8i-flex.large"], "bootTime": "3m"}]
    scenario = small(old, new, nodes=nodes, pools=pools, scaleDown=AT_ONCE, version=2)
    assert after("2m", scenario, Greedy(launching=True)).measures["launches"] == 2


def full_nodes(count, web=None, **scale_down):
    """Each $0.126 an hour for one pod, where a $0.34 c6i.2xlarge holds six."""
    web = {"replicas": count, "requests": {"cpu": 1.2, "memory": "1Gi"}} | (web or {})
    nodes = [{"count": count, "instanceType": "r6i.large", "pods": {"web": 1}}]
    pools = [{"instanceTypes": ["r6i.large", "c6i.2xlarge"]}]
    return small(web, nodes=nodes, pools=pools, scaleDown=AT_ONCE | scale_down)


def merges_on_offer(scenario):
    env = gym.make("zonewise/Fleet-v0", scenario=scenario)
    env.reset(seed=0)
    view = env.unwrapped.view
    counts, savings = (each[view.legal_moves] for each in (view.moves.count, view.moves.saving))
    return dict(zip(counts[counts > 1].tolist(), savings[counts > 1].tolist(), strict=True))


def test_as_many_nodes_merge_as_fill_a_large_one_that_no_pair_would_pay_for():
    assert merges_on_offer(full_nodes(60)) == {6: pytest.approx(6 * 0.126 - 0.34)}
    assert after("1h", full_nodes(60), Greedy()).running() == 60


def test_no_nodes_are_merged_into_the_like_of_one_of_them():
    assert not merges_on_offer(one_pod_each(node={"subnet": "a"}))


def test_a_merge_keeps_to_the_budget_to_anti_affinity_and_to_a_share_of_its_zone():
    assert merges_on_offer(full_nodes(60, budget=4)) == {4: pytest.approx(4 * 0.126 - 0.34)}
    assert not merges_on_offer(full_nodes(60, {"antiAffinity": ["kubernetes.io/hostname"]}))
    assert max(merges_on_offer(full_nodes(32))) == 4  # 0.4 of 32 pods over three zones


def test_a_node_whose_disk_is_spoken_for_has_no_headroom():
    def seen(disk):
        web = {"replicas": 2, "requests": {"cpu": 0.1, "ephemeral-storage": disk}}
        pools = [{"disks": [{"size": "20Gi"}]}]
        env = gym.make(
            "zonewise/Fleet-v0", scenario=small(web, nodes=[{"pods": {"web": 2}}], pools=pools)
        )
        env.reset(seed=0)
        pool = env.unwrapped.view.pool
        return [
            round(float(each[0] / pool.wanted_value[0]), 3)
            for each in (pool.capacity, pool.headroom)
        ]

    assert seen("8Gi") == [1, 0]
    assert seen("4Gi") == [2, 1]


def test_a_move_across_zones_states_the_imbalance_that_it_removes():
    scenario = small({"replicas": 9}, nodes=[{"count": 3, "pods": {"web": 3}}], scaleDown=AT_ONCE)
    env = gym.make("zonewise/Fleet-v0", scenario=scenario)
    env.reset(seed=0)
    view = env.unwrapped.view
    crossing = view.legal_moves[0] & (view.moves.crosses[0] > 0)
    # From 9/0/0 to 6/3/0: three replicas of $0.0385 an hour, at a weight of a half.
    assert view.moves.replica_imbalance[0, crossing] == pytest.approx(-3 * 0.0385 / 2)
    assert crossing.any()
    assert after("15m", scenario, Greedy("replica_imbalance", -1)).running_by_zone() == [3, 3, 3]


@pytest.mark.parametrize(
    ("limit", "nodes_left"),
    [
        ({"consolidateAfter": "1h"}, 6),
        ({"consolidationPolicy": "WhenEmpty"}, 6),
        ({"budget": 0}, 6),
        ({"budgets": [{"nodes": 0, "reasons": ["Underutilized"]}]}, 6),
        ({"budgets": [{"nodes": 0, "schedule": "0 0 * * *", "duration": "1h"}]}, 6),
        ({"budgets": [{"nodes": 0, "schedule": "0 9 * * *", "duration": "1h"}]}, 2),
        ({"node": {"doNotDisrupt": True}}, 6),
        ({"workload": {"doNotDisrupt": True}}, 6),
        ({"workload": {"disruptionBudget": {"maxUnavailable": 0}}}, 6),
        ({"workload": {"antiAffinity": ["kubernetes.io/hostname"]}}, 6),
        ({"workload": {"topologySpreadConstraints": [ZONE_SPREAD]}}, 3),
        ({"pool": {"minNodes": 4}}, 4),
        ({"pool": {"static": True}}, 6),
    ],
)
def test_moves_keep_to_the_limits_that_the_user_set(limit, nodes_left):
    cluster = after("20m", one_pod_each(**limit), Greedy())
    assert len(cluster.nodes) == nodes_left and cluster.running() == 6


def test_deleted_nodes_count_against_the_budget_for_the_rest_of_their_review():
    assert [len(after(f"{m}m", one_pod_each(budget=1), Greedy()).nodes) for m in (1, 2)] == [5, 4]


@pytest.mark.parametrize("policy", ["heuristic", "pretrained", "pretrained-retirements"])
def test_the_stuck_scale_down_is_freed_with_no_change_of_settings(policy):
    cluster = after("2h", "stuck-scale-down", policy)
    assert cluster.running() == 5 and len(cluster.nodes) < 5


def test_a_starved_node_is_not_replaced_in_the_subnet_that_starves_it():
    cluster = after("6h", Path(__file__).parent / "cases/no-free-prefix.yaml", "pretrained")
    assert cluster.measures["starved_pod_minutes"] > 0 == cluster.measures["evictions"]


def test_no_offered_move_touches_a_node_that_may_not_go():
    offered = []

    def watch(simulator):
        state, view = simulator.state, simulator.view
        for b, m in np.argwhere(view.legal_moves):
            move, pool = state.moves[b, m], state.pools[b, view.pool_index[b]]
            nodes = state.nodes[b, move["nodes"][: move["count"]]]
            assert (nodes["phase"] == READY).all() and (nodes["pool"] == view.pool_index[b]).all()
            assert (view.tick[b] - nodes["last_event"] >= pool["grace"]).all()
            assert move["price"] == pytest.approx(nodes["price"].sum())
            offered.append(m % 4)

    batch = episodes(Source.open(["random", "random-teams"], {"duration": "1h"}), 12)
    play(zonewise.load_policy("heuristic"), batch, watch)
    assert set(offered) == {0, 1, 2, 3}


@pytest.mark.parametrize("name", ["karpenter", "pretrained-launches", "heuristic", "pretrained"])
@pytest.mark.parametrize("task", ["Provisioning", "Fleet"])
def test_a_policy_plays_either_task_and_moves_only_where_both_allow(name, task):
    env, policy = gym.make(f"zonewise/{task}-v0"), zonewise.load_policy(name)
    env.reset(seed=0)
    moves = 0
    for _ in range(150):
        view = env.unwrapped.view
        action = policy.act(view)[0]
        moves += view.first_move <= action < view.wait_action
        env.step(action)
    assert (moves > 0) == (task == "Fleet" and policy.fleet)
