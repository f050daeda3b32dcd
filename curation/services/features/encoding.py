"""Encode the videos that lack features, from their frames or from their captions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import Q

from curation.core import encoders
from curation.core.checksums import DamagedFileError
from curation.core.inference.threads import map_on_cores
from curation.core.languages import main_other_script, other_script
from curation.models import Collection, FeatureEntry, FeatureSet, Video
from curation.services.collections.language import sample_of_own_captions
from curation.services.features.feature_sets import (
    FeatureItem,
    check_shards,
    damaged_shards,
    find_feature_set,
    frames_of,
    repair_advice,
    save_entries,
    write_shard,
)
from curation.services.rows import content_hash, lock_collection
from curation.services.videos.damage import record_faults
from curation.services.videos.records import captions_of, listed_videos
from curation.storage import SharedCopies
from groupcap_common.batches import chunks
from groupcap_common.errors import InputError, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from jobs.fence import writing
from jobs.sharing import fan_out

_CLIPS_PER_SHARD = 32
_TEXT_VIDEOS_PER_SHARD = 200
_HAS_PICTURES = Q(clip__blank=False)
_HAS_CAPTIONS = Q(caption_count__gt=0)
_warm: dict[tuple[Any, ...], Any] = {}


@dataclass
class Encoded:
    feature_set: FeatureSet
    encoded: int = 0
    problems: list[str] = field(default_factory=list)


def ensure_features(
    collection: Collection,
    *,
    feature_set: str = "",
    encoder: str = "",
    frames: int | None = None,
    from_text: bool = False,
    check: bool = False,
    progress: Progress = silent,
) -> Encoded:
    """The feature set asked for, brought up to date.

    With no wish given, that is the newest set made from video, or else a new one from the clips,
    or else one from the captions. Features on record as damaged are encoded again, and with
    `check` all of the collection's shards are read first to find them.
    """
    if feature_set and (encoder or frames or from_text):
        raise UserError("Name either a feature set or an encoder, not both.")
    chosen = find_feature_set(collection, feature_set) if feature_set else None
    entries = (chosen.entries if chosen else FeatureEntry.objects).filter(
        feature_set__collection=collection
    )
    check_shards(entries if check else entries.filter(shard__in=damaged_shards()), progress)
    encoded = _bring_up_to_date(collection, chosen, encoder, frames, from_text, progress)
    damaged = entries.filter(shard__in=damaged_shards())
    for one in collection.feature_sets.filter(pk__in=damaged.values("feature_set")).order_by("pk"):
        videos = counted(damaged.filter(feature_set=one).count(), "video")
        encoded.problems.append(
            f"The stored {one} features of {videos} are damaged. {repair_advice(one)}"
        )
    return encoded


def _bring_up_to_date(
    collection: Collection,
    chosen: FeatureSet | None,
    encoder: str,
    frames: int | None,
    from_text: bool,
    progress: Progress,
) -> Encoded:
    has_clips = listed_videos(collection).exclude(clip=None).exists()
    if not (chosen or encoder or frames or from_text):
        newest_first = collection.feature_sets.order_by("-pk")
        chosen = newest_first.exclude(kind=FeatureSet.Kind.TEXT).first()
        if chosen is None and not has_clips:
            chosen, from_text = newest_first.first(), True
            if not chosen and not collection.videos.filter(caption_count__gt=0).exists():
                raise UserError(
                    f"{collection} has no playable videos, features or captions. Import some first."
                )
    if chosen is not None:
        if not chosen.encoder:
            return Encoded(chosen)
        encoder, frames = chosen.encoder, chosen.frames
        from_text = chosen.kind == FeatureSet.Kind.TEXT
        inputs = _text_inputs(collection) if from_text else _clips(collection)
        if not _lacking(chosen, inputs):
            _drop_damaged_leftovers(chosen, inputs)
            return Encoded(chosen)
    if from_text:
        return encode_captions(collection, encoder, progress)
    precision = encoders.precision_of(chosen.signature) if chosen else ""
    return encode_clips(collection, encoder, frames, progress, precision=precision)


def encodable(feature_set: FeatureSet) -> Q:
    """The videos that this set's encoder can read. An imported set has no encoder."""
    if not feature_set.encoder:
        return Q(pk__in=[])
    return _HAS_CAPTIONS if feature_set.kind == FeatureSet.Kind.TEXT else _HAS_PICTURES


def _clips(collection: Collection) -> dict[int, str]:
    return dict(listed_videos(collection).filter(_HAS_PICTURES).values_list("pk", "clip__key"))


def _text_inputs(collection: Collection) -> dict[int, str]:
    return dict(collection.videos.filter(_HAS_CAPTIONS).values_list("pk", "captions_hash"))


def _lacking(
    feature_set: FeatureSet, inputs: dict[int, str], among: list[int] | None = None
) -> dict[int, str]:
    """The content keys of the videos whose features are absent, damaged or of an older input."""
    entries = feature_set.entries.filter(video__in=among) if among else feature_set.entries.all()
    stored = dict(
        entries.exclude(shard__in=damaged_shards()).values_list("video__pk", "content_key")
    )
    keys = {pk: content_hash(feature_set.signature, inputs[pk]) for pk in sorted(inputs)}
    return {pk: key for pk, key in keys.items() if stored.get(pk) != key}


def _drop_damaged_leftovers(feature_set: FeatureSet, inputs: dict[int, str]) -> None:
    """A video that has lost its captions, or is no longer listed, cannot be encoded again."""
    damaged = feature_set.entries.filter(shard__in=damaged_shards())
    for some in chunks(set(damaged.values_list("video", flat=True)) - inputs.keys()):
        with writing():
            damaged.filter(video__in=some).delete()


def _left_after_reuse(feature_set: FeatureSet, inputs: dict[int, str]) -> dict[int, str]:
    lacking = _lacking(feature_set, inputs)
    for some in chunks(list(lacking)):
        alike = FeatureEntry.objects.filter(content_key__in=[lacking[pk] for pk in some])
        found = alike.exclude(shard__in=damaged_shards())
        known = {row[0]: row for row in found.values_list("content_key", "shard", "row")}
        if reused := [(pk, *known[lacking.pop(pk)]) for pk in some if lacking[pk] in known]:
            with writing():
                save_entries(feature_set, reused)
    return lacking


def _loaded(key: tuple[Any, ...], load: Callable[[], Any]) -> Any:
    """A worker keeps the encoder that it used last."""
    if key not in _warm:
        _warm.clear()
        _warm[key] = load()
    return _warm[key]


def _video_encoder(
    name: str, frames: int, precision: str, progress: Progress
) -> "encoders.VideoEncoder":
    key = (name, frames, precision)
    load = partial(encoders.load_video_encoder, name, frames=frames, precision=precision)
    encoder = _loaded(key, partial(load, progress=progress))
    _warm[name, frames, encoders.precision_of(encoder.signature)] = encoder
    return encoder


def _encoder_of(feature_set: FeatureSet, progress: Progress) -> "encoders.VideoEncoder":
    """A set keeps its precision, whatever this worker would choose for a new one."""
    frames = feature_set.frames or encoders.DEFAULT_FRAMES
    precision = encoders.precision_of(feature_set.signature)
    return _video_encoder(feature_set.encoder, frames, precision, progress)


def _text_encoder(name: str, progress: Progress) -> "encoders.TextEncoder":
    return _loaded((name,), lambda: encoders.load_text_encoder(name, progress=progress))


def lasting_name(name: str) -> str:
    """A folder or file is remembered by its whole path, as the next job may start elsewhere."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name


def _feature_set(collection: Collection, signature: str, title: str, **facts: Any) -> FeatureSet:
    with writing():
        lock_collection(collection)
        encoded_here = collection.feature_sets.exclude(encoder="")
        if existing := encoded_here.filter(signature=signature, kind=facts["kind"]).first():
            existing.encoder = facts["encoder"]
            existing.save(update_fields=["encoder"])
            return existing
        taken = set(collection.feature_sets.values_list("name", flat=True))
        names = [title, *(f"{title}-{number}" for number in range(2, len(taken) + 2))]
        name = next(name for name in names if name not in taken)
        return collection.feature_sets.create(name=name, signature=signature, **facts)


def encode_clips(
    collection: Collection,
    name: str = "",
    frames: int | None = None,
    progress: Progress = silent,
    *,
    precision: str = "",
) -> Encoded:
    if not listed_videos(collection).filter(_HAS_PICTURES).exists():
        raise UserError(
            f"{collection} has no playable videos to encode. Import some, or encode the captions "
            "instead (--from-text)."
        )
    return fill_from_clips(_set_of_clips(collection, name, frames, precision, progress), progress)


def set_for_new_clips(collection: Collection, progress: Progress) -> FeatureSet:
    """The newest set that was encoded from the collection's clips, or else a new one."""
    encoded_here = collection.feature_sets.filter(kind=FeatureSet.Kind.VIDEO).exclude(encoder="")
    if (newest := encoded_here.order_by("pk").last()) is None:
        return _set_of_clips(collection, "", None, "", progress)
    precision = encoders.precision_of(newest.signature)
    return _set_of_clips(collection, newest.encoder, newest.frames, precision, progress)


def _set_of_clips(
    collection: Collection, name: str, frames: int | None, precision: str, progress: Progress
) -> FeatureSet:
    name = lasting_name(name or settings.GROUPCAP_ENCODER or encoders.DEFAULT_VIDEO_ENCODER)
    frames = frames or encoders.DEFAULT_FRAMES
    precision = precision or settings.GROUPCAP_ENCODER_PRECISION
    begun = collection.feature_sets.filter(encoder=name, frames=frames).order_by("pk").last()
    if begun and precision == "auto":
        precision = encoders.precision_of(begun.signature)
    encoder = _video_encoder(name, frames, precision, progress)
    return _feature_set(
        collection,
        encoder.signature,
        Path(name).name[:150] + ("" if frames == encoders.DEFAULT_FRAMES else f"-{frames}f"),
        kind=FeatureSet.Kind.VIDEO,
        encoder=name,
        frames=frames,
        width=encoder.width,
        has_text_tower=encoder.has_text_tower,
    )


def fill_from_clips(feature_set: FeatureSet, progress: Progress) -> Encoded:
    inputs = _clips(feature_set.collection)
    return _fill(feature_set, inputs, _CLIPS_PER_SHARD, "Encoding videos", progress)


def clip_item(
    feature_set: FeatureSet, video: int, clip_key: str, frames: np.ndarray
) -> FeatureItem:
    """A clip's features that were computed elsewhere, by `checked_encoder`."""
    return FeatureItem(video, content_hash(feature_set.signature, clip_key), frames)


def checked_encoder(feature_set: FeatureSet, progress: Progress) -> "encoders.VideoEncoder":
    encoder = _encoder_of(feature_set, progress)
    _check_encoder(feature_set, encoder.signature)
    return encoder


def _fill(
    feature_set: FeatureSet, inputs: dict[int, str], size: int, stage: str, progress: Progress
) -> Encoded:
    outcomes = fan_out(
        list(_left_after_reuse(feature_set, inputs)),
        partial(encode_chunk, feature_set),
        size=size,
        kind="encode-chunk",
        arguments={"feature_set": feature_set.pk},
        stage=stage,
        progress=progress,
    )
    _drop_damaged_leftovers(feature_set, inputs)
    problems = [problem for outcome in outcomes for problem in outcome["problems"]]
    return Encoded(feature_set, sum(outcome["encoded"] for outcome in outcomes), problems)


def encode_chunk(feature_set: FeatureSet, ids: list[int], progress: Progress) -> dict[str, Any]:
    """Encode those of these videos that lack features, as one shard. Any worker may do it."""
    problems: list[str] = []
    if feature_set.kind == FeatureSet.Kind.TEXT:
        items = _from_captions(feature_set, ids, progress)
    else:
        items = _from_clips(feature_set, ids, problems, progress)
    if items:
        write_shard(feature_set, items)
    return {"encoded": len(items), "problems": problems}


def _check_encoder(feature_set: FeatureSet, signature: str) -> None:
    """Two machines may hold different revisions under one name."""
    if signature != feature_set.signature:
        raise UserError(f"It would encode with {signature}, and not {feature_set.signature}.")


def _from_clips(
    feature_set: FeatureSet, ids: list[int], problems: list[str], progress: Progress
) -> list[FeatureItem]:
    encoder = checked_encoder(feature_set, progress)
    videos = Video.objects.filter(pk__in=ids).exclude(clip=None)
    lacking = _lacking(feature_set, dict(videos.values_list("pk", "clip__key")), among=ids)
    chosen = list(videos.filter(pk__in=lacking).select_related("clip__media").order_by("pk"))
    copies = SharedCopies(video.clip.media.file for video in chosen if video.clip)

    def encode(video: Video) -> np.ndarray:
        assert video.clip is not None
        with copies.open(video.clip.media.file) as path:
            pixels = encoder.read_clip(path, start=video.clip.start, end=video.clip.end)
        return encoder.encode([pixels])[0]

    items: list[FeatureItem] = []
    with closing(copies), map_on_cores(encode, chosen) as results:
        for video, result in zip(chosen, results, strict=True):
            progress("Encoding videos", len(items), len(chosen))
            try:
                items.append(FeatureItem(video.pk, lacking[video.pk], result.result()))
            except InputError as error:
                if isinstance(error, DamagedFileError):
                    record_faults({error.name: error.fault})
                problems.append(f"{video.video_id} could not be encoded: {error}")
    return items


def encode_captions(collection: Collection, name: str = "", progress: Progress = silent) -> Encoded:
    """Each of a video's captions stands in for one frame."""
    inputs = _text_inputs(collection)
    if not inputs:
        raise UserError(f"{collection} has no per-video captions to encode. Import some first.")
    default = encoders.default_text_encoder(collection.language, settings.GROUPCAP_TEXT_ENCODER)
    name = lasting_name(name or default)
    encoder = _text_encoder(name, progress)
    script = main_other_script(sample_of_own_captions(collection))
    if script and not encoder.reads_other_scripts():
        raise UserError(
            f"The encoder {name} does not read {script} script. Set the collection's language, "
            f"or name a multilingual encoder such as {encoders.MULTILINGUAL_TEXT_ENCODER}."
        )
    feature_set = _feature_set(
        collection,
        encoder.signature,
        f"text-{Path(name).name[:150]}",
        kind=FeatureSet.Kind.TEXT,
        encoder=name,
        width=encoder.width,
        has_text_tower=True,
    )
    return _fill(feature_set, inputs, _TEXT_VIDEOS_PER_SHARD, "Encoding captions", progress)


def _from_captions(
    feature_set: FeatureSet, ids: list[int], progress: Progress
) -> list[FeatureItem]:
    encoder = _text_encoder(feature_set.encoder, progress)
    _check_encoder(feature_set, encoder.signature)
    videos = Video.objects.filter(pk__in=ids, caption_count__gt=0)
    lacking = _lacking(feature_set, dict(videos.values_list("pk", "captions_hash")), among=ids)
    if not lacking:
        return []
    captions = captions_of(list(lacking))
    vectors = encoder.encode([text for pk in lacking for text in captions[pk]], progress)
    arrays = np.split(vectors, np.cumsum([len(captions[pk]) for pk in lacking])[:-1])
    return [FeatureItem(pk, lacking[pk], a) for pk, a in zip(lacking, arrays, strict=True)]


def encode_query(feature_set: FeatureSet, text: str, progress: Progress = silent) -> np.ndarray:
    """A sentence as a unit vector in the space of the set's mean frames."""
    if not feature_set.has_text_tower:
        raise UserError(f"The features {feature_set} come with no text tower to search by meaning.")
    encoder: encoders.TextEncoder | encoders.VideoEncoder
    if feature_set.kind == FeatureSet.Kind.TEXT:
        encoder = of_text = _text_encoder(feature_set.encoder, progress)
        vector = of_text.encode([text])[0]
    else:
        encoder = of_videos = _encoder_of(feature_set, progress)
        vector = of_videos.encode_text([text])[0]
    if (script := other_script(text)) and not encoder.reads_other_scripts():
        raise UserError(
            f"The encoder of {feature_set} does not read {script} script. Describe the videos in "
            "English, search by words, or encode the captions with a multilingual encoder."
        )
    return vector / np.linalg.norm(vector)


def encoder_with_features(
    collection: Collection, name: str, frames: int, progress: Progress = silent
) -> tuple["encoders.VideoEncoder", FeatureSet | None]:
    """A video encoder, with the collection's features from that very encoder if it has some."""
    sets = collection.feature_sets.filter(kind=FeatureSet.Kind.VIDEO)
    if begun := sets.filter(encoder=name, frames=frames).order_by("pk").last():
        encoder = _encoder_of(begun, progress)
    else:
        encoder = _video_encoder(name, frames, settings.GROUPCAP_ENCODER_PRECISION, progress)
    return encoder, sets.exclude(encoder="").filter(signature=encoder.signature).first()


def current_frames(
    feature_set: FeatureSet, video_ids: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    """The stored features of those of these videos whose features are sound and of today's clip."""
    videos = Video.objects.filter(_HAS_PICTURES, collection=feature_set.collection_id)
    for some in chunks(video_ids):
        if clips := dict(videos.filter(video_id__in=some).values_list("pk", "clip__key")):
            current = clips.keys() - _lacking(feature_set, clips, among=list(clips)).keys()
            yield from frames_of(feature_set.entries.filter(video__in=current))
