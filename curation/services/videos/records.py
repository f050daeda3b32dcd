"""Videos' rows and their own captions. Adding the same thing twice changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

from django.db.models import Count, Q, QuerySet

from curation.core.formats.ids import split_clip_id
from curation.core.formats.records import VideoRecord
from curation.core.words import word_line
from curation.models import Caption, Collection, Source, Video, VideoCaption, VideoWords
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import among, content_hash, insert_rows, lock_collection, save_fields
from curation.services.scoring.verdicts import forget_scores
from curation.services.splits.moving import move_unpinned
from groupcap_common.batches import chunks
from groupcap_common.garbage import collector_paused
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

_FACTS = ("source_video_id", "start", "end", "source_duration", "url")
_FIELDS = [column for column in Video._meta.concrete_fields if not column.primary_key]
_COLUMNS = [column.attname for column in _FIELDS]
_DEFAULTS = [column.get_default() for column in _FIELDS]
_CAPTION_COLUMNS = ("video_id", "text", "source", "added_by")
_FACT_PARTS = (Part.PLACE, Part.URL, Part.LENGTH)
# A caption that came from a file. Workers' captions and machine captions were written here.
IMPORTED_CAPTIONS = Q(captioner="") & (~Q(source=Source.CROWD) | Q(added_by__isnull=False))
# By part, the values before and after of what a record states.
_Stated = dict[str, tuple[tuple[Any, ...], tuple[Any, ...]]]
_ADDING = "Adding videos and captions"
_VIDEOS_PER_WRITE = 200
# About a tenth of a second of SQLite's lock, for which a worker's answer may have to wait.
_NEW_ROWS_PER_WRITE = 40_000
_ROWS_PER_NEW_VIDEO = 8  # its own, its words and its indexes' weigh as much as this many captions


@dataclass
class ImportTally:
    """What an import added, and what the user should know."""

    videos: int = 0
    # Those of the new videos whose file cannot be read.
    unplayable: int = 0
    video_captions: int = 0
    clips: int = 0
    features: int = 0
    groups: int = 0
    group_captions: int = 0
    # The clips and feature arrays whose damaged files were stored again.
    repaired: int = 0
    # The videos whose file, captions or features gave way to this import's.
    replaced_files: int = 0
    replaced_captions: int = 0
    replaced_features: int = 0
    skipped_files: int = 0
    # The videos that the import named, by the split that they are now in.
    splits: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def listed_videos(collection: Collection) -> QuerySet[Video]:
    """All but the long files that are only there to be cut."""
    return collection.videos.filter(is_source=False)


def mark_sources(collection: Collection, video_ids: Iterable[str]) -> None:
    """What clips are cut from is no video itself, unless it has captions or a group."""
    in_use = Q(caption_count__gt=0) | Q(members__group__frozen=True)
    with writing():
        journal.update(collection.videos.filter(in_use, is_source=True), is_source=False)
        for some in chunks(video_ids):
            sources = collection.videos.filter(video_id__in=some).exclude(in_use)
            journal.update(sources, is_source=True)


def captions_of(
    video_pks: Iterable[int], column: str = "text", *, by_machine: bool = True
) -> dict[int, list[str]]:
    captions = defaultdict(list)
    for some in chunks(set(video_pks)):
        rows = VideoCaption.objects.filter(video__in=some)
        rows = rows if by_machine else rows.filter(captioner="")
        for video, text in rows.values_list("video__pk", column):
            captions[video].append(text)
    return captions


def own_caption_counts(collection: Collection) -> Counter[int]:
    """By video, without the machine captions, which stand in for no person's."""
    own = VideoCaption.objects.filter(video__collection=collection, captioner="").order_by()
    return Counter(dict(own.values_list("video").annotate(Count("pk"))))


def ensure_videos(
    collection: Collection, video_ids: Sequence[str], tally: ImportTally
) -> dict[str, Video]:
    """The rows of up to a few hundred ids, made where missing. Call it within a transaction."""
    lock_collection(collection)
    found = {video.video_id: video for video in collection.videos.filter(video_id__in=video_ids)}
    missing = [_new_video(collection, i) for i in dict.fromkeys(video_ids) if i not in found]
    Video.objects.bulk_create(missing)
    journal.note_rows("video", added=[v.pk for v in missing], found=[v.pk for v in found.values()])
    tally.videos += len(missing)
    return found | {video.video_id: video for video in missing}


def _new_video(collection: Collection, video_id: str) -> Video:
    # By position, in a third of the time.
    video = Video(None, *_DEFAULTS)  # type: ignore[misc]
    video.collection_id, video.video_id = collection.pk, video_id
    if place := split_clip_id(video_id):
        video.source_video_id, video.start, video.end = place
    return video


@collector_paused()
def add_records(
    collection: Collection,
    records: Sequence[VideoRecord],
    tally: ImportTally,
    *,
    split: str | None = None,
    progress: Progress = silent,
) -> None:
    """Add videos with their facts and captions. `split` is for those that name none."""
    resplit: dict[Video, str] = {}
    done = 0
    for batch in _batches(records):
        progress(_ADDING, done, len(records))
        known = _add_new(collection, batch, split, tally)
        done += len(batch) - len(known)
        for some in chunks(known, _VIDEOS_PER_WRITE):
            progress(_ADDING, done, len(records))
            resplit |= _update_known(collection, some, split, tally)
            done += len(some)
    if resplit:
        _give_splits(collection, resplit, tally)


def _give_splits(collection: Collection, splits: dict[Video, str], tally: ImportTally) -> None:
    """All at once, so that a group whose videos all move goes with them."""
    by_pk = {video.pk: split for video, split in splits.items()}
    changes, pinned = move_unpinned(collection, by_pk, Video.SplitOrigin.GIVEN)
    moved = [
        video.video_id
        for video, split in splits.items()
        if video.pk not in pinned
        and video.split != split
        and video.split_origin != Video.SplitOrigin.DEFAULT
    ]
    if moved:
        tally.notes.append(
            f"Moved {counted(len(moved), 'video')} to another split: {some_of(moved)}."
        )
    tally.notes += changes.notes()
    if stayed := [video.video_id for video in splits if video.pk in pinned]:
        tally.notes.append(
            f"{counted(len(stayed), 'video')} did not get the split that was given, since that "
            f"would part them from groups that were imported or worked on: {some_of(stayed)}."
        )


def _batches(records: Sequence[VideoRecord]) -> Iterator[list[VideoRecord]]:
    batch, rows = [], 0
    for record in records:
        batch.append(record)
        rows += _ROWS_PER_NEW_VIDEO + len(record.captions)
        if rows >= _NEW_ROWS_PER_WRITE:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _pks(collection: Collection, video_ids: Iterable[str]) -> dict[str, int]:
    pks: dict[str, int] = {}
    for some in chunks(video_ids, 900):
        pks.update(collection.videos.filter(video_id__in=among(some)).values_list("video_id", "pk"))
    return pks


def _add_new(
    collection: Collection, records: list[VideoRecord], split: str | None, tally: ImportTally
) -> list[VideoRecord]:
    """Write each new video whole, with its rows made before the lock. Returns the other records."""
    known = _pks(collection, (record.video_id for record in records))
    row_of = attrgetter(*_COLUMNS)
    new, others, stated = {}, [], {}
    for record in records:
        if record.video_id in known or record.video_id in new:
            others.append(record)
            continue
        video = _new_video(collection, record.video_id)
        stated[record.video_id] = facts = _take_facts(video, record, tally)
        if given := record.split or split:
            before = video.split, video.split_origin
            video.split, video.split_origin = given, Video.SplitOrigin.GIVEN
            facts[Part.SPLIT] = before, (video.split, video.split_origin)
        if record.captions:
            _count_captions(video, record.captions)
        new[record.video_id] = record, row_of(video), word_line(record.captions)
    if not new:
        return others
    with writing():
        lock_collection(collection)
        overtaken = [new.pop(video_id)[0] for video_id in _pks(collection, new)]
        insert_rows(Video, _COLUMNS, [row for _, row, _ in new.values()])
        pks = _pks(collection, new)
        journal.note_rows("video", added=pks.values())
        _note_facts([(pk, stated[video_id]) for video_id, pk in pks.items()])
        captions: list[tuple[int, str, str, int | None]] = []
        lines, added_by = [], repeat(journal.import_id())
        for video_id, (record, _, line) in new.items():
            if texts := record.captions:
                pk = pks[video_id]
                captions += zip(repeat(pk), texts, record.caption_sources, added_by)
                lines.append((pk, line))
        insert_rows(VideoCaption, _CAPTION_COLUMNS, captions)
        insert_rows(VideoWords, ("video_id", "line"), lines)
    tally.videos += len(new)
    tally.video_captions += len(captions)
    return overtaken + others


def _update_known(
    collection: Collection, records: list[VideoRecord], split: str | None, tally: ImportTally
) -> dict[Video, str]:
    """Returns the splits that the records give, where those are yet to be saved."""
    stated, splits = [], {}
    with writing():
        videos = ensure_videos(collection, [record.video_id for record in records], tally)
        for record in records:
            video = videos[record.video_id]
            facts = _take_facts(video, record, tally)
            given, now = record.split or split, (video.split, video.split_origin)
            if now == (given, Video.SplitOrigin.GIVEN):
                facts[Part.SPLIT] = now, now
            elif given:
                splits[video] = given
            stated.append((video, facts))
        changed = [video for video, facts in stated if any(a != b for a, b in facts.values())]
        save_fields(changed, _FACTS)
        _note_facts([(video.pk, facts) for video, facts in stated])
        _add_captions([(videos[record.video_id], record) for record in records], tally)
    return splits


def _take_facts(video: Video, record: VideoRecord, tally: ImportTally) -> _Stated:
    """Nothing is saved."""
    stated: _Stated = {}
    if record.url:
        stated[Part.URL] = (video.url,), (record.url,)
        video.url = record.url
    if record.source_duration:
        stated[Part.LENGTH] = (video.source_duration,), (record.source_duration,)
        video.source_duration = record.source_duration
    if record.source_video_id is None and record.start is None and record.end is None:
        return stated
    before = (video.source_video_id, video.start, video.end)
    place = (record.source_video_id or "", record.start, record.end)
    if video.clip_id is not None and video.media_id is None and place != before:
        tally.problems.append(
            f"{video.video_id} has already been cut with other times, and was left as it is. "
            "Give the new clip an id of its own."
        )
    else:
        video.source_video_id, video.start, video.end = place
        stated[Part.PLACE] = before, place
    return stated


def _note_facts(videos: list[tuple[int, _Stated]]) -> None:
    for part in (*_FACT_PARTS, Part.SPLIT):
        journal.note(part, "video", [(pk, *facts[part]) for pk, facts in videos if part in facts])


def _add_captions(pairs: list[tuple[Video, VideoRecord]], tally: ImportTally) -> None:
    """Two annotators may write the same sentence, so repeats are matched by their number."""
    pairs = [(video, record) for video, record in pairs if record.captions]
    removed = _remove_replaced_captions(pairs) if journal.is_replacing() else {}
    stored: dict[Any, list[tuple[Any, str]]] = defaultdict(list)
    of_videos = VideoCaption.objects.filter(video__in=among(video.pk for video, _ in pairs))
    for video_pk, pk, text in of_videos.values_list("video", "pk", "text"):
        stored[video_pk].append((pk, text))
    rows, changes, added_by = [], [], journal.import_id()
    for video, record in pairs:
        unmatched, found = defaultdict(list), []
        for pk, text in stored[video.pk]:
            unmatched[text].append(pk)
        for text, source in zip(record.captions, record.caption_sources, strict=True):
            if unmatched[text]:
                found.append(unmatched[text].pop(0))
            else:
                rows.append((video.pk, text, source, added_by))
                stored[video.pk].append((None, text))
        changes.append((video.pk, removed.get(video.pk, []), list(filter(None, found))))
    insert_rows(VideoCaption, _CAPTION_COLUMNS, rows)
    journal.note(Part.CAPTIONS, "video", changes)
    changed = {row[0] for row in rows} | removed.keys()
    follow_captions(list({video.pk: video for video, _ in pairs if video.pk in changed}.values()))
    tally.video_captions += len(rows)
    tally.replaced_captions += len(removed)


def _remove_replaced_captions(pairs: list[tuple[Video, VideoRecord]]) -> dict[int, list[Any]]:
    """Remove the imported captions of each video whose record has others. Returns their rows."""
    given = {video.pk: record.captions for video, record in pairs}
    imported = VideoCaption.objects.filter(IMPORTED_CAPTIONS, video__in=among(given))
    # Its own stay, for an import that is resumed or names a video twice.
    earlier = caption_rows(imported.exclude(added_by=journal.import_id()))
    removed = {pk: rows for pk, rows in earlier.items() if [row[1] for row in rows] != given[pk]}
    for some in chunks(row[0] for rows in removed.values() for row in rows):
        VideoCaption.objects.filter(pk__in=among(some)).delete()
    return removed


def caption_rows(captions: QuerySet[VideoCaption]) -> dict[int, list[Any]]:
    """By video, the captions as an import's record keeps them."""
    rows = defaultdict(list)
    for video_pk, *row in captions.values_list("video", *journal.CAPTION_COLUMNS):
        rows[video_pk].append(row)
    return dict(rows)


def add_video_caption(video: Video, text: str, source: Source) -> VideoCaption:
    """One more caption, even if it repeats another. Its groups' captions need scoring again."""
    with writing():
        lock_collection(video.collection)
        caption = video.captions.create(text=text, source=source)
        follow_captions([video])
    return caption


def set_machine_captions(
    collection: Collection, captions: Mapping[int, Sequence[str]], captioner: str
) -> None:
    """They replace those that any captioner wrote here for these videos. Others' captions stay."""
    with writing():
        lock_collection(collection)
        videos = list(collection.videos.filter(pk__in=captions))
        VideoCaption.objects.filter(video__in=videos).exclude(captioner="").delete()
        VideoCaption.objects.bulk_create(
            VideoCaption(video=video, text=text, source=Source.MODEL, captioner=captioner)
            for video in videos
            for text in captions[video.pk]
        )
        follow_captions(videos)


def remove_video_captions(collection: Collection, caption_pks: Iterable[int]) -> None:
    with writing():
        lock_collection(collection)
        captions = VideoCaption.objects.filter(pk__in=list(caption_pks))
        videos = list(collection.videos.filter(pk__in=captions.values("video")))
        captions.delete()
        follow_captions(videos)


def _count_captions(video: Video, texts: list[str]) -> None:
    video.caption_count, video.captions_hash = len(texts), content_hash(texts) if texts else ""


def follow_captions(videos: list[Video]) -> None:
    """Bring all that is derived from these videos' captions up to date, within a transaction."""
    if not videos:
        return
    texts = captions_of(video.pk for video in videos)
    for video in videos:
        _count_captions(video, texts[video.pk])
    save_fields(videos, ("caption_count", "captions_hash"))
    VideoWords.objects.filter(video__in=videos).delete()
    lines = [(video.pk, word_line(texts[video.pk])) for video in videos if texts[video.pk]]
    insert_rows(VideoWords, ("video_id", "line"), lines)
    forget_scores(Caption.objects.filter(group__members__video__in=videos))
