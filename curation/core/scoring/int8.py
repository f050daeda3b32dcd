"""A linear layer in int8, for a text model's few large channels. Importing this imports torch."""

import torch
from torch import Tensor

from curation.core.int8 import ROUNDER, PackedWeights

__all__: list[str] = []

_LARGEST_WEIGHT = 64
_LEAST_REACH = 0.1
_TINY = 1e-12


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
        scales = stretched.abs().amax(1).clamp(min=_TINY) / _LARGEST_WEIGHT
        whole = stretched.div_(scales[:, None]).round_()
        self._weights = PackedWeights(whole, scales)
        self._zero = 128 if floor is None else 0
        self._rounding = torch.full_like(mean, ROUNDER + self._zero)
        # The mean input gets its exact result, whatever rounding did to the weights.
        from_origin = (whole * ((mean - origin) * self._stretch)).sum(1) * scales
        self._bias = bias + (weight * mean).sum(1) - from_origin

    def __call__(self, inputs: Tensor) -> Tensor:
        values = torch.addcmul(self._shift, inputs, self._stretch)
        reach = values.amax(1, keepdim=True)
        if self._zero:
            reach = torch.maximum(reach, values.amin(1, keepdim=True).neg_())
        step = reach.clamp_(min=_TINY).div_(255 - self._zero)
        torch.addcmul(self._rounding, values, step.reciprocal(), out=values)
        whole = values.view(torch.int32).to(torch.uint8)
        product = self._weights.times(whole, self._zero)
        return torch.addcmul(self._bias, product, step, out=product)
