"""Pretrained encoders of videos and of sentences. Torch is imported only when one is loaded."""

from curation.core.encoders.interface import (
    DEFAULT_FRAMES,
    DEFAULT_TEXT_ENCODER,
    DEFAULT_VIDEO_ENCODER,
    TextEncoder,
    VideoEncoder,
    load_text_encoder,
    load_video_encoder,
    precision_of,
)

__all__ = [
    "DEFAULT_FRAMES",
    "DEFAULT_TEXT_ENCODER",
    "DEFAULT_VIDEO_ENCODER",
    "TextEncoder",
    "VideoEncoder",
    "load_text_encoder",
    "load_video_encoder",
    "precision_of",
]
