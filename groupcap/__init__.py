"""From a folder of videos to a published group-captioning benchmark."""

__version__ = "0.1.0"
