"""Writing a release."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from curation.core.formats.arrays import as_frames
from curation.core.formats.records import VideoRecord
from curation.core.release import manifest as layout
from curation.core.release.archive import zip_entry
from curation.core.release.card import data_card
from curation.core.release.clip_names import clip_names
from curation.core.release.clips import ClipSources, write_clips
from curation.core.release.contents import Contents, ReleasedGroup, gather
from curation.core.release.croissant import croissant
from curation.core.release.group_rows import group_rows
from curation.core.release.lmms_eval import lmms_files
from curation.core.release.manifest import ReleaseFacts, checksum, write_json
from curation.core.release.staging import is_free, publish, staged, taken
from curation.core.release.verify import verify_release
from curation.core.release.youtube import youtube_files
from groupcap_common.errors import InputError
from groupcap_common.garbage import collector_paused
from groupcap_common.progress import Progress, silent
from groupcap_common.spool import Spool, blocks_of

# Valid inside JSON text, but many readers would end the line there.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def write_release(
    folder: Path,
    *,
    splits: Mapping[str, Iterable[dict[str, Any]]],
    videos: Iterable[VideoRecord],
    features: Iterable[tuple[str, np.ndarray]] | None,
    facts: ReleaseFacts,
    withhold_test: bool = False,
    clips: ClipSources | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write the folder whole or not at all, and return its manifest.

    The folder must be new or empty, or hold this very release, which is then left as it is.
    `clips` are copied without their metadata, and only where `facts` say that they may be shared.
    """
    folder = Path(folder)
    if not is_free(folder) and not (folder / layout.MANIFEST).is_file():
        raise taken(folder)
    if clips and not facts.may_share_videos:
        raise InputError("A release holds clips only under a licence that lets you pass them on.")
    progress("Gathering groups")
    contents = gather(splits, videos, withhold_test)
    contents.clips = clip_names(sorted(clips or ()))
    if features is not None and (facts.features or {}).get("kind") == "text":
        features = (pair for pair in features if pair[0] not in contents.hidden_videos)
    with staged(folder) as stage:
        _write_text_files(stage, contents, progress)
        if clips:
            write_clips(stage, contents, clips, progress)
        if features is not None:
            _write_features(stage / layout.FEATURES, features, len(contents.videos), progress)
        manifest = _describe(stage, contents, facts, progress)
        if not publish(stage, folder):
            _check_same(stage, folder)
    return manifest


@collector_paused()
def _write_text_files(stage: Path, contents: Contents, progress: Progress) -> None:
    (stage / "coco").mkdir()
    (stage / "groups").mkdir()
    for done, (split, rows) in enumerate(contents.rows.items()):
        progress("Writing splits", done, len(contents.rows))
        _write_lines(stage / layout.split_file(split), rows)
        _write_text(stage / "coco" / f"{split}.json", _coco(split, contents.groups[split]))
        _write_lines(stage / layout.groups_file(split), group_rows(contents, split))
    _write_lines(stage / layout.VIDEO_CAPTIONS, contents.video_rows)
    for name, text in (*lmms_files(contents), *youtube_files(contents)):
        (stage / name).parent.mkdir(exist_ok=True)
        (stage / name).write_bytes(text.encode())


def _write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    _write_text(path, (f"{_json(row)}\n" for row in rows))


def _write_text(path: Path, parts: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(parts)


def _json(value: object) -> str:
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.translate(_LINE_BREAKS)


def _coco(split: str, groups: Spool[ReleasedGroup]) -> Iterator[str]:
    """A split in COCO's format. A group stands for an image, by its id or its place from 0."""

    def with_ids() -> Iterator[tuple[int | str, ReleasedGroup]]:
        return ((n if g.group_id is None else g.group_id, g) for n, g in enumerate(groups))

    images = (
        {"id": image_id, "video_ids": group.video_ids}
        | ({"reference_ids": group.reference_ids} if group.reference_ids else {})
        for image_id, group in with_ids()
    )
    numbers = count()
    annotations = (
        {"id": next(numbers), "image_id": image_id, "caption": caption} | origin
        for image_id, group in with_ids()
        for caption, origin in zip(group.captions, group.origins, strict=True)
    )
    info = {"description": f"Groups of videos and their captions: {split}"}
    yield _json({"info": info, "licenses": [], "type": "captions"}).removesuffix("}")
    for key, items in (("images", images), ("annotations", annotations)):
        yield f',"{key}":['
        for number, block in enumerate(blocks_of(items)):
            yield ("," if number else "") + _json(block)[1:-1]
        yield "]"
    yield "}\n"


def _write_features(
    path: Path, features: Iterable[tuple[str, np.ndarray]], expected: int, progress: Progress
) -> None:
    written: set[str] = set()
    width = 0
    with zipfile.ZipFile(path, "w") as archive:
        for video_id, array in features:
            if len(written) % 64 == 0:
                progress("Writing features", len(written), max(expected, len(written)))
            try:
                frames = as_frames(np.asarray(array))
                width = width or frames.shape[1]
                if frames.shape[1] != width:
                    raise InputError(f"width {frames.shape[1]}, where the others have {width}")
                if video_id in written:
                    raise InputError("given twice")
            except InputError as fault:
                raise InputError(f"The features of {video_id!r} cannot be used: {fault}.") from None
            written.add(video_id)
            with archive.open(zip_entry(f"{video_id}.npy", compress=False), "w") as member:
                np.lib.format.write_array(member, frames, allow_pickle=False)
    if not written:
        path.unlink()


def _describe(
    stage: Path, contents: Contents, facts: ReleaseFacts, progress: Progress
) -> dict[str, Any]:
    """Add the card, the Croissant file and the manifest to the data files."""
    names = sorted(p.relative_to(stage).as_posix() for p in stage.rglob("*") if p.is_file())
    files = {}
    for done, name in enumerate(names):
        progress("Computing checksums", done, len(names))
        files[name] = checksum(stage / name)
    contents.digest = hashlib.sha256(layout.json_bytes(files)).hexdigest()[:16]
    sizes = contents.sizes
    card = data_card(facts, contents, sizes, files)
    (stage / layout.CARD).write_bytes(card.encode())
    write_json(stage / layout.CROISSANT, croissant(facts, contents, files))
    files |= {name: checksum(stage / name) for name in (layout.CARD, layout.CROISSANT)}
    manifest = {
        "format": layout.FORMAT,
        "format_version": layout.FORMAT_VERSION,
        # Sorted, so that the order in which a caller filled its mappings changes no byte.
        "facts": json.loads(json.dumps(asdict(facts), sort_keys=True)),
        "test_withheld": contents.test_withheld,
        "sizes": sizes,
        "files": dict(sorted(files.items())),
        **({"clips": contents.clips} if contents.clips else {}),
    }
    write_json(stage / layout.MANIFEST, manifest)
    return manifest


def _check_same(stage: Path, folder: Path) -> None:
    theirs = folder / layout.MANIFEST
    same = theirs.is_file() and theirs.read_bytes() == (stage / layout.MANIFEST).read_bytes()
    if not same:
        raise InputError(
            f"{folder} is not empty: it holds another release, and nothing is overwritten. "
            "Choose a new or empty folder."
        )
    if problems := [problem for problem in verify_release(folder) if stage.name not in problem]:
        raise InputError(
            f"{folder} holds this release, but it was altered. {' '.join(problems[:10])} "
            "Choose a new or empty folder."
        )
