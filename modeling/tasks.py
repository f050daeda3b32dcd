"""Runs, as jobs."""

from typing import Any

from jobs.errors import UserError
from jobs.models import Lane
from jobs.registry import job_kind
from jobs.runner import JobContext
from modeling.models import Run

__all__: list[str] = []


def _find(key: str) -> Run:
    run = Run.objects.filter(key=key).first()
    if run is None:
        raise UserError("This job's run has been deleted.")
    return run


@job_kind("train", "Train a model", Lane.GPU)
@job_kind("caption", "Caption by consensus", Lane.GPU)
@job_kind("evaluate", "Score predictions", Lane.CPU)
def _carry_out(context: JobContext, run: str) -> dict[str, Any]:
    # Every command loads this module, and most need none of the models' code.
    from modeling.services.execution import carry_out

    found = _find(run)
    carry_out(found, context.progress)
    return {"run": found.pk, "splits": [result.split for result in found.results.all()]}


@job_kind("score-run", "Score a run by TER and specificity", Lane.GPU)
def _score_run(context: JobContext, run: str) -> dict[str, Any]:
    from modeling.services.execution import add_entailment

    found = _find(run)
    add_entailment(found, context.progress)
    return {"run": found.pk}
