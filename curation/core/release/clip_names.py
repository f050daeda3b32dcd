"""The names of a release's clips: their ids, as far as every file system allows."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from curation.core.release.manifest import CLIPS

# The Hugging Face hub takes at most 10,000 entries in a folder.
MAX_CLIPS_IN_ONE_FOLDER = 9_000
_MAX_STEM_BYTES = 200
_UNSAFE = re.compile(r"^[. ]|[^\w.()+,=@ -]|[. ]$")
_WINDOWS_DEVICE = re.compile(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).")


def clip_names(video_ids: Iterable[str]) -> dict[str, str]:
    """Each id's file in the release. No two differ only in case, or in Unicode's normal form."""
    stems = {video_id: _stem(video_id) for video_id in video_ids}
    alike = Counter(map(_folded, stems.values()))
    names = {}
    for video_id, stem in stems.items():
        digest = hashlib.sha256(video_id.encode()).hexdigest()
        if alike[_folded(stem)] > 1 or len(stem.encode()) > _MAX_STEM_BYTES:
            stem = f"{stem.encode()[:_MAX_STEM_BYTES].decode(errors='ignore')}~{digest[:12]}"
        folder = f"{CLIPS}/{digest[:2]}" if len(stems) > MAX_CLIPS_IN_ONE_FOLDER else CLIPS
        names[video_id] = f"{folder}/{stem}.mp4"
    return names


def clip_pattern(count: int) -> str:
    """The glob that matches a release's clips, where it has so many."""
    return f"{CLIPS}/*/*.mp4" if count > MAX_CLIPS_IN_ONE_FOLDER else f"{CLIPS}/*.mp4"


def _stem(video_id: str) -> str:
    return _WINDOWS_DEVICE.sub(_escaped, _UNSAFE.sub(_escaped, video_id))


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFD", stem).casefold()


def stored_clip_name(collection: int, sha256: str) -> str:
    """Where a workspace keeps a released clip, once for all of a collection's versions."""
    return f"releases/{collection}/clips/{sha256}.mp4"
