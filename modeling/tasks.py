"""Runs, machine captions, names and drafts, as jobs."""

from dataclasses import asdict
from typing import Any

import modeling.services.runs.browsing
import modeling.services.runs.forecasts  # noqa: F401 (they register their jobs)
from curation.models import Cluster, Collection
from curation.services.collections.setup import collection_of_scope
from groupcap_common.errors import UserError
from jobs.models import Job, Lane
from jobs.registry import job_kind, periodic_task, refusal, retry_rule
from jobs.runner import JobContext
from modeling.models import Run


def _find(key: str) -> Run:
    run = Run.objects.filter(key=key).first()
    if run is None:
        raise UserError("This job's run has been deleted.")
    return run


@retry_rule("train", "caption", "evaluate", "score-run")
def _run_obstacle(job: Job) -> str:
    if not Run.objects.filter(key=job.arguments["run"]).exists():
        return "Its run has been deleted."
    return refusal(job)


@job_kind("train", "Train a model", Lane.GPU)
@job_kind("caption", "Caption groups", Lane.GPU)
@job_kind("evaluate", "Score predictions", Lane.CPU)
def _execute_run(context: JobContext, run: str) -> dict[str, Any]:
    # Every command loads this module, and most need none of the models' code.
    from modeling.services.runs.execution import execute_run

    found = _find(run)
    execute_run(found, context.progress)
    return {"run": found.pk, "splits": [result.split for result in found.results.all()]}


@job_kind("score-run", "Score a run by meaning, TER and specificity", Lane.GPU)
def _score_run(context: JobContext, run: str) -> dict[str, Any]:
    from modeling.services.runs.execution import add_model_scores

    found = _find(run)
    add_model_scores(found, context.progress)
    return {"run": found.pk}


@job_kind("describe", "Write machine captions", Lane.GPU)
def _describe(context: JobContext, **options: Any) -> dict[str, Any]:
    from modeling.core.naming.options import DescribeOptions
    from modeling.services.labelling.describing import describe_videos

    collection = collection_of_scope(context.job.scope)
    result = describe_videos(collection, DescribeOptions(**options), context.progress)
    if result.problems:
        context.log("\n".join(result.problems))
    return asdict(result)


@job_kind("describe-chunk", "Describe a chunk", Lane.GPU)
def _describe_chunk(
    context: JobContext, collection: int, options: dict[str, Any], signature: str, ids: list[int]
) -> dict[str, Any]:
    from modeling.core.naming.options import DescribeOptions
    from modeling.services.labelling.describing import describe_share

    found = Collection.objects.get(pk=collection)
    return asdict(
        describe_share(found, DescribeOptions(**options), ids, signature, context.progress)
    )


@job_kind("label", "Find and name clusters", Lane.GPU)
def _label(context: JobContext, **options: Any) -> dict[str, Any]:
    from modeling.core.naming.options import LabelOptions
    from modeling.services.labelling.cluster_names import label_collection

    collection = collection_of_scope(context.job.scope)
    tree = label_collection(collection, LabelOptions(**options), context.progress)
    return {"tree": tree.pk, "notes": tree.notes}


@job_kind("cluster-check", "Check a cluster's name", Lane.GPU)
def _check_cluster(context: JobContext, cluster: int) -> dict[str, Any]:
    from modeling.services.labelling.cluster_names import check_cluster

    check_cluster(Cluster.objects.get(pk=cluster), context.progress)
    return dict(Cluster.objects.values("checked", "misfits").get(pk=cluster))


@job_kind("name-selection", "Name a selection", Lane.INTERACTIVE)
def _name_selection(context: JobContext, picked: list[int], rest: list[int]) -> dict[str, Any]:
    from modeling.services.labelling.selections import name_selection

    return name_selection(collection_of_scope(context.job.scope), picked, rest, context.progress)


@periodic_task(seconds=3600)
def _forget_old_selections() -> None:
    from modeling.services.labelling.selections import forget_old_selections

    forget_old_selections()


@job_kind("draft", "Draft captions", Lane.GPU)
def _draft(context: JobContext, last_group: int, **options: Any) -> dict[str, Any]:
    from modeling.core.naming.options import DraftOptions
    from modeling.services.labelling.drafting import draft_captions

    collection = collection_of_scope(context.job.scope)
    result = draft_captions(collection, DraftOptions(**options), last_group, context.progress)
    if result.problems:
        context.log("\n".join(result.problems))
    return asdict(result)
