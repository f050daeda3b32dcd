"""Linear layers in int8, by oneDNN on x86. Importing this imports torch."""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

# Added to a float32, this rounds it to a whole number and leaves that in the lowest byte.
_ROUNDER = 1.5 * 2**23
_MIN_SCALE = 1e-20
_MIN_SMOOTHED = 1e-12
_MIN_CHANNEL_RANGE = 0.1

_logger = logging.getLogger(__name__)


class FloatLinear:
    """A float32 layer that is made and called as `Int8Linear` is."""

    def __init__(self, weight: Tensor, bias: Tensor, floor: float | None = None) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.weight, self.bias)

    def matmul_bytes(self, rows: Tensor) -> Tensor:
        return rows.float() @ self.weight.T


class Int8Linear:
    """A linear layer in int8. Each input row has its own scale, so that no row sways another.

    A text model has a few channels that are far larger than the rest. Given a `sample` of typical
    inputs, it moves part of their range into the weights, as in SmoothQuant (Xiao et al. 2023).
    `floor` is then the smallest possible input, if there is one.

    Without oneDNN's kernels, the same whole numbers are multiplied as floats, at their speed.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor, floor: float | None = None, sample: Tensor | None = None
    ) -> None:
        self._is_smoothed = sample is not None
        # Without VNNI, two neighbouring products are summed in 16 bits. So the weights of each
        # such pair may add up to 128 at most.
        if sample is None:
            pairs = functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
            sums = pairs[..., 0] + pairs[..., 1]
            largest = torch.maximum(weight.abs().amax(1), sums.abs().amax(1))
            scales = (largest / 127).clamp_(min=_MIN_SCALE)
            whole = (weight / scales[:, None]).round_()
            self._zero, self._bias, self._row_sums = 0, bias, whole.sum(1) * scales
        else:
            mean = sample.mean(0).float()
            origin = mean if floor is None else torch.full_like(mean, floor)
            ranges = (sample - mean).abs().amax(0).float().clamp(min=_MIN_CHANNEL_RANGE)
            self._gain = (weight.abs().amax(0).clamp(min=_MIN_SMOOTHED) / ranges).sqrt()
            self._shift = -origin * self._gain
            smoothed = weight / self._gain
            scales = smoothed.abs().amax(1).clamp(min=_MIN_SMOOTHED) / 64
            whole = smoothed.div_(scales[:, None]).round_()
            self._zero = 128 if floor is None else 0
            self._rounder = torch.full_like(mean, _ROUNDER + self._zero)
            # The mean input gets its exact result, whatever rounding did to the weights.
            from_origin = (whole * ((mean - origin) * self._gain)).sum(1) * scales
            self._bias = bias + (weight * mean).sum(1) - from_origin
        # The product with uint8 rows, without the bias.
        self.matmul_bytes: Callable[[Tensor], Tensor]
        if has_int8_kernels(weight.device):
            self.matmul_bytes = _onednn_matmul(whole, scales, self._zero)
        else:
            rounded, zero = whole * scales[:, None], self._zero
            self.matmul_bytes = lambda rows: (rows.float() - zero) @ rounded.T

    def __call__(self, inputs: Tensor) -> Tensor:
        """The layer's result. A layer that had no sample overwrites `inputs`, to save a copy."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        result = self._by_magnitude(rows) if self._is_smoothed else self._by_range(rows)
        return result.view(*inputs.shape[:-1], -1)

    def _by_range(self, rows: Tensor) -> Tensor:
        """Spread the bytes from each row's minimum to its maximum."""
        low = rows.amin(1, keepdim=True).clamp_(max=0)
        # One step of the 255 is spare, as the zero point is rounded.
        step = ((rows.amax(1, keepdim=True).clamp_(min=0) - low) / 254).clamp_(min=_MIN_SCALE)
        zero = (low / step).neg_().ceil_()
        rows.mul_(step.reciprocal()).add_(zero + _ROUNDER)
        result = self.matmul_bytes(rows.view(torch.int32).to(torch.uint8))
        result.addcmul_(zero, self._row_sums, value=-1)
        return torch.addcmul(self._bias, result, step, out=result)

    def _by_magnitude(self, rows: Tensor) -> Tensor:
        """Smooth the channels, and spread the bytes from a fixed zero to each row's largest."""
        rows = torch.addcmul(self._shift, rows, self._gain)
        largest = rows.amax(1, keepdim=True)
        if self._zero:
            largest = torch.maximum(largest, rows.amin(1, keepdim=True).neg_())
        step = largest.clamp_(min=_MIN_SMOOTHED).div_(255 - self._zero)
        torch.addcmul(self._rounder, rows, step.reciprocal(), out=rows)
        result = self.matmul_bytes(rows.view(torch.int32).to(torch.uint8))
        return torch.addcmul(self._bias, result, step, out=result)


Linear = FloatLinear | Int8Linear


def _onednn_matmul(whole: Tensor, scales: Tensor, zero: int) -> Callable[[Tensor], Tensor]:
    """A function from uint8 rows, in which `zero` stands for 0, to their float32 products."""
    packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
    no_offsets = torch.zeros(len(whole), dtype=torch.int64)
    return lambda rows: torch.ops.onednn.qlinear_pointwise(
        rows, 1.0, zero, packed, scales, no_offsets, None, 1.0, 0, torch.float32, "none", [], ""
    )


def has_int8_kernels(device: torch.device) -> bool:
    return device.type == "cpu" and int8_works()


@cache
def int8_works() -> bool:
    """Whether this processor and this build of torch multiply the extreme values exactly."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    size = 64
    try:
        matmul = _onednn_matmul(torch.full((size, size), 64), torch.ones(size), 128)
        product = matmul(torch.full((size, size), 255, dtype=torch.uint8))
        fault = "" if (product == 127 * 64 * size).all() else "a product was wrong"
    except (AttributeError, RuntimeError) as error:
        fault = str(error).partition("\n")[0]
    if fault:
        _logger.warning("int8 does not work here, so models run at the speed of float32: %s", fault)
    return not fault
