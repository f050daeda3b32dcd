"""A linear layer in 8-bit integers, for x86 processors. Importing this imports torch."""

import logging
from functools import cache

import torch
from torch import Tensor

__all__: list[str] = []

_logger = logging.getLogger(__name__)
# Without VNNI, two products of an input and a weight are summed in 16 bits: 2 * 255 * 64 fits.
_LARGEST_WEIGHT = 64
_LEAST_REACH = 0.1
_TINY = 1e-12
# Adding it to a float32 rounds to a whole number, which is then the lowest byte.
_ROUNDING = 1.5 * 2**23


class Int8Linear:
    """Each row of the input has a scale of its own, so no row's result depends on another row."""

    def __init__(
        self, weight: Tensor, bias: Tensor, sample: Tensor, floor: float | None = None
    ) -> None:
        """`sample` holds typical inputs. `floor` is the least possible input, if there is one."""
        mean = sample.mean(0).float()
        origin = mean if floor is None else torch.full_like(mean, floor)
        # A few channels are far larger than the rest. Inputs and weights share that burden, as in
        # SmoothQuant (Xiao et al. 2023).
        reach = (sample - mean).abs().amax(0).float().clamp(min=_LEAST_REACH)
        self._stretch = (weight.abs().amax(0).clamp(min=_TINY) / reach).sqrt()
        self._shift = -origin * self._stretch
        stretched = weight / self._stretch
        self._scales = stretched.abs().amax(1).clamp(min=_TINY) / _LARGEST_WEIGHT
        whole = stretched.div_(self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self._no_offsets = torch.zeros(len(weight), dtype=torch.long)
        self._zero = 128 if floor is None else 0
        self._rounding = torch.full_like(mean, _ROUNDING + self._zero)
        # The mean input gets its exact result, whatever rounding did to the weights.
        from_origin = (whole * ((mean - origin) * self._stretch)).sum(1) * self._scales
        self._bias = bias + (weight * mean).sum(1) - from_origin

    def __call__(self, inputs: Tensor) -> Tensor:
        values = torch.addcmul(self._shift, inputs, self._stretch)
        reach = values.amax(1, keepdim=True)
        if self._zero:
            reach = torch.maximum(reach, values.amin(1, keepdim=True).neg_())
        step = reach.clamp_(min=_TINY).div_(255 - self._zero)
        torch.addcmul(self._rounding, values, step.reciprocal(), out=values)
        whole = values.view(torch.int32).to(torch.uint8)
        product = _multiply(whole, self._zero, self._packed, self._scales, self._no_offsets)
        return torch.addcmul(self._bias, product, step, out=product)


def _multiply(whole: Tensor, zero: int, packed: Tensor, scales: Tensor, offsets: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        whole, 1.0, zero, packed, scales, offsets, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def int8_works() -> bool:
    """Whether this processor and this build of torch multiply the extreme values exactly."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    size = 64
    weights = torch.full((size, size), _LARGEST_WEIGHT, dtype=torch.int8)
    inputs = torch.full((size, size), 255, dtype=torch.uint8)
    try:
        packed = torch.ops.onednn.qlinear_prepack(weights, None)
        product = _multiply(inputs, 128, packed, torch.ones(size), torch.zeros(size).long())
        fault = "" if (product == 127 * _LARGEST_WEIGHT * size).all() else "a product was wrong"
    except (AttributeError, RuntimeError) as error:
        fault = str(error).partition("\n")[0]
    if fault:
        _logger.warning("Entailment runs in float32, at half the speed of int8: %s", fault)
    return not fault
