"""The sizes that Fargate bills a pod for."""

import numpy as np

from zonewise.envs.scenario.quantities import GIB, MIB

FARGATE_VCPU_HOUR, FARGATE_GB_HOUR = 0.04048, 0.004445  # x86, us-east-1
FARGATE_OVERHEAD = 256 * MIB
_FARGATE_GB = {
    0.25: (0.5, 1, 2),
    0.5: range(1, 5),
    1: range(2, 9),
    2: range(4, 17),
    4: range(8, 31),
    8: range(16, 61, 4),
    16: range(32, 121, 8),
}
_FARGATE_SIZES = np.array([(vcpu, gb) for vcpu, sizes in _FARGATE_GB.items() for gb in sizes])


def fargate_size(cpu: int, memory: int) -> tuple[int, float] | None:
    """The millicores and USD an hour that Fargate bills for a pod, or None if it is too large."""
    fits = ((cpu / 1000, (memory + FARGATE_OVERHEAD) / GIB) <= _FARGATE_SIZES).all(axis=1)
    if not fits.any():
        return None
    vcpu, gb = _FARGATE_SIZES[fits.argmax()]
    return int(vcpu * 1000), float(vcpu * FARGATE_VCPU_HOUR + gb * FARGATE_GB_HOUR)
