"""Take a folder, or the generated sample, as far as a campaign that is ready for captions."""

from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from accounts.models import User
from annotation.models import Campaign
from annotation.services.campaigns.lifecycle import create_campaign
from annotation.services.campaigns.selection import select_groups
from curation.core.formats.records import VideoRecord
from curation.core.grouping import GroupingSettings
from curation.core.release.options import ReleaseOptions
from curation.models import Collection, Group, Source
from curation.services.collections import setup
from curation.services.collections.folders import captions_beside
from curation.services.features.encoding import ensure_features
from curation.services.features.feature_sets import imported_frame_sets
from curation.services.groups import grouping
from curation.services.groups.captions import add_caption
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases.versions import CrowdFacts, make_release
from curation.services.scoring.scorer_runs import score_captions
from curation.services.videos.records import ImportTally, add_records
from curation.storage import scratch_folder
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from jobs.models import Job
from jobs.services import enqueue

_SAMPLE_NAME = "sample"
# Val has two clips of each theme, so each of its groups holds a stray for the filter to drop.
_SAMPLE_GROUP_SIZE = 3
_SAMPLE_SPLITS = ("train", "train", "train", "train", "val", "val")


def queue_sample(user: User) -> Job | None:
    """Queue the making of the sample, unless it is ready or on its way."""
    made = Job.objects.filter(kind="sample").order_by("-pk").first()
    if made and not made.can_retry:
        return None
    collection = Collection.objects.filter(name=_SAMPLE_NAME, generated=True).first()
    if collection is None:
        collection = setup.create_collection(_SAMPLE_NAME, user, generated=True)
        setup.describe_collection(
            collection,
            description="Cartoon clips to try groupcap on. The clips and the first captions are "
            "generated; the features, groups and scores come from the real models.",
            sources="Drawn by groupcap. Captions come from model-written templates.",
        )
    return enqueue("sample", owner=user, scope=collection.scope)


def queue_folder(folder: Path, captions: Path | None, user: User) -> Job:
    """Queue the import of a folder into a collection of the same name."""
    folder = folder.resolve()
    name = folder.name[:100] or "videos"
    collection = Collection.objects.filter(name=name).first()
    collection = collection or setup.create_collection(name, user)
    if collection.generated:
        raise UserError(f"The generated sample is called {name} too. Rename the folder.")
    captions = captions or captions_beside(folder)
    arguments = {"videos": str(folder), "captions": str(captions.resolve()) if captions else ""}
    return enqueue("folder", arguments, owner=user, scope=collection.scope)


def prepare_folder(
    collection: Collection, request: ImportRequest, user: User | None, progress: Progress = silent
) -> ImportTally:
    """Import and group the videos, and open a campaign. Features are made as the clips are."""
    has_own = imported_frame_sets(collection).exists()
    tally = run_import(collection, replace(request, encode=not has_own), progress)
    encoded = ensure_features(collection, progress=progress)
    if tally.clips or encoded.encoded or not grouping.current_groups(collection).exists():
        plan = grouping.plan_groups(encoded.feature_set, GroupingSettings(), progress)
        grouping.save_plan(plan, progress)
    _open_campaign(collection, user)
    return tally


def _open_campaign(collection: Collection, user: User | None) -> None:
    """Open a campaign, unless the researcher has paused or closed one."""
    ended = collection.campaigns.exclude(state=Campaign.State.OPEN).exists()
    if not ended and select_groups(collection).group_ids:
        create_campaign(collection, user)


def prepare_sample(collection: Collection, user: User | None, progress: Progress = silent) -> None:
    from curation.core.sample import THEME_CAPTIONS, draw_sample

    with scratch_folder() as folder:
        clips = draw_sample(folder, progress)
        records = [
            VideoRecord(
                clip.video_id, clip.captions, [Source.MODEL.value] * len(clip.captions), split=split
            )
            for clip, split in zip(clips, cycle(_SAMPLE_SPLITS))
        ]
        add_records(collection, records, ImportTally())
        run_import(collection, ImportRequest(videos=str(folder), encode=True), progress)
    feature_set = ensure_features(collection, progress=progress).feature_set
    if not grouping.current_groups(collection).exists():
        settings = GroupingSettings(size=_SAMPLE_GROUP_SIZE)
        grouping.save_plan(grouping.plan_groups(feature_set, settings, progress), progress)

    themes = {clip.video_id: clip.theme for clip in clips}
    for number, group in enumerate(grouping.current_groups(collection).order_by("pk")):
        # Every third is left for the newcomer to caption.
        if number % 3 and group.state == Group.State.UNCAPTIONED:
            ids = group.members.values_list("video__video_id", flat=True)
            [(theme, _)] = Counter(themes[video_id] for video_id in ids).most_common(1)
            add_caption(group.pk, THEME_CAPTIONS[theme], Source.MODEL)
    _open_campaign(collection, user)
    score_captions(collection, progress=progress)
    make_release(collection, ReleaseOptions(features=True), CrowdFacts(), user, progress)
