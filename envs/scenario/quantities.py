"""Kubernetes' quantities, durations and percentages, as pydantic field types."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, ValidationInfo

MIB = 2**20
GIB = 2**30
TYPED = "typed"  # the context of validating what a person wrote, where a missing unit is refused

_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", start=1)}
_DECIMAL = {prefix: Decimal(1000) ** power for power, prefix in enumerate("num kMGTPE", start=-3)}
_QUANTITY = re.compile(r"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?")
_LONGEST = 60  # characters; more digits than that would overflow
_ODD_POD_CPU = 200_000  # millicores; more than all but the largest machines have
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)([dhms])")


def parse_quantity(value: object) -> Decimal:
    """Any non-negative form that the Kubernetes API takes: 2, 500m, 1.5Gi, 1G, 1e3."""
    text = str(value).strip()
    if len(text) > _LONGEST or not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{value!r:.60} is not a quantity. Write it like 500m, 2, 512Mi or 2Gi")
    number, suffix = match.groups()
    return Decimal(number) * (_BINARY.get(suffix) or _DECIMAL.get(suffix, 1))


def parse_millicores(value: object) -> int:
    return math.ceil(parse_quantity(value) * 1000)


def parse_bytes(value: object) -> int:
    return math.ceil(parse_quantity(value))


def parse_units(value: object) -> int:
    """Of an extended resource, which Kubernetes gives out only whole."""
    if (units := parse_bytes(value)) != parse_quantity(value):
        raise ValueError(
            f"{value} is not a whole number. For a shared device, count the slices that its plugin "
            "advertises"
        )
    return units


def typed_bytes(value: object, info: ValidationInfo) -> int:
    """A request of a few bytes is valid in Kubernetes, but typed by hand it is a slip."""
    size, number = parse_bytes(value), str(value).strip().removesuffix("m")
    if info.context == TYPED and 0 < size < MIB and number[-1].isdecimal():
        meant = f"{number}Gi" if float(number) < 100 else f"{number}Mi or {number}Gi"
        raise ValueError(f"{value} means {size:,} bytes. Did you mean {meant}?")
    return size


def _typed_pod_cpu(value: object, info: ValidationInfo) -> int:
    millicores = parse_millicores(value)
    if info.context == TYPED and millicores >= _ODD_POD_CPU and str(value).strip().isdecimal():
        raise ValueError(f"{value} means {value} whole vCPU for each pod. Did you mean {value}m?")
    return millicores


def parse_seconds(value: object) -> int:
    text = str(value).strip()
    if text != "0" and (not 0 < len(text) <= _LONGEST or _DURATION_PART.sub("", text)):
        raise ValueError(f"{value!r:.60} is not a duration. Write it like 30s, 5m or 1h30m")
    return round(sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(text)))


def format_millicores(millicores: int) -> int | str:
    return f"{millicores}m" if millicores % 1000 else millicores // 1000


def format_bytes(size: int) -> int | str:
    for suffix in ("Gi", "Mi", "Ki"):
        if size and size % _BINARY[suffix] == 0:
            return f"{size // _BINARY[suffix]}{suffix}"
    return f"{Decimal(size) / 1000}k" if 0 < size < MIB else size  # bare, it would seem a slip


def _format_pod_cpu(millicores: int) -> int | str:
    return f"{millicores}m" if millicores >= _ODD_POD_CPU else format_millicores(millicores)


def format_seconds(seconds: int) -> str:
    unit = next(unit for unit in "hms" if seconds % _SECONDS[unit] == 0)
    return f"{seconds // _SECONDS[unit]}{unit}" if seconds else "0s"


def _check_count_or_percent(value: object) -> int | str:
    text = str(value).strip()
    if not re.fullmatch(r"\d{1,6}|(100|\d{1,2})%", text):
        raise ValueError(
            f"{value!r:.60} is neither a count nor a percentage. Write it like 1 or 25%"
        )
    return text if text.endswith("%") else int(text)


def count_and_share(value: int | str) -> tuple[int, float]:
    """Split `3` into (3, 0.0) and `25%` into (0, 0.25)."""
    return (value, 0.0) if isinstance(value, int) else (0, int(value[:-1]) / 100)


def between(low: int, high: int, spelled: Callable[[int], int | str]) -> AfterValidator:
    """Bounds whose message is in the units that people write, not in millicores or bytes."""

    def check(value: int) -> int:
        if not low <= value <= high:
            raise ValueError(
                f"{spelled(value)} is out of range. Use {spelled(low)} to {spelled(high)}"
            )
        return value

    return AfterValidator(check)


Millicores = Annotated[
    int,
    BeforeValidator(parse_millicores),
    between(0, 10**9, format_millicores),
    PlainSerializer(format_millicores),
]
PodMillicores = Annotated[
    int,
    BeforeValidator(_typed_pod_cpu),
    between(0, 10**9, format_millicores),
    PlainSerializer(_format_pod_cpu),
]
Bytes = Annotated[
    int,
    BeforeValidator(typed_bytes),
    between(0, 2**46, format_bytes),
    PlainSerializer(format_bytes),
]
Seconds = Annotated[
    int,
    BeforeValidator(parse_seconds),
    between(0, 366 * 86400, format_seconds),
    PlainSerializer(format_seconds),
]
CountOrPercent = Annotated[int | str, BeforeValidator(_check_count_or_percent)]
