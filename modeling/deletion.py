"""What runs and machine captions hold of deleted things, and the stored files of runs."""

from collections.abc import Iterator
from copy import deepcopy
from datetime import timedelta

from django.db.models import Q, QuerySet

from curation.deletion import FEATURES
from curation.models import Clip, FeatureEntry, ImportChange, Video
from curation.services.deletion.hooks import Impact, Selection, StorageFolder, discard
from curation.services.deletion.selecting import video_ids
from curation.services.rows import batches
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import counted, some_of
from jobs.models import Job
from modeling.models import MachineCaptions, Preference, Result, Run
from modeling.services.runs.files import load_json, store_json
from modeling.services.runs.frame_weights import weight_files

_RUNS = "runs"
STORAGE_FOLDERS = (
    StorageFolder(FEATURES, jobs=("label",)),
    StorageFolder(_RUNS, min_age=timedelta(hours=1)),
)
# They read a release, and never the collection.
UNAFFECTED_JOBS = ("train", "caption", "evaluate", "score-run")

_AT_WORK = Q(job__state__in=Job.ACTIVE) | Q(entailment_job__state__in=Job.ACTIVE)


def _runs(selection: Selection) -> QuerySet[Run]:
    return Run.objects.filter(release__in=selection.releases).order_by("pk")


def _obstacles(runs: QuerySet[Run]) -> list[str]:
    return [f"The run {run} is still at work. Cancel it first." for run in runs.filter(_AT_WORK)]


def describe(selection: Selection, impact: Impact) -> None:
    runs = _runs(selection)
    if names := [run.name for run in runs.only("name")]:
        impact.deletes.append(f"{counted(len(names), 'run')} with results ({some_of(names)})")
    if count := Preference.objects.filter(first__run__in=runs).count():
        impact.deletes.append(counted(count, "blind comparison"))
    impact.obstacles += _obstacles(runs)


def remove(selection: Selection) -> None:
    if selection.releases:
        runs = _runs(selection)
        if obstacles := _obstacles(runs):
            raise Conflict(obstacles[0])
        discard(f"{_RUNS}/{key}/" for key in runs.values_list("key", flat=True))
        runs.delete()
    if selection.videos:
        _forget_machine_captions(selection)
        _remove_pictures(selection)
    for feature_set in selection.feature_sets:
        entries = FeatureEntry.objects.filter(feature_set=feature_set)
        others = FeatureEntry.objects.exclude(feature_set=feature_set)
        _only_of(entries, others, "content_key").delete()


def _only_of(going: QuerySet, staying: QuerySet, content: str) -> QuerySet[MachineCaptions]:
    """The cached captions of the content that no row which stays has too."""
    shared = staying.filter(**{f"{content}__in": going.values(content)})
    cached = MachineCaptions.objects.filter(content__in=going.values(content))
    return cached.exclude(content__in=shared.values(content))


def _forget_machine_captions(selection: Selection) -> None:
    going = Video.objects.filter(pk__in=selection.videos)
    _only_of(going, Video.objects.exclude(pk__in=selection.videos), "clip__key").delete()
    entries = FeatureEntry.objects.all()
    of_videos = {"video__in": selection.videos}
    _only_of(entries.filter(**of_videos), entries.exclude(**of_videos), "content_key").delete()
    replaced = Clip.objects.filter(pk__in=ImportChange.objects.filter(**of_videos).values("clip"))
    MachineCaptions.objects.filter(content__in=replaced.filter(videos=None).values("key")).delete()
    # Those that an earlier version cached do not say whose they are. They can be written again.
    MachineCaptions.objects.filter(content="").delete()


def _remove_pictures(selection: Selection) -> None:
    """A contrastive run shows frames of a few videos."""
    results = Result.objects.filter(run__release__collection=selection.collection)
    ids = set(video_ids(selection.videos))
    for result in results.exclude(weights_file="").select_related("run"):
        try:
            groups = deepcopy(load_json(result.weights_file))
        except UserError:  # lost from storage, so no page shows its pictures
            continue
        shown = (video for group in groups for video in group["videos"])
        gone = [video for video in shown if video["video_id"] in ids and video["picture"]]
        if not gone:
            continue
        discard([result.weights_file, *(video["picture"] for video in gone)])
        for video in gone:
            video["picture"] = ""
        result.weights_file = store_json(result.run, f"{result.split}-weights.json", groups)
        result.save(update_fields=["weights_file"])


def files_in_use(names: set[str]) -> Iterator[str]:
    if not (keys := {name.split("/")[1] for name in names if name.startswith(f"{_RUNS}/")}):
        return
    known = [pk for pk, key in Run.objects.values_list("pk", "key") if str(key) in keys]
    for runs in batches(Run.objects.all(), "pk", known):
        # Asked first: a job that ends meanwhile has named its files by then.
        busy = tuple(f"{_RUNS}/{run.key}/" for run in runs.filter(_AT_WORK).only("key"))
        yield from (name for name in names if name.startswith(busy))
        for files in runs.values_list("files", flat=True):
            yield from files.values()
        for result in Result.objects.filter(run__in=runs):
            yield from (result.predictions_file, result.evaluation_file, result.weights_file)
            yield from weight_files(result)
