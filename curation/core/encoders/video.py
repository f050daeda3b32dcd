"""Frame features from a CLIP-family or ResNet checkpoint."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor
from transformers.models.auto.modeling_auto import MODEL_MAPPING

from curation.core.encoders import DEFAULT_VIDEO_ENCODER, INT8_MARK
from curation.core.encoders.checkpoint import (
    has_tokenizer,
    read_config,
    read_model,
    read_tokenizer,
    reading,
)
from curation.core.encoders.clip4clip import read_vision_tower
from curation.core.encoders.int8_tower import Int8Tower
from curation.core.inference.batching import BatchSplitter
from curation.core.inference.int8 import FloatLinear, Int8Linear, Linear, has_int8_kernels
from curation.core.inference.layout import matches_transformers
from curation.core.inference.scripts import knows_other_scripts
from curation.core.inference.threads import map_on_cores
from curation.core.media.frames import iterate_frames
from groupcap_common.errors import InputError, ModelError
from groupcap_common.hub import ModelFiles

_FRAMES_PER_BATCH = {"cpu": 32, "cuda": 128}
_TEXTS_PER_BATCH = 64


class PretrainedVideoEncoder:
    def __init__(self, files: ModelFiles, frames: int, precision: str) -> None:
        vision = read_vision_tower(files)
        config = vision.model.config if vision else read_config(files)
        self._files, self._family = files, _family(files, config)
        # X-CLIP's frames attend to each other, in sets of a fixed number.
        self._set_size = config.vision_config.num_frames if self._family == "xclip" else 1
        if frames % self._set_size:
            raise InputError(
                f"{files.name} reads frames in sets of {self._set_size}. "
                f"Ask for a multiple of {self._set_size} frames, not {frames}."
            )
        if precision == "int8" and config.model_type not in ("clip", "clip_vision_model", "xclip"):
            raise InputError(
                f"{files.name} is a {config.model_type} model, and only CLIP and X-CLIP run in "
                "int8. Set the precision to auto or float32."
            )
        with reading(files, "image settings"):
            self._processor = (
                vision.processor
                if vision
                else AutoImageProcessor.from_pretrained(
                    files.path, backend="pil", trust_remote_code=False
                )
            )
        self._shape = (frames, *self._frame_shape())
        self._model = vision.model if vision else read_model(files)
        self._tokenizer: Any = None
        self._tokenizing = threading.Lock()
        # What int8 does to the features has been measured on this checkpoint alone.
        suits_int8 = files.name == DEFAULT_VIDEO_ENCODER and has_int8_kernels(self._model.device)
        wants_int8 = precision == "int8" or (precision == "auto" and suits_int8)
        self._is_int8 = wants_int8 and self._tower_knows_layout()
        self._tower: Int8Tower | None = None
        self._quantizing = threading.Lock()
        self._device_lock = nullcontext() if self._model.device.type == "cpu" else threading.Lock()
        self._split_batch = BatchSplitter(self._features, self._set_size)
        self.frames = frames
        self.has_text_tower = not vision and self._family != "resnet" and has_tokenizer(files)
        self.width = self._width(config)
        self.signature = f"video:1|model:{files.name}|revision:{files.revision}|frames:{frames}"
        self.signature += INT8_MARK if self._is_int8 else ""

    def read_clip(
        self, path: Path | str, start: float | None = None, end: float | None = None
    ) -> np.ndarray:
        frames = iterate_frames(path, self.frames, start=start, end=end)
        return np.stack([self.fit(frame) for frame in frames])

    def encode(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        if any(clip.shape != self._shape or clip.dtype != np.uint8 for clip in clips):
            raise InputError(
                f"Each clip must be uint8 and shaped {self._shape}, as from read_clip."
            )
        with map_on_cores(self._clip_features, clips) as results:
            return [result.result() for result in results]

    def _clip_features(self, clip: np.ndarray) -> np.ndarray:
        """One clip's features. It shares no batch, so that no other clip sways its rounding."""
        # Each set takes every nth frame, so that it spans the clip as it did in training.
        order = np.arange(self.frames).reshape(self._set_size, -1).T.ravel()
        frames = [clip[position] for position in order]
        step = max(1, _FRAMES_PER_BATCH[self._model.device.type] // self._set_size) * self._set_size
        batches = [frames[i : i + step] for i in range(0, len(frames), step)]
        with self._device_lock:
            pieces = [piece for batch in batches for piece in self._split_batch(batch)]
        return np.concatenate(pieces)[order.argsort()]

    def reads_other_scripts(self) -> bool:
        return knows_other_scripts(read_tokenizer(self._files))

    @torch.inference_mode()
    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        if not self.has_text_tower:
            raise ModelError(
                f"{self._files.name} cannot read text. To search by meaning, use a CLIP-family "
                "model that has its tokenizer."
            )
        vectors = np.empty((len(texts), self.width), np.float32)
        for start in range(0, len(texts), _TEXTS_PER_BATCH):
            batch = slice(start, start + _TEXTS_PER_BATCH)
            pooled = self._model.get_text_features(**self._tokens(texts[batch])).pooler_output
            vectors[batch] = torch.nn.functional.normalize(pooled, dim=1).cpu().numpy()
        return vectors

    def _tokens(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        # SigLIP reads its last position, and was trained on lower case at full length, unmasked.
        is_siglip = self._model.config.model_type.startswith("siglip")
        with self._tokenizing:
            if self._tokenizer is None:
                self._tokenizer = read_tokenizer(self._files)
            tokens = self._tokenizer(
                [text.lower() if is_siglip else text for text in texts],
                padding="max_length" if is_siglip else "longest",
                truncation=True,
                max_length=min(
                    self._model.config.text_config.max_position_embeddings,
                    self._tokenizer.model_max_length,
                ),
                return_attention_mask=not is_siglip,
                return_token_type_ids=False,
                return_tensors="pt",
            )
        return {name: values.to(self._model.device) for name, values in tokens.items()}

    def fit(self, frame: np.ndarray) -> np.ndarray:
        """The checkpoint's own resizing and cropping. Scaling waits, so that clips stay small."""
        fitted = self._processor([Image.fromarray(frame)], do_rescale=False, do_normalize=False)
        pixels = np.asarray(fitted["pixel_values"])
        return np.moveaxis(pixels.reshape(pixels.shape[-3:]), 0, -1)

    def _frame_shape(self) -> tuple[int, ...]:
        wide, tall = (self.fit(np.zeros((*s, 3), np.uint8)) for s in ((48, 64), (64, 48)))
        if wide.shape != tall.shape or wide.shape[-1] != 3 or wide.dtype != np.uint8:
            raise ModelError(
                f"{self._files.name} does not bring pictures to one size. "
                "Choose a checkpoint of fixed resolution."
            )
        return wide.shape

    def _width(self, config: Any) -> int:
        if config.model_type in ("clip", "xclip"):
            return int(config.projection_dim)
        # Each family names this setting differently, and one frame is quick to try.
        return self._features([np.zeros(self._shape[1:], np.uint8)]).shape[1]

    def _tower_knows_layout(self) -> bool:
        shape, draw = (self._set_size, *self._shape[1:]), np.random.default_rng(0)
        frames = torch.from_numpy(draw.integers(0, 256, shape, np.uint8)).to(self._model.device)
        return matches_transformers(
            self._files.name,
            lambda: self._new_tower(FloatLinear)(frames),
            lambda: self._by_transformers(frames),
        )

    def _new_tower(self, linear: type[Linear]) -> Int8Tower:
        black, white = self._scaled(torch.tensor([[0] * 3, [255] * 3]))
        return Int8Tower(self._model, (white - black) / 255, black, linear)

    def _int8_tower(self) -> Int8Tower:
        """The tower, which is made at first use, since a search by text needs none."""
        with self._quantizing:
            if self._tower is None:
                self._tower = self._new_tower(Int8Linear)
            return self._tower

    def _scaled(self, colours: torch.Tensor) -> torch.Tensor:
        settings, pixels = self._processor, colours.to(self._model.device).float()
        if settings.do_rescale:
            pixels *= settings.rescale_factor
        if settings.do_normalize:
            pixels -= pixels.new_tensor(settings.image_mean)
            pixels /= pixels.new_tensor(settings.image_std)
        return pixels

    @torch.inference_mode()
    def _features(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        stacked = torch.from_numpy(np.stack(frames)).to(self._model.device)  # (n, H, W, 3)
        forward = self._int8_tower() if self._is_int8 else self._by_transformers
        return forward(stacked).cpu().numpy()

    def _by_transformers(self, frames: torch.Tensor) -> torch.Tensor:
        model, pixels = self._model, self._scaled(frames).permute(0, 3, 1, 2).contiguous()
        if self._family == "resnet":
            return model(pixel_values=pixels).pooler_output.flatten(1)
        if self._family in ("xclip", "clip_vision_model"):
            # Before X-CLIP's temporal transformer, which suits only text prompted by the video.
            return model.visual_projection(model.vision_model(pixels).pooler_output)
        return model.get_image_features(pixel_values=pixels).pooler_output


def _family(files: ModelFiles, config: Any) -> str:
    if config.model_type in ("xclip", "resnet", "clip_vision_model"):
        return str(config.model_type)
    kind = MODEL_MAPPING.get(type(config), None)
    if hasattr(kind, "get_image_features") and hasattr(kind, "get_text_features"):
        return "clip"
    raise ModelError(
        f"{files.name} is a {config.model_type} model. Videos need a CLIP-family model "
        "(CLIP, X-CLIP, SigLIP and the like) or a ResNet, saved by transformers."
    )
