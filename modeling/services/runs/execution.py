"""What a run's jobs do. They read the stored release, and skip what they find done."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.core.files.storage import default_storage

from curation.core.encoders import default_text_encoder
from curation.core.release import ReleaseFolder
from curation.services.chat import StoredReplies, release_clip_files
from curation.services.releases.versions import opened_release
from curation.services.scoring.scorer_runs import load_nli
from curation.storage import scratch_folder
from groupcap_common.progress import Progress
from groupcap_common.wording import counted
from jobs.fence import writing
from modeling.core.captioners.registry import Context, Prediction, get_captioner, load_captioner
from modeling.core.config import TrainingConfig
from modeling.core.data.corpus import Corpus, open_corpus
from modeling.core.data.inputs import missing_from_groups
from modeling.core.metrics import evaluate, image_ids
from modeling.core.prompting.settings import PromptedSettings
from modeling.core.runs import load_run
from modeling.core.runs.folder import discard_last_checkpoints
from modeling.core.training import train_on
from modeling.models import CAPTIONER_MARK, Result, Run
from modeling.services.runs.catalog import SCORED_SPLITS, check_inputs
from modeling.services.runs.files import Checkpoints, load_json, new_files, store_json
from modeling.services.runs.frame_weights import add_frame_weights
from modeling.services.runs.lifecycle import UPLOAD, discard_stray_files


def execute_run(run: Run, progress: Progress) -> None:
    """Train where the model trains, then caption and score val and test."""
    progress("Reading the release")
    discard_stray_files(run)
    with opened_release(run.release, features=not run.is_uploaded) as folder:
        if not run.is_uploaded:
            with open_corpus(folder.path) as corpus, scratch_folder() as local:
                _run_captioner(run, folder, corpus, local, progress)
        elif not run.results.exists():
            split, captions = run.config["split"], load_json(run.files[UPLOAD])
            _record(run, split, [*map(Prediction, captions)], folder, progress)


def _run_captioner(
    run: Run, folder: ReleaseFolder, corpus: Corpus, local: Path, progress: Progress
) -> None:
    def note(text: str) -> None:
        if text not in run.notes:
            run.notes.append(text)
            with writing():
                Run.objects.filter(pk=run.pk).update(notes=run.notes)

    captioner = get_captioner(run.model)
    settings: Any = captioner.settings_class.from_dict(run.config)
    check_inputs(captioner, settings, corpus)
    if captioner.trains:
        _train(run, settings, corpus, local, progress)
    elif captioner.uses_bank and (shared := corpus.shared_with_train()):
        note(
            f"Train shares {counted(len(shared), 'video')} with val or test, so scores on those "
            "splits may be too high."
        )
    collection = run.release.collection
    videos = {video for split in corpus.groups for video in corpus.members(split)}
    sees = isinstance(settings, PromptedSettings) and settings.shows_frames
    context = Context(
        corpus,
        progress,
        local,
        lambda: load_nli(collection, progress, corpus.language),
        note,
        release_clip_files(run.release, sorted(videos)) if sees else {},
        StoredReplies(collection),
    )
    caption = load_captioner(captioner, settings, context)
    for split in SCORED_SPLITS:
        groups = corpus.groups.get(split)
        if not groups or run.results.filter(split=split).exists():
            continue
        # For a split that lacks the inputs, training has put the reason among the run's notes.
        if not (
            captioner.trains
            and missing_from_groups(settings, groups, corpus, captioner.reads, split)
        ):
            _record(run, split, caption(groups), folder, progress)
    if captioner.weighs_frames:
        add_frame_weights(run, load_run(local), folder, corpus.features, progress)


def _train(
    run: Run, config: TrainingConfig, corpus: Corpus, local: Path, progress: Progress
) -> None:
    checkpoints = Checkpoints(run, local)
    if run.summary is not None:
        return
    summary = train_on(
        corpus, config, local, progress=progress, on_epoch=lambda _: checkpoints.save()
    )
    discard_last_checkpoints(local)
    checkpoints.save(summary=summary, notes=summary["notes"], inputs=summary["inputs"])


def _record(
    run: Run, split: str, written: Sequence[Prediction], folder: ReleaseFolder, progress: Progress
) -> None:
    groups = folder.groups(split)
    predictions = [
        {
            "image_id": image_id,
            "videos": group.video_ids,
            "reference_videos": group.reference_ids,
            "caption": one.caption,
            "intermediate": dict(zip(one.intermediate_videos, one.intermediate, strict=True)),
            **one.exchange,
        }
        for image_id, group, one in zip(image_ids(groups), groups, written, strict=True)
    ]
    signature = written[0].signature and CAPTIONER_MARK + written[0].signature
    result = Result(run=run, split=split, signature=signature)
    with new_files() as added:
        added.append(store_json(run, f"{split}-predictions.json", predictions))
        result.predictions_file = added[0]
        _score(result, folder, progress)


def add_model_scores(run: Run, progress: Progress) -> None:
    """Score the run's results again, with meaning, TER and specificity. Judgements are cached."""
    with opened_release(run.release, features=False) as folder:
        options: dict[str, Any] = {
            "extra": ["meaning"],
            "text_encoder": default_text_encoder(
                folder.language, django_settings.GROUPCAP_TEXT_ENCODER
            ),
        }
        if any(folder.video_captions().values()):
            options["nli"] = load_nli(run.release.collection, progress, folder.language)
        for result in run.results.all():
            _score(result, folder, progress, **options)


def _score(result: Result, folder: ReleaseFolder, progress: Progress, **options: Any) -> None:
    if result.is_withheld:
        with opened_release(result.run.release, answers=True) as answers:
            groups = answers.groups(result.split)
    else:
        groups = folder.groups(result.split)
    predictions = load_json(result.predictions_file)
    captions = [each["caption"] for each in predictions]
    own = folder.video_captions()
    sources = {source for video in folder.videos() for source in video.caption_sources}
    evaluation = evaluate(
        captions,
        groups,
        video_captions=own,
        caption_sources=sources,
        language=folder.language,
        progress=progress,
        **options,
    )
    stored: dict[str, Any] = evaluation.to_json()
    for name in ("scores", "intervals", "ceilings", "undefined", "coverage"):
        setattr(result, name, stored[name])
    result.signature = stored["signature"] + "".join(result.signature.partition(CAPTIONER_MARK)[1:])
    if outcomes := Counter(each["outcome"] for each in predictions if "outcome" in each):
        result.coverage = result.coverage | {"replies": dict(outcomes)}
    stored["references"] = [group.captions for group in groups]
    replaced = result.evaluation_file
    with new_files() as added:
        added.append(store_json(result.run, f"{result.split}-evaluation.json", stored))
        result.evaluation_file = added[0]
        with writing():
            result.save()
    if replaced:
        default_storage.delete(replaced)
