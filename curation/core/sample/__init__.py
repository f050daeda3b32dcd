"""A small collection of cartoon clips that the project draws itself, with true captions."""

from curation.core.sample.clips import THEME_CAPTIONS, SampleClip, draw_sample

__all__ = ["THEME_CAPTIONS", "SampleClip", "draw_sample"]
