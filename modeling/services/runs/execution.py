"""What a run's jobs do. They read the stored release, and skip what they find done."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.core.files.storage import default_storage

from curation.core.encoders import default_text_encoder
from curation.core.formats.groups import Group
from curation.core.release import ReleaseFolder
from curation.services.chat import StoredReplies, release_clip_files
from curation.services.releases.versions import opened_release
from curation.services.scoring.scorer_runs import load_nli
from curation.storage import scratch_folder
from groupcap_common.progress import Progress
from groupcap_common.wording import counted
from jobs.fence import writing
from modeling.core.captioners.registry import (
    CAPTIONERS,
    Context,
    Prediction,
    get_captioner,
    load_captioner,
)
from modeling.core.config import TrainingConfig
from modeling.core.data.corpus import Corpus, open_corpus
from modeling.core.data.inputs import missing_from_groups
from modeling.core.data.missing import left_out_of
from modeling.core.metrics import Evaluation, evaluate, image_ids
from modeling.core.metrics.evaluation import CAPTIONER_MARK
from modeling.core.metrics.left_out import LeftOut, find_left_out
from modeling.core.prompting.settings import PromptedSettings
from modeling.core.results.breakdowns import stated_abstractness
from modeling.core.results.human import HUMAN_ROW, score_people
from modeling.core.results.rows import trimmed
from modeling.core.runs import load_run
from modeling.core.runs.folder import discard_last_checkpoints
from modeling.core.training import train_on
from modeling.models import Result, Run
from modeling.services.runs.catalog import SCORED_SPLITS, check_inputs
from modeling.services.runs.evaluations import fields_of, signed
from modeling.services.runs.files import Checkpoints, load_json, new_files, store_json
from modeling.services.runs.frame_weights import add_frame_weights
from modeling.services.runs.lifecycle import UPLOAD, discard_stray_files


def execute_run(run: Run, progress: Progress) -> None:
    """Train where the model trains, then caption and score val and test."""
    progress("Reading the release")
    discard_stray_files(run)
    with opened_release(run.release) as folder:
        if not run.is_uploaded:
            with open_corpus(folder.path) as corpus, scratch_folder() as local:
                _run_captioner(run, folder, corpus, local, progress)
        elif not run.results.exists():
            split, captions = run.config["split"], load_json(run.files[UPLOAD])
            left_out = _left_out(folder, split)
            _record(run, split, [*map(Prediction, captions)], folder, left_out, progress)


def _left_out(folder: ReleaseFolder, split: str) -> LeftOut:
    with open_corpus(folder.path, splits=[split]) as corpus:
        return left_out_of(corpus.groups[split], corpus)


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
            left_out = left_out_of(groups, corpus)
            if sees and not settings.shows_captions:
                # These clips are the collection's, so the release cannot say which are missing.
                both = left_out | find_left_out(groups, {"clips": context.clips})
                left_out = both if len(both.places) < len(groups) else left_out
            _record(run, split, caption(groups), folder, left_out, progress)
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
    run: Run,
    split: str,
    written: Sequence[Prediction],
    folder: ReleaseFolder,
    left_out: LeftOut,
    progress: Progress,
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
    result = Result(run=run, split=split, signature=signature, coverage=left_out.to_coverage())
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
    videos = folder.videos()
    own = {video.video_id: video.captions for video in videos if video.captions}
    sources = {source for video in videos for source in video.caption_sources}
    score = partial(evaluate, video_captions=own, caption_sources=sources, language=folder.language)
    left_out = result.left_out
    evaluation = score(captions, groups, left_out=left_out, progress=progress, **options)
    for name, value in fields_of(evaluation).items():
        setattr(result, name, value)
    result.signature = signed(evaluation, result.signature)
    if outcomes := Counter(e["outcome"] for e in left_out.kept(predictions) if "outcome" in e):
        result.coverage = result.coverage | {"replies": dict(outcomes)}
    progress("Scoring the baselines")
    corpus = Corpus(video_captions=own, language=folder.language)
    stored = evaluation.to_json() | {
        "references": [group.captions for group in groups],
        "stated_abstractness": stated_abstractness(groups),
        "baselines": _baselines(groups, corpus, left_out, score),
    }
    replaced = result.evaluation_file
    with new_files() as added:
        added.append(store_json(result.run, f"{result.split}-evaluation.json", stored))
        result.evaluation_file = added[0]
        with writing():
            result.save()
    if replaced:
        default_storage.delete(replaced)


def _baselines(
    groups: Sequence[Group], corpus: Corpus, left_out: LeftOut, score: Callable[..., Evaluation]
) -> dict[str, list[dict[str, Any]]]:
    """The rows that every table has. Each result keeps them, so none depends on another run."""
    found = {HUMAN_ROW: score_people(groups, left_out, score)}
    for name, captioner in CAPTIONERS.items():
        if captioner.is_baseline and not captioner.problems(
            settings := captioner.make_settings(), corpus, groups
        ):
            written = load_captioner(captioner, settings, Context(corpus))(groups)
            found[name] = [score([one.caption for one in written], groups, left_out=left_out)]
    return {name: [each.to_json() for each in trimmed(own)] for name, own in found.items() if own}
