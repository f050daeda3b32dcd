"""Linear layers in int8. Each row of the input has its own scale, so none sways another."""

import torch
from torch import Tensor

from curation.core.int8 import ROUNDER, PackedWeights, int8_works

__all__: list[str] = []

_LEAST_SCALE = 1e-20


def has_int8_kernels(device: torch.device) -> bool:
    return device.type == "cpu" and int8_works()


class Int8Linear:
    """Without oneDNN's kernels, the same whole numbers are multiplied as floats, at their speed."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        pairs = torch.nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
        largest = torch.maximum(weight.abs().amax(1), (pairs[..., 0] + pairs[..., 1]).abs().amax(1))
        scales = (largest / 127).clamp_(min=_LEAST_SCALE)
        whole = (weight / scales[:, None]).round_()
        self._bias_and_sums = torch.stack([bias, whole.sum(1) * scales])
        self._weights: PackedWeights | Tensor
        if has_int8_kernels(weight.device):
            self._weights = PackedWeights(whole, scales)
        else:
            self._weights = whole * scales[:, None]

    def __call__(self, inputs: Tensor) -> Tensor:
        """Overwrites `inputs`, to save a copy."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        least = rows.amin(1, keepdim=True).clamp_(max=0)
        # One step of the 255 is spare, as the zero point is rounded.
        step = ((rows.amax(1, keepdim=True).clamp_(min=0) - least) / 254).clamp_(min=_LEAST_SCALE)
        zero = (least / step).neg_().ceil_()
        rows.mul_(step.reciprocal()).add_(zero + ROUNDER)
        result = self.of_bytes(rows.view(torch.int32).to(torch.uint8)).mul_(step)
        result.addmm_(torch.cat([torch.ones_like(step), -zero * step], 1), self._bias_and_sums)
        return result.view(*inputs.shape[:-1], -1)

    def of_bytes(self, rows: Tensor) -> Tensor:
        """The product with uint8 rows, without the bias."""
        if isinstance(self._weights, PackedWeights):
            return self._weights.times(rows)
        return rows.float() @ self._weights.T
