"""Trying changes to the weights of the terms on whole episodes: what both searches share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zonewise.agents.policies import terms
from zonewise.agents.policies.heuristic import Weights, linear_scores
from zonewise.agents.policies.on_features import Legal
from zonewise.agents.policies.rollout import endings, log_excess
from zonewise.agents.training.settings import Settings
from zonewise.envs.core.state.codes import REVIEW
from zonewise.envs.observation import Observation, observe
from zonewise.envs.scoring.measures import measure
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.view import Scores, best_legal
from zonewise.envs.world.episode import Episode

Reals = NDArray[np.float64]
Scorer = Callable[[Observation, Legal, Weights], Scores]  # with (clusters, terms) changes

# How far a step of 1 along any of the `directions` moves a score, at a typical decision.
RANK_STEP, GATE_STEP = 0.045, 0.2
LONGEST_STEP = 0.6  # in a weight, for the terms that hardly ever vary
NEAR = 1.0  # moves that score within this of waiting
CONTENDERS = 0.15  # launches that score within about this of the best
OUTLIER = 0.3  # in log excess. One subnet that runs dry would otherwise decide an update.
SHARES = np.array([1, 0.3, 0.3])  # how much the ranking counts at each kind of decision


class Trials(NamedTuple):
    log_excess: Reals  # (worlds, changes)
    pools: Reals  # (worlds, features) those of the pool and its outlook, as a mean over the reviews
    steps: int


def try_changes(
    score: Scorer, worlds: Sequence[Episode], changes: Weights, settings: Settings
) -> Trials:
    """Play each world once with each of its (worlds, changes, terms) added to the weights."""
    copies, added = changes.shape[1], changes.reshape(-1, changes.shape[2])
    sums, reviews = np.zeros((len(added), len(terms.OF_POOL))), np.zeros(len(added))

    def act(simulator: Simulator, running: NDArray[np.intp]) -> NDArray[np.int64]:
        seen, legal = observe(simulator.view), simulator.view.legal
        reviewing = simulator.state.clock["stage"] == REVIEW
        sums[running[reviewing]] += terms.of_pool(np, seen)[reviewing]
        reviews[running] += reviewing
        return best_legal(score(seen, legal, added[running]), legal)

    excess, steps = np.zeros(len(added)), 0
    episodes = [world for world in worlds for _ in range(copies)]
    for index, simulator, b in endings(act, episodes, settings.fleet):
        excess[index] = log_excess(measure(simulator, b), settings.surcharges)
        steps += int(simulator.state.clock["decisions"][b])
    pools = (
        sums.reshape(len(worlds), copies, -1).sum(1)
        / np.maximum(reviews.reshape(-1, copies).sum(1), 1)[:, None]
    )
    return Trials(excess.reshape(-1, copies), pools, steps)


def directions(weights: Weights, worlds: Sequence[Episode], basis: Weights, fleet: bool) -> Weights:
    """(changes, terms) that each sway decisions as much, and each in a way of its own.

    Many terms rise and fall together, as all measures of size do. Noise on each weight alone
    would shake their sum and hardly explore their differences. Each change mixes its row of
    `basis` only with those before it.
    """
    rng, count = np.random.default_rng(0), terms.FIRST_MOVE
    near = [np.zeros((1, len(terms.TERMS) - count))]
    moments, decisions = np.zeros((len(SHARES), count, count)), np.zeros(len(SHARES))
    same_gate = terms.TO_GATES @ terms.TO_GATES.T

    def act(simulator: Simulator, running: NDArray[np.intp]) -> NDArray[np.int64]:
        seen, legal = observe(simulator.view), simulator.view.legal
        launches, _, moves = terms.stages(np, seen, legal, weights)
        if fleet:
            near.append(terms.move_values(seen, *np.nonzero(abs(moves) < NEAR)) / GATE_STEP)
        drawn = (launches + rng.gumbel(0, CONTENDERS, (2, *launches.shape))).argmax(axis=2)
        one, other = (terms.values(np, seen, launch) for launch in drawn)
        for kind, share in enumerate(SHARES):
            rows = simulator.state.clock["stage"] == kind
            gates, ranks = one[rows] / GATE_STEP, (one - other)[rows] * ~terms.IS_GATE / RANK_STEP
            moments[kind] += gates.T @ gates * same_gate + share / 2 * ranks.T @ ranks
            decisions[kind] += rows.sum()
        return best_legal(linear_scores(seen, legal, weights), legal)

    list(endings(act, worlds, fleet))
    of_launches, of_moves = basis[:, :count], np.vstack(near) @ basis[:, count:].T
    sway = of_launches @ np.tensordot(1 / np.maximum(decisions, 1), moments, 1) @ of_launches.T
    sway += of_moves.T @ of_moves / len(of_moves)
    root = np.linalg.cholesky(sway + np.eye(len(basis)) / LONGEST_STEP**2)
    matters = sway.diagonal() > 1e-6  # or the terms of the other task would drift with the noise
    return np.asarray(np.linalg.solve(root, basis) * matters[:, None], np.float32)
