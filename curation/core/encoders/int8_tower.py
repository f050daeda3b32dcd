"""The vision tower of CLIP or X-CLIP with its large products in int8."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from curation.core.encoders.int8 import Int8Linear

__all__: list[str] = []

_QUICK_GELU = 1.702


class Int8Tower:
    def __init__(self, model: Any, gain: Tensor, offset: Tensor) -> None:
        """The model expects each channel's bytes times `gain`, plus `offset`."""
        vision = model.vision_model
        embeddings = vision.embeddings
        self._patch = embeddings.patch_size
        kernels = embeddings.patch_embedding.weight.permute(0, 2, 3, 1)
        self._patches = _Patches((kernels * gain).flatten(1), (kernels * offset).sum((1, 2, 3)))
        self._class_token = embeddings.class_embedding
        self._positions = embeddings.position_embedding.weight
        # CLIP's is misspelt in its checkpoints.
        self._first_norm = getattr(vision, "pre_layernorm", None) or vision.pre_layrnorm
        self._last_norm, self._projection = vision.post_layernorm, model.visual_projection
        *layers, last = vision.encoder.layers
        self._layers = [_Layer(layer) for layer in layers] + [_Layer(last, is_last=True)]

    def __call__(self, pixels: Tensor) -> Tensor:
        """Features (n, width) of uint8 frames (n, H, W, 3)."""
        count, side = len(pixels), self._patch
        down, across = pixels.shape[1] // side, pixels.shape[2] // side
        grid = pixels[:, : down * side, : across * side].reshape(count, down, side, across, -1)
        patches = self._patches(grid.transpose(2, 3).reshape(count * down * across, -1))
        first = self._class_token.expand(count, 1, -1)
        tokens = torch.cat([first, patches.view(count, down * across, -1)], 1)
        tokens = self._first_norm(tokens.add_(self._positions))
        for layer in self._layers:
            tokens = layer(tokens)
        return self._projection(self._last_norm(tokens[:, 0]))


class _Patches:
    """Pixels are bytes already, so only the weights are rounded."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._linear = Int8Linear(weight, bias)
        self._bias = bias
        # What the rounding does to a flat patch of each colour, which is most of its harm.
        flat = torch.eye(3, dtype=torch.uint8, device=weight.device).repeat(1, weight.shape[1] // 3)
        self._lost = flat.float() @ weight.T - self._linear.of_bytes(flat)
        self._means = flat.T / flat[0].sum()

    def __call__(self, patches: Tensor) -> Tensor:
        colours = patches.float() @ self._means
        return self._linear.of_bytes(patches).addmm_(colours, self._lost).add_(self._bias)


class _Layer:
    def __init__(self, layer: Any, is_last: bool = False) -> None:
        self._is_last = is_last
        self._messages = _Messages(layer) if hasattr(layer, "message_fc") else None
        self._attention = _Attention(layer.layer_norm1, layer.self_attn, first_only=is_last)
        self._norm, mlp = layer.layer_norm2, layer.mlp
        self._activation: Callable[[Tensor], Tensor] = mlp.activation_fn
        factor = 1.0
        if mlp.config.hidden_act == "quick_gelu":  # SiLU on another scale, which takes one pass.
            self._activation, factor = torch.nn.SiLU(inplace=True), _QUICK_GELU
        self._widen = Int8Linear(mlp.fc1.weight * factor, mlp.fc1.bias * factor)
        self._narrow = Int8Linear(mlp.fc2.weight / factor, mlp.fc2.bias)

    def __call__(self, tokens: Tensor) -> Tensor:
        seen = torch.cat([tokens, self._messages(tokens[:, 0])], 1) if self._messages else tokens
        if self._is_last:  # Nothing but the class token is read after it.
            tokens = tokens[:, :1]
        tokens = self._attention(seen, tokens.shape[1]).add_(tokens)
        return self._narrow(self._activation(self._widen(self._norm(tokens)))).add_(tokens)


class _Attention:
    def __init__(self, norm: Any, attention: Any, first_only: bool = False) -> None:
        self._norm, self._head_width = norm, attention.head_dim
        parts = [attention.q_proj, attention.k_proj, attention.v_proj]
        self._query = parts.pop(0) if first_only else None
        self._project = Int8Linear(
            torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        )
        self._out = Int8Linear(attention.out_proj.weight, attention.out_proj.bias)

    def __call__(self, tokens: Tensor, asking: int) -> Tensor:
        """The result for the first `asking` tokens of each sequence."""
        normed = self._norm(tokens)
        parts = [self._query(normed[:, :asking])] if self._query else []
        parts += self._project(normed).split(tokens.shape[2], 2)
        queries, keys, values = (
            part.unflatten(2, (-1, self._head_width)).transpose(1, 2) for part in parts
        )
        mixed = functional.scaled_dot_product_attention(queries[:, :, :asking], keys, values)
        return self._out(mixed.transpose(1, 2).flatten(2))


class _Messages:
    """X-CLIP's one more token for each frame, made from the class tokens of its set."""

    def __init__(self, layer: Any) -> None:
        self._set_size = layer.num_frames
        # In float32: a few channels of a class token dwarf the others.
        self._compose = layer.message_fc
        self._attention = _Attention(layer.message_ln, layer.message_attn)

    def __call__(self, class_tokens: Tensor) -> Tensor:
        messages = self._compose(class_tokens).unflatten(0, (-1, self._set_size))
        return self._attention(messages, self._set_size).add_(messages).flatten(0, 1)[:, None]
