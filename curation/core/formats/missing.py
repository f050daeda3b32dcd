"""The list of clips to download, and the names under which they come back."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, unquote

from curation.core.formats.ids import is_youtube_id, split_clip_id

_NOT_IN_A_FILE_NAME = re.compile(r'^\.|[/\\:*?"<>|%,$]')
_YOUTUBE_URL = re.compile(
    r"https?://(?:youtu\.be/|(?:www\.|m\.)?youtube\.com/(?:watch\?(?:[^#]*&)?v=|shorts/|embed/))"
    r"([\w-]{11})(?![\w-])",
    re.ASCII,
)
# yt-dlp's default name is `Title [id].ext`. A short number in brackets counts copies.
_TITLE_AND_ID = re.compile(r".*\[([\w-]{6,})\]", re.ASCII | re.DOTALL)


@dataclass(frozen=True)
class MissingClip:
    video_id: str
    source_id: str
    # None where neither the data nor the id says where it is.
    url: str | None
    start: float | None
    end: float | None
    save_as: str


def missing_clip(
    video_id: str, source_id: str, url: str, start: float | None, end: float | None
) -> MissingClip:
    source_id = source_id or video_id
    # ActivityNet puts "v_" before a YouTube id.
    bare = source_id.removeprefix("v_")
    youtube_id = bare if is_youtube_id(bare) else source_id
    if not url and (split_clip_id(video_id) or is_youtube_id(youtube_id)):
        url = f"https://www.youtube.com/watch?v={quote(youtube_id, safe='')}"
    # An id is the user's text, and must not steer a script into another folder.
    name = _NOT_IN_A_FILE_NAME.sub(lambda found: f"%{ord(found[0]):02X}", video_id)
    return MissingClip(video_id, source_id, url or None, start, end, f"./{name}.mp4")


def youtube_address(url: str) -> str | None:
    """A YouTube video's address with nothing but its id. None for any other address."""
    found = _YOUTUBE_URL.match(url)
    return f"https://www.youtube.com/watch?v={found[1]}" if found else None


def id_within(file_stem: str) -> str:
    """The id that a downloader put in a file's name, or that `save_as` had to escape."""
    titled = _TITLE_AND_ID.fullmatch(file_stem)
    return titled[1] if titled else unquote(file_stem)


def missing_csv(clips: Iterable[MissingClip], *, header: bool = True) -> str:
    """The missing clips as a CSV file.

    No cell starts with an id: a spreadsheet would take `-a1` for a formula, a shell for a flag.

    Every row has the same prefixes, so that a script which forgets one fails on its first line.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(["source_id", "url", "start", "end", "save_as"])
    for clip in clips:
        times = [None if time is None else f"{time:.10g}" for time in (clip.start, clip.end)]
        writer.writerow([f"id:{clip.source_id}", clip.url, *times, clip.save_as])
    return text.getvalue()
