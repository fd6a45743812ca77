"""What every section of a scenario shares, and the limits on a scenario's size."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticKnownError

from zonewise.envs.scenario.quantities import Bytes, PodMillicores, parse_units

DISK = "ephemeral-storage"
EXTENDED = re.compile(r"hugepages-\w{1,20}|[\w.-]{1,253}/[\w.-]{1,63}")  # resources' names
MOST_UNITS = 2**46

MAX_NODES = 10_000
MAX_PODS = 500_000
MAX_WORKLOADS = 20_000
MAX_SUBNETS = 200
MAX_POOLS = 200
MAX_TICKS = 50_000
MAX_ENTRIES = 2_000  # of the other lists: instance types, DaemonSets and market events


def over_limit(count: int, things: str, limit: int) -> str:
    return f"{count:,} {things} is over the limit of {limit:,}. Use fewer"


def _versions(*known: str) -> BeforeValidator:
    def check(value: object) -> int:
        if str(value) not in known:
            raise ValueError(
                f"this zonewise reads version {' or '.join(known)}, not {value!r:.60}. "
                "Use the release that wrote the file"
            )
        return int(str(value))

    return BeforeValidator(check)


Version = Annotated[Literal[1], _versions("1")]
ScenarioVersion = Annotated[Literal[1, 2], _versions("1", "2")]
Name = Annotated[str, Field(min_length=1, max_length=400)]
Count = Annotated[int, Field(ge=0, le=MAX_PODS)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e6)]
PerDay = Annotated[float, Field(ge=0, le=1440)]
CapacityType = Literal["spot", "on-demand"]
CAPACITY_TYPES: tuple[CapacityType, CapacityType] = ("spot", "on-demand")


class Section(BaseModel):
    """A frozen part of a scenario: camelCase in YAML, snake_case in Python, no unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def _check_resource(name: str) -> str:
    if not EXTENDED.fullmatch(name):
        raise PydanticKnownError("extra_forbidden")
    return name


ResourceName = Annotated[str, AfterValidator(_check_resource)]  # such as nvidia.com/gpu
Units = Annotated[int, BeforeValidator(parse_units), Field(le=MOST_UNITS)]  # of such a resource


class AnyResources(Section):
    """Amounts by Kubernetes' names for them, which include those of extended resources."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[ResourceName, Units] = Field(init=False)

    ephemeral_storage: Bytes | None = Field(None, alias=DISK)

    @property
    def others(self) -> dict[str, int]:
        """Those that are stated, but for the ones that every pod uses."""
        disk = {} if self.ephemeral_storage is None else {DISK: self.ephemeral_storage}
        return disk | self.__pydantic_extra__


class Resources(AnyResources):
    cpu: PodMillicores = 0
    memory: Bytes = 0
