"""What a file says about one video, and the checks of its captions and address."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from curation.core.formats.ids import parse_split
from groupcap_common.errors import InputError

CAPTION_SOURCES = ("imported", "crowd", "model")
MAX_CAPTION_LENGTH = 5_000
_MAX_URL_LENGTH = 2_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NO_VALUE = frozenset({"", "na", "n/a", "nan", "none", "null", "-"})


@dataclass
class VideoRecord:
    """One video. `caption_sources` holds one of CAPTION_SOURCES a caption; imported by default."""

    video_id: str
    captions: list[str] = field(default_factory=list)
    caption_sources: list[str] = field(default_factory=list)
    split: str | None = None
    source_video_id: str | None = None
    start: float | None = None
    end: float | None = None
    url: str | None = None
    source_duration: float | None = None  # of the whole source video, in seconds
    # Of its file as measured, in seconds. Only a release states it: see `ReleaseFolder.durations`.
    clip_duration: float | None = None

    def __post_init__(self) -> None:
        if not self.caption_sources:
            self.caption_sources = ["imported"] * len(self.captions)


def add_record(records: dict[str, VideoRecord], new: VideoRecord) -> None:
    """Join a row to the earlier rows of its video, unless they disagree."""
    known = records.setdefault(new.video_id, new)
    if known is new:
        return
    for name in ("split", "source_video_id", "start", "end", "url", "source_duration"):
        before, now = getattr(known, name), getattr(new, name)
        if before is None:
            setattr(known, name, now)
        elif now is not None and now != before:
            raise InputError(
                f"The video {new.video_id!r} has the {name} {now!r} here and {before!r} above. "
                "Correct one, or give different videos and clips ids of their own."
            )
    known.captions += new.captions
    known.caption_sources += new.caption_sources


def check_storable(text: str) -> None:
    if (not text.isascii() or "\0" in text) and (found := _UNSTORABLE.search(text)):
        kind = "A NUL character" if found[0] == "\0" else "Half of a surrogate pair"
        raise InputError(f"{kind} (U+{ord(found[0]):04X}) cannot be stored. Remove it.")


def check_caption(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"A caption must be text, not {value!r:.60}.")
    if len(value) > MAX_CAPTION_LENGTH:
        raise InputError(f"A caption is over the limit of {MAX_CAPTION_LENGTH:,} characters.")
    check_storable(value)
    return value


def is_blank(caption: str) -> bool:
    return not caption.replace("\u200b", "").replace("\ufeff", "").strip()


def is_plain_caption(value: object) -> bool:
    """A quick test that most captions pass: sure to be storable, not blank, and no list."""
    return (
        isinstance(value, str)
        and value[:1].isalnum()
        and len(value) <= MAX_CAPTION_LENGTH
        and value.isprintable()
    )


def optional(value: Any) -> Any:
    """None for a blank cell, and for the ways in which tools write that there is no value."""
    if isinstance(value, str):
        return None if value.strip().lower() in _NO_VALUE else value
    return None if value != value else value  # NaN


def split_of(row: Mapping[str, Any]) -> str | None:
    value = optional(row.get("split", row.get("subset")))
    return None if value is None else parse_split(value)


def check_url(value: object) -> str:
    url = str(value).strip()
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable():
        raise InputError(f"{url!r:.80} is not an address that starts with http:// or https://.")
    if len(url) > _MAX_URL_LENGTH:
        raise InputError(f"An address is over the limit of {_MAX_URL_LENGTH:,} characters.")
    return url


def youtube_id(url: str) -> str | None:
    """The video that a YouTube page shows, or None for any other address."""
    parts = urlsplit(url)
    host = f".{parts.hostname}"
    if not host.endswith((".youtube.com", ".youtu.be")):
        return None
    return parse_qs(parts.query).get("v", [parts.path.rstrip("/").rpartition("/")[2]])[0]
