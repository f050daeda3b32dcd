"""One of everything, at full size, around the synthetic collection of `benchmarks.pages`."""

import sys
import time
from contextlib import nullcontext
from typing import Any
from uuid import uuid4

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from annotation.models import Assignment, Participation, Task, Worker
from benchmarks.pages import build, insert, keys
from curation import models
from curation.core.verification.sampling import CertifyOptions
from curation.services.groups.manual_groups import create_group
from curation.services.imports.history import summary_of
from curation.services.scoring.verdicts import background_of
from curation.services.verification.certifying import plan_certification
from curation.services.verification.samples import start_study
from groupcap_common.batches import chunks
from jobs.models import Job
from jobs.runner import run_now
from jobs.worker import run_waiting_jobs
from modeling.models import Result, Run
from modeling.services.runs.lifecycle import upload_predictions

# So many videos are drawn, and then copied.
BLOCK = 4000
WORKERS = 200
CLUSTERS = 200
# One video in so many lacks its clip, and one group in so many has a worker's answer on record.
MISSING_EVERY, ANSWERED_EVERY = 10, 10


def _copy_rows(model: Any, copies: int, shifted: dict[str, int], renamed: tuple[str, ...]) -> None:
    """Copy the table's rows in SQL. Each copy's ids are shifted, and its names get a prefix."""
    quote, key, count = connection.ops.quote_name, model._meta.pk.column, model.objects.count()
    shifted = {key: count} | shifted
    columns = [field.column for field in model._meta.concrete_fields]
    table, names = quote(model._meta.db_table), ", ".join(map(quote, columns))
    for copy in range(1, copies):
        values = {name: quote(name) for name in columns}
        values |= {name: f"{quote(name)} + {copy * step}" for name, step in shifted.items()}
        values |= {name: f"'x{copy:02x}' || substr({quote(name)}, 4)" for name in renamed}
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} "
                f"FROM {table} WHERE {key} <= {count}"
            )


def _multiply(collection: models.Collection, copies: int) -> None:
    """Much quicker than drawing every row. The copies share files, and have no `Score` rows."""
    shards, of_video = models.FeatureShard.objects.count(), {"video_id": BLOCK}
    of_group = {"group_id": BLOCK}
    for model, shifted, renamed in (
        (models.Clip, {}, ("key",)),
        (models.Video, {"clip_id": BLOCK}, ("video_id", "source_video_id")),
        (models.VideoCaption, of_video, ()),
        (models.VideoWords, of_video, ()),
        (models.FeatureShard, {}, ()),
        (models.FeatureEntry, of_video | {"shard_id": shards}, ()),
        (models.Group, {}, ("key", "set_key")),
        (models.Member, of_video | of_group, ()),
        (models.Caption, of_group, ()),
        (models.CaptionRevision, {"caption_id": BLOCK}, ()),
        (Task, of_group | {"position": BLOCK}, ()),
    ):
        if model is models.Caption:
            scored_on = model.objects.first().fingerprint | {
                "background": background_of(collection)
            }
            model.objects.update(fingerprint=scored_on)
        _copy_rows(model, copies, shifted, renamed)


def _add_import(collection: models.Collection) -> None:
    record = collection.imports.create(number=1, title="Synthetic", state="finished")
    videos = keys(models.Video)
    added = {"part": "exists", "before": "false", "after": "true"}
    insert(models.ImportChange, len(videos), record_id=record.pk, video_id=videos, **added)
    collection.imports.update(summary=summary_of(record))
    collection.videos.alias(rest=F("pk") % MISSING_EVERY).filter(rest=0).update(clip=None)


def _add_answers(collection: models.Collection) -> None:
    campaign, now = collection.campaigns.get(), timezone.now()
    instructions = campaign.instructions.get().pk
    names = [f"W-{n:010}" for n in range(WORKERS)]
    insert(Worker, WORKERS, key=names, pseudonym=names)
    workers = dict(zip(names, keys(Worker), strict=True))
    tasks = campaign.tasks.order_by("position")[: campaign.tasks.count() // ANSWERED_EVERY]
    caption = ("group__captions", "group__captions__writer", "group__captions__text")
    pks, captions, writers, texts = map(list, zip(*tasks.values_list("pk", *caption), strict=True))
    insert(
        Assignment,
        len(pks),
        campaign_id=campaign.pk,
        task_id=pks,
        worker_id=[workers[name] for name in writers],
        instructions_id=instructions,
        state="submitted",
        outcome="caption",
        text=texts,
        caption_id=captions,
        seconds=[20.0 + pk % 30 for pk in pks],
        **dict.fromkeys(["reserved_at", "expires_at", "submitted_at"], now),
    )
    for some in chunks(pks):
        Task.objects.filter(pk__in=some).update(taken=1)
    consent = {"campaign_id": campaign.pk, "consented_at": now, "consented_to_id": instructions}
    insert(Participation, WORKERS, worker_id=keys(Worker), answers=len(pks) // WORKERS, **consent)


def _add_clusters(collection: models.Collection) -> None:
    features, videos = collection.feature_sets.get(), keys(models.Video)
    tree = collection.cluster_trees.create(
        feature_set=features, seed=0, complete=True, named_at=timezone.now()
    )
    for place, some in enumerate(chunks(videos, len(videos) // CLUSTERS)):
        size = len(some)
        cluster = tree.clusters.create(
            kind="cluster", position=place, size=size, machine_name=f"name {place}"
        )
        members = {"video_id": some, "position": range(size), "similarity": 0.8}
        insert(models.ClusterMember, size, cluster_id=cluster.pk, **members)


def _add_group(collection: models.Collection) -> None:
    videos = collection.videos.filter(split="train").exclude(clip=None).order_by("pk")
    create_group(collection, list(videos.values_list("video_id", flat=True)[:3]), None)


def _add_release(collection: models.Collection) -> None:
    """Each version has lost a caption in a hundred of the one before."""
    if latest := collection.releases.count():
        captions = models.Caption.objects.alias(rest=F("pk") % 100)
        captions.filter(rest=latest).update(review="rejected")
    run_now("release", {}, scope=collection.scope)


def _add_run(collection: models.Collection) -> None:
    release = collection.releases.latest("version")
    count = release.manifest["sizes"]["val"]["groups"]
    texts = np.random.default_rng(0).choice(["a person is rowing", "the dog is in"], count)
    file = SimpleUploadedFile("predictions.txt", "\n".join(texts).encode())
    upload_predictions(release, "val", file, None, name="first", inputs="nothing")
    run_waiting_jobs()


def _copy_run(collection: models.Collection) -> None:
    """Something to compare with, which shares its files. Scoring another would take minutes."""
    run, result = Run.objects.get(), Result.objects.get()
    run.pk, run.key, run.name = None, uuid4(), "second"
    run.save()
    result.pk, result.run = None, run
    result.save()


def _add_study(collection: models.Collection) -> None:
    start_study(plan_certification(collection.releases.latest("version"), CertifyOptions()), None)


# Each step, the rows that show it to be done, and how many of them it takes.
STEPS: list[tuple[Any, Any, int]] = [
    (_add_import, models.Import.objects, 1),
    (_add_answers, Assignment.objects, 1),
    (_add_clusters, models.ClusterTree.objects, 1),
    (_add_group, models.Grouping.objects, 2),
    (_add_release, models.Release.objects, 2),
    (_add_run, Run.objects, 1),
    (_copy_run, Run.objects, 2),
    (_add_study, models.Study.objects, 1),
]
_BY_INSERT = (_add_import, _add_answers, _add_clusters)


def complete(videos: int, only_rows: bool = False) -> None:
    """Add what the SQLite workspace still lacks. `only_rows` leaves out what jobs make."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous=OFF")
    if not models.Collection.objects.exists():
        build(BLOCK)
    if models.Video.objects.count() == BLOCK:
        _multiply(models.Collection.objects.get(), videos // BLOCK)
    collection = models.Collection.objects.get(name="benchmark")
    for step, rows, wanted in STEPS[: 4 if only_rows else None]:
        for _ in range(wanted - rows.count()):
            started = time.process_time()
            with transaction.atomic() if step in _BY_INSERT else nullcontext():
                step(collection)
            print(f"{step.__name__}: {time.process_time() - started:.0f} CPU s", file=sys.stderr)


def things_of() -> dict[str | None, Any]:
    """By the names that `tests.frontend.routes` gives to what a route's id stands for."""
    collection = models.Collection.objects.get(name="benchmark")
    group = collection.groups.filter(state="passed").earliest("pk")
    video, tree = group.members.all()[0].video, collection.cluster_trees.first()
    releases, runs = collection.releases.order_by("pk"), Run.objects.order_by("pk")
    return {
        "collection": collection,
        "group": group,
        "editable_group": collection.groups.latest("pk"),
        "caption": group.captions.first(),
        "video": video,
        "premise": video.captions.first(),
        "record": collection.imports.first(),
        "job": Job.objects.filter(scope=collection.scope).latest("pk"),
        "member": collection.memberships.first(),
        "campaign": collection.campaigns.earliest("pk"),
        "worker": Worker.objects.first(),
        "tree": tree,
        "cluster": tree and tree.clusters.first(),
        "old": releases.first(),
        "release": releases.last(),
        "run": runs.first(),
        "first": runs.first(),
        "second": runs.last(),
        "study": models.Study.objects.first(),
    }
