"""The list from which a release's readers download the YouTube clips that it does not hold."""

from collections.abc import Iterator
from dataclasses import replace

from curation.core.formats.missing import MissingClip, missing_clip, missing_csv, youtube_address
from curation.core.release.contents import Contents
from curation.core.release.manifest import YOUTUBE

# `${file//%/%%}` is for yt-dlp, which reads a name as a template.
DOWNLOAD_COMMAND = f"""\
tail -n +2 path/to/release/{YOUTUBE} | while IFS=, read -r _ url start end file; do
  yt-dlp -t mp4 --download-sections "*${{start:-0}}-${{end:-inf}}" --force-keyframes-at-cuts \\
    -P clips -o "${{file//\\%/%%}}" -- "$url" </dev/null
done"""


def youtube_files(contents: Contents) -> Iterator[tuple[str, str]]:
    """The list's name and text, unless it would be empty."""
    if (table := missing_csv(_youtube_clips(contents))) != missing_csv([]):
        yield YOUTUBE, table


def _youtube_clips(contents: Contents) -> Iterator[MissingClip]:
    clips = (
        missing_clip(
            video.video_id,
            video.source_video_id or "",
            youtube_address(video.url or "") or "",
            video.start,
            video.end,
        )
        for video in contents.videos
        if video.video_id not in contents.clips
    )
    # The YouTube id, unlike an id of the user's, has no comma to shift the command's columns.
    return (replace(c, source_id=c.url.rpartition("=")[2]) for c in clips if c.url)
