"""That training learns, and says so when it has not."""

from unittest import mock

import numpy as np
import pytest
from stable_baselines3 import PPO

import zonewise
from tests.agents.training.samples import TINY, UPDATE, new_run
from tests.envs.scenario.samples import SCENARIO
from tests.evaluation.cases import zonewise as command
from zonewise.agents.policies.registry import UPSTREAM
from zonewise.agents.training.run_folder import RunFolder
from zonewise.agents.training.settings import read_settings
from zonewise.agents.training.stock import DiscountByTime, ScaledRewards
from zonewise.agents.training.train import train
from zonewise.agents.training.validation import AGENT, stored_curves, stored_points
from zonewise.agents.training.vec_env import ProvisioningVecEnv
from zonewise.envs.source import Source


def test_ppo_from_random_weights_comes_to_beat_every_autoscaler(tmp_path):
    folder = RunFolder(tmp_path / "run")
    settings = read_settings(None, {"validationEpisodes": 8, "validateEvery": 99}, "scratch")
    with mock.patch("zonewise.agents.training.ppo.tuned_weights", side_effect=AssertionError):
        folder.create(Source.open("web-shop"), settings, steps=260_000, start_from="scratch")
        train(folder)
    checkpoint = folder.read_checkpoint()
    untrained, trained = stored_points(checkpoint).values()
    assert trained < min(stored_curves(checkpoint)[name]["total"] for name in UPSTREAM) < untrained


def test_pretrained_beats_karpenter():
    days = zonewise.evaluate(["web-shop", "spot-crunch"], ["pretrained", "karpenter"], 8)
    totals = days.groupby(["scenario", "policy"])["total"].mean().unstack()
    assert (totals["pretrained"] < 0.97 * totals["karpenter"]).all()


def test_only_training_counts_as_minutes_and_a_resumed_run_keeps_its_baselines(tmp_path):
    folder, clock, stages = new_run(tmp_path / "run", minutes=1), [0.0], []

    def slowly(stage):
        stages.append(stage)
        clock[0] += 3600

    def watch(*_):
        clock[0] += 25

    with mock.patch("zonewise.agents.training.train.time") as time:
        time.monotonic = lambda: clock[0]
        assert train(folder, watch, slowly).updates == 4
    assert sum("baseline" in stage for stage in stages) == len(UPSTREAM) + 1

    stages.clear()
    folder.set_length(None, 5 * UPDATE)
    train(folder, announce=slowly)
    assert stages == ["starting the simulator"]
    assert list(stored_points(folder.read_checkpoint())) == [0, 4 * UPDATE, 5 * UPDATE]
    assert stored_curves(folder.read_checkpoint()).keys() == {*UPSTREAM, "heuristic", AGENT}


def test_train_export_and_the_report_say_when_the_starting_policy_was_kept(tmp_path):
    (tmp_path / "still.yaml").write_text(str(TINY | {"learningRate": "1e-30"}))
    run, policy = tmp_path / "run", tmp_path / "policy.onnx"
    options = "--steps", UPDATE, "--settings", tmp_path / "still.yaml", "--out", run
    said = "still the starting policy, the heuristic"
    assert said in command("train", SCENARIO, *options).stderr
    assert said in command("export", run, "--out", policy).stderr
    command("evaluate", SCENARIO, "--policy", policy, "--episodes", 1, "--out", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert page.index(said) < page.index('id="learning-curve"') < page.index('class="cluster"')


@pytest.mark.parametrize(("keep_best", "kept_steps"), [(True, 0), (False, UPDATE)])
def test_a_policy_that_is_no_better_than_its_start_is_kept_only_if_asked(
    tmp_path, keep_best, kept_steps
):
    folder = RunFolder(tmp_path / "run")
    settings = read_settings(None, TINY | {"learningRate": 1e-30, "keepBest": keep_best})
    folder.create(Source.open(SCENARIO), settings, steps=UPDATE)
    assert train(folder).best_steps == kept_steps


def test_a_large_cluster_is_validated_on_enough_episodes():
    settings = read_settings().sized_for(Source.open("large-cluster"))
    assert (settings.validation_episodes, settings.validate_every) == (20, 150)


def test_slow_validation_waits_for_learning_and_still_measures_where_it_began(tmp_path):
    usual, slow = (new_run(tmp_path / name, steps=2 * UPDATE) for name in ("usual", "slow"))
    train(usual)

    def stop(progress, _, curves):
        assert not curves
        if progress.updates:
            raise KeyboardInterrupt

    with mock.patch("zonewise.agents.training.settings.SLOW_VALIDATION", 1):
        with pytest.raises(KeyboardInterrupt):
            train(slow, stop)
        zonewise.export(slow, tmp_path / "early.onnx")
        assert zonewise.load_policy(tmp_path / "early.onnx").provenance["steps"] == 0
        train(slow)
    expected, found = usual.read_checkpoint(), slow.read_checkpoint()
    assert list(stored_points(found)) == [0, 2 * UPDATE]
    assert stored_points(found)[0] == stored_points(expected)[0]
    assert stored_curves(found).keys() == {AGENT, "karpenter"}
    assert stored_curves(found)["karpenter"] == stored_curves(expected)["karpenter"]


def test_a_stock_algorithm_is_discounted_by_time():
    env = ScaledRewards(ProvisioningVecEnv(2, overrides={"duration": "24h"}))
    model, hours = PPO("MultiInputPolicy", env, n_steps=32, seed=0), []
    discount = DiscountByTime(horizon_hours=0.5, credit_hours=np.inf)
    step = env.step

    def timed(actions):
        result = step(actions)
        hours.append([info["elapsed_seconds"] / 3600 for info in result[3]])
        return result

    with mock.patch.object(model, "train"), mock.patch.object(env, "step", timed):
        model.learn(64, callback=discount)
    last = model.policy.predict_values(model.policy.obs_to_tensor(model._last_obs)[0])
    paid = np.vstack([model.rollout_buffer.rewards, last.detach().numpy().T])
    fading = np.exp(-np.cumsum([[0, 0], *hours], axis=0) / 0.5)
    assert model.rollout_buffer.returns[0] == pytest.approx((paid * fading).sum(axis=0), abs=1e-4)
