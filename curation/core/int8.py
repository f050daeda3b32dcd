"""Products of bytes with int8 weights, by oneDNN on x86. Importing this imports torch."""

import logging
from functools import cache

import torch
from torch import Tensor

__all__: list[str] = []

# Added to a float32, this rounds it to a whole number and leaves that in the lowest byte.
ROUNDER = 1.5 * 2**23

_logger = logging.getLogger(__name__)


class PackedWeights:
    """Whole numbers, with a scale for each output.

    Without VNNI, two neighbouring products are summed in 16 bits. So the weights of each such
    pair may add up to 128 at most.
    """

    def __init__(self, whole: Tensor, scales: Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self._scales, self._no_offsets = scales, torch.zeros(len(whole), dtype=torch.int64)

    def times(self, rows: Tensor, zero: int = 0) -> Tensor:
        """float32 results for uint8 rows, in which `zero` stands for 0."""
        return torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, zero, self._packed, self._scales, self._no_offsets, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip


@cache
def int8_works() -> bool:
    """Whether this processor and this build of torch multiply the extreme values exactly."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    size = 64
    try:
        weights = PackedWeights(torch.full((size, size), 64), torch.ones(size))
        product = weights.times(torch.full((size, size), 255, dtype=torch.uint8), 128)
        fault = "" if (product == 127 * 64 * size).all() else "a product was wrong"
    except (AttributeError, RuntimeError) as error:
        fault = str(error).partition("\n")[0]
    if fault:
        _logger.warning("int8 does not work here, so models run at the speed of float32: %s", fault)
    return not fault
