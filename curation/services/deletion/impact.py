"""Say what depends on a selection, before it is deleted."""

from collections.abc import Iterator
from itertools import chain

from curation.models import Caption, Cluster, FeatureEntry, Group, Grouping, VideoCaption
from curation.services.deletion.hooks import Impact, Selection, hooks
from curation.services.deletion.kept_groups import is_group
from curation.services.deletion.selecting import (
    captioned_by_workers,
    expanded,
    video_ids,
    worked_groups,
)
from curation.services.groups.derived import members_of
from curation.services.rows import count_in, values_in
from groupcap_common.batches import chunks
from groupcap_common.wording import counted, some_of
from jobs.fence import current_job
from jobs.models import Job
from jobs.services import recover_dead_jobs


def impact_of(selection: Selection) -> Impact:
    selection, impact = expanded(selection), Impact()
    if not selection.with_answers:
        impact.kept_groups = worked_groups(selection.groups)
    impact.deletes += _counts(selection, selection.groups - impact.kept_groups)
    impact.notes += _kept_groups(selection, impact.kept_groups)
    impact.notes += _what_stays(selection)
    impact.obstacles += _running_jobs(selection)
    for hook in hooks("describe"):
        hook(selection, impact)
    return impact


def _counts(selection: Selection, groups: frozenset[int]) -> Iterator[str]:
    collection, videos = selection.collection, selection.videos
    releases = values_in(collection.releases.all(), "pk", selection.releases, "version")
    sets = values_in(collection.feature_sets.all(), "pk", selection.feature_sets, "name")
    named = {
        "video": video_ids(videos),
        "feature set": sorted(sets),
        "release": [f"v{version}" for version in sorted(releases)],
    }
    for noun, names in named.items():
        if names:
            yield f"{counted(len(names), noun)} ({some_of(names)})"
    entries = FeatureEntry.objects.all()
    arrays = values_in(entries, "video", videos, "pk")
    arrays |= values_in(entries, "feature_set", selection.feature_sets, "pk")
    counts = {
        "video caption": count_in(VideoCaption.objects.all(), "video", videos),
        "feature array": len(arrays),
        "group": len(groups),
        "group caption": count_in(Caption.objects.all(), "group", groups),
        "review decision": count_in(collection.decisions.all(), "group", groups),
        "cluster": count_in(Cluster.objects.all(), "tree__feature_set", selection.feature_sets),
    }
    yield from (counted(count, noun) for noun, count in counts.items() if count)


def _kept_groups(selection: Selection, kept: set[int]) -> Iterator[str]:
    in_use = values_in(Group.objects.filter(current=True), "pk", captioned_by_workers(kept), "pk")
    for some in chunks(sorted(in_use)):
        for pk, members in members_of(some).items():
            left = [member for member in members if member.video_id not in selection.videos]
            contrastive = len({member.role for member in members}) > 1
            if len(left) < len(members) and not is_group(left, contrastive=contrastive):
                in_use.remove(pk)
    if in_use:
        without = " with their other videos, and are scored again" if selection.videos else ""
        yield (
            f"Groups that crowdworkers captioned stay in use{without}: {_numbers(in_use)}. "
            "To keep a caption out of releases, reject it in Review."
        )
    if retired := kept - in_use:
        yield (
            "Groups that crowdworkers were given stay on record with their answers, and go to no "
            f"worker and into no release: {_numbers(retired)}."
        )


def _numbers(pks: set[int]) -> str:
    return some_of([f"group {pk}" for pk in sorted(pks)])


def _what_stays(selection: Selection) -> Iterator[str]:
    if selection.releases and not selection.whole:
        yield "A release's number is not used again. Copies that were exported are not reached."
    built = values_in(Grouping.objects.all(), "feature_set", selection.feature_sets, "pk")
    if not selection.whole and (count := count_in(Group.objects.all(), "grouping", built)):
        yield f"The groups that were built from these features stay ({count:,})."


def _running_jobs(selection: Selection) -> Iterator[str]:
    recover_dead_jobs()
    jobs = Job.objects.filter(scope=selection.collection.scope, state=Job.State.RUNNING)
    if not selection.whole:
        jobs = jobs.exclude(kind__in=list(chain.from_iterable(hooks("UNAFFECTED_JOBS"))))
    for job in jobs.order_by("pk").only("title"):
        if job != current_job():
            yield f"Job {job.pk} ({job.title}) is at work on it. Wait for it, or cancel it."
