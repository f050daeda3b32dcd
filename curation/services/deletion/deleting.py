"""A deletion that a person asks for: what it would do, and doing it."""

import math
from pathlib import PurePosixPath

from django.utils import timezone

from accounts.models import User
from curation.deletion import RELEASES
from curation.models import Collection
from curation.services.collections.setup import locked
from curation.services.deletion.freeing import Freed, free_discarded
from curation.services.deletion.holders import holders_of
from curation.services.deletion.hooks import Impact, Selection, discard
from curation.services.deletion.impact import impact_of
from curation.services.deletion.removing import remove
from curation.services.deletion.selecting import expanded, video_ids
from curation.services.imports.uploads import PREVIEW
from curation.services.releases.clips import releases_with_clips, take_down_clips
from curation.storage import stored_files
from groupcap_common.errors import Conflict
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from jobs.fence import writing
from jobs.models import Job, Lane

_MAX_NAME_STEM = 75


def preview_deletion(selection: Selection, user: User) -> Impact:
    collection, impact = selection.collection, impact_of(selection)
    if impact.keeps_collection:
        impact.notes.insert(
            0,
            "Paid work is never deleted as a side effect, so the collection stays, emptied, under "
            f"the name {_name_of_record(collection)}.",
        )
    elif selection.whole:
        impact.deletes.insert(0, f"the collection {collection}")
    if not selection.whole and (count := len(_uploads_of(selection)[1])):
        impact.deletes.append(f"{counted(count, 'upload')} that nobody has imported yet")
    if not selection.whole:
        _describe_released_clips(selection, impact)
    impact.notes += holders_of(expanded(selection), user)
    return impact


def _describe_released_clips(selection: Selection, impact: Impact) -> None:
    holding = releases_with_clips(selection.collection, video_ids(selection.videos))
    staying = {r: ids for r, ids in holding.items() if r.pk not in selection.releases}
    if staying:
        versions = ", ".join(f"v{release.version}" for release in staying)
        count = len(set().union(*staying.values()))
        impact.deletes.append(f"{counted(count, 'clip')} in releases ({versions})")
        impact.notes.append(
            "A release that has lost a clip can no longer be exported or downloaded whole. Its "
            "other files, its runs and their scores stay."
        )


def _name_of_record(collection: Collection) -> str:
    ending = f" (deleted {collection.pk})"
    return collection.name.removesuffix(ending)[:_MAX_NAME_STEM] + ending


def delete(
    selection: Selection, user: User, progress: Progress = silent, *, seconds: float = math.inf
) -> tuple[Impact, Freed]:
    """Delete the rows, then spend at most `seconds` on their files. The server does the rest."""
    impact = preview_deletion(selection, user)
    if impact.obstacles:
        raise Conflict(" ".join([*impact.obstacles, "Nothing was deleted."]))
    if selection.whole:
        waiting = Job.objects.filter(scope=selection.collection.scope, state=Job.State.QUEUED)
        waiting.update(state=Job.State.CANCELLED, finished_at=timezone.now())
    elif selection.videos:
        _discard_uploads(expanded(selection))
        take_down_clips(selection.collection, video_ids(selection.videos))
    remove(selection, progress)
    if selection.whole:
        _remove_collection(selection, user)
    return impact, free_discarded(progress, seconds=seconds)


def _uploads_of(selection: Selection) -> tuple[list[str], set[str]]:
    """The waiting files that may hold the videos, and the uploads that go whole.

    A table or an array may hold any video, and the rest of its upload must not be imported alone.
    """
    home, ids = f"uploads/{selection.collection.pk}", set(video_ids(selection.videos))
    paths = [PurePosixPath(name) for name in stored_files(home)] if ids else []
    whole = {path.parts[0] for path in paths if path.parts[1:2] != ("videos",)}
    going = (p for p in paths if p.parts[0] in whole or ids & {p.stem, *p.parts[2:-1]})
    return [f"{home}/{path}" for path in going], whole


def _discard_uploads(selection: Selection) -> None:
    """An upload that was never imported still has the files, and its preview quotes their rows."""
    names, _ = _uploads_of(selection)
    previews = Job.objects.filter(scope=selection.collection.scope, kind=PREVIEW)
    with writing():
        discard(names)
        previews.exclude(state__in=Job.ACTIVE).delete()


def _remove_collection(selection: Selection, user: User) -> None:
    collection = selection.collection
    with locked(collection):
        impact = impact_of(selection)
        if impact.obstacles or collection.videos.exists() or collection.releases.exists():
            raise Conflict(f"Somebody began new work in {collection} meanwhile. Delete it again.")
        discard(f"{folder}/{collection.pk}/" for folder in (RELEASES, "uploads"))
        Job.objects.filter(scope=collection.scope).delete()
        # Its other jobs are gone, and this tells `gc` that the database is not a new, empty one.
        Job.objects.create(
            kind="delete",
            title=f"Delete collection {collection.pk}",
            lane=Lane.CONTROL,
            owner=user,
            state=Job.State.SUCCEEDED,
            finished_at=timezone.now(),
        )
        row = Collection.objects.filter(pk=collection.pk)
        if impact.keeps_collection:
            collection.imports.all().delete()
            row.update(name=_name_of_record(collection), description="", sources="")
        else:
            row.delete()
