"""Putting clips into a release."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from curation.core.release.configs import configs_of
from curation.core.release.contents import Contents
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress

# By video id, a function that opens a playable file which shows just that clip.
ClipSources = Mapping[str, Callable[[], AbstractContextManager[Path]]]


def write_clips(folder: Path, contents: Contents, sources: ClipSources, progress: Progress) -> None:
    """Write the clips, and beside them the tables that `datasets` reads."""
    # Imported here, so that reading a release does not load FFmpeg and Arrow.
    from curation.core.media.stripped import write_stripped
    from curation.core.release.clip_tables import write_clip_tables

    for done, (video_id, name) in enumerate(contents.clips.items()):
        progress("Writing clips", done, len(contents.clips))
        try:
            with sources[video_id]() as path:
                write_stripped(path, folder / name)
        except InputError as error:
            raise InputError(f"The clip of {video_id} cannot be released. {error}") from error
    write_clip_tables(folder, configs_of(contents), contents.clips)
