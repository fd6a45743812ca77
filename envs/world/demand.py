"""Wanted replicas over an episode: daily cycles, noise, bursts, batch jobs or a trace."""

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.blueprint import Blueprint
from zonewise.envs.scenario.workloads import Autoscaling
from zonewise.envs.traces.series import DemandTrace

DAY = 86400
NOISE_SECONDS = 600  # between independent draws of the noise
PEAK_JITTER_SECONDS = 3600
BLEND_SECONDS = 3600  # from the replicas of a listed start to the modelled load

Load = NDArray[np.float32]  # (workloads, ticks), as a multiple of `replicas`


def draw_demand(
    plan: Blueprint, rng: np.random.Generator, trace: DemandTrace | None = None
) -> NDArray[np.int32]:
    """(ticks, workloads) replicas."""
    scenario = plan.scenario
    wanted = np.zeros((plan.sizes.workloads, scenario.ticks), np.float32)
    for row, workload in zip(wanted, plan.workloads, strict=False):
        row[:] = workload.replicas
        for rescale in sorted(workload.schedule, key=lambda rescale: rescale.at):
            row[scenario.in_ticks(rescale.at) :] = rescale.replicas

    scaled = [w for w, workload in enumerate(plan.workloads) if workload.autoscaling]
    scalers = [workload.autoscaling for workload in plan.workloads if workload.autoscaling]
    if scalers:
        seconds = np.arange(scenario.ticks, dtype=np.float32) * scenario.tick
        if trace:
            load = _window(trace, scenario.ticks, scenario.tick, rng)[_columns(plan, trace)]
        else:
            load = _modelled(scalers, seconds, scenario.tick, rng)
        if not scenario.starts_warm and scenario.nodes:
            load += (1 - load[:, :1]) * np.maximum(0, 1 - seconds / BLEND_SECONDS)
        first, desired = wanted[:, 0].copy(), np.ceil(wanted[scaled] * load - 1e-3)
        delays = np.array([scenario.in_ticks(scaler.scale_down_delay) for scaler in scalers])
        for delay in set(delays.tolist()):
            desired[delays == delay] = _trailing_max(desired[delays == delay], 1 + delay)
        bounds = np.array([(s.min_replicas, s.max_replicas) for s in scalers], np.float32)
        wanted[scaled] = desired.clip(bounds[:, :1], bounds[:, 1:], out=desired)
        if not scenario.starts_warm and scenario.nodes:
            wanted[:, 0] = first

    for row, workload in zip(wanted, plan.workloads, strict=False):
        if batch := workload.batch:
            starts = arrivals(batch.jobs_per_day, scenario.ticks, scenario.tick, rng)
            lengths = batch.duration / scenario.tick * rng.lognormal(0, 0.3, len(starts))
            for start, length in zip(starts, lengths, strict=True):
                row[start : start + max(1, round(length))] += batch.parallelism
    return wanted.T.astype(np.int32, order="C")


def arrivals(per_day: float, ticks: int, tick: int, rng: np.random.Generator) -> list[int]:
    """The ticks of a Poisson process."""
    count = rng.poisson(per_day * ticks * tick / DAY)
    return [int(share * ticks) for share in rng.random(count).tolist()] if count else []


def _modelled(
    scalers: list[Autoscaling], seconds: NDArray[np.float32], tick: int, rng: np.random.Generator
) -> Load:
    rows = [(np.log(s.daily_swing) / 2, 3600 * s.peak_hour, s.noise) for s in scalers]
    amplitude, peak, noise = np.array(rows, np.float32).T[:, :, None]
    peak += rng.uniform(-PEAK_JITTER_SECONDS, PEAK_JITTER_SECONDS)
    log_load = amplitude * np.cos((seconds - peak) * np.float32(2 * np.pi / DAY))
    log_load -= amplitude**2 / 4 - amplitude**4 / 64 * (amplitude < 2)  # so that the mean is 1

    # Half of the noise's variance is shared, as the services of one site rise and fall together.
    knot = np.floor(seconds / NOISE_SECONDS)
    between = seconds / NOISE_SECONDS - knot
    knots = rng.standard_normal((len(scalers) + 1, int(knot[-1]) + 2), np.float32)
    knots = (knots[1:] + knots[0]) * noise * np.float32(np.sqrt(0.5))
    ticks = np.bincount(knot.astype(np.intp))  # after each knot
    log_load += knots[:, :-1].repeat(ticks, axis=1) + np.diff(knots).repeat(ticks, axis=1) * between

    load: Load = np.exp(log_load)
    for row, scaler in zip(load, scalers, strict=True):
        for start in arrivals(scaler.bursts_per_day, len(seconds), tick, rng):
            row[start : start + max(1, scaler.burst_duration // tick)] *= scaler.burst_size
    return load


def _window(trace: DemandTrace, ticks: int, tick: int, rng: np.random.Generator) -> Load:
    """(columns, ticks): a window of the trace over its own mean. A short trace wraps around."""
    samples = len(trace.load)
    span = ticks * tick / trace.step_seconds
    first = rng.integers(max(samples - int(np.ceil(span)), 0) + 1 if span < samples else samples)
    recorded = trace.load[(first + np.arange(int(span) + 1)) % samples]
    # Each tick takes the mean of the samples that it overlaps.
    totals = np.vstack([np.zeros(recorded.shape[1]), recorded.cumsum(axis=0)])
    edges = np.linspace(0, span, ticks + 1)
    load = np.diff([np.interp(edges, np.arange(len(totals)), total) for total in totals.T])
    mean = load.mean(axis=1, keepdims=True)
    return np.asarray(load / np.where(mean > 0, mean, 1), np.float32)


def _columns(plan: Blueprint, trace: DemandTrace) -> list[int]:
    """Autoscaled workloads take the trace's columns in turn, in the scenario's order."""
    order = {w.name: i for i, w in enumerate(w for w in plan.scenario.workloads if w.autoscaling)}
    return [order[w.name] % len(trace.columns) for w in plan.workloads if w.autoscaling]


def _trailing_max(values: NDArray[np.float32], window: int) -> NDArray[np.float32]:
    """The HPA's scale-down stabilisation: the highest recommendation of the last ticks."""
    covered = 1
    while covered < min(window, values.shape[1]):
        shift = min(covered, window - covered)
        values[:, shift:] = np.maximum(values[:, shift:], values[:, :-shift])
        covered += shift
    return values
