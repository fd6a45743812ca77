import pytest
from pytest import approx

from tests.evaluation.cases import bills, table
from zonewise.evaluation.summary import summarise


def test_each_scenario_is_judged_against_its_own_best_upstream_baseline():
    summary = summarise(
        table(
            one={"mine": bills(12), "karpenter": bills(18), "cluster-autoscaler": bills(30)},
            two={"mine": bills(14), "karpenter": bills(30), "cluster-autoscaler": bills(12)},
        )
    )
    one, two = summary.scenarios.values()
    assert (one.reference, one.winners, one.beaten_by) == ("karpenter", ["mine"], {})
    assert [two.reference] == two.winners == ["cluster-autoscaler"]
    assert two.beaten_by == {"cluster-autoscaler": (2, 2, 2)}
    assert summary.ratio_to_upstream["mine"].mean == approx((2 / 8 * 4 / 2) ** 0.5)
    assert summary.combined_differences["excess"].mean == -6 + 2


def test_real_dollars_are_kept_apart_from_penalties():
    mine = bills(20) | {"traffic": 1, "waiting": 1, "disruption": 1, "imbalance": 1}
    summary = summarise(table(one={"mine": mine, "karpenter": bills(15) | {"waiting": 30}}))
    assert summary.combined_differences["real_dollars"].mean == 6
    assert summary.combined_differences["penalties"].mean == -27


def test_the_waiting_of_pods_that_never_run_is_no_part_of_the_least_bill():
    policies = {"mine": bills(5) | {"waiting": 7}, "karpenter": bills(6) | {"waiting": 9}}
    assert summarise(table(one=policies)).scenarios["one"].least_real_dollars == 10 - 7


def test_nor_is_what_a_policy_may_pay_as_imbalance_or_evictions():
    rows = table(one={"mine": bills(9) | {"imbalance": 2}, "karpenter": bills(12)})
    assert summarise(rows.assign(bill_floor=8)).scenarios["one"].least_real_dollars == 8


def test_the_typical_episode_is_the_median_and_the_worst_come_with_the_baselines():
    policies = {"mine": bills(11, 40, 13, 12, 20, episodes=5), "karpenter": bills(15, episodes=5)}
    scenario = summarise(table(one=policies)).scenarios["one"]
    assert scenario.typical_episode == 2
    worst = scenario.policies["mine"].worst_episodes
    assert [(bad.episode, bad.excess, bad.reference_excess) for bad in worst] == [
        (1, 30, 5),
        (4, 10, 5),
        (2, 3, 5),
    ]


def test_episodes_are_paired_by_number_and_not_by_row():
    rows = table(one={"mine": bills(*range(11, 21)), "karpenter": bills(*range(12, 22))})
    scenario = summarise(rows.sample(frac=1, random_state=0)).scenarios["one"]
    assert scenario.policies["mine"].differences["excess"] == (-1, -1, -1)


@pytest.mark.parametrize(
    ("names", "subject", "baselines"),
    [
        (["karpenter", "random", "heuristic", "a.onnx", "b.onnx"], "a.onnx", ["karpenter"]),
        (["random", "karpenter", "heuristic"], "heuristic", ["karpenter"]),
        (["cluster-autoscaler", "karpenter"], "cluster-autoscaler", ["karpenter"]),
        (["karpenter"], "karpenter", ["karpenter"]),
    ],
)
def test_the_policy_on_trial_is_the_first_that_is_no_baseline(names, subject, baselines):
    summary = summarise(table(one=dict.fromkeys(names, bills(12))))
    assert (summary.subject, summary.baselines) == (subject, baselines)
