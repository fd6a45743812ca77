"""A batch of clusters. The envs, evaluation and `decide` are all thin layers on this."""

import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba.core import event
from numpy.typing import ArrayLike, NDArray

from zonewise.envs.building.blueprint import Blueprint
from zonewise.envs.building.configuration import Configuration
from zonewise.envs.core import engine
from zonewise.envs.core.state.arrays import Sizes, State, allocate
from zonewise.envs.core.state.codes import ENDED, PARTS, WARMING
from zonewise.envs.core.state.prefetch import look_ahead
from zonewise.envs.files.collector import collector_paused
from zonewise.envs.planners.claim_book import ClaimBook
from zonewise.envs.view import ClusterView
from zonewise.envs.world.episode import Episode

_MIN_SPARE_SLOTS = 126  # growing copies the whole batch, and unused slots cost no time
_NOT_KEPT = (
    "on every run, since neither zonewise's folder nor your home folder can be written to. "
    "To keep the result, set NUMBA_CACHE_DIR to a folder that can."
)
_CONFIGURATIONS: WeakKeyDictionary[Blueprint, Configuration] = WeakKeyDictionary()


class Simulator:
    """Each cluster waits at its own next decision, so their clocks differ.

    Args:
        episodes: one for each cluster, drawn from one `Source`.
        fleet: offer moves that retire nodes, in place of the autoscaler's consolidation.
        takes_burstable: offer burstable types wherever a pool allows them, as to an autoscaler.
    """

    _takes_burstable = False  # in a copy, which keeps its clusters' own flags

    @collector_paused()  # the first one loads Numba's registries, which are many objects
    def __init__(
        self, episodes: Sequence[Episode], fleet: bool = False, takes_burstable: bool = False
    ) -> None:
        self.episodes, self._takes_burstable = list(episodes), takes_burstable
        self.sizes, self._book = self.episodes[0].plan.sizes.for_task(fleet), ClaimBook()
        self._adopt(allocate(self.sizes, (len(episodes),)))
        self.load(dict(enumerate(episodes)))

    def __len__(self) -> int:
        return len(self.episodes)

    def __getstate__(self) -> tuple[list[Episode], Sizes, list[NDArray[np.uint8]], ClaimBook]:
        """All else is a view of the state or an address in it, which a copy must remake."""
        return self.episodes, self.sizes, self._bytes, self._book.only(slice(None))

    def __setstate__(
        self, saved: tuple[list[Episode], Sizes, list[NDArray[np.uint8]], ClaimBook]
    ) -> None:
        episodes, self.sizes, arrays, self._book = saved
        self.episodes = list(episodes)
        self._adopt(allocate(self.sizes, (len(self),)))
        for new, old in zip(self._bytes, arrays, strict=True):
            new[:] = old

    @property
    def ended(self) -> NDArray[np.bool_]:
        return np.asarray(self._stage == ENDED)

    @property
    def costs(self) -> NDArray[np.float64]:
        """(clusters, parts) USD so far, in the order of `codes.PARTS`."""
        return np.array(self._costs)

    @property
    def seconds(self) -> NDArray[np.int64]:
        """(clusters,) simulated time so far."""
        return np.asarray(self._tick * self._tick_seconds)

    def load(self, episodes: Mapping[int, Episode]) -> None:
        """Start new episodes in some clusters, and run each to its first decision."""
        needed = self.sizes
        for episode in episodes.values():
            ticks, hours, events = map(len, (episode.wanted, episode.spot_price, episode.events))
            needed = needed.covering(
                episode.plan.sizes._replace(ticks=ticks, hours=hours, events=events)
            )
        if needed[:3] != self.sizes[:3]:
            raise ValueError("The episodes of a batch must have the same subnets, zones and types.")
        self._grow(needed)
        like = self.state.clock["like"].copy()
        same_plans = len(episodes) < len(self) and all(
            episode.plan is self.episodes[b].plan for b, episode in episodes.items()
        )
        alike: dict[Blueprint, list[int]] = {}
        for b, episode in episodes.items():
            alike.setdefault(episode.plan, []).append(b)
        for plan, clusters in alike.items():
            rows = np.array(clusters)
            for batch, raw, start in zip(
                _arrays(self.state), self._bytes, _arrays(plan.state), strict=True
            ):
                raw[rows] = 0
                _copy_into(batch, start, rows)
            if self._takes_burstable:  # the core is spared the test where it would change nothing
                self.state.clock["takes_burstable"][rows] = plan.state.templates["shunned"].any()
        for b, episode in episodes.items():
            self._set_world(b, episode, episode.seed)
            self.state.clock["key"][b] = episode.seed
        if same_plans:
            self.state.clock["like"] = like
        else:
            self._note_likeness()
        self._advance(self._hold)
        while (self._stage == WARMING).any():
            self._advance(self._hold)

    def change_future(self, b: int, episode: Episode, seed: int) -> None:
        """Go on in an episode that is the same as cluster `b`'s up to its present tick."""
        self._grow(self.sizes.covering(self.sizes._replace(events=len(episode.events))))
        self._set_world(b, episode, episode.seed + 1 + seed)
        self.state.clock["quiet_until"][b] = 0  # the next event may now come sooner

    def step(self, actions: ArrayLike) -> None:
        """Take one action in each cluster that has not ended. `engine.HOLD` takes none."""
        chosen = np.ascontiguousarray(actions, np.int64)
        if chosen.shape != self._hold.shape:
            raise ValueError(f"Expected {len(self)} actions, and got the shape {chosen.shape}.")
        self._advance(chosen)

    def keep(self, clusters: NDArray[np.bool_]) -> None:
        """Drop all other clusters from the batch."""
        kept = [rows[clusters] for rows in self._bytes]
        episodes = list(compress(self.episodes, clusters))
        self.__setstate__((episodes, self.sizes, kept, self._book.only(clusters)))
        self._note_likeness()

    def _set_world(self, b: int, episode: Episode, tie_seed: int) -> None:
        self.episodes[b] = episode
        for name in ("wanted", "spot_price", "spot_risk", "events"):
            _copy_into(getattr(self.state, name), getattr(episode, name), b)
        self.state.clock["random"][b] = 1 + tie_seed % 2147483646

    def _note_likeness(self) -> None:
        """Point each cluster at the one whose `state.FIXED` arrays it reads."""
        first: dict[Blueprint, int] = {}
        like = [first.setdefault(episode.plan, b) for b, episode in enumerate(self.episodes)]
        self.state.clock["like"] = like

    def _advance(self, actions: NDArray[np.int64]) -> None:
        slots = engine.advance(self.state, self._ahead, actions)
        if slots == engine.BAD_ACTION:
            raise ValueError(f"Actions must be from 0 to {self.view.wait_action}.")
        if slots + 1 >= self.sizes.nodes:
            self._grow(self.sizes._replace(nodes=slots + max(slots // 2, _MIN_SPARE_SLOTS)))

    def _grow(self, sizes: Sizes) -> None:
        if sizes != self.sizes:
            if sizes.events > self.sizes.events:
                sizes = sizes._replace(events=2 * sizes.events)
            grown = allocate(sizes, (len(self),))
            for new, old in zip(_arrays(grown), _arrays(self.state), strict=True):
                _copy_into(new, old)
            self.sizes = sizes
            self._adopt(grown)

    def _adopt(self, state: State) -> None:
        self.state, self._ahead = state, look_ahead(state)
        self._hold = np.full(len(self), engine.HOLD)
        episodes, book = self.episodes, self._book
        self.view = ClusterView(
            state,
            plans=lambda: [_configuration(each.plan) for each in episodes],
            planned_by=lambda autoscaler: book.scores(state, autoscaler),
        )
        self._bytes = [array.reshape(len(self), array[0].size).view(np.uint8) for array in state]
        self._stage, self._tick = state.clock["stage"], state.clock["tick"]
        self._tick_seconds = state.settings["tick_seconds"]
        self._costs = state.meters.view(np.float64).reshape(len(self), -1)[:, : len(PARTS)]


def _configuration(plan: Blueprint) -> Configuration:
    if plan not in _CONFIGURATIONS:
        _CONFIGURATIONS[plan] = Configuration.of(plan)
    return _CONFIGURATIONS[plan]


def _arrays(state: State) -> Sequence[NDArray[Any]]:
    return state


def _copy_into(larger: NDArray[np.generic], array: NDArray[np.generic], *clusters: Any) -> None:
    # As raw bytes, since NumPy copies padded records field by field.
    raw = f"V{array.itemsize}" if array.dtype.names else array.dtype
    corner: Any = (*clusters, *map(slice, array.shape))
    larger.view(raw)[corner] = array.view(raw)


class _CompileNotice(event.Listener):
    def on_start(self, event: event.Event) -> None:
        kept_in = event.data["dispatcher"].stats.cache_path
        if event.data["dispatcher"] is engine.advance:
            logging.getLogger("zonewise").warning(
                "Compiling the simulator. This takes about a minute, "
                + ("on the first run only." if kept_in else _NOT_KEPT)
            )

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]
