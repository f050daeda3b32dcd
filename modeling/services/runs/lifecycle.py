"""Start, stop, resume and delete runs, and take in predictions made elsewhere."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from accounts.models import User
from curation.core.chat.names import check_chat_model
from curation.core.formats.reading import Reading
from curation.models import Collection, Release
from curation.services.chat import require_consent
from curation.services.features.model_names import model_folders
from curation.storage import delete_folder, scratch_folder, stored_files
from groupcap_common.errors import Conflict, UserError
from groupcap_common.options import option
from jobs import services as jobs
from jobs.fence import writing
from jobs.models import Job
from modeling.core.captioners.registry import (
    get_captioner,
)
from modeling.core.config import PRESETS
from modeling.core.metrics import read_predictions
from modeling.core.prompting.settings import PromptedSettings
from modeling.models import UPLOADED, Run
from modeling.services.runs import catalog
from modeling.services.runs.files import new_files, store_json
from modeling.services.runs.frame_weights import weight_files

MAX_UPLOAD_BYTES = 20 * 2**20
UPLOAD = "uploaded.json"


@dataclass(frozen=True)
class RunOptions:
    preset: str = option(
        "small",
        "Preset",
        "small suits a laptop; paper has the AbstrActs paper's sizes.",
        choices={name: name for name in PRESETS},
    )
    name: str = option("", "Name", "For the leaderboard.", max_length=100)


@dataclass(frozen=True)
class UploadOptions:
    name: str = option("", "Name", "The file's name by default.", max_length=100)
    inputs: str = option(
        "",
        "Inputs",
        "What the system read, such as “8 frames of all videos”. It is shown beside the scores.",
        max_length=300,
    )
    seed: int | None = option(
        None, "Seed", "Uploads with the same name and inputs, and other seeds, share one row."
    )


def runs_of(collection: Collection) -> QuerySet[Run]:
    runs = Run.objects.filter(release__collection=collection).order_by("-pk")
    related = runs.select_related("release", "job", "entailment_job", "created_by")
    return related.defer("job__log", "entailment_job__log")


def choose_release(collection: Collection, pk: int | None = None) -> Release:
    """That release of the collection, or else the latest that is no certified copy of another."""
    releases = collection.releases.order_by("-version")
    if pk is None:
        release = (
            releases.exclude(manifest__facts__has_key="certificate").first() or releases.first()
        )
    else:
        release = releases.filter(pk=pk).first()
    if release is None:
        raise UserError(
            f"{collection} has no release yet. Make one first."
            if pk is None
            else f"{collection} has no release with the id {pk}."
        )
    return release


def start_run(
    release: Release,
    model: str,
    user: User | None,
    *,
    preset: str = RunOptions.preset,
    settings: Mapping[str, Any] | None = None,
    name: str = "",
    confirm_endpoint: str = "",
) -> Run:
    """Queue a run, or return the same one if it is still under way, as after a double click."""
    captioner = get_captioner(model)
    chosen = catalog.configure(captioner, preset, settings or {})
    catalog.check_early(captioner, chosen, release)
    if isinstance(chosen, PromptedSettings):
        check_chat_model(chosen.chat_model)
        what = catalog.forecast(chosen, release)
        require_consent([chosen.chat_model], user, chosen, confirm_endpoint, what)
        name = name or chosen.chat_model[-100:]
    model, config = captioner.name, chosen.to_dict()
    folders = model_folders(*(config.get(name) for name in captioner.settings_class.model_fields))
    run = Run(
        release=release,
        name=name or captioner.title,
        model=model,
        preset=preset if captioner.trains else "",
        config=config,
        seed=config.get("seed"),
        inputs=captioner.describe_inputs(chosen, catalog.features_kind(release)),
        created_by=user,
    )
    kind = "train" if captioner.trains else "caption" if captioner.uses_gpu else "evaluate"
    with writing():
        Release.objects.select_for_update().get(pk=release.pk)
        for active in release.runs.filter(model=model, name=run.name, job__state__in=Job.ACTIVE):
            if active.config == config:
                return active
        run.job = _enqueue(kind, run, user, folders=folders)
        run.save()
    return run


def upload_predictions(
    release: Release,
    split: str,
    file: UploadedFile,
    user: User | None,
    *,
    name: str = "",
    inputs: str = "",
    seed: int | None = None,
) -> Run:
    """Make a run of a file of predictions, which is checked at once and scored by a job."""
    if split not in catalog.scored_splits(release):
        raise UserError(f"{release} has no {split} groups to score.")
    if (file.size or 0) > MAX_UPLOAD_BYTES:
        raise UserError(f"The file is over the limit of {MAX_UPLOAD_BYTES >> 20} MiB.")
    groups = catalog.stored_groups(release, split)
    # Messages name the file, and its ending tells its format.
    file_name = re.sub(r"[^\w. -]", "_", PurePosixPath(file.name or "").name)[-60:].strip(". ")
    with scratch_folder() as scratch:
        path = scratch / (file_name or "predictions")
        path.write_bytes(b"".join(file.chunks()))
        captions = read_predictions(path, groups, reading=(reading := Reading()))
    run = Run(
        release=release,
        name=name or path.stem,
        model=UPLOADED,
        config={"split": split} | ({"notes": reading.remarks()} if reading.remarks() else {}),
        inputs=inputs or "not stated",
        seed=seed,
        created_by=user,
    )
    with new_files() as added:
        added.append(store_json(run, UPLOAD, captions))
        run.files = {UPLOAD: added[0]}
        with writing():
            run.job = _enqueue("evaluate", run, user)
            run.save()
    return run


def _enqueue(
    kind: str, run: Run, user: User | None, title: str = "Run", folders: Sequence[str] = ()
) -> Job:
    return jobs.enqueue(
        kind,
        {"run": str(run.key)},
        owner=user,
        scope=run.release.collection.scope,
        title=f"{title}: {run.name}",
        server_paths=folders,
    )


def cancel_run(run: Run) -> None:
    jobs.cancel(run.job)


def resume_run(run: Run) -> None:
    """Queue the run again, to go on from its last finished epoch or its last scored split."""
    jobs.retry(run.job)


def score_entailment(run: Run, user: User | None) -> Job:
    """Queue the scores that need a pretrained model: meaning, TER and specificity."""
    if run.job.is_active or not run.results.exists():
        raise UserError("This run has no captions to score yet.")
    if run.entailment_job is None or not run.entailment_job.is_active:
        with writing():
            run.entailment_job = _enqueue("score-run", run, user, "Meaning, TER and specificity")
            Run.objects.filter(pk=run.pk).update(entailment_job=run.entailment_job)
    return run.entailment_job


def delete_run(run: Run) -> None:
    """Delete a run with its files, its results, and the preferences given on them."""
    with writing():
        own = Job.objects.filter(pk__in=[run.job_id, run.entailment_job_id]).select_for_update()
        if any(job.is_active for job in own):
            raise Conflict("This run is still at work. Cancel it first.")
        Run.objects.filter(pk=run.pk).delete()
    delete_folder(f"runs/{run.key}")


def discard_stray_files(run: Run) -> None:
    """For the run's own job: delete what an earlier attempt stored and never recorded."""
    # Listed before the check that this attempt holds the job, so none is a later attempt's.
    stray = {f"runs/{run.key}/{name}" for name in stored_files(f"runs/{run.key}")}
    with writing():
        row = Run.objects.get(pk=run.pk)
        if row.entailment_job and row.entailment_job.is_active:
            return
        stray -= set(row.files.values())
        for result in row.results.all():
            stray -= {result.predictions_file, result.evaluation_file, *weight_files(result)}
    for name in stray:
        default_storage.delete(name)
