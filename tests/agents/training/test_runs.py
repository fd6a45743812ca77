"""Run folders: repeating, resuming and fine-tuning, and what happens when they are damaged."""

import errno
import io
import random
import shutil
from unittest import mock

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zonewise
from tests.agents.training.samples import TINY, UPDATE, new_run
from tests.envs.scenario.samples import POLICY, RUN, SCENARIO, damaged
from tests.envs.traces.test_mutations import mutate
from zonewise.agents.training.run_folder import RunFolder, under
from zonewise.agents.training.settings import read_settings
from zonewise.agents.training.train import train
from zonewise.envs.core.state.codes import PARTS
from zonewise.envs.errors import InputError
from zonewise.envs.source import Source
from zonewise.envs.world.episode import Split


@pytest.fixture
def stored(tmp_path):
    """A copy of the committed run."""
    return RunFolder(shutil.copytree(RUN, tmp_path / "stored"))


def weights(folder, which="actor"):
    arrays = under(which, folder.read_checkpoint())
    return np.concatenate([arrays[name].ravel() for name in sorted(arrays)]).tolist()


def test_a_timed_run_is_repeated_exactly_from_its_folder_and_its_steps(tmp_path):
    source = Source.open(["random", SCENARIO], {"duration": "30m"})
    first = new_run(tmp_path / "first", source, minutes=1, seed=7)
    with mock.patch("zonewise.agents.training.train.time") as clock:
        clock.monotonic.side_effect = range(0, 10**6, 25)
        steps = train(first).steps
    assert steps >= 2 * UPDATE

    outputs = shutil.ignore_patterns("checkpoint.npz", "tensorboard")
    again = RunFolder(shutil.copytree(first.path, tmp_path / "again", ignore=outputs))
    again.set_length(None, steps)
    train(again)
    for which in ("actor", "critic", "best"):
        assert weights(again, which) == weights(first, which)

    other = new_run(tmp_path / "other", source, steps=steps, seed=8)
    train(other)
    assert weights(other, "critic") != weights(first, "critic")


def test_training_sees_no_test_episode_and_draws_the_baselines_beside_the_agent(tmp_path):
    folder = new_run(tmp_path / "run", steps=UPDATE)
    with mock.patch.object(Source, "episodes", autospec=True, side_effect=Source.episodes) as draw:
        train(folder)
    assert {key.split for call in draw.mock_calls for key in call.args[1]} == {
        Split.TRAINING,
        Split.VALIDATION,
    }
    for line in ("agent", "karpenter"):
        curves = EventAccumulator(str(folder.path / "tensorboard" / line)).Reload()
        for part in ("excess", *PARTS):
            assert [point.step for point in curves.Scalars(f"validation/{part}")] == [0, UPDATE]


def assert_holds(grown, stored):
    """Each stored array is the first rows of the new network's."""
    assert stored
    for name, array in stored.items():
        rows = np.atleast_1d(array)
        np.testing.assert_equal(np.atleast_1d(grown[name])[: len(rows)], rows)


def test_a_stored_run_exports_to_a_policy_that_plays_as_its_stored_export_does(stored, tmp_path):
    zonewise.export(stored, tmp_path / "again.onnx")
    days = zonewise.evaluate(SCENARIO, {"old": POLICY, "new": tmp_path / "again.onnx"}, 2)
    old, new = (days[days.policy == name].total.tolist() for name in ("old", "new"))
    assert old == new and zonewise.load_policy(POLICY).role == "launches only"


def test_resuming_the_stored_run_restores_everything_and_goes_on(stored):
    before = stored.read_checkpoint()
    train(stored)  # it is complete, so this only loads and saves
    after = stored.read_checkpoint()
    for group in ("actor", "critic", "average"):
        assert_holds(under(group, after), under(group, before))
    # Adam numbers the weights in order: the actor's 8, then its 8 new ones, and then the critic's.
    for old in range(16):
        assert_holds(under(f"adam.{old + 8 * (old >= 8)}", after), under(f"adam.{old}", before))

    stored.set_length(None, 3 * UPDATE)
    progress = train(stored)
    assert (progress.steps, progress.updates) == (3 * UPDATE, 3)
    assert stored.read_checkpoint()["adam.0.step"] == 3 * before["adam.0.step"]


def test_a_full_disk_leaves_the_last_checkpoint(stored):
    stored.set_length(None, 2 * UPDATE)
    before = (stored.path / "checkpoint.npz").read_bytes()
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch("os.fsync", side_effect=full), pytest.raises(InputError, match="No space"):
        train(stored)
    assert (stored.path / "checkpoint.npz").read_bytes() == before
    assert train(stored).steps == 2 * UPDATE


def test_fine_tuning_starts_from_the_policys_weights(stored, tmp_path):
    tuned = new_run(tmp_path / "tuned", steps=0, seed=9, start_from=str(POLICY))
    with pytest.raises(InputError, match="made no update, since its budget is zero"):
        train(tuned)
    assert_holds(under("best", tuned.read_checkpoint()), under("best", stored.read_checkpoint()))
    with pytest.raises(InputError, match="only `pretrained` or an exported policy"):
        new_run(tmp_path / "never", start_from="karpenter")
    assert not (tmp_path / "never").exists()


def test_a_run_does_not_go_on_with_another_trace(tmp_path):
    trace = tmp_path / "demand.csv"
    trace.write_text("time,load\n2024-01-01 00:00,10\n2024-01-01 01:00,30\n")
    folder = new_run(tmp_path / "run", Source.open(SCENARIO, demand=trace), steps=0)
    assert folder.open_source(folder.read_run()).demand.load.ravel().tolist() == [10, 30]
    for change in (lambda: trace.write_text("time,load\n"), trace.unlink):
        change()
        with pytest.raises(InputError, match="has moved or changed"):
            train(folder)


def test_settings_that_would_not_fit_in_memory_are_refused(tmp_path):
    huge = read_settings(overrides=TINY | {"worlds": 1024, "twins": 64, "rolloutSteps": 4096})
    with pytest.raises(InputError, match="Lower worlds"):
        RunFolder(tmp_path / "run").create(Source.open("large-cluster", {"duration": "1h"}), huge)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


def test_a_checkpoint_is_never_unpickled(stored):
    buffer = io.BytesIO()
    np.savez(buffer, weights=np.array([Trap()]))
    (stored.path / "checkpoint.npz").write_bytes(buffer.getvalue())
    with pytest.raises(InputError, match="is damaged"):
        stored.read_checkpoint()


def test_a_damaged_checkpoint_is_refused_or_reads_the_same(stored):
    path, whole, refused = stored.path / "checkpoint.npz", stored.read_checkpoint(), 0
    data = path.read_bytes()
    for seed in range(60):
        path.write_bytes(damaged(data, random.Random(seed)))
        try:
            arrays = stored.read_checkpoint()
        except InputError:
            refused += 1
        else:
            assert arrays.keys() == whole.keys()
            assert all(np.array_equal(arrays[name], whole[name]) for name in whole)
    assert refused


def test_a_damaged_run_file_gives_a_run_or_a_message(stored):
    path, refused = stored.path / "run.yaml", 0
    text = path.read_text()
    for seed in range(200):
        path.write_text(mutate(text, random.Random(seed)), "utf-8")
        try:
            assert stored.open_source(stored.read_run()).name == "corner-shop"
        except InputError:
            refused += 1
    assert 0 < refused < 200


@pytest.mark.parametrize(
    ("key", "message"), [("version", "reads version 1"), ("featureVersion", "feature version 99")]
)
def test_a_run_of_another_version_is_refused(stored, key, message):
    path = stored.path / "run.yaml"
    lines = [line for line in path.read_text().splitlines() if not line.startswith(key)]
    path.write_text("\n".join([f"{key}: 99", *lines]))
    with pytest.raises(InputError, match=message):
        stored.read_run()
