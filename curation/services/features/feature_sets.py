"""Feature sets: writing arrays to storage a chunk at a time, and reading them back."""

import hashlib
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Q, QuerySet
from safetensors import numpy as safetensors

from curation.core.checksums import DamagedFileError
from curation.core.grouping import mean_vector
from curation.models import Collection, DamagedFile, FeatureEntry, FeatureSet, FeatureShard
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import lock_collection
from curation.services.videos.damage import check_files, record_faults
from curation.services.videos.records import ImportTally, ensure_videos
from curation.storage import read_file, scratch_folder, store_by_content
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

_FORMAT = {"groupcap_format": "1"}
_BYTES_PER_SHARD = 32_000_000
_VIDEOS_PER_SHARD = 500
_NOTED = ("shard", "row", "content_key")


class FeatureItem(NamedTuple):
    video_pk: int
    content_key: str
    frames: np.ndarray


def find_feature_set(collection: Collection, name: str) -> FeatureSet:
    feature_set = collection.feature_sets.filter(name=name).first()
    if feature_set is None:
        names = list(collection.feature_sets.values_list("name", flat=True))
        known = f"It has: {some_of(names, 10)}." if names else "It has none yet."
        raise UserError(f"{collection} has no feature set called {name}. {known}")
    return feature_set


def imported_frame_sets(collection: Collection) -> QuerySet[FeatureSet]:
    """The features of frames that were brought, and not encoded here."""
    return collection.feature_sets.filter(encoder="").exclude(kind=FeatureSet.Kind.TEXT)


def damaged_shards() -> QuerySet[FeatureShard]:
    """The shards on record as damaged. Whatever stores features takes their videos to have none."""
    names = DamagedFile.objects.values("name")
    return FeatureShard.objects.filter(Q(frames_file__in=names) | Q(means_file__in=names))


def check_shards(entries: QuerySet[FeatureEntry], progress: Progress = silent) -> None:
    """Read the shards of these entries in full, and bring the record of damage up to date."""
    _check_shards(set(entries.values_list("shard", flat=True)), progress)


def _check_shards(shard_pks: Iterable[int], progress: Progress) -> None:
    files = [name for one in _shards(shard_pks) for name in (one.frames_file, one.means_file)]
    check_files(files, progress)


def _store_shard(rows: Sequence[np.ndarray], stacked: np.ndarray) -> list[str]:
    """The stored names of the frames and of the means."""
    with scratch_folder() as folder:
        frames, means = folder / "frames.safetensors", folder / "means.safetensors"
        arrays: dict[str, np.ndarray] = {
            "frames": np.concatenate(rows, dtype=np.float32),
            "offsets": np.cumsum([0, *map(len, rows)], dtype=np.int64),
        }
        frames.write_bytes(safetensors.save(arrays, _FORMAT))
        means.write_bytes(safetensors.save({"means": stacked}, _FORMAT))
        return [store_by_content(path, "features") for path in (frames, means)]


def filled_rows(shard: FeatureShard) -> set[int]:
    """Those that `keep_rows` has not emptied."""
    means = safetensors.load(read_file(shard.means_file))["means"]
    return set(np.flatnonzero(means.any(axis=1)).tolist())


def keep_rows(shard: FeatureShard, kept: set[int]) -> None:
    """Write a shard anew with its other rows empty. Call it within a transaction.

    Rows keep their numbers, so that whoever has read an entry already still gets the right one.
    """
    means = safetensors.load(read_file(shard.means_file))["means"].copy()
    means[[row for row in range(len(means)) if row not in kept]] = 0
    arrays = safetensors.load(read_file(shard.frames_file))
    rows = np.split(arrays["frames"], arrays["offsets"][1:-1])
    shard.frames_file, shard.means_file = _store_shard(
        [frames if row in kept else frames[:0] for row, frames in enumerate(rows)], means
    )
    shard.save()


def write_shard(
    feature_set: FeatureSet, items: Sequence[FeatureItem], *, cut: bool = False
) -> None:
    """`cut` says that the arrays are stretches of their source videos'."""
    rows = [item.frames for item in items]
    files = _store_shard(rows, np.stack([mean_vector(frames) for frames in rows]))
    with writing():
        record_faults(dict.fromkeys(files))
        shard = FeatureShard.objects.create(frames_file=files[0], means_file=files[1])
        entries = [(item.video_pk, item.content_key, shard.pk, n) for n, item in enumerate(items)]
        _note_entries(feature_set, entries, cut)
        save_entries(feature_set, entries)


def _note_entries(
    feature_set: FeatureSet, entries: Sequence[tuple[int, str, int, int]], cut: bool
) -> None:
    if journal.import_id() is None:
        return
    stored: dict[int, tuple[Any, ...]] = {}
    for some in chunks(entry[0] for entry in entries):
        rows = feature_set.entries.filter(video__in=some)
        stored |= {row[0]: row[1:] for row in rows.values_list("video", *_NOTED)}
    changes = []
    for video, key, shard, row in entries:
        before = stored.get(video)
        # The same array again repairs a damaged one, and no undo goes back to that.
        if before and before[2] == key:
            before = (shard, row, key)
        changes.append((video, before, (shard, row, key, cut)))
    journal.note(Part.FEATURES, "video", changes, feature_set=feature_set.pk)


def remove_entries(entries: QuerySet[FeatureEntry]) -> None:
    """Call it within a transaction. The shards stay, for an undo."""
    by_set = defaultdict(list)
    for feature_set, video, *before in entries.values_list("feature_set", "video", *_NOTED):
        by_set[feature_set].append((video, before, None))
    for feature_set, changes in by_set.items():
        journal.note(Part.FEATURES, "video", changes, feature_set=feature_set)
    entries.delete()


def save_entries(feature_set: FeatureSet, entries: Sequence[tuple[int, str, int, int]]) -> None:
    """Point videos at rows of shards. Each entry is (video, content key, shard, row)."""
    FeatureEntry.objects.bulk_create(
        [
            FeatureEntry(
                feature_set=feature_set, video_id=video, content_key=key, shard_id=shard, row=row
            )
            for video, key, shard, row in entries
        ],
        update_conflicts=True,
        unique_fields=["feature_set", "video"],
        update_fields=["content_key", "shard", "row"],
    )


def array_key(frames: np.ndarray) -> str:
    return hashlib.blake2b(
        repr(frames.shape).encode() + frames.tobytes(), digest_size=16
    ).hexdigest()


def check_features_fit(
    collection: Collection,
    name: str,
    arrays: Mapping[str, np.ndarray],
    width: int,
    *,
    replace: bool = False,
) -> None:
    """Refuse, before anything is written, features that would change or mix a set."""
    if not name.strip() or len(name) > 200 or not name.isprintable():
        raise UserError("A feature set's name is one line of 1 to 200 characters.")
    existing = collection.feature_sets.filter(name=name).first()
    if existing is None:
        return
    remedy = "Import them as a feature set of another name (--feature-set)."
    if existing.encoder:
        raise UserError(f"The feature set {name} was encoded here. {remedy}")
    if existing.width != width:
        raise UserError(
            f"These features are {width} wide, and the set {name} is {existing.width}. {remedy}"
        )
    if not replace and (differing := _differing(existing, arrays)):
        raise UserError(
            f"The set {name} has other features for {counted(len(differing), 'video')}: "
            f"{some_of(differing)}. {remedy} Or let them take the others' place (--replace)."
        )


def _differing(feature_set: FeatureSet, arrays: Mapping[str, np.ndarray]) -> list[str]:
    return [
        video_id
        for video_id, key in feature_set.entries.values_list("video__video_id", "content_key")
        if video_id in arrays and array_key(arrays[video_id]) != key
    ]


def _remove_replaced(feature_set: FeatureSet, video_ids: list[str]) -> None:
    """With those of the clips that are cut from them, which `cut_features` cuts anew."""
    for some in chunks(video_ids):
        cuts = Q(video__source_video_id__in=some, video__start__isnull=False)
        with writing():
            remove_entries(feature_set.entries.filter(Q(video__video_id__in=some) | cuts))


def add_features(
    collection: Collection,
    name: str,
    arrays: Mapping[str, np.ndarray],
    width: int,
    tally: ImportTally,
    *,
    kind: str = FeatureSet.Kind.IMPORTED,
    signature: str = "",
    progress: Progress = silent,
) -> FeatureSet:
    with writing():
        lock_collection(collection)
        feature_set, is_new = collection.feature_sets.get_or_create(
            name=name, defaults={"kind": kind, "width": width, "signature": signature[:500]}
        )
        journal.note(Part.EXISTS, None, [(None, not is_new, True)], feature_set=feature_set.pk)
    if journal.is_replacing():
        replaced = _differing(feature_set, arrays)
        _remove_replaced(feature_set, replaced)
        tally.replaced_features += len(replaced)
    stored = feature_set.entries.values_list("video__video_id", "video__source_video_id", "shard")
    given = set(arrays)
    # With the shards of the clips that were cut from these arrays, which `cut_features` repairs.
    _check_shards({shard for *ids, shard in stored if given.intersection(ids)}, progress)
    known = {video_id for video_id, _, _ in stored}
    present = {video_id for video_id, _, _ in stored.exclude(shard__in=damaged_shards())}
    missing = [video_id for video_id in arrays if video_id not in present]
    for some in chunks(sorted(present & given) if journal.import_id() else ()):
        with writing():
            videos = ensure_videos(collection, some, tally)
            found = feature_set.entries.filter(video__in=videos.values())
            entries = list(found.values_list("video__pk", "content_key", "shard", "row"))
            _note_entries(feature_set, entries, cut=False)
    pending: dict[str, np.ndarray] = {}
    size = 0
    for done, video_id in enumerate(missing, 1):
        progress("Storing features", done, len(missing))
        pending[video_id] = arrays[video_id]
        size += pending[video_id].nbytes
        if size >= _BYTES_PER_SHARD or len(pending) == _VIDEOS_PER_SHARD or done == len(missing):
            with writing():
                videos = ensure_videos(collection, list(pending), tally)
            write_shard(
                feature_set,
                [FeatureItem(videos[key].pk, array_key(a), a) for key, a in pending.items()],
            )
            tally.features += len(pending.keys() - known)
            tally.repaired += len(pending.keys() & known)
            pending, size = {}, 0
    return feature_set


def _load(shard: FeatureShard, file: str, entries: QuerySet[FeatureEntry]) -> dict[str, np.ndarray]:
    name = getattr(shard, file)
    try:
        return safetensors.load(read_file(name))
    except DamagedFileError as error:
        # A deletion may just have written it anew, with the other videos in the same rows.
        if (now := FeatureShard.objects.filter(pk=shard.pk).first()) is None:
            raise Conflict("These features were deleted while they were read. Try again.") from None
        if getattr(now, file) != name:
            return _load(now, file, entries)
        record_faults({name: error.fault})
        feature_set = FeatureSet.objects.filter(entries__in=entries.filter(shard=shard))[0]
        raise UserError(
            f"Some {feature_set} features cannot be read: the stored file {name} is "
            f"{error.fault}. {repair_advice(feature_set)}"
        ) from error


def repair_advice(feature_set: FeatureSet) -> str:
    """The command that repairs a set's damaged shards, as a sentence."""
    where = shlex.join([feature_set.collection.name, "--feature-set", feature_set.name])
    if feature_set.encoder:
        return f"Encode them again: `groupcap encode {where}`."
    return f"Import them again: `groupcap import {where} --features PATH`."


def _shards(shard_pks: Iterable[int]) -> Iterator[FeatureShard]:
    for some in chunks(sorted(shard_pks)):
        yield from FeatureShard.objects.filter(pk__in=some).order_by("pk")


def mean_vectors(feature_set: FeatureSet) -> tuple[list[int], np.ndarray]:
    """The primary keys of the videos that have features, and each one's unit mean frame."""
    entries = list(feature_set.entries.order_by("video").values_list("video__pk", "shard", "row"))
    places = defaultdict(list)
    for index, (_, shard_pk, row) in enumerate(entries):
        places[shard_pk].append((index, row))
    vectors = np.empty((len(entries), feature_set.width), np.float32)
    for shard in _shards(list(places)):
        indices, rows = np.array(places[shard.pk]).T
        vectors[indices] = _load(shard, "means_file", feature_set.entries.all())["means"][rows]
    return [video for video, _, _ in entries], vectors


def vectors_of(feature_set: FeatureSet, video_pks: Sequence[int]) -> dict[int, np.ndarray]:
    """The unit mean frames of those of these few videos that have features."""
    entries = feature_set.entries.filter(video__in=video_pks).select_related("shard")
    shards = {entry.shard for entry in entries}
    means = {shard: _load(shard, "means_file", entries)["means"] for shard in shards}
    return {entry.video_id: means[entry.shard][entry.row] for entry in entries}


def frames_of(entries: QuerySet[FeatureEntry]) -> Iterator[tuple[str, np.ndarray]]:
    """Each entry's video id and (frames, width) array, reading every shard once."""
    rows = defaultdict(list)
    for video_id, shard_pk, row in entries.order_by("row").values_list(
        "video__video_id", "shard", "row"
    ):
        rows[shard_pk].append((video_id, row))
    for shard in _shards(list(rows)):
        arrays = _load(shard, "frames_file", entries)
        for video_id, row in rows[shard.pk]:
            yield video_id, arrays["frames"][arrays["offsets"][row] : arrays["offsets"][row + 1]]
