"""Take back an import. Each step leaves the collection sound, so a killed undo can be repeated."""

import json

from django.utils import timezone

from curation.core.formats.missing import id_within
from curation.models import Caption, Collection, Grouping, Import, ImportChange, Score, Video
from curation.services.collections.language import follow_language
from curation.services.collections.setup import locked
from curation.services.deletion.freeing import free_discarded
from curation.services.deletion.hooks import Selection
from curation.services.deletion.removing import remove
from curation.services.features.clip_features import cut_features
from curation.services.groups.derived import refresh_availability, refresh_groups
from curation.services.imports import changes, journal
from curation.services.imports.history import summary_of
from curation.services.imports.journal import Part
from curation.services.imports.split_undo import undo_splits
from curation.services.imports.undo_plan import require_undoable
from curation.services.imports.video_undo import undo_videos
from curation.services.rows import batches, lock_groups
from curation.services.scoring import verdicts
from curation.services.scoring.scorer_runs import score_captions
from curation.services.scoring.verdicts import captions_in_use
from curation.services.splits.drawing import join_relatives
from curation.services.videos.media import prepare_clips
from curation.services.videos.records import ImportTally, listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from jobs.fence import current_job, giving_way

_ROWS_PER_WRITE = 200


def undo_import(record: Import, progress: Progress = silent) -> list[str]:
    """Remove what it added and put back what it changed. Returns notes for the user.

    What a later import brought too stays, and is that import's from now on.
    """
    collection = record.collection
    _begin(record)
    with giving_way():
        _remove_group_captions(record, progress)
        remove(Selection(collection, groups=changes.added(record, "group")), progress)
        remove(Selection(collection, feature_sets=changes.added(record, "feature_set")), progress)
        going = changes.added(record, "video")
        # The file and features of a source go first, and take those of its cuts.
        changed = sorted(set(changes.subjects(record, "video")) - (going - _sources(collection)))
        for done, some in enumerate(chunks(changed, _ROWS_PER_WRITE)):
            progress("Putting videos back", done * _ROWS_PER_WRITE, len(changed))
            with locked(collection):
                undo_videos(record, some)
        remove(Selection(collection, videos=going), progress)
        _hand_over_rows(record)
        with locked(collection):
            notes = undo_splits(record)
            _undo_card(record)
            _undo_imported_keys(record)
            collection.groupings.filter(kind=Grouping.Kind.IMPORTED, groups=None).delete()
        follow_language(collection)
        notes += _fit_to_later_work(record, progress)
        refresh_availability(collection)
        verdicts.restore_verdicts(collection, progress)
    with locked(collection):
        record.state, record.undone_at = Import.State.UNDONE, timezone.now()
        record.save(update_fields=["state", "undone_at"])
    return notes + free_discarded(progress).waiting + _score_again(record, progress)


def _begin(record: Import) -> None:
    job = current_job()
    record.refresh_from_db()
    summary = summary_of(record)
    with locked(record.collection):
        record.refresh_from_db(fields=["state"])
        require_undoable(record)
        record.state, record.summary = Import.State.UNDOING, summary
        record.job = job.pk if job else None
        record.save(update_fields=["state", "summary", "job"])


def _remove_group_captions(record: Import, progress: Progress) -> None:
    going = sorted(changes.added(record, "caption"))
    for done, some in enumerate(chunks(going, _ROWS_PER_WRITE)):
        progress("Removing group captions", done * _ROWS_PER_WRITE, len(going))
        with locked(record.collection):
            captions = Caption.objects.filter(pk__in=some)
            groups = lock_groups(captions.values_list("group", flat=True))
            captions.delete()
            refresh_groups(groups)


def _sources(collection: Collection) -> set[int]:
    """The videos that others are cut from, or take their file from."""
    rows = list(collection.videos.values_list("pk", "video_id", "source_video_id", "is_source"))
    named = {source for _, _, source, _ in rows}
    return {pk for pk, name, _, hidden in rows if hidden or {name, id_within(name)} & named}


def _hand_over_rows(record: Import) -> None:
    """What is still there was there before, belongs to a later import, or was worked on."""
    for subject in ("video", "group", "caption", "feature_set"):
        rows = changes.subjects(record, subject, Part.EXISTS)
        for some in batches(ImportChange.objects.filter(part=Part.EXISTS), subject, rows):
            with locked(record.collection):
                changes.take(record, some)


def _undo_card(record: Import) -> None:
    for one in changes.take(record, changes.of_collection(record, *journal.CARD_PARTS)):
        [column] = journal.COLUMNS[one.change.part]
        unchanged = Collection.objects.filter(pk=record.collection_id, **{column: one.after[0]})
        if not one.heir:
            # The owner's statement on sharing was about the licence that goes.
            statement = {"share_videos": False} if column == "video_license" else {}
            unchanged.update(**{column: one.before[0]}, **statement)


def _undo_imported_keys(record: Import) -> None:
    """Each change holds the keys that the collection had, and those that the import brought."""
    of_keys = changes.of_collection(record, Part.IMPORTED_KEYS).order_by("pk")
    own = of_keys.filter(record=record)
    going = set()
    for before, after in own.values_list("before", "after"):
        going |= set(json.loads(after)) - set(json.loads(before))
    for later in of_keys.exclude(record=record) if going else ():
        later.before = json.dumps(sorted(set(json.loads(later.before)) - going))
        later.save(update_fields=["before"])
        going -= set(json.loads(later.after))
    own.delete()
    collection = record.collection
    collection.refresh_from_db()
    collection.imported_keys = sorted(set(collection.imported_keys) - going)
    collection.save(update_fields=["imported_keys"])


def _fit_to_later_work(record: Import, progress: Progress) -> list[str]:
    """Work out again what an import derives, unless the undo has led to an earlier state."""
    collection, tally = record.collection, ImportTally()
    later = collection.imports.filter(number__gt=record.number).exclude(state=Import.State.UNDONE)
    earlier = collection.imports.filter(number__lt=record.number)
    undone_since = earlier.filter(undone_at__gt=record.created_at)
    out_of_order = later.exists() or undone_since.exists()
    if out_of_order:
        with locked(collection):
            _list_idle_sources(collection)
            collection.videos.filter(clip=None).exclude(copy_of=None).update(copy_of=None)
        prepare_clips(collection, tally, urls={}, progress=progress)
        cut_features(collection, tally, progress=progress)
    if out_of_order or collection.groupings.filter(created_at__gt=record.created_at).exists():
        tally.notes += join_relatives(collection)
    return tally.notes + tally.problems


def _list_idle_sources(collection: Collection) -> None:
    """A long file from which nothing is cut any more is a video like any other."""
    listed = listed_videos(collection).values_list("video_id", "source_video_id")
    wanted = {name for names in listed for name in names}
    hidden = collection.videos.filter(is_source=True).values_list("pk", "video_id")
    idle = [pk for pk, name in hidden if wanted.isdisjoint({name, id_within(name)})]
    for videos in batches(Video.objects.all(), "pk", idle):
        videos.update(is_source=False)


def _score_again(record: Import, progress: Progress) -> list[str]:
    """For the older captions that the filter has judged against what the import brought."""
    collection = record.collection
    since = Score.objects.filter(pk__gt=record.last_score).values("revision__caption")
    judged = captions_in_use(collection).filter(created_at__lt=record.created_at, pk__in=since)
    try:
        score_captions(collection, verdicts.stale_captions(collection, judged), progress)
    except UserError as error:
        return [f"Some captions wait for the next run of the filter. {error}"]
    return []
