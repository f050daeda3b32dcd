"""What a reviewer needs to judge a caption: its scores, and the sentences behind them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from curation.core.formats.ids import clean_id
from curation.core.scoring.abstractness import DEFAULT_CONVENTION, AbstractnessScorer, MarkedWord
from curation.core.scoring.filter import FIT, VideoScores, is_vague
from curation.core.scoring.registry import SCORERS, UNDEFINED, Measurement, Scope
from curation.core.scoring.scorers.specificity import Specificity
from curation.core.scoring.scorers.ter import Ter
from curation.models import Caption, Collection, Member, Score, Source, VideoCaption
from curation.services.groups.derived import members_of
from curation.services.scoring.verdicts import (
    FILTER_SCORES,
    frame_scores,
    latest_scores,
    other_scores,
)
from jobs.models import Job


@dataclass(frozen=True)
class Premise:
    """One of a video's own captions. The verdict is None until it has been judged."""

    text: str
    model_written: bool
    entails: bool | None
    probability: float | None
    words: list[MarkedWord]


class _WithPremises:
    premises: list[Premise]

    @property
    def all_model_written(self) -> bool:
        return bool(self.premises) and all(premise.model_written for premise in self.premises)


@dataclass(frozen=True)
class VideoEvidence(_WithPremises):
    member: Member
    fit: float | None
    # "captions" or "frames", where there is a fit.
    fit_from: str | None
    ter: int | None
    ter_premises: int
    # What people's votes found, if they have settled it.
    voted: bool | None
    published_ter: int | None
    # "filter", "votes", "reviewer", or blank for a video that stays.
    dropped_by: str
    restored: bool
    premises: list[Premise]
    # Its value from each scorer that judges videos one by one.
    scores: dict[str, float | None]


@dataclass(frozen=True)
class ReferenceEvidence(_WithPremises):
    """A reference's evidence. Here a premise that entails counts against the caption."""

    member: Member
    fit: float | None
    fit_from: str | None
    ter: int | None
    ter_premises: int
    voted: bool | None
    fits: bool
    premises: list[Premise]
    scores: dict[str, float | None]


@dataclass(frozen=True)
class Evidence:
    caption: Caption
    words: list[MarkedWord]
    videos: list[VideoEvidence]
    references: list[ReferenceEvidence]
    scores: dict[str, float | None]
    vague: bool
    published_abstractness: float | None
    # How many of the group's videos TER covers, and how many sentences each other score does.
    videos_judged: int
    abstractness_premises: int
    specificity_premises: int
    signatures: list[str]
    # By a scorer's name, why it could not read the caption or some video's own.
    undefined: dict[str, str]


def scores_of(captions: Sequence[Caption]) -> dict[int, dict[str, float | None]]:
    """By caption id, each scorer's value over the targets that stay. None is unknown."""
    stored = other_scores(captions)
    members = members_of(caption.group_id for caption in captions) if stored else {}

    def value(caption: Caption, name: str) -> float | None:
        if name in FILTER_SCORES:
            return getattr(caption, name)
        own = members.get(caption.group_id, [])
        targets = [member.pk for member in own if member.role == Member.Role.TARGET]
        kept = [pk for place, pk in enumerate(targets) if place not in caption.dropped]
        # As in a release, a mean over targets weighs each by its number of captions.
        weighted = SCORERS[name].scope is Scope.TARGETS
        known = [
            Measurement(score.value, score.premises if weighted else 1)
            for member in (None, *(kept or targets))
            if (score := stored.get((caption.pk, member, name)))
        ]
        return Measurement.pooled(known).value

    return {caption.pk: {name: value(caption, name) for name in SCORERS} for caption in captions}


def evidence_for(
    collection: Collection, caption: Caption, max_videos: int | None = None
) -> Evidence:
    """A caption's evidence, in the same few queries for a group of any size."""
    members = Member.objects.filter(group=caption.group_id).select_related("video__clip")
    shown = list(members[:max_videos])
    targets = [member for member in shown if member.role == Member.Role.TARGET]
    own: dict[int, list[VideoCaption]] = defaultdict(list)
    for sentence in VideoCaption.objects.filter(video__in=[member.video_id for member in shown]):
        own[sentence.video_id].append(sentence)
    # Stored scores are out of date for as long as the caption counts as unscored.
    kinds = FILTER_SCORES if caption.fits else FILTER_SCORES - {FIT}
    stored = latest_scores([caption], kind__in=kinds) if caption.video_scores else {}
    stored |= other_scores([caption])
    scores = caption.scores or [VideoScores()] * len(targets)

    scorer = AbstractnessScorer(collection.convention or DEFAULT_CONVENTION)
    texts = [[sentence.text for sentence in own[member.video_id]] for member in targets]
    explanation = of_kept = scorer.explain(caption.text, texts)
    kept = [place for place in range(len(scores)) if place not in caption.dropped]
    counted = kept or range(len(scores))
    if caption.dropped:
        of_kept = scorer.explain(caption.text, [texts[p] for p in counted if p < len(texts)])

    def scores_for(member: Member) -> dict[str, float | None]:
        names = [name for name, one in SCORERS.items() if one.scope is Scope.MEMBERS]
        own = {n: getattr(stored.get((caption.pk, member.pk, n)), "value", None) for n in names}
        return own | {FIT: caption.fit_at(member.position)}

    published = caption.published or {}
    published_ter = {
        clean_id(entry["video_id"]): entry.get("ter_score")
        for entry in published.get("videos") or []
        if isinstance(entry, dict)
    }
    videos = []
    for place, member in enumerate(targets):
        by_hand = caption.overrides.get(str(place))
        ter = stored.get((caption.pk, member.pk, Ter.name))
        videos.append(
            VideoEvidence(
                member=member,
                fit=caption.fit_at(place),
                fit_from=caption.fit_from(place),
                voted=caption.voted.get(str(place)),
                ter=scores[place].ter,
                ter_premises=scores[place].premises,
                published_ter=published_ter.get(member.video.video_id),
                dropped_by=caption.dropped_by(place) if place in caption.dropped else "",
                restored=by_hand is True,
                premises=_premises(own[member.video_id], ter, explanation.videos[place]),
                scores=scores_for(member),
            )
        )
    references, settings = [], collection.filter_settings
    for member, count in zip(
        shown[len(targets) :], chain(caption.reference_ter, repeat(None)), strict=False
    ):
        ter = stored.get((caption.pk, member.pk, Ter.name))
        sentences = own[member.video_id]
        fit, voted = caption.fit_at(member.position), caption.voted.get(str(member.position))
        score = fit if settings.judge == FIT else count
        references.append(
            ReferenceEvidence(
                member=member,
                fit=fit,
                fit_from=caption.fit_from(member.position),
                voted=voted,
                ter=count,
                ter_premises=ter.premises if ter else 0,
                fits=(score or 0) >= settings.reference_threshold if voted is None else voted,
                premises=_premises(sentences, ter, [[] for _ in sentences]),
                scores=scores_for(member),
            )
        )
    specificity = stored.get((caption.pk, None, Specificity.name))
    seen = frame_scores(collection, [caption]) if caption.from_frames else {}
    return Evidence(
        caption=caption,
        words=of_kept.caption,
        videos=videos,
        references=references,
        scores=scores_of([caption])[caption.pk],
        vague=is_vague(caption.specificity),
        published_abstractness=published.get("abstractness"),
        videos_judged=sum(video.premises > 0 for video in scores),
        abstractness_premises=sum(scores[place].weight for place in counted),
        specificity_premises=specificity.premises if specificity else 0,
        signatures=sorted({score.signature for score in (*stored.values(), *seen.values())}),
        undefined={s.kind: s.detail[UNDEFINED] for s in stored.values() if UNDEFINED in s.detail},
    )


def _premises(
    sentences: Sequence[VideoCaption], ter: Score | None, words: Sequence[list[MarkedWord]]
) -> list[Premise]:
    detail = ter.detail if ter else {}
    entails, probabilities = (
        dict(enumerate(detail.get(key, []))) for key in ("entails", "probabilities")
    )
    return [
        Premise(
            own.text, own.source == Source.MODEL, entails.get(n), probabilities.get(n), words[n]
        )
        for n, own in enumerate(sentences)
    ]


def rescoring_job(collection: Collection, caption: Caption) -> Job | None:
    """The latest job that was asked to score an edit of this caption."""
    jobs = Job.objects.filter(scope=collection.scope, kind="rescore")
    return jobs.filter(arguments={"caption_ids": [caption.pk]}).order_by("-pk").first()
