"""Training settings. The shipped recipe is configs/training.yaml."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from zonewise.agents.policies.registry import IMPORT_PATH
from zonewise.agents.policies.rollout import cluster_bytes
from zonewise.configs import CONFIGS
from zonewise.envs.files.documents import read_yaml
from zonewise.envs.observation import observation_shapes
from zonewise.envs.scenario.base import Section
from zonewise.envs.scenario.load import Overrides, validate_typed, with_overrides
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.source import Source
from zonewise.envs.world.episode import EpisodeKey, Split

ROLLOUT_BYTES = 2**30
CLUSTER_BYTES = 2**29
VALIDATION_EFFORT = 10**6  # episodes times pods times types
FEWEST_VALIDATION_EPISODES = 20  # or luck would choose the policy that is kept
SLOW_VALIDATION = 10**7  # episodes times ticks times workloads: about half a minute
MOST = 100_000  # of any count
SCRATCH = "scratch"

Positive = Annotated[float, Field(gt=0)]
Surcharge = Annotated[float, Field(gt=-1)]  # USD for each unit of a measure
Several = Annotated[int, Field(ge=1, le=MOST)]


class Settings(Section):
    task: Literal["fleet", "provisioning"] = "provisioning"  # for a run.yaml that names none
    method: Literal["ppo", "search"]
    worlds: Annotated[int, Field(ge=1, le=1024)]
    twins: Annotated[int, Field(ge=1, le=64)]
    rollout_steps: Annotated[int, Field(ge=2, le=4096)]
    batch_size: Annotated[int, Field(ge=2)]
    epochs: Several
    learning_rate: Positive
    clip_range: Positive
    entropy: Annotated[float, Field(ge=0)]
    horizon_hours: Positive
    credit_hours: Positive
    discount_by_time: bool
    surcharges: dict[
        Literal["bill", "waiting", "imbalance", "evictions", "unused_launches"], Surcharge
    ] = Field(default_factory=dict)
    warm_start: bool
    launch_sharpness: Positive
    wait_sharpness: Positive
    sharpen_each_update: Annotated[float, Field(ge=1, le=2)]
    sharpen_at_most: Annotated[float, Field(ge=1, le=100)]
    search_rate: Positive
    trait_rate: Annotated[float, Field(ge=0)]
    average: bool
    keep_best: bool = True
    validation_episodes: Several
    validate_every: Several
    threads: Annotated[int, Field(ge=1, le=256)]
    network: Annotated[str, Field(pattern=IMPORT_PATH)] | None = None  # one's own, as module:Class

    @model_validator(mode="after")
    def _search_has_its_terms(self) -> Self:
        if self.network and self.method == "search":
            raise ValueError("method: the search moves the built-in network alone. Use ppo")
        return self

    @property
    def fleet(self) -> bool:
        return self.task == "fleet"

    @property
    def steps_kept(self) -> int:
        """Observations held for each twin. The search keeps none, but works on a few."""
        return self.rollout_steps if self.method == "ppo" else 32

    def worlds_from(self, source: Source) -> Source:
        """The built-in network fits any catalogue, so it trains on a shortlist of a long one."""
        return source if self.network or source.shortlisted else replace(source, shortlisted=True)

    def world_bytes(self, source: Source) -> tuple[int, int]:
        """What the twins of one world take, as clusters and in a rollout."""
        source = self.worlds_from(source)
        subnets, zones, types = source.sizes[:3]
        shapes = observation_shapes(subnets, zones, 2 * types, self.fleet)
        step = 4 * (sum(map(math.prod, shapes.values())) + 2 * subnets * types)  # with the mask
        first = (one.episode(EpisodeKey(Split.TRAINING, 0, 0)) for one in source.each())
        return self.twins * max(map(cluster_bytes, first)), self.twins * self.steps_kept * step

    def sized_for(self, source: Source) -> "Settings":
        """With fewer worlds, validation episodes and validations, where each is large."""
        clusters, rollout = self.world_bytes(source)
        worlds = min(CLUSTER_BYTES // clusters, ROLLOUT_BYTES // rollout)
        types = source.sizes.types
        pods = max((sum(w.replicas for w in s.workloads) for s in _fixed(source)), default=0)
        affordable = max(FEWEST_VALIDATION_EPISODES, VALIDATION_EFFORT // max(pods * types, 1))
        sized = self.model_copy(
            update={
                "worlds": min(self.worlds, max(1, worlds)),
                "validation_episodes": min(self.validation_episodes, affordable),
            }
        )
        seldom = min(self.validate_every * max(1, sized.slowness(source)), MOST)
        return sized.model_copy(update={"validate_every": seldom})

    def slowness(self, source: Source) -> int:
        """A validation's work in whole `SLOW_VALIDATION`s, which is 0 for most clusters."""
        work = max((s.ticks * len(s.workloads) for s in _fixed(source)), default=0)
        return self.validation_episodes * work // SLOW_VALIDATION


def _fixed(source: Source) -> list[Scenario]:
    return [scenario for scenario in source.scenarios if isinstance(scenario, Scenario)]


def read_settings(
    path: Path | None = None, overrides: Overrides | None = None, start_from: str | None = None
) -> Settings:
    """The shipped recipe, with the keys of a file and then any overrides in place of its own.

    A run from `scratch` has its own recipe, and one's own network starts so by default.
    """
    changes = read_yaml(path) if path else {}
    document = changes
    if isinstance(changes, dict):
        document = read_yaml(CONFIGS / "training.yaml")
        own_network = {**changes, **(overrides or {})}.get("network")
        if start_from == SCRATCH or (own_network and not start_from):
            document |= read_yaml(CONFIGS / "from-scratch.yaml")
        document |= changes
    return validate_typed(
        Settings, with_overrides(document, overrides or {}), str(path or "settings")
    )
