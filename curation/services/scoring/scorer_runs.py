"""Run the scorers on a collection's captions. Nothing is scored twice."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Q
from django.utils import timezone

from curation.core.languages import is_english
from curation.core.scoring.abstractness import DEFAULT_CONVENTION, AbstractnessScorer
from curation.core.scoring.checking import CaptionCheck
from curation.core.scoring.entailment import NliModel, default_nli_model
from curation.core.scoring.filter import FIT
from curation.core.scoring.fingerprints import scores_fingerprint
from curation.core.scoring.nli.cache import Judgement
from curation.core.scoring.registry import SCORERS, Question, Resources, Scope, Scorer
from curation.core.scoring.specificity import Background
from curation.models import (
    Caption,
    CaptionRevision,
    Collection,
    Entailment,
    Member,
    Score,
    VideoCaption,
)
from curation.services.groups.derived import members_of
from curation.services.rows import lock_groups
from curation.services.scoring import frame_fits, verdicts
from curation.services.scoring.premises import mark_of, marks_by_video
from curation.services.videos.records import captions_of
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from jobs.fence import current_job, writing
from jobs.models import Job
from jobs.services import HEARTBEAT_SECONDS
from jobs.sharing import fan_out

_CAPTIONS_PER_CHUNK = 24
# To take a slow job for dead costs only repeated work.
_SILENT_TOO_LONG = timedelta(seconds=3 * HEARTBEAT_SECONDS)
_SECONDS_BETWEEN_LOOKS = 0.5
_READ_BY_THE_FILTER = ["thresholds", "language", "frame_judge", "frame_judge_frames"]
_warm_models: dict[tuple[str, int | None], NliModel] = {}
_warm_backgrounds: dict[tuple[Any, ...], tuple[Background, str]] = {}


class DatabaseCache:
    """Entailment judgements, shared by all collections and workers."""

    def get_many(self, keys: Sequence[str]) -> dict[str, Judgement]:
        return {
            key: Judgement(probability, entails)
            for some in chunks(keys, 900)
            for key, probability, entails in Entailment.objects.filter(key__in=some).values_list()
        }

    def put_many(self, items: Mapping[str, Judgement]) -> None:
        with writing():
            Entailment.objects.bulk_create(
                [
                    Entailment(
                        key=key, probability=items[key].probability, entails=items[key].entails
                    )
                    for key in sorted(items)
                ],
                ignore_conflicts=True,
            )


def default_model(language: str) -> str:
    """The NLI model of a collection in this language that names none."""
    english, other = settings.GROUPCAP_NLI_MODEL, settings.GROUPCAP_MULTILINGUAL_NLI_MODEL
    return (english if is_english(language) else other) or default_nli_model(language)


def _nli(name: str, label: int | None, language: str, progress: Progress) -> NliModel:
    """A worker keeps the model that it used last."""
    key = (name or default_model(language), label)
    if key not in _warm_models:
        _warm_models.clear()
        _warm_models[key] = NliModel(
            key[0], entailment_label=label, cache=DatabaseCache(), progress=progress
        )
    return _warm_models[key]


def load_nli(collection: Collection, progress: Progress = silent, language: str = "") -> NliModel:
    """`language` is that of a release, which the collection may have changed since."""
    language = language or collection.language
    return _nli(collection.nli_model, collection.entailment_label, language, progress)


def load_check(collection: Collection, progress: Progress = silent) -> CaptionCheck:
    """The verdict of the collection's own filter on single videos."""
    nli = load_nli(collection, progress)
    return CaptionCheck(nli, collection.filter_settings, collection.language)


def choose_scorers(
    collection: Collection,
    *,
    nli_model: str | None = None,
    entailment_label: int | None = None,
    convention: str | None = None,
    progress: Progress = silent,
) -> None:
    """Change those that are given, once they prove usable. Captions then need scoring again."""
    changes: dict[str, Any] = {}
    if convention is not None:
        AbstractnessScorer(convention or DEFAULT_CONVENTION)
        changes["convention"] = convention
    if nli_model is not None or entailment_label is not None:
        name = collection.nli_model if nli_model is None else nli_model
        if name and Path(name).expanduser().is_dir():
            name = str(Path(name).expanduser().resolve())
        if name == collection.nli_model and entailment_label is None:
            entailment_label = collection.entailment_label
        _nli(name, entailment_label, collection.language, progress)
        changes |= {"nli_model": name, "entailment_label": entailment_label}
    if any(getattr(collection, name) != value for name, value in changes.items()):
        with writing():
            Collection.objects.filter(pk=collection.pk).update(**changes)
        collection.refresh_from_db()
        verdicts.forget_scores(Caption.objects.filter(group__collection=collection))


@dataclass(frozen=True)
class _Scoring:
    """The scorers of one pass over captions, and what they were made from."""

    # Empty where no video has captions: every score is then unknown, and no model is needed.
    scorers: list[Scorer]
    chosen: list[Any]
    background: list[Any]
    with_fit: bool
    background_mark: str = ""

    @property
    def signature(self) -> str:
        return " and ".join(scorer.signature for scorer in self.scorers)


def _scoring(collection: Collection, with_fit: bool, progress: Progress) -> _Scoring:
    chosen, extent = verdicts.chosen_scorers(collection), verdicts.background_of(collection)
    if not extent[0]:
        return _Scoring([], chosen, extent, with_fit)
    key = (collection.pk, collection.created_at, *extent)
    if key not in _warm_backgrounds:
        premises = VideoCaption.objects.filter(video__collection=collection)
        by_video = defaultdict(list)
        for video_id, text in premises.values_list("video__video_id", "text").iterator(10_000):
            by_video[video_id].append(text)
        _warm_backgrounds.clear()
        _warm_backgrounds[key] = Background(by_video), mark_of(premises)
    background, mark = _warm_backgrounds[key]
    resources = Resources(
        partial(load_nli, collection, progress),
        lambda: background,
        collection.convention or DEFAULT_CONVENTION,
        collection.language,
    )
    scorers = [scorer(resources) for name, scorer in SCORERS.items() if with_fit or name != FIT]
    return _Scoring(scorers, chosen, extent, with_fit, mark)


def specificity_of(
    collection: Collection, text: str, video_ids: Sequence[str], progress: Progress = silent
) -> float | None:
    """What a caption of these videos would score. It is not stored."""
    for scorer in _scoring(collection, with_fit=False, progress=progress).scorers:
        if scorer.name == "specificity":
            return scorer.answer([Question(text, video_ids, ())], progress)[0].value
    return None


def being_scored() -> Q:
    """For collections: a living job is scoring their captions."""
    alive = Job.objects.filter(
        state=Job.State.RUNNING, heartbeat_at__gte=timezone.now() - _SILENT_TOO_LONG
    )
    return Q(scoring_job__isnull=False, scoring_job__in=alive.values("pk"))


@contextmanager
def _turn_to_score(collection: Collection, job: Job, progress: Progress) -> Iterator[None]:
    row = Collection.objects.filter(pk=collection.pk)
    while not row.filter(~being_scored() | Q(scoring_job=job.pk)).update(scoring_job=job.pk):
        progress("Waiting for another job that scores these captions")
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    try:
        collection.refresh_from_db()
        yield
    finally:
        with suppress(DatabaseError):  # the turn lapses with the job anyway
            row.filter(scoring_job=job.pk).update(scoring_job=None)


def score_captions(
    collection: Collection,
    caption_ids: Sequence[int] | None = None,
    progress: Progress = silent,
    *,
    urgent: bool = False,
    with_fit: bool = False,
) -> int:
    """Compute the scores that are absent or out of date, and filter. All captions by default.

    One job at a time scores a collection, unless somebody waits for an `urgent` few. Fit is
    computed where it is the collection's judge, and otherwise only `with_fit`.
    Returns how many captions got a new score.
    """
    if caption_ids is None:
        with writing():
            Collection.objects.filter(pk=collection.pk).update(filters_imports=True)
        caption_ids = list(verdicts.captions_in_use(collection).values_list("pk", flat=True))
    if not caption_ids:
        return 0
    job = current_job()
    with _turn_to_score(collection, job, progress) if job and not urgent else nullcontext():
        with_fit |= collection.filter_settings.judge == FIT
        if with_fit:
            frame_fits.judge_by_encoder(collection, caption_ids, progress)
        scoring = _scoring(collection, with_fit, progress)
        counts = fan_out(
            sorted(caption_ids),
            partial(_score, collection, scoring),
            size=_CAPTIONS_PER_CHUNK if scoring.scorers else 200,
            kind="score-chunk",
            arguments={
                "collection": collection.pk,
                "signature": scoring.signature,
                "with_fit": with_fit,
            },
            stage="Scoring captions",
            progress=progress,
        )
    return sum(counts)


def score_chunk(
    collection: Collection,
    ids: list[int],
    signature: str,
    progress: Progress,
    with_fit: bool = False,
) -> int:
    """Another worker's share of `score_captions`. It must have the very same scorers."""
    scoring = _scoring(collection, with_fit, progress)
    if scoring.signature != signature:
        raise UserError(f"It would score with {scoring.signature}, and not {signature}.")
    return _score(collection, scoring, ids, progress)


def _score(collection: Collection, scoring: _Scoring, ids: list[int], progress: Progress) -> int:
    captions = list(Caption.objects.filter(pk__in=ids))
    members = members_of(caption.group_id for caption in captions)
    scores = _missing_scores(captions, members, scoring, progress) if scoring.scorers else []
    fingerprints = {
        caption.pk: {
            "background": scoring.background,
            "scores": scores_fingerprint(
                scoring.chosen,
                caption.revision,
                verdicts.judged_inputs(collection, members[caption.group_id]),
            ),
        }
        for caption in captions
    }
    with writing():
        lock_groups(members)
        # Read afresh: a reviewer, a deletion or new thresholds may have come while the model ran.
        now = members_of(members)
        fingerprints = {
            c.pk: fingerprints[c.pk] for c in captions if now[c.group_id] == members[c.group_id]
        }
        captions = list(Caption.objects.filter(pk__in=fingerprints))
        present = {caption.pk for caption in captions}
        scores = [score for score in scores if score.revision.caption_id in present]
        Score.objects.bulk_create(scores)
        collection.refresh_from_db(fields=_READ_BY_THE_FILTER)
        for caption in captions:
            before, caption.fingerprint = caption.fingerprint or {}, fingerprints[caption.pk]
            if fit := caption.fingerprint["scores"] if scoring.with_fit else before.get(FIT):
                caption.fingerprint[FIT] = fit
        verdicts.adopt_scores(captions, collection)
    return len({score.revision_id for score in scores})


def _missing_scores(
    captions: list[Caption],
    members: Mapping[int, list[Member]],
    scoring: _Scoring,
    progress: Progress,
) -> list[Score]:
    stored = verdicts.latest_scores(captions)
    video_pks = {member.video_id for own in members.values() for member in own}
    premises, marks = captions_of(video_pks), marks_by_video(video_pks)
    revisions = {
        (revision.caption_id, revision.number): revision
        for revision in CaptionRevision.objects.filter(caption__in=captions)
    }

    def questions(caption: Caption, scope: Scope) -> Iterator[tuple[Member | None, Question]]:
        own = members[caption.group_id]
        targets = [member for member in own if member.role == Member.Role.TARGET]
        if scope is Scope.CAPTION:
            yield None, Question(caption.text, [one.video.video_id for one in targets], [])
            return
        for member in own if scope is Scope.MEMBERS else targets:
            if member.video.caption_count:
                texts = premises[member.video_id]
                yield member, Question(caption.text, [member.video.video_id], texts)

    scores = []
    for scorer in scoring.scorers:
        missing, signature = [], scorer.signature
        for caption in captions:
            for member, question in questions(caption, scorer.scope):
                mark = marks.get(member.video_id, "") if member else scoring.background_mark
                mark += scorer.unread_mark(question)
                inputs = signature + mark, member.video.captions_hash if member else ""
                last = stored.get((caption.pk, member.pk if member else None, scorer.name))
                if not last or (last.signature, last.premises_hash) != inputs:
                    revision = revisions[caption.pk, caption.revision]
                    score = Score(revision=revision, member=member, kind=scorer.name)
                    score.signature, score.premises_hash = inputs
                    missing.append((score, question))
        measurements = scorer.answer([question for _, question in missing], progress)
        for (score, _), found in zip(missing, measurements, strict=True):
            score.value, score.premises, score.detail = found.value, found.premises, found.detail
            scores.append(score)
    return scores
