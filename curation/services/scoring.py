"""Score captions by TER, specificity and abstractness. Nothing is scored twice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import Count, Max, Q

from curation.core.filtering import FilterSettings
from curation.core.scoring.abstractness import DEFAULT_CONVENTION, AbstractnessScorer
from curation.core.scoring.entailment import DEFAULT_NLI_MODEL, Judgement, NliModel
from curation.core.scoring.specificity import Background, specificity_scores, specificity_signature
from curation.core.scoring.ter import ter_signature
from curation.models import (
    Caption,
    CaptionRevision,
    Collection,
    Entailment,
    Member,
    Score,
    VideoCaption,
)
from curation.services._counting import TerCounting
from curation.services._rows import chunks, lock_groups
from curation.services.derived import adopt_scores, forget_scores, latest_scores, members_of
from curation.services.premises import mark_of, marks_by_video
from curation.services.videos import captions_of
from jobs.errors import UserError
from jobs.fence import writing
from jobs.progress import Progress, silent
from jobs.sharing import fan_out

__all__ = [
    "DatabaseCache",
    "choose_scorers",
    "load_nli",
    "score_captions",
    "score_chunk",
    "uncounted_captions",
]

_CAPTIONS_A_CHUNK = 24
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


def _nli(name: str, label: int | None, progress: Progress) -> NliModel:
    """A worker keeps the model that it used last."""
    key = (name or settings.GROUPCAP_NLI_MODEL or DEFAULT_NLI_MODEL, label)
    if key not in _warm_models:
        _warm_models.clear()
        _warm_models[key] = NliModel(
            key[0], entailment_label=label, cache=DatabaseCache(), progress=progress
        )
    return _warm_models[key]


def load_nli(collection: Collection, progress: Progress = silent) -> NliModel:
    return _nli(collection.nli_model, collection.entailment_label, progress)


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
        _nli(name, entailment_label, progress)
        changes |= {"nli_model": name, "entailment_label": entailment_label}
    if any(getattr(collection, name) != value for name, value in changes.items()):
        with writing():
            Collection.objects.filter(pk=collection.pk).update(**changes)
        collection.refresh_from_db()
        forget_scores(Caption.objects.filter(group__collection=collection))


@dataclass(frozen=True)
class _Scorers:
    nli: NliModel
    background: Background
    background_mark: str
    abstractness: AbstractnessScorer


def _scorers(collection: Collection, progress: Progress) -> _Scorers | None:
    """None where no video has captions: every score is then unknown, and no model is needed."""
    premises = VideoCaption.objects.filter(video__collection=collection)
    extent = premises.aggregate(count=Count("pk"), last=Max("pk"))
    if not extent["count"]:
        return None
    key = (collection.pk, collection.created_at, *extent.values())
    if key not in _warm_backgrounds:
        by_video = defaultdict(list)
        for video_id, text in premises.values_list("video__video_id", "text").iterator(10_000):
            by_video[video_id].append(text)
        _warm_backgrounds.clear()
        _warm_backgrounds[key] = Background(by_video), mark_of(premises)
    abstractness = AbstractnessScorer(collection.convention or DEFAULT_CONVENTION)
    return _Scorers(load_nli(collection, progress), *_warm_backgrounds[key], abstractness)


def uncounted_captions(collection: Collection, only: Q | None = None) -> list[int]:
    """The ids of the captions that have a video whose TER count was not completed."""
    ever = Score.objects.filter(
        revision__caption__group__collection=collection,
        kind=Score.Kind.TER,
        value=None,
        premises__gt=0,
    )
    captions = Caption.objects.filter(only or Q(), pk__in=ever.values("revision__caption"))
    return [
        caption.pk
        for caption in captions.only("video_scores").iterator()
        if any(video.uncounted for video in caption.scores)
    ]


def score_captions(
    collection: Collection,
    caption_ids: Sequence[int] | None = None,
    progress: Progress = silent,
    *,
    count_all: bool = False,
) -> int:
    """Compute the scores that are absent or out of date, and filter. All captions by default.

    Where too few videos fit a caption, those that do are left uncounted, unless `count_all`.
    Returns how many captions got a new score.
    """
    if caption_ids is None:
        every = Caption.objects.filter(group__collection=collection)
        caption_ids = list(every.values_list("pk", flat=True))
    if not caption_ids:
        return 0
    scorers = _scorers(collection, progress)
    counts = fan_out(
        sorted(caption_ids),
        partial(_score, collection, scorers, count_all),
        size=_CAPTIONS_A_CHUNK if scorers else 200,
        kind="score-chunk",
        arguments={
            "collection": collection.pk,
            "signature": _signature(scorers),
            "count_all": count_all,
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
    count_all: bool = False,
) -> int:
    """Another worker's share of `score_captions`. It must have the very same scorers."""
    scorers = _scorers(collection, progress)
    if _signature(scorers) != signature:
        raise UserError(f"It would score with {_signature(scorers)}, and not {signature}.")
    return _score(collection, scorers, count_all, ids, progress)


def _signature(scorers: _Scorers | None) -> str:
    if scorers is None:
        return ""
    specificity = specificity_signature(scorers.nli, scorers.background)
    return f"{specificity} and {scorers.abstractness.signature}"


def _score(
    collection: Collection,
    scorers: _Scorers | None,
    count_all: bool,
    ids: list[int],
    progress: Progress,
) -> int:
    captions = list(Caption.objects.filter(pk__in=ids))
    thresholds = None if count_all else collection.filter_settings
    scores = _missing_scores(captions, scorers, thresholds, progress) if scorers else []
    with writing():
        lock_groups(caption.group_id for caption in captions)
        Score.objects.bulk_create(scores)
        # Read afresh: a reviewer or the thresholds may have moved on while the model ran.
        collection.refresh_from_db(fields=["thresholds"])
        adopt_scores(list(Caption.objects.filter(pk__in=ids)), collection.filter_settings)
    return len({score.revision_id for score in scores})


def _missing_scores(
    captions: list[Caption],
    scorers: _Scorers,
    thresholds: FilterSettings | None,
    progress: Progress,
) -> list[Score]:
    """With no `thresholds`, every count is completed."""
    stored = latest_scores(captions)
    by_group = members_of(caption.group_id for caption in captions)
    video_pks = {member.video_id for members in by_group.values() for member in members}
    premises = captions_of(video_pks)
    marks = marks_by_video(video_pks)
    revisions = {
        (revision.caption_id, revision.number): revision
        for revision in CaptionRevision.objects.filter(caption__in=captions)
    }
    wanted: dict[str, list[Score]] = defaultdict(list)
    uncounted = {}

    def want(caption: Caption, member: Member | None, kind: str, signature: str) -> None:
        premises_hash = member.video.captions_hash if member else ""
        signature += marks.get(member.video_id, "") if member else scorers.background_mark
        last = stored.get((caption.pk, member.pk if member else None, kind))
        is_current = last and (last.signature, last.premises_hash) == (signature, premises_hash)
        if last and is_current and kind == Score.Kind.TER and last.value is None and last.premises:
            uncounted[last.revision_id, last.member_id] = last.detail
            is_current = False
        if not is_current:
            wanted[kind].append(
                Score(
                    revision=revisions[caption.pk, caption.revision],
                    member=member,
                    kind=kind,
                    signature=signature,
                    premises_hash=premises_hash,
                )
            )

    own_videos = {}
    for caption in captions:
        members = by_group[caption.group_id]
        targets = [member for member in members if member.role == Member.Role.TARGET]
        own_videos[caption.pk] = [member.video.video_id for member in targets]
        signature = specificity_signature(scorers.nli, scorers.background)
        want(caption, None, Score.Kind.SPECIFICITY, signature)
        for member in members:
            if member.video.caption_count:
                want(caption, member, Score.Kind.TER, ter_signature(scorers.nli))
        for member in targets:
            if member.video.caption_count:
                want(caption, member, Score.Kind.ABSTRACTNESS, scorers.abstractness.signature)

    def with_premises(score: Score) -> tuple[str, list[str]]:
        assert score.member is not None
        return score.revision.text, premises[score.member.video_id]

    rows = wanted[Score.Kind.TER]
    counting = TerCounting(scorers.nli, premises, progress)
    if thresholds:
        rows = counting.screen(rows, captions, by_group, stored, thresholds)
    counting.count(rows)
    wanted[Score.Kind.TER] = [
        score
        for score in wanted[Score.Kind.TER]
        if score.value is not None
        or score.detail != uncounted.get((score.revision_id, score.member_id))
    ]

    rows = wanted[Score.Kind.SPECIFICITY]
    items = [(score.revision.text, own_videos[score.revision.caption_id]) for score in rows]
    for score, specificity in zip(
        rows, specificity_scores(scorers.nli, scorers.background, items, progress), strict=True
    ):
        score.value, score.premises = specificity.value, specificity.premises

    # Kept by video, with its weight, so that dropping a video needs no scorer.
    rows = wanted[Score.Kind.ABSTRACTNESS]
    by_premise = scorers.abstractness.score_each([with_premises(score) for score in rows])
    for score, each in zip(rows, by_premise, strict=True):
        known = [value for value in each if value is not None]
        score.value, score.premises = (sum(known) / len(known) if known else None), len(known)
    return [score for rows in wanted.values() for score in rows]
