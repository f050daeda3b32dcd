"""The names of a release's files, the facts that it states, and its manifest."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from curation.core.card_fields import CardFields
from curation.core.formats.text import json_values, read_text
from groupcap_common.errors import InputError

FORMAT = "groupcap-release"
FORMAT_VERSION = 1

MANIFEST = "manifest.json"
VIDEO_CAPTIONS = "video_captions.jsonl"
FEATURES = "features.npz"
CARD = "README.md"
CROISSANT = "croissant.json"
CLIPS = "videos"
LMMS_EVAL = "lmms-eval"
YOUTUBE = "youtube.csv"


@dataclass
class ReleaseFacts(CardFields):
    """What the data card says beyond the files. A fact left empty is reported as not stated."""

    name: str
    version: int = 1
    generated: bool = False  # The videos are a drawn sample, not real footage.
    created: str = ""  # An ISO date.
    tool_version: str = ""
    instructions: list[str] = field(default_factory=list)
    pay: str = ""
    filter: dict[str, Any] | None = None  # Empty where no filter was applied.
    signatures: dict[str, list[str]] = field(default_factory=dict)
    features: dict[str, Any] | None = None  # name, kind (video, text or imported), signature
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # For each split that is not withheld: its groups, captioned_groups, the captions left_out by
    # reason, and the dropped_videos of the captions that stayed.
    funnel: dict[str, dict[str, Any]] = field(default_factory=dict)
    # How many of the published captions each crowdworker wrote, the most first.
    captions_per_worker: list[int] = field(default_factory=list)
    seconds_per_caption: float | None = None  # The crowdworkers' median.
    language: str = ""  # Of the captions, as a BCP 47 tag.
    answers_copy: bool = False  # The private copy of a blind release, with its test captions.


def split_file(split: str) -> str:
    return f"{split}.jsonl"


def groups_file(split: str) -> str:
    return f"groups/{split}.jsonl"


def is_clip(name: str) -> bool:
    return name.startswith(f"{CLIPS}/") and name.endswith(".mp4")


def clips_in(manifest: dict[str, Any] | None) -> dict[str, str]:
    """The file of each video whose clip the release holds."""
    return manifest.get("clips", {}) if manifest else {}


def is_answers_copy(manifest: dict[str, Any]) -> bool:
    """An older one is not marked. A workspace wrote no other release that lists no video."""
    facts, videos = manifest["facts"], manifest["files"].get(VIDEO_CAPTIONS, {})
    is_bare = bool(facts.get("tool_version")) and not videos.get("bytes")
    return bool(facts.get("answers_copy", is_bare and not manifest.get("test_withheld")))


def checksum(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"sha256": hashlib.file_digest(file, "sha256").hexdigest(), "bytes": file.tell()}


def json_bytes(value: object) -> bytes:
    return f"{json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False)}\n".encode()


def write_json(path: Path, value: object) -> None:
    path.write_bytes(json_bytes(value))


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Read a folder's manifest. None where it has none."""
    path = folder / MANIFEST
    if not path.exists():
        return None
    values = list(json_values(path, read_text(path)))
    manifest = values[0][1] if len(values) == 1 else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is not the manifest of a groupcap release.")
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"This release is in format {version}, and this groupcap reads up to format "
            f"{FORMAT_VERSION}. Upgrade groupcap."
        )
    if version != FORMAT_VERSION or not _is_whole(manifest):
        raise InputError(f"{path} is damaged. Get the release again.")
    return manifest


def _is_whole(manifest: dict[str, Any]) -> bool:
    if not all(isinstance(manifest.get(key), dict) for key in ("facts", "sizes", "files")):
        return False
    clips = clips_in(manifest)
    if not isinstance(clips, dict) or not all(
        isinstance(name, str) and name in manifest["files"] for name in clips.values()
    ):
        return False
    return isinstance(manifest["facts"].get("features"), dict | None) and all(
        isinstance(entry, dict) and {"sha256", "bytes"} <= entry.keys()
        for entry in manifest["files"].values()
    )
