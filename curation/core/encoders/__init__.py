"""Pretrained encoders of videos and of sentences. Torch is imported only when one is loaded."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from curation.core.languages import is_english
from groupcap_common.errors import InputError
from groupcap_common.hub import fetch_model, weights_file
from groupcap_common.progress import Progress, silent

__all__ = [
    "DEFAULT_FRAMES",
    "DEFAULT_TEXT_ENCODER",
    "DEFAULT_VIDEO_ENCODER",
    "MULTILINGUAL_TEXT_ENCODER",
    "TextEncoder",
    "VideoEncoder",
    "load_text_encoder",
    "load_video_encoder",
    "precision_of",
]

DEFAULT_VIDEO_ENCODER = "microsoft/xclip-base-patch32"
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_TEXT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_FRAMES = 8
INT8_MARK = "|precision:int8"
_PRECISIONS = ("auto", "float32", "int8")
_MAX_FRAMES = 256


class VideoEncoder(Protocol):
    signature: str
    width: int
    frames: int
    has_text_tower: bool

    def read_clip(
        self, path: Path | str, start: float | None = None, end: float | None = None
    ) -> np.ndarray:
        """uint8 (frames, H, W, 3), resized and cropped for the model. Safe on any thread."""

    def fit(self, frame: np.ndarray) -> np.ndarray:
        """One uint8 RGB frame of any size, as `read_clip` gives it. Safe on any thread."""

    def encode(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        """float32 (frames, width) for each result of `read_clip`. Safe on any thread."""

    def reads_other_scripts(self) -> bool:
        """Whether its text tower was made for other scripts than Latin."""

    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        """Unit float32 rows (n, width), in the space of a clip's mean frame."""


class Tokens(NamedTuple):
    """A text's unit vector (width,), and its tokens' names and states (tokens, width)."""

    vector: np.ndarray
    names: list[str]
    states: np.ndarray


class SentenceVectors(Protocol):
    @property
    def width(self) -> int: ...

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        """Unit float32 rows (n, width), in the order given."""


class TextEncoder(SentenceVectors, Protocol):
    signature: str

    def reads_other_scripts(self) -> bool:
        """Whether it was made for other scripts than Latin."""

    def encode_tokens(self, texts: Iterable[str], progress: Progress = silent) -> dict[str, Tokens]:
        """The same vectors, with each token's state in its sentence, by text."""


def load_video_encoder(
    name: str | Path = DEFAULT_VIDEO_ENCODER,
    *,
    frames: int = DEFAULT_FRAMES,
    precision: str = "auto",
    progress: Progress = silent,
) -> VideoEncoder:
    """Load a CLIP-family or ResNet checkpoint, by its name on the hub or its folder.

    A file is a checkpoint of CLIP4Clip.
    The precision "auto" is int8 for the default checkpoint on a CPU that gains by it.
    """
    if precision not in _PRECISIONS:
        raise InputError(f"An encoder's precision is auto, float32 or int8, not {precision}.")
    if not 1 <= frames <= _MAX_FRAMES:
        raise InputError(f"The number of frames must be from 1 to {_MAX_FRAMES}, not {frames}.")
    files = weights_file(name) or fetch_model(name, progress)
    progress(f"Loading {files.name}")
    from curation.core.encoders.video import PretrainedVideoEncoder

    return PretrainedVideoEncoder(files, frames, precision)


def precision_of(signature: str) -> str:
    """The precision that loads the video encoder of this signature again."""
    return "int8" if signature.endswith(INT8_MARK) else "float32"


def default_text_encoder(language: str, english: str = "") -> str:
    """The sentence encoder for a language. `english` replaces the default for English."""
    return (english or DEFAULT_TEXT_ENCODER) if is_english(language) else MULTILINGUAL_TEXT_ENCODER


def load_text_encoder(
    name: str | Path = DEFAULT_TEXT_ENCODER, progress: Progress = silent
) -> TextEncoder:
    """Load a sentence encoder, by its name on the hub or its folder."""
    files = fetch_model(name, progress)
    progress(f"Loading {files.name}")
    from curation.core.encoders.text import PretrainedTextEncoder

    return PretrainedTextEncoder(files)
