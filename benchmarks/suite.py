"""Every benchmark: its sizes, its peer and its target. The scenario is web-shop unless named."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import TypeVar

from benchmarks.exports import write_export
from benchmarks.processes import ROOT, Failed, Finished, probe, run, zonewise
from benchmarks.table import Row

Size = TypeVar("Size")
Rows = Iterator[Row]

AGENT = "pretrained"
PODS_A_NODE = 25
TINY = {"worlds": 2, "twins": 2, "rolloutSteps": 16, "batchSize": 32, "validationEpisodes": 2}


@dataclass(frozen=True)
class Options:
    quick: bool
    or_gym: str | None
    patience: float  # seconds of training, after which `learn` gives up
    scratch: Path

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    @property
    def hours(self) -> int:
        return self.size(24, 1)

    @property
    def recipe(self) -> dict[str, int]:
        return self.size({}, TINY)

    @property
    def fleets(self) -> tuple[int, int]:
        return self.size((200, 2000), (10, 20))

    @property
    def exported_fleets(self) -> tuple[int, int]:
        return self.size((150, 2000), (20, 30))


def start(o: Options) -> Rows:
    for what, limit, once in (
        ("zonewise --help", 0.5, lambda: zonewise("--help")),
        ("First step, once compiled", 2, lambda: probe("stepping.first_step")),
    ):
        runs = [once() for _ in range(o.size(3, 1))]
        seconds = median(each.seconds for each in runs)
        yield Row(what, seconds, "s", runs[0].peak_mb, f"median of {len(runs)}", at_most=limit)


def compile_(o: Options) -> Rows:
    done = probe("stepping.first_step", NUMBA_CACHE_DIR=str(o.scratch / "numba"))
    if "Compiling" not in done.stderr:
        raise Failed("the first run did not say that it was compiling")
    yield _wall_time("First step, compiling", done, "and says so", at_most=45)


def env(o: Options) -> Rows:
    yield _replay(o, "gym.make", "web-shop", 1, o.size(10, 2))._replace(at_least=4000)


def vector(o: Options) -> Rows:
    yield _replay(o, "gym.make_vec", "web-shop", o.size(16, 2))
    for clusters in o.size((64, 256), (2,)):
        yield (mixed := _replay(o, "gym.make_vec", "random", clusters))
    yield _replay(o, "Fleet-v0 make_vec", "web-shop", o.size(256, 2))
    yield _replay(o, "SB3 VecEnv", "web-shop", o.size(128, 2))
    yield (ours := _replay(o, "gym.make_vec", "web-shop", o.size(1024, 4)))
    if not o.or_gym:
        yield Row("gym.make_vec over or-gym", None, "x", detail="pass --or-gym", at_least=2)
        return
    python, script = Path(o.or_gym).absolute(), ROOT / "benchmarks/probes/vm_packing.py"
    peer = _speed("Peer: or-gym VMPacking-v0", run(python, "-I", script, o.size(20_000, 200)))
    yield peer
    yield _ratio("gym.make_vec over or-gym", ours, peer, at_least=2)
    yield _ratio("The same for the larger batch of random", mixed, peer, at_least=2)


def train(o: Options) -> Rows:
    rows = {}
    export = f"{(nodes := o.size(300, 20))}-node export"
    for name, scenario, task in (
        ("random", "random", "provisioning"),
        ("web-shop", "web-shop", "provisioning"),
        ("Fleet-v0 web-shop", "web-shop", "fleet"),
        (f"Fleet-v0 {export}", _imported(o.scratch, nodes), "fleet"),
    ):
        done = probe("training.recipe", scenario, o.hours, o.size(2, 1), o.recipe | {"task": task})
        detail = f"{done.found['sb3_steps_a_second']:,.0f} with those that wait for a twin"
        rows[name] = _speed(f"Training, {name}", done, detail)
        yield rows[name]
    on_export, on_shop = rows[f"Fleet-v0 {export}"], rows["Fleet-v0 web-shop"]
    yield _ratio("Training on the export over web-shop", on_export, on_shop, at_least=0.333)
    yield Row("Memory of training on the export", on_export.peak_mb, "MB", at_most=2000)
    stock = probe("training.cart_pole", o.size(4, 1), o.size({}, {"n_steps": 64}))
    yield (peer := _speed("Peer: SB3 PPO on CartPole", stock))
    yield _ratio("Training on web-shop over CartPole", rows["web-shop"], peer, at_least=4)


def learn(o: Options) -> Rows:
    for warm in (True, False):
        patience, recipe = o.size(o.patience, 0.1), o.recipe | {"warmStart": warm}
        done = probe("training.until_upstream_is_beaten", o.hours, patience, recipe)
        detail = "{ratio:.2f} of upstream's excess after {steps:,} steps".format(**done.found)
        row = _wall_time(
            f"Train until upstream is beaten, {'warm' if warm else 'cold'}", done, detail
        )
        if done.found["ratio"] >= 1:
            row = row._replace(figure=None, detail=f"not in {done.seconds:.0f} s: {detail}")
        yield row


def binding(o: Options) -> Rows:
    rows = []
    for nodes, repeats, target in zip(o.fleets, (50, 5), (300_000, None), strict=True):
        done = probe("scale.binding", nodes, repeats)
        what = f"Bind {done.found['pods']:,} spread pods on {nodes:,} nodes"
        rows.append(Row(what, done.found["pods_a_second"], "pods/s", done.peak_mb, at_least=target))
        yield rows[-1]
    yield _ratio("Growth in time a binding", *rows, at_most=o.fleets[1] // o.fleets[0])


def large(o: Options) -> Rows:
    for policy in ("karpenter", AGENT):
        small, big = days = [probe("scale.day", policy, nodes, o.hours) for nodes in o.fleets]
        for nodes, done, limit in zip(o.fleets, days, (None, 60), strict=True):
            detail = "{nodes:,} nodes at first; {decisions:,} decisions of {ms_a_decision:.2f} ms"
            what = f"large-cluster({nodes}), {o.hours} h, {policy}"
            yield _wall_time(what, done, detail.format(**done.found), limit)
        yield Row(f"Memory of that, {policy}", big.peak_mb, "MB", at_most=2000)
        growth = big.found["ms_a_decision"] / small.found["ms_a_decision"]
        in_nodes = round(big.found["nodes"] / small.found["nodes"], 1)
        yield Row(f"Growth in time a decision, {policy}", growth, "x", at_most=in_nodes)


def evaluate(o: Options) -> Rows:
    sizes = [("web-shop", 10, None), ("standard", 100, 120), ("large-cluster", 1, 10)]
    for scenario, episodes, limit in o.size(sizes, [("web-shop", 2, None)]):
        done = zonewise("evaluate", scenario, *_run_options(o, "evaluate", episodes), cores=2)
        detail = "every policy, two cores; memory of the largest process"
        yield _wall_time(f"evaluate {scenario}, {episodes} episodes", done, detail, limit)
    rows = []
    for nodes in o.size((100, 1000), ()):
        options = _run_options(o, "evaluate", 2)
        done = zonewise("evaluate", _imported(o.scratch, nodes), *options, cores=2)
        rows.append(_wall_time(f"evaluate an export of {nodes:,} nodes, 2 episodes", done, detail))
        yield rows[-1]
    if rows:
        yield _ratio("Growth in the time of evaluate", rows[1], rows[0], at_most=10)


def whatif(o: Options) -> Rows:
    for scenario in o.size(("stuck-scale-down", "web-shop"), ("stuck-scale-down",)):
        episodes = o.size(40, 2)
        done = zonewise("whatif", scenario, *_run_options(o, "whatif", episodes), cores=2)
        yield _wall_time(f"whatif {scenario}, {episodes} episodes", done, "two cores")


def import_(o: Options) -> Rows:
    for nodes, limit in zip(o.exported_fleets, (None, 30), strict=True):
        cluster, subnets = _export(o.scratch, nodes)
        done = zonewise(
            "import", cluster, "--subnets", subnets, "--out", cluster.with_name("s.yaml")
        )
        what = f"import {cluster.stat().st_size / 1e6:,.0f} MB of JSON"
        yield _wall_time(what, done, f"{nodes:,} nodes, {nodes * PODS_A_NODE:,} pods", limit)
    yield Row("Memory of that import", done.peak_mb, "MB", at_most=4000)


def decide(o: Options) -> Rows:
    for nodes, calls, limit in zip(
        o.exported_fleets, o.size((100, 20), (2, 2)), (5, 50), strict=True
    ):
        done = probe("scale.decide", AGENT, *_export(o.scratch, nodes), calls)
        figure = done.found["p99_ms_a_call"] / done.found["launches"]
        detail = (
            "{} calls of {p99_ms_a_call:,.1f} ms, with set-up; launches {launches}, pods {pods}"
        )
        detail = detail.format(calls, **done.found)
        what = f"decide at {nodes:,} nodes, p99"
        yield Row(what, figure, "ms/launch", done.peak_mb, detail, at_most=limit)


BENCHMARKS: dict[str, Callable[[Options], Rows]] = {
    benchmark.__name__.rstrip("_"): benchmark
    for benchmark in (
        *(start, compile_, env, vector, train, learn),
        *(binding, large, evaluate, whatif, import_, decide),
    )
}


def _replay(o: Options, interface: str, scenario: str, clusters: int, episodes: int = 1) -> Row:
    done = probe("stepping.replay", interface, scenario, clusters, episodes, o.hours)
    detail = "{days_a_second:,.1f} cluster-days/s; {resets:,} resets".format(**done.found)
    return _speed(f"{interface}, {clusters:,} x {scenario}", done, detail)


def _speed(what: str, done: Finished, detail: str = "") -> Row:
    return Row(what, done.found["steps_a_second"], "steps/s", done.peak_mb, detail)


def _wall_time(what: str, done: Finished, detail: str, at_most: float | None = None) -> Row:
    """Of the whole process, from Python's start to its exit."""
    return Row(what, done.seconds, "s", done.peak_mb, detail, at_most=at_most)


def _ratio(
    what: str, top: Row, bottom: Row, at_least: float | None = None, at_most: float | None = None
) -> Row:
    assert top.figure and bottom.figure
    return Row(what, top.figure / bottom.figure, "x", at_least=at_least, at_most=at_most)


def _run_options(o: Options, folder: str, episodes: int) -> list[object]:
    shorter = o.size([], ["--set", "duration=1h"])
    return ["--episodes", episodes, *shorter, "--out", o.scratch / folder, "--force"]


def _imported(scratch: Path, nodes: int) -> Path:
    """A scenario like a user's: many small workloads, and pools open to the whole catalogue."""
    folder = scratch / f"imported-{nodes}"
    sizes = ("--nodes", nodes, "--workloads", nodes * 4 // 3, "--pods", nodes * 50 // 3)
    run(sys.executable, "-m", "benchmarks.make_export", folder, *sizes, "--seed", 900)
    cluster, subnets, scenario = (
        folder / name for name in ("cluster.json", "subnets.json", "s.yaml")
    )
    zonewise("import", cluster, "--subnets", subnets, "--out", scenario)
    return scenario


@cache
def _export(scratch: Path, nodes: int) -> tuple[Path, Path]:
    return write_export(scratch / f"export-{nodes}", nodes, nodes * PODS_A_NODE)
