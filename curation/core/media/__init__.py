"""Finding, reading, comparing, converting and fetching video files."""

from curation.core.media.container import MAX_PIXELS, MAX_SECONDS, named_errors
from curation.core.media.copies import find_copies
from curation.core.media.cuts import fixed_cuts
from curation.core.media.decoder import Decoder, Sampler, decoding
from curation.core.media.download import MAX_DOWNLOAD_BYTES, download_video
from curation.core.media.folder import FolderScan, FrameFolder, describe_video, scan_folder
from curation.core.media.frame_folders import write_frames
from curation.core.media.frames import FrameSampler, film_strip, sample_frames
from curation.core.media.info import VideoInfo, probe
from curation.core.media.limits import max_bytes, suits_pages
from curation.core.media.look import ClipLook, LookSampler, inspect_clip
from curation.core.media.playable import write_copy, write_playable
from curation.core.media.usable import require_usable_video

__all__ = [
    "MAX_DOWNLOAD_BYTES",
    "MAX_PIXELS",
    "MAX_SECONDS",
    "ClipLook",
    "Decoder",
    "FolderScan",
    "FrameFolder",
    "FrameSampler",
    "LookSampler",
    "Sampler",
    "VideoInfo",
    "decoding",
    "describe_video",
    "download_video",
    "film_strip",
    "find_copies",
    "fixed_cuts",
    "inspect_clip",
    "max_bytes",
    "named_errors",
    "probe",
    "require_usable_video",
    "sample_frames",
    "scan_folder",
    "suits_pages",
    "write_copy",
    "write_frames",
    "write_playable",
]
