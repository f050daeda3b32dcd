"""Keep the derived columns of groups true."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db import connection
from django.db.models import Q, QuerySet

from curation.models import Caption, Collection, Group, Member, Report, Video, damaged_clips
from curation.services.rows import save_fields
from groupcap_common.batches import chunks
from jobs.fence import writing

# One worker's trouble with a clip may be their own connection.
_WORKERS_TO_CALL_A_CLIP_BROKEN = 2
_RANK = {state: rank for rank, state in enumerate(Group.State)}


def members_of(group_ids: Iterable[int], **only: object) -> dict[int, list[Member]]:
    members = Member.objects.filter(group__in=set(group_ids), **only)
    by_group = defaultdict(list)
    for member in members.select_related("video"):
        by_group[member.group_id].append(member)
    return by_group


def targets_of(group_ids: Iterable[int]) -> dict[int, list[Member]]:
    return members_of(group_ids, role=Member.Role.TARGET)


def refresh_groups(group_ids: Iterable[int]) -> None:
    """Give each group the state and the scores of its best caption."""
    by_group: dict[int, list[Caption]] = {group_id: [] for group_id in group_ids}
    for caption in Caption.objects.filter(group__in=by_group).defer("imported_line", "text"):
        by_group[caption.group_id].append(caption)
    groups = []
    for group_id, captions in by_group.items():
        group = Group(pk=group_id)
        if captions:
            best = min(captions, key=lambda caption: _RANK[caption.state])
            group.state, group.ter, group.fit = best.state, best.ter, best.fit
            group.abstractness, group.specificity = best.abstractness, best.specificity
            pending = [c for c in captions if c.review == Caption.Review.PENDING]
            group.doubt = max((c.doubt for c in pending if not c.withdrawn), default=None)
        groups.append(group)
    save_fields(groups, ("state", "abstractness", "ter", "fit", "specificity", "doubt"))


def note_new_caption(group_id: int) -> None:
    """Lock and freeze the group, and update it for a caption that is about to be added.

    It has the effect of `refresh_groups` in one statement, as a new caption is always unscored.
    Every answer runs it, and the ORM would take longer to build it than to save the caption.
    """
    stays = "state IN ('accepted', 'passed', 'unjudged', 'unscored')"
    update = f"""
        UPDATE curation_group SET frozen = frozen OR "current", doubt = COALESCE(doubt, 0),
            state = CASE WHEN {stays} THEN state ELSE 'unscored' END,
            abstractness = CASE WHEN {stays} THEN abstractness END,
            specificity = CASE WHEN {stays} THEN specificity END,
            ter = CASE WHEN {stays} THEN ter END,
            fit = CASE WHEN {stays} THEN fit END
        WHERE id = %s"""
    with connection.cursor() as cursor:
        cursor.execute(update, [group_id])


def held_video_ids(collection: Collection) -> set[int]:
    """Videos whose content was reported and not cleared, with their copies."""
    reported = _standing_reports(collection).filter(kind=Report.Kind.CONTENT).exclude(video=None)
    originals = {copied or pk for pk, copied in reported.values_list("video__pk", "video__copy_of")}
    if not originals:
        return originals
    return originals | set(collection.videos.filter(copy_of__in=originals).values_list(flat=True))


def held_sets(collection: Collection) -> set[str]:
    """The `set_key` of each group that was reported as a whole, and not cleared."""
    whole_groups = _standing_reports(collection).filter(kind=Report.Kind.CONTENT, video=None)
    return set(whole_groups.values_list("group__set_key", flat=True))


def broken_video_ids(collection: Collection) -> set[int]:
    """Videos whose playable file is damaged, or failed several workers or an upheld report."""
    playback = _standing_reports(collection).filter(kind=Report.Kind.PLAYBACK)
    workers = Counter(video for video, _ in set(playback.values_list("video__pk", "reporter")))
    broken = {video for video, count in workers.items() if count >= _WORKERS_TO_CALL_A_CLIP_BROKEN}
    # Given the collection, SQLite would start from all its videos and not from the few files.
    damaged = Video.objects.filter(clip__in=damaged_clips("playable_file"))
    owners = damaged.values_list("pk", "collection")
    broken.update(pk for pk, owner in owners if owner == collection.pk)
    upheld = playback.filter(state=Report.State.UPHELD)
    return broken | set(upheld.values_list("video__pk", flat=True))


def playable_video_ids(collection: Collection, which: Q | None = None) -> set[int]:
    """Videos with a clip that is neither blank nor broken, among all or those of `which`."""
    videos = collection.videos.filter(which or Q())
    with_clips = videos.filter(clip__blank=False).values_list("pk", flat=True)
    return set(with_clips) - broken_video_ids(collection)


def reports_in(collection: Collection) -> QuerySet[Report]:
    return Report.objects.filter(Q(group__collection=collection) | Q(video__collection=collection))


def _standing_reports(collection: Collection) -> QuerySet[Report]:
    return reports_in(collection).exclude(state=Report.State.DISMISSED)


def refresh_availability(collection: Collection, group_ids: Iterable[int] | None = None) -> None:
    """Work out which groups workers may be shown, and which are held."""
    held_videos, held_groups = held_video_ids(collection), held_sets(collection)
    broken = broken_video_ids(collection)

    if group_ids is None:
        group_ids = list(collection.groups.values_list("pk", flat=True))
    for some_ids in chunks(group_ids):
        members = defaultdict(list)
        for group_id, *member in Member.objects.filter(group__in=some_ids).values_list(
            "group", "video", "video__copy_of", "video__clip__blank"
        ):
            members[group_id].append(member)
        changed = []
        for pk, set_key, *before in Group.objects.filter(pk__in=some_ids).values_list(
            "pk", "set_key", "ready", "held"
        ):
            # `blank` is None for a video that has no clip.
            plays = all(blank is False and video not in broken for video, _, blank in members[pk])
            distinct = len({copied or video for video, copied, _ in members[pk]})
            ready = plays and distinct == len(members[pk])
            held = set_key in held_groups or any(m[0] in held_videos for m in members[pk])
            if [ready, held] != before:
                changed.append(Group(pk=pk, ready=ready, held=held))
        if changed:
            with writing():
                save_fields(sorted(changed, key=lambda group: group.pk), ("ready", "held"))
