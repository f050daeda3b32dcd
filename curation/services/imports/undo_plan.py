"""Say what undoing an import would do, and what stands in its way."""

from collections import Counter
from dataclasses import dataclass, field

from accounts.models import User
from curation.models import Caption, Decision, Import, ImportChange
from curation.services.deletion.hooks import Selection
from curation.services.deletion.impact import impact_of
from curation.services.deletion.selecting import expanded, groups_of
from curation.services.imports import changes
from curation.services.imports.caption_undo import plan_captions
from curation.services.imports.journal import Part
from curation.services.imports.split_undo import earlier_splits, groups_in_the_way, stayed_notes
from curation.services.imports.video_undo import VIDEO_PARTS
from curation.services.rows import count_in, values_in
from curation.services.splits import moving
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict
from groupcap_common.wording import counted, some_of
from jobs.models import Job
from jobs.services import enqueue


@dataclass
class UndoPlan:
    # Phrases, such as "3 groups".
    deletes: list[str] = field(default_factory=list)
    restores: list[str] = field(default_factory=list)
    # Sentences on what else changes or stays, and on why it cannot be done now.
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def obstacles_to(record: Import) -> list[str]:
    if record.state == Import.State.UNDONE:
        return [f"{record} has been undone already."]
    return impact_of(Selection(record.collection)).obstacles


def require_undoable(record: Import) -> None:
    if obstacles := obstacles_to(record):
        raise Conflict(" ".join(obstacles))


def queue_undo(record: Import, user: User) -> Job:
    """Asking twice gives the same job."""
    scope, arguments = record.collection.scope, {"number": record.number}
    active = Job.objects.filter(scope=scope, kind="undo", state__in=Job.ACTIVE)
    if job := active.filter(arguments__number=record.number).first():
        return job
    require_undoable(record)
    return enqueue("undo", arguments, owner=user, scope=scope)


def plan_undo(record: Import) -> UndoPlan:
    if record.state == Import.State.UNDONE:
        return UndoPlan(obstacles=obstacles_to(record))
    going = expanded(
        Selection(
            record.collection,
            videos=changes.added(record, "video"),
            groups=changes.added(record, "group"),
            feature_sets=changes.added(record, "feature_set"),
        )
    )
    impact = impact_of(going)
    plan = UndoPlan(impact.deletes, [], impact.notes, impact.obstacles)
    staying = [pk for pk in changes.subjects(record, "video") if pk not in going.videos]
    _plan_videos(record, staying, going, plan)
    _plan_group_captions(record, going.groups - impact.kept_groups, plan)
    _plan_splits(record, going, plan)
    _note_later_work(record, plan)
    return plan


def _plan_videos(record: Import, staying: list[int], going: Selection, plan: UndoPlan) -> None:
    deletes: Counter[str] = Counter()
    restores: Counter[str] = Counter()
    recaptioned: set[int] = set()
    refiled: set[int] = set()
    for some in chunks(staying):
        captions = plan_captions(record, some)
        deletes["caption"] += len(captions.deleted)
        restores["replaced caption"] += len(captions.restored)
        recaptioned |= captions.videos
        chains = ImportChange.objects.filter(video__in=some, part__in=VIDEO_PARTS)
        undone = [one for one in changes.pending(record, chains) if not one.heir]
        facts = set()
        for one in undone:
            part, video = one.change.part, one.change.video_id
            if part == Part.MEDIA and one.change.media_id:
                restores["replaced file"] += 1
                refiled.add(one.pk)
            elif part == Part.MEDIA:
                deletes["file"] += 1
                refiled.add(one.pk)
            elif part == Part.FEATURES and one.before:
                restores["feature array"] += 1
            elif part == Part.FEATURES and one.change.feature_set_id not in going.feature_sets:
                deletes["feature array"] += 1
            elif part in (Part.PLACE, Part.URL, Part.LENGTH):
                facts.add(video)
        restores["video's earlier times or address"] += len(facts)
    plan.deletes += [f"{counted(n, noun)} of videos that stay" for noun, n in (+deletes).items()]
    if facts_of := restores.pop("video's earlier times or address", 0):
        plan.restores.append(f"the earlier times or address of {counted(facts_of, 'video')}")
    plan.restores += [counted(count, noun) for noun, count in (+restores).items()]

    in_use = Caption.objects.filter(group__current=True)
    if count := count_in(in_use, "group", groups_of(recaptioned) - going.groups):
        plan.notes.append(f"The verdicts of {counted(count, 'group caption')} follow the change.")
    if count := count_in(in_use.exclude(writer=""), "group", groups_of(refiled)):
        plan.notes.append(
            f"Crowdworkers' captions of groups that show these files stay ({count:,})."
        )


def _plan_group_captions(record: Import, deleted_groups: frozenset[int], plan: UndoPlan) -> None:
    going = changes.added(record, "caption")
    going -= values_in(Caption.objects.all(), "group", deleted_groups, "pk")
    if going:
        plan.deletes.append(f"{counted(len(going), 'imported caption')} of groups that stay")
    if count := count_in(Decision.objects.all(), "caption", going):
        plan.deletes.append(f"{counted(count, 'review decision')} on those")


def _plan_splits(record: Import, going: Selection, plan: UndoPlan) -> None:
    earlier = earlier_splits(changes.pending(record, changes.of_collection(record, Part.SPLIT)))
    splits = {pk: split for pk, (split, _) in earlier.items() if pk not in going.videos}
    groups = groups_in_the_way(record)
    own = record.changes.filter(part=Part.EXISTS, before="false", group__isnull=False)
    groups = groups.exclude(pk__in=own.values("group"))
    effect, stayed = moving.plan_moves(record.collection, splits, groups)
    if count := len(splits.keys() - stayed):
        plan.restores.append(f"the earlier split of {counted(count, 'video')}")
    if count := len(effect.following.keys() - going.groups):
        plan.notes.append(f"Groups move back with their videos ({count:,}).")
    if count := len(set(effect.torn) - going.groups):
        plan.notes.append(
            f"Groups that nobody has worked on go out of use ({count:,}), since their videos "
            "will be in different splits."
        )
    plan.notes += stayed_notes(stayed)


def _note_later_work(record: Import, plan: UndoPlan) -> None:
    kept = [
        counted(len(rows), subject.replace("_", " "))
        for subject in ("video", "group", "feature_set")
        if (rows := changes.added(record, subject, kept=True))
    ]
    later = record.collection.imports.filter(number__gt=record.number)
    if kept:
        plan.notes.append(f"Later imports brought these too, so they stay: {', '.join(kept)}.")
    elif later.exclude(state=Import.State.UNDONE).exists():
        plan.notes.append("Whatever later imports brought too stays.")
    releases = record.collection.releases.filter(created_at__gt=record.created_at)
    if names := [f"v{release.version}" for release in releases.order_by("version")]:
        plan.notes.append(f"Releases that were made since do not change: {some_of(names, 10)}.")
