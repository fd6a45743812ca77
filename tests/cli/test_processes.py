"""Commands beside each other, killed, piped and read-only."""

import os
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import yaml
from filelock import FileLock

from tests.evaluation.cases import SMALL, zonewise
from zonewise.agents.policies.baselines import Karpenter
from zonewise.cli import terminal
from zonewise.envs.core import engine
from zonewise.envs.files.outputs import LOCK
from zonewise.envs.source import Source
from zonewise.envs.stepping import simulator
from zonewise.evaluation import counters
from zonewise.evaluation.paired import play_paired

SLOW_POLICY = """
import pathlib, os, time, zonewise
class Slow(zonewise.Policy):
    def scores(self, view):
        pathlib.Path(f"{os.getpid()}.began").touch()
        time.sleep(60)
Other = Slow
"""


def saved(folder, **keys):
    (folder / "small.yaml").write_text(yaml.safe_dump(SMALL | keys))
    return folder / "small.yaml"


def soon(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize(
    "command", ["evaluate web-shop --force", "whatif web-shop", "train --resume", "sweep x.yaml"]
)
def test_a_second_command_into_one_folder_is_refused(tmp_path, command):
    with FileLock(tmp_path / LOCK):
        done = zonewise(*command.split(), "--out", tmp_path)
    assert done.status == 2 and "Another command is writing" in done.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / LOCK]


def test_a_second_recording_into_one_file_is_refused(tmp_path):
    with FileLock(tmp_path / f".day.yaml{LOCK}"):
        # Should the lock let it by, this interval stops it before it looks for a cluster.
        done = zonewise("control", "--review-every", "0s", "--record", tmp_path / "day.yaml")
    assert done.status == 2 and "choose another --record" in done.stderr


def test_a_folder_is_refused_where_a_file_is_to_be_written(tmp_path):
    assert "is not a file" in zonewise("import", "x.json", "--out", tmp_path.anchor).stderr


def test_a_command_that_fails_leaves_no_folder(tmp_path):
    assert zonewise("evaluate", "no-such", "--out", tmp_path / "a" / "b").status == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(psutil.cpu_count() < 2, reason="one core runs no workers")
def test_a_killed_run_takes_its_workers_and_its_lock_with_it(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_POLICY)
    command = ["evaluate", saved(tmp_path), "--episodes", "1", "--out", tmp_path / "out"]
    slow = ["--policy", "slow:Slow", "--policy", "slow:Other", "--jobs", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "zonewise", *command, *slow],
        cwd=tmp_path,
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"},
        stderr=subprocess.DEVNULL,
    ) as run:
        try:
            assert soon(lambda: len(list(tmp_path.glob("*.began"))) == 2)
            children = psutil.Process(run.pid).children(recursive=True)
            assert "Another command is writing" in zonewise(*command).stderr
        finally:
            run.kill()

    def lives(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(children) >= 2 and soon(lambda: not any(map(lives, children)), 20)
    FileLock(tmp_path / "out" / LOCK, blocking=False).acquire()


@pytest.mark.parametrize("jobs", [1, 2])
def test_progress_moves_within_an_episode(monkeypatch, jobs):
    class Dawdling(Karpenter):
        def scores(self, view):
            time.sleep(0.01)
            return super().scores(view)

    monkeypatch.setattr(counters, "POLL_SECONDS", 0.005)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    steps, source = [], Source.open("web-shop", {"duration": "6h"})
    play_paired({"shop": source}, {"a": Dawdling(), "b": Dawdling()}, 1, 0, jobs, steps.append)
    assert sum(steps) == pytest.approx(2)
    assert min(steps) >= 0 and sum(0 < step < 0.5 for step in steps) >= 4


def test_piped_progress_comes_as_lines(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "LINE_SECONDS", 0.01)
    with terminal.progress_bars() as bars:
        bars.add_task("Simulating", total=8, completed=2)
        printed = []
        assert soon(lambda: printed.append(capsys.readouterr().err) or any(printed))
    assert "Simulating: 25% after" in "".join(printed)


@pytest.mark.parametrize(("folder", "words"), [(None, "NUMBA_CACHE_DIR"), ("x", "first run only")])
def test_compiling_says_whether_its_result_is_kept(monkeypatch, caplog, folder, words):
    core = SimpleNamespace(stats=SimpleNamespace(cache_path=folder))
    monkeypatch.setattr(engine, "advance", core)
    simulator._CompileNotice().on_start(SimpleNamespace(data={"dispatcher": core}))
    assert words in caplog.text


def test_control_characters_in_names_are_spelled_out_everywhere(tmp_path):
    path, out = saved(tmp_path, name="a\x1b[2J\x07\u202eb"), tmp_path / "out"
    done = zonewise("evaluate", path, "--policy", "karpenter", "--episodes", 1, "--out", out)
    texts = [done.stdout, *(file.read_text(encoding="utf-8") for file in out.iterdir())]
    assert len(texts) == 4 and not re.search("[\x1b\x07\u202e]", "".join(texts))
    for name in ("episodes.csv", "report.html"):
        assert r"a\x1b[2J\x07\u202eb" in (out / name).read_text(encoding="utf-8")
