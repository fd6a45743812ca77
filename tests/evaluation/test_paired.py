import numpy as np
import pandas as pd
import pytest

from zonewise import InputError, evaluate, load_policy
from zonewise.envs.source import Source
from zonewise.evaluation import lineups, paired
from zonewise.evaluation.summary import summarise
from zonewise.evaluation.timelines import timeline_of


def test_every_policy_meets_the_same_episodes(scenario_file):
    rows = evaluate(scenario_file(), ["karpenter", "random"], episodes=4)
    floors = rows.pivot(index="episode", columns="policy", values="floor")
    assert floors["karpenter"].equals(floors["random"])
    assert floors["karpenter"].nunique() == 4
    assert not set(evaluate(scenario_file(), ["random"], 4, seed=1)["floor"]) & set(rows["floor"])


def test_a_policy_compared_with_itself_shows_no_difference(scenario_file):
    policies = {name: load_policy("karpenter") for name in ("copy", "karpenter")}
    summary = summarise(evaluate(scenario_file(), policies, episodes=10))
    scenario = summary.scenarios["small"]
    copy = scenario.policies["copy"]
    assert copy.means["excess"].low < copy.means["excess"].high
    assert copy.differences["excess"] == copy.differences["evictions"] == (0, 0, 0)
    assert copy.probability_of_improvement.mean == 0.5
    assert summary.ratio_to_upstream["copy"] == (1, 1, 1)
    assert (scenario.winners, scenario.beaten_by) == (["copy", "karpenter"], {})


def test_workers_and_batches_change_no_result(scenario_file, monkeypatch):
    sources = paired.by_name(Source.open(scenario_file()))
    policies = {"heuristic": "heuristic", "random": "random"}
    alone = paired.run_paired(sources, policies, 5, seed=3)
    monkeypatch.setattr(lineups, "LARGEST_BATCH", 2)
    done = []
    shared, _ = paired.play_paired(sources, policies, 5, seed=3, jobs=2, advance=done.append)
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)
    assert sum(done) == pytest.approx(10)


def test_days_of_different_sizes_share_a_lineup_and_change_no_result(scenario_file):
    files = [scenario_file("a.yaml"), scenario_file("b.yaml", duration="10m"), "web-shop"]
    sources = paired.by_name(Source.open(files))
    days = [(name, key) for name in sources for key in paired.first_keys(0, 2)]
    played = lineups.play_lineups([lineups.Lineup(sources, days, {"k": "karpenter"})], jobs=1)
    apart = evaluate(files, "karpenter", episodes=2)
    assert [result["total"] for result in played.results.values()] == list(apart["total"])


def test_an_episode_that_is_played_alone_brings_the_timeline_of_its_replay(scenario_file):
    sources = paired.by_name(Source.open(scenario_file()))
    rows, timelines = paired.play_paired(sources, {"own": "heuristic"}, 1, seed=0)
    replayed = timeline_of(load_policy("heuristic"), sources["small"], *paired.first_keys(0, 1))
    np.testing.assert_equal(vars(timelines["small", "own", 0]), vars(replayed))
    batch = paired.run_paired(sources, {"own": "heuristic"}, 2, seed=0)
    pd.testing.assert_frame_equal(rows, batch[:1], check_exact=True)


def test_only_a_long_run_starts_workers(scenario_file, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    assert paired.useful_jobs([Source.open("web-shop")], runs=40) == 1
    assert paired.useful_jobs([Source.open("web-shop")], runs=6000) == 8


def test_scenarios_with_one_name_stay_apart(scenario_file):
    files = [
        scenario_file("a.yaml"),
        scenario_file("b.yaml", duration="10m"),
        scenario_file("c.yaml", name="small (2)"),
    ]
    rows = evaluate(files, ["karpenter"], episodes=1)
    assert list(rows["scenario"]) == ["small", "small (3)", "small (2)"]
    assert rows["total"][0] == rows["total"][2] > rows["total"][1]


@pytest.mark.parametrize(("policies", "episodes"), [([], 1), (["random"], 0), (["random"], 10**9)])
def test_an_empty_or_endless_evaluation_is_refused(policies, episodes):
    with pytest.raises(InputError):
        evaluate("web-shop", policies, episodes)
