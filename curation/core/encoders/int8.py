"""Linear layers in int8. Each row of the input has its own scale, so none sways another."""

import torch
from torch import Tensor

__all__: list[str] = []

# Added to a float32, this rounds it to a whole number and leaves that in the lowest bits.
_ROUNDER = 1.5 * 2**23
_LEAST_SCALE = 1e-20


def has_int8_kernels(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )


class Int8Linear:
    """Without oneDNN's kernels, the same whole numbers are multiplied as floats, at their speed."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI, x86 adds neighbouring products in 16 bits, which 255 * 128 just fits.
        pairs = torch.nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
        largest = torch.maximum(weight.abs().amax(1), (pairs[..., 0] + pairs[..., 1]).abs().amax(1))
        self._scales = (largest / 127).clamp_(min=_LEAST_SCALE)
        whole = (weight / self._scales[:, None]).round_()
        self._bias_and_sums = torch.stack([bias, whole.sum(1) * self._scales])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._packed = has_int8_kernels(weight.device)
        if self._packed:
            self._weight = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        else:
            self._weight = whole * self._scales[:, None]

    def __call__(self, inputs: Tensor) -> Tensor:
        """Overwrites `inputs`, to save a copy."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        least = rows.amin(1, keepdim=True).clamp_(max=0)
        # One step of the 255 is spare, as the zero point is rounded.
        step = ((rows.amax(1, keepdim=True).clamp_(min=0) - least) / 254).clamp_(min=_LEAST_SCALE)
        zero = (least / step).neg_().ceil_()
        rows.mul_(step.reciprocal()).add_(zero + _ROUNDER)
        result = self.of_bytes(rows.view(torch.int32).to(torch.uint8)).mul_(step)
        result.addmm_(torch.cat([torch.ones_like(step), -zero * step], 1), self._bias_and_sums)
        return result.view(*inputs.shape[:-1], -1)

    def of_bytes(self, rows: Tensor) -> Tensor:
        """The product with uint8 rows, without the bias."""
        if not self._packed:
            return rows.float() @ self._weight.T
        return torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 0, self._weight, self._scales, self._zeros, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
