"""The clips, features and releases that a backup must hold."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from operator import eq
from typing import Any

from curation.core.release.clip_names import stored_clip_name
from curation.core.release.manifest import FEATURES, MANIFEST, clips_in, is_clip
from groupcap_common.backups import NeededFile, ReadJson, RowsOf


def needed_files(rows_of: RowsOf, read_json: ReadJson) -> Iterator[NeededFile]:
    collections = {row["id"]: row["name"] for row in rows_of("curation_collection")}
    yield from _clip_files(rows_of, collections)
    yield from _shard_files(rows_of, collections)
    yield from _release_files(rows_of, collections, read_json)
    yield from _report_files(rows_of, collections)


def replaced_files(rows_of: RowsOf) -> Iterator[str]:
    """A report goes when it is made again."""
    for row in rows_of("curation_releasereport"):
        yield from json.loads(row["files"]).values()


def _clip_files(rows_of: RowsOf, collections: dict[int, str]) -> Iterator[NeededFile]:
    originals = {row["id"]: row["file"] for row in rows_of("curation_mediafile")}
    clips = {
        row["id"]: (originals[row["media_id"]], row["playable_file"], row["poster_file"])
        for row in rows_of("curation_clip")
    }
    sources = []
    for video in rows_of("curation_video"):
        owner = f"video {video['video_id']} of {collections[video['collection_id']]}"
        yield from (NeededFile(name, owner) for name in clips.get(video["clip_id"], ()))
        if video["media_id"]:
            sources.append(NeededFile(originals[video["media_id"]], owner))
    # Last, so that a long file is named after its own video, and not after a clip of it.
    yield from sources


def _shard_files(rows_of: RowsOf, collections: dict[int, str]) -> Iterator[NeededFile]:
    owners = {
        row["id"]: f"feature set {row['name']} of {collections[row['collection_id']]}"
        for row in rows_of("curation_featureset")
    }
    sets = {row["shard_id"]: row["feature_set_id"] for row in rows_of("curation_featureentry")}
    for shard in rows_of("curation_featureshard"):
        if shard["id"] in sets:
            owner = owners[sets[shard["id"]]]
            yield from (NeededFile(shard[file], owner) for file in ("frames_file", "means_file"))


def _release_files(
    rows_of: RowsOf, collections: dict[int, str], read_json: ReadJson
) -> Iterator[NeededFile]:
    for row in rows_of("curation_release"):
        owner = f"release {row['version']} of {collections[row['collection_id']]}"
        manifest, names = json.loads(row["manifest"]), json.loads(row["files"])
        # The tables of an earlier version lack the column.
        if parts := json.loads(row.get("feature_parts", "[]")):
            names.remove(FEATURES)
            yield from (NeededFile(name, owner) for name in parts)
        removed = set(json.loads(row.get("removed_clips", "[]")))
        for video_id, name in clips_in(manifest).items():
            if video_id not in removed:
                sha256 = manifest["files"][name]["sha256"]
                yield NeededFile(stored_clip_name(row["collection_id"], sha256), owner)
        names = [name for name in names if not is_clip(name)]
        sums = _checksums(names, manifest)
        yield from _folder_files(row["folder"], names, sums, partial(eq, manifest), owner)
        if folder := row["answers_folder"]:
            # The database has no copy of this manifest, so it only has to list every file.
            names = json.loads(row["answers_files"])
            sums = _checksums(names, read_json(f"{folder}/{MANIFEST}"))
            owner = f"the withheld answers of {owner}"
            yield from _folder_files(folder, names, sums, partial(_lists_all, names), owner)


def _report_files(rows_of: RowsOf, collections: dict[int, str]) -> Iterator[NeededFile]:
    owners = {
        row["id"]: f"the report of release {row['version']} of {collections[row['collection_id']]}"
        for row in rows_of("curation_release")
    }
    for row in rows_of("curation_releasereport"):
        names = json.loads(row["files"]).values()
        yield from (NeededFile(name, owners[row["release_id"]]) for name in names)


def _checksums(names: list[str], manifest: Any) -> dict[str, str]:
    """Empty where the manifest is damaged."""
    try:
        return {name: manifest["files"][name]["sha256"] for name in names if name != MANIFEST}
    except (KeyError, TypeError):
        return {}


def _lists_all(names: list[str], manifest: Any) -> bool:
    return bool(_checksums(names, manifest))


def _folder_files(
    folder: str, names: list[str], sums: dict[str, str], accepts: Callable[[Any], bool], owner: str
) -> Iterator[NeededFile]:
    for name in names:
        test = accepts if name == MANIFEST else None
        yield NeededFile(f"{folder}/{name}", owner, sums.get(name, ""), test)
