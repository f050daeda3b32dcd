"""The steps from files to filtered captions, as jobs."""

from typing import Any

from django.db.models import QuerySet

from curation.core.grouping import GroupingSettings
from curation.core.scoring.filter import FIT, changed_thresholds
from curation.core.scoring.frame_options import FrameJudgeOptions
from curation.models import Caption, Collection, FeatureSet
from curation.services.collections import totals
from curation.services.collections.setup import collection_of_scope
from curation.services.features import encoding
from curation.services.groups import building
from curation.services.groups.grouping import GroupPlan, plan_groups, save_plan
from curation.services.scoring import filtering, frame_fits, scorer_runs, verdicts
from jobs.automatic import is_due
from jobs.models import Job, Lane
from jobs.registry import job_kind, periodic_task
from jobs.runner import JobContext
from jobs.services import enqueue


@job_kind("encode", "Encode features", Lane.GPU)
def _encode(context: JobContext, **options: Any) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    result = encoding.ensure_features(collection, **options, check=True, progress=context.progress)
    return {
        "feature_set": result.feature_set.name,
        "kind": result.feature_set.kind,
        "encoded": result.encoded,
        "videos": result.feature_set.entries.count(),
        "problems": result.problems,
    }


@job_kind("encode-chunk", "Encode a chunk", Lane.GPU)
def _encode_chunk(context: JobContext, feature_set: int, ids: list[int]) -> dict[str, Any]:
    return encoding.encode_chunk(FeatureSet.objects.get(pk=feature_set), ids, context.progress)


def _plan_groups(
    context: JobContext,
    features: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
    splits: list[float] | None = None,
    redraw_splits: bool = False,
) -> GroupPlan:
    collection = collection_of_scope(context.job.scope)
    checked = GroupingSettings(**settings or {})
    building.check_shares(splits, redraw_splits)
    encoded = encoding.ensure_features(collection, **features or {}, progress=context.progress)
    plan = plan_groups(
        encoded.feature_set, checked, context.progress, shares=splits, redraw_splits=redraw_splits
    )
    plan.notes += encoded.problems
    return plan


@job_kind("preview", "Preview groups", Lane.GPU)
def _preview(context: JobContext, **options: Any) -> dict[str, Any]:
    return building.preview_groups(_plan_groups(context, **options))


@job_kind("build", "Build groups", Lane.GPU)
def _build(context: JobContext, **options: Any) -> dict[str, Any]:
    plan = _plan_groups(context, **options)
    grouping = save_plan(plan, context.progress)
    if plan.notes:
        context.log("\n".join(plan.notes))
    return {"grouping": grouping.pk, **plan.summary()}


@job_kind("filter", "Score and filter", Lane.GPU)
def _filter(
    context: JobContext,
    thresholds: dict[str, Any] | None = None,
    scorers: dict[str, Any] | None = None,
    score: bool = True,
    reset: bool = False,
    with_fit: bool = False,
    frames: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """`thresholds` and `scorers` hold only what changes. `with_fit` is for comparing judges.

    `frames` holds the options of a frame judge that is to be asked and then kept.
    """
    collection = collection_of_scope(context.job.scope)
    chosen = changed_thresholds({} if reset else collection.thresholds, thresholds or {})
    before, notes = context.baseline(totals.latest_score), []
    if frames is not None:
        frame_fits.check_judge(chosen["judge"], options := FrameJudgeOptions(**frames))
        owner = context.job.owner
        notes = frame_fits.choose_frame_judge(collection, options, owner, context.progress)
    scorer_runs.choose_scorers(collection, **scorers or {}, progress=context.progress)
    judged = verdicts.captions_in_use(collection).exclude(verdict=Caption.Verdict.UNSCORED)
    if chosen["judge"] == FIT and collection.filter_settings.judge != FIT:
        # Before the change, so that the verdicts stay as they are if fit cannot be had.
        lacking = list(judged.filter(fits=[]).values_list("pk", flat=True))
        scorer_runs.score_captions(collection, lacking, context.progress, with_fit=True)
    filtering.set_thresholds(collection, chosen, context.job.owner, context.progress)
    caption_ids = None
    if not score:
        caption_ids = verdicts.stale_captions(
            collection, judged, background=False, with_fit=with_fit
        )
    scorer_runs.score_captions(collection, caption_ids, context.progress, with_fit=with_fit)
    scored = totals.captions_scored_since(collection, before)
    return {
        "newly_scored": scored,
        "notes": notes,
        "awaiting_frame_judge": frame_fits.awaiting_chat(collection),
        **filtering.filter_summary(collection),
    }


@job_kind("score-chunk", "Score a chunk", Lane.GPU)
def _score_chunk(
    context: JobContext, collection: int, ids: list[int], signature: str, with_fit: bool = False
) -> int:
    found = Collection.objects.get(pk=collection)
    return scorer_runs.score_chunk(found, ids, signature, context.progress, with_fit)


@job_kind("rescore", "Score an edit", Lane.INTERACTIVE)
def _rescore(context: JobContext, caption_ids: list[int]) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    scored = scorer_runs.score_captions(collection, caption_ids, context.progress, urgent=True)
    return {"newly_scored": scored}


def _new_captions() -> QuerySet[Caption]:
    unscored = Caption.objects.filter(verdict=Caption.Verdict.UNSCORED, group__current=True)
    return unscored.exclude(writer="")


@job_kind("score-new", "Score new captions", Lane.GPU)
def _score_new(context: JobContext) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    new = list(_new_captions().filter(group__collection=collection).values_list("pk", flat=True))
    return {"newly_scored": scorer_runs.score_captions(collection, new, context.progress)}


@periodic_task(seconds=10)
def queue_scoring_of_new_captions() -> None:
    """Workers' captions are scored as they come in, though never while a worker waits."""
    waiting = _new_captions().order_by().values("group__collection")
    for collection in Collection.objects.filter(~scorer_runs.being_scored(), pk__in=waiting):
        jobs = Job.objects.filter(scope=collection.scope, kind__in=["score-new", "filter"])
        if is_due("score-new", jobs):
            enqueue("score-new", scope=collection.scope)
