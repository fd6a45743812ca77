"""What an operator could know at each cluster's decision. Every policy reads this alone."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zonewise.envs.building.configuration import Configuration
from zonewise.envs.core.state.arrays import State, Table
from zonewise.envs.core.state.codes import FIT_PLANES, SPOT
from zonewise.envs.world.keyed_random import mix

Scores = NDArray[np.floating[Any]]  # (clusters, actions)
Each = NDArray[Any] | float
LAST_RESORT = -1e11  # a launch that scores less is never advised, even as an alternative


def best_legal(scores: Scores, legal: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.asarray(np.where(legal, scores, -np.inf).argmax(axis=1))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def _rows(table: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(table.view(np.float32).reshape(*table.shape, table.itemsize // 4))


def _columns(table: NDArray[Any], names: Sequence[str] | None = None) -> SimpleNamespace:
    return SimpleNamespace(**{n: _read_only(table[n]) for n in names or table.dtype.names or ()})


class Sight(NamedTuple):
    """A view's numbers as whole arrays of the state, for compiled code. Rows repeat the records."""

    pool: Table
    zones: Table
    subnets: Table
    options: Table
    fit: NDArray[np.float32]
    nodes: NDArray[np.int32]
    legal: NDArray[np.bool_]
    pool_rows: NDArray[np.float32]
    zone_rows: NDArray[np.float32]
    subnet_rows: NDArray[np.float32]
    move_rows: NDArray[np.float32]


class ClusterView:
    """Read-only arrays in raw units, which follow the simulator as it steps.

    It holds no true reclaim rates, nothing of the future and not the time left. An option is
    `2 * type + capacity type`, spot first, and a launch is the action `subnet * options + option`.
    On Fleet-v0 the moves follow, from `first_move` on.

    Attributes:
        legal: (clusters, actions). The last action, waiting, is always legal.
        pool: each (clusters,), about the pool being decided. See `core.state.seen.SITUATION`.
        zones: each (clusters, zones). See `core.state.seen.ZONE_SITUATION`.
        subnets: each (clusters, subnets). See `core.state.seen.SUBNET_SITUATION`.
        offerings: each (clusters, zones, options). See `core.state.codes.FIT_PLANES`.
        moves: each (clusters, moves), valid where `legal_moves`. See `core.state.seen.MOVE`.
        ledger: each (clusters, zones, options): `nodes`, `refusals`, `refused_at` in ticks, and
            the unused places that are `reserved`.
        options: each (clusters, options). See `core.state.records.OPTION`.
        subnet_zone: (clusters, subnets), the index of each subnet's zone.
        subnet_refused_at: (clusters, subnets), the tick of its last refusal for lack of addresses.
        tick, tick_seconds, pool_index, expander: (clusters,).
        is_spot: (options,).
        planned_by: from an autoscaler's name to its (clusters, subnets, options) scores.
    """

    def __init__(
        self,
        state: State,
        plans: Callable[[], list[Configuration]],
        planned_by: Callable[[str], NDArray[np.float64]],
    ) -> None:
        clusters, zones, options = state.offerings.shape
        self._plans, self._clock = plans, _columns(state.clock, ("key", "decisions"))
        self.planned_by = planned_by
        self._first_zone_row = zones * np.arange(clusters)[:, None]
        self.legal = _read_only(state.legal)
        self.pool = _columns(state.situation)
        self.zones = _columns(state.zone_situation)
        self.subnets = _columns(state.subnet_situation)
        planes = map(_read_only, state.fit.swapaxes(0, 1))
        self.offerings = SimpleNamespace(**dict(zip(FIT_PLANES, planes, strict=True)))
        self.moves = _columns(state.moves)
        self.ledger = _columns(state.offerings, ("refusals", "reserved", "refused_at"))
        self.ledger.nodes = _read_only(state.offering_nodes)
        self.options = _columns(state.options)
        self.expander = _read_only(state.settings["expander"])
        self.subnet_zone = _read_only(state.subnets["zone"])
        self.subnet_refused_at = _read_only(state.subnets["refused_at"])
        self.tick = _read_only(state.clock["tick"])
        self.tick_seconds = _read_only(state.settings["tick_seconds"])
        self.pool_index = _read_only(state.clock["pool"])
        self.is_spot = np.arange(options) % 2 == SPOT
        self.wait_action = state.legal.shape[1] - 1
        rows = map(
            _rows, (state.situation, state.zone_situation, state.subnet_situation, state.moves)
        )
        whole = state.situation, state.zone_situation, state.subnets, state.options, state.fit
        self.sight = Sight(*map(_read_only, (*whole, state.offering_nodes, state.legal, *rows)))
        self.first_move = self.wait_action - state.moves.shape[1]
        self.legal_launches = self.legal[:, : self.first_move].reshape(clusters, -1, options)
        self.legal_moves = self.legal[:, self.first_move : -1]

    def __len__(self) -> int:
        return len(self.legal)

    @property
    def plans(self) -> list[Configuration]:
        """Each cluster's configuration, and the names behind the axes."""
        return self._plans()

    def by_subnet(self, by_zone: NDArray[Any]) -> NDArray[Any]:
        """(clusters, zones, ...) to (clusters, subnets, ...)."""
        rows = by_zone.reshape(-1, *by_zone.shape[2:])
        return np.asarray(rows.take(self._first_zone_row + np.maximum(self.subnet_zone, 0), axis=0))

    def scores(self, launches: NDArray[Any], wait: Each, moves: Each = -np.inf) -> Scores:
        """Join (clusters, subnets, options), (clusters,) and (clusters, moves) into one array."""
        scores = np.empty(self.legal.shape, launches.dtype)
        scores[:, : self.first_move] = launches.reshape(len(self), -1)
        scores[:, self.first_move : -1], scores[:, -1] = moves, wait
        return scores

    def lots(self, per_tick: bool = False) -> NDArray[np.uint64]:
        """(clusters,) keys for `keyed_random`, set by the episode and the decision or tick."""
        return mix(self._clock.key, self.tick if per_tick else self._clock.decisions)
