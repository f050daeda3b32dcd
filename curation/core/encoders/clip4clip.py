"""The vision tower of a CLIP4Clip checkpoint: its training's own file, or a conversion of it.

The file is a state dict with OpenAI's CLIP under `clip.`. A temporal head, if it has one, is not
read, since features are made frame by frame.
"""

import math
import pickle
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from transformers import (
    AutoImageProcessor,
    CLIPImageProcessorPil,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

from curation.core.encoders.checkpoint import read_config, read_model, reading
from groupcap_common.errors import ModelError
from groupcap_common.hub import ModelFiles, best_device

_PREFIX = "clip.visual."
_HEAD_WIDTH = 64
# The starts of OpenAI's names, and what transformers calls the same weights.
_NAMES = {
    "conv1.": "embeddings.patch_embedding.",
    "class_embedding": "embeddings.class_embedding",
    "positional_embedding": "embeddings.position_embedding.weight",
    "ln_pre.": "pre_layrnorm.",
    "ln_post.": "post_layernorm.",
    "ln_1.": "layer_norm1.",
    "ln_2.": "layer_norm2.",
    "attn.out_proj.": "self_attn.out_proj.",
    "mlp.c_fc.": "mlp.fc1.",
    "mlp.c_proj.": "mlp.fc2.",
}
_BLOCK = re.compile(r"transformer\.resblocks\.(\d+)\.(.+)")
_IMAGE_SETTINGS = ("preprocessor_config.json", "processor_config.json")


class VisionTower(NamedTuple):
    model: Any
    processor: Any


def read_vision_tower(files: ModelFiles) -> VisionTower | None:
    """None for any other checkpoint, which transformers loads whole."""
    if files.path.is_file():
        model = _from_state_dict(files)
        return VisionTower(model, _clip_processor(model.config))
    config = read_config(files)
    if config.model_type == "clip":
        if config.architectures != [CLIPVisionModelWithProjection.__name__]:
            return None
        config.vision_config.projection_dim = config.projection_dim
        config = config.vision_config
    elif config.model_type != "clip_vision_model":
        return None
    model = read_model(files, kind=CLIPVisionModelWithProjection, config=config)
    if not any((files.path / name).is_file() for name in _IMAGE_SETTINGS):
        return VisionTower(model, _clip_processor(config))
    with reading(files, "image settings"):
        settings = {"backend": "pil", "trust_remote_code": False}
        return VisionTower(model, AutoImageProcessor.from_pretrained(files.path, **settings))


def _clip_processor(config: Any) -> Any:
    """CLIP's own steps, which CLIP4Clip keeps: bicubic resizing, a centre crop, and its colours."""
    side = config.image_size
    return CLIPImageProcessorPil(
        size={"shortest_edge": side}, crop_size={"height": side, "width": side}
    )


def _from_state_dict(files: ModelFiles) -> Any:
    weights = _visual_weights(files)
    if "conv2.weight" in weights:
        raise ModelError(
            f"{files.name} was trained with 3D patches, which mix frames. Give a checkpoint with "
            "2D patches."
        )
    try:
        with torch.random.fork_rng(devices=[]):
            model = CLIPVisionModelWithProjection(_config(weights))
        model.load_state_dict(_renamed(weights))
    except (KeyError, ValueError, RuntimeError, ZeroDivisionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(
            f"{files.name} does not hold a whole ViT of CLIP ({cause}). Give a complete checkpoint."
        ) from error
    return model.to(best_device()).eval()


def _visual_weights(files: ModelFiles) -> dict[str, torch.Tensor]:
    try:
        with warnings.catch_warnings(action="ignore"):
            state = torch.load(files.path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        ValueError,
    ) as error:
        raise ModelError(
            f"{files.name} is not a state dict of plain tensors, or is damaged. Nothing else is "
            "unpickled, since that could run code. Give CLIP4Clip's pytorch_model.bin.N, or the "
            "folder of a model that transformers saved."
        ) from error
    entries = state.items() if isinstance(state, Mapping) else ()
    # Training on several GPUs may add "module." to every name.
    named = ((str(name).removeprefix("module."), value) for name, value in entries)
    weights = {
        name.removeprefix(_PREFIX): value
        for name, value in named
        if name.startswith(_PREFIX) and isinstance(value, torch.Tensor)
    }
    if not weights:
        raise ModelError(
            f"{files.name} has no weights under {_PREFIX!r}, so it is no CLIP4Clip checkpoint. "
            "For another model, give its folder."
        )
    return weights


def _config(weights: Mapping[str, torch.Tensor]) -> Any:
    width, _, patch, _ = weights["conv1.weight"].shape
    blocks = {found[1] for name in weights if (found := _BLOCK.fullmatch(name))}
    return CLIPVisionConfig(
        hidden_size=width,
        intermediate_size=len(weights["transformer.resblocks.0.mlp.c_fc.weight"]),
        projection_dim=weights["proj"].shape[1],
        num_hidden_layers=len(blocks),
        num_attention_heads=width // _HEAD_WIDTH,
        image_size=patch * math.isqrt(len(weights["positional_embedding"]) - 1),
        patch_size=patch,
        hidden_act="quick_gelu",
    )


def _renamed(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    renamed = {"visual_projection.weight": weights["proj"].T}
    for name in weights.keys() - {"proj"}:
        value, place = weights[name], "vision_model."
        if block := _BLOCK.fullmatch(name):
            place, name = f"{place}encoder.layers.{block[1]}.", block[2]
        if name.startswith("attn.in_proj_"):
            kind = name.removeprefix("attn.in_proj_")
            for part, third in zip("qkv", value.chunk(3), strict=True):
                renamed[f"{place}self_attn.{part}_proj.{kind}"] = third
        else:
            start = next((start for start in _NAMES if name.startswith(start)), "")
            renamed[place + _NAMES.get(start, "") + name.removeprefix(start)] = value
    return renamed
