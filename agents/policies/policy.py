"""What every policy is: a map from a batch's view to a score for each action."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zonewise.agents.advice.launches import Advice, advise, with_credit_note
from zonewise.agents.advice.retirements import advise_retirements
from zonewise.agents.policies.padding import in_words
from zonewise.envs.core.state.arrays import Sizes
from zonewise.envs.errors import InputError
from zonewise.envs.files.collector import collector_paused
from zonewise.envs.snapshot import Snapshot
from zonewise.envs.source import Source
from zonewise.envs.view import ClusterView, Scores, best_legal

ALL_MOVES, LAUNCHES, RETIREMENTS = "all moves", "launches only", "retirements only"


class Policy(ABC):
    """Subclass it and write `scores` to have your own policy evaluated and give advice."""

    role = LAUNCHES  # with any other, it is evaluated on Fleet-v0, and must retire nodes itself
    takes_burstable = False  # wherever a pool allows them, and not only where it asks for them
    padding: Sizes | None = None  # the subnets, zones and types that it needs, if it is tied to any

    @abstractmethod
    def scores(self, view: ClusterView) -> Scores:
        """(clusters, actions), higher is better. The scores of illegal actions are ignored."""

    def begin_episodes(self, clusters: int) -> None:  # noqa: B027
        """Override it to keep state: each cluster then keeps its row until all have ended."""

    @property
    def fleet(self) -> bool:
        return self.role != LAUNCHES

    @property
    def remembers(self) -> bool:
        return type(self).begin_episodes is not Policy.begin_episodes

    def fitted(self, source: Source) -> Source:
        """The same episodes, padded to the sizes that this policy needs."""
        if self.padding is None or self.padding[:3] == source.sizes[:3]:
            return source
        padded = replace(source, padding=self.padding)
        if padded.sizes[:3] != self.padding[:3]:
            raise InputError(
                f"{source.name} has {in_words(source.sizes)}, and this policy takes at most "
                f"{in_words(self.padding)}. Train it on a list of scenarios that includes this one."
            )
        return padded

    def act(self, view: ClusterView) -> NDArray[np.int64]:
        """(clusters,) the legal action with the highest score."""
        return best_legal(self.scores(view), view.legal)

    @collector_paused()
    def decide(self, snapshot: Snapshot, retire: bool = True) -> Advice:
        """The launches that this policy would make for the pending pods, and its retirements."""
        self.begin_episodes(1)
        self.fitted(Source((snapshot.scenario,)))
        snapshot = replace(snapshot, scenario=snapshot.as_now())
        advice = advise(self.scores, snapshot, self.padding, self.takes_burstable)
        if not (retire and self.fleet):
            return with_credit_note(advice)
        self.begin_episodes(1)
        retirements = advise_retirements(self.scores, snapshot, self.padding)
        return with_credit_note(replace(advice, retirements=tuple(retirements)))
