"""An episode's result: the objective's parts in dollars, and measures in an operator's units."""

from weakref import WeakKeyDictionary

import numpy as np

from zonewise.envs.core.state.codes import BLOCKERS, PARTS, STARVED, WAIT_REASONS
from zonewise.envs.scoring.capacity import Reals
from zonewise.envs.scoring.floor import floor_parts
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.world.episode import Episode

_COUNTS = (
    "evictions",
    "launches",
    "refused_launches",
    "unused_launches",
    "reclaimed_nodes",
    "worst_event_replicas",
    "cross_zone_gb",
)
_FLOORS: WeakKeyDictionary[Episode, tuple[Reals, Reals]] = WeakKeyDictionary()


def floor_so_far(episode: Episode) -> Reals:
    """(ticks + 1,) USD before each tick."""
    return _floors(episode)[0]


def _floors(episode: Episode) -> tuple[Reals, Reals]:
    """That, and the (ticks,) growth of `bill_floor`. They are worked out once for an episode."""
    if episode not in _FLOORS:
        parts = floor_parts(episode)
        billed = parts.staying_nodes + parts.pods + parts.never_running + parts.traffic
        so_far = np.concatenate([[0.0], (billed + parts.balance + parts.moving).cumsum()])
        _FLOORS[episode] = so_far, billed
    return _FLOORS[episode]


def measure(simulator: Simulator, b: int = 0) -> dict[str, float]:
    """Cluster `b` so far. docs/environment.md defines each measure; NaN means "does not apply"."""
    state = simulator.state
    meters, tick = state.meters[b], state.clock["tick"][b]
    minutes = state.settings["tick_seconds"][b] / 60
    parts = {part: meters[part] for part in PARTS}

    # Replicas that still wait count with their age so far.
    waits = state.waits[b].copy()
    cohorts = state.cohorts[b]
    waiting = cohorts[np.arange(cohorts.shape[1]) < state.workloads["cohorts"][b, :, None]]
    np.add.at(waits, tick - waiting["since"], waiting["count"])
    p50, p99 = np.searchsorted(waits.cumsum(), np.array([0.5, 0.99]) * waits.sum()) * minutes

    def share(part: str, whole: str) -> float:
        return float(meters[part] / meters[whole]) if meters[whole] else np.nan

    floor, billed = _floors(simulator.episodes[b])
    measures = {
        "total": sum(parts.values()),
        "floor": floor[tick],
        **parts,
        "bill_floor": billed[:tick].sum(),
        "p50_minutes_to_running": p50,
        "p99_minutes_to_running": p99,
        "waiting_pod_minutes": meters["waited"].sum() * minutes,
        "starved_pod_minutes": meters["waited"][STARVED] * minutes,
        **{name: meters[name] for name in _COUNTS},
        "fullest_zone_share": share("fullest_zone_share", "ticks_with_nodes"),
        "largest_spot_pool_share": share("largest_spot_pool_share", "ticks_with_nodes"),
        "utilisation": share("requested_cpu", "allocatable_cpu"),
        "hints_on_share": share("hinted", "hintable"),
        "single_zone_share": share("single_zone", "replicated"),
        "skew_from_scale_in_share": share("scale_in_surplus", "surplus"),
        **{f"waited_{r}": n * minutes for r, n in zip(WAIT_REASONS, meters["waited"], strict=True)},
        **{f"stayed_{r}": n * minutes for r, n in zip(BLOCKERS, meters["stayed"], strict=True)},
    }
    return {name: float(value) for name, value in measures.items()}
