"""Send people the pairs that the judge is least sure of, with a random sample to measure it by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet

from accounts.models import User
from curation.core.scoring.filter import FilterSettings, uncertainty
from curation.core.verification.cleaning import CleanOptions, least_sure
from curation.core.verification.sampling import draw
from curation.models import Caption, Collection, Member, Pair, Study
from curation.services.collections.setup import locked
from curation.services.groups.derived import playable_video_ids
from curation.services.rows import content_hash
from curation.services.scoring.verdicts import captions_in_use
from curation.services.verification.samples import cost_of
from curation.services.verification.studies import PlannedItem, create_study
from curation.services.verification.tallies import tallies
from curation.services.verification.voting import votes_in
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError

# A caption's text and a video's primary key. Votes hold for this, in whichever group it stands.
Question = tuple[str, int]


class JudgedPair(NamedTuple):
    caption: Caption
    video: int
    position: int
    # The judge's. None where it cannot judge.
    score: float | None

    @property
    def question(self) -> Question:
        return self.caption.text, self.video

    @property
    def is_target(self) -> bool:
        return self.position < len(self.caption.video_scores)

    @property
    def voted(self) -> bool | None:
        return self.caption.voted.get(str(self.position))


def judged_pairs(collection: Collection, captions: QuerySet[Caption]) -> Iterator[JudgedPair]:
    """Each of these scored captions with each of its targets and references."""
    judge = collection.filter_settings.judge
    for some in chunks(captions.select_related("group").defer("imported_line").iterator()):
        videos = defaultdict(list)
        members = Member.objects.filter(group__in={caption.group_id for caption in some})
        for group, video in members.values_list("group", "video__pk"):
            videos[group].append(video)
        for caption in some:
            scores = zip(videos[caption.group_id], caption.judged_by(judge), strict=False)
            for position, (video, score) in enumerate(scores):
                yield JudgedPair(caption, video, position, score)


@dataclass(frozen=True)
class CleanForecast:
    # The pairs that are asked about. One may be both among the least sure and drawn at random.
    size: int
    least_sure: int
    # Those of the least sure that the judge cannot judge at all.
    unjudged: int
    random: int
    # How many the least sure were chosen from, and how many more pairs had no clip.
    undecided: int
    unplayable: int
    votes: int
    cost: dict[str, Any]

    def __str__(self) -> str:
        return (
            f"The least sure {self.least_sure:,} of the {self.undecided:,} undecided pairs, and "
            f"{self.random:,} at random, take {self.votes:,} votes. {self.cost['summary']}"
        )


@dataclass(frozen=True)
class CleanPlan:
    """A study that is not saved yet."""

    collection: Collection
    options: CleanOptions
    items: list[PlannedItem]
    design: dict[str, Any]
    warnings: list[str]

    @cached_property
    def forecast(self) -> CleanForecast:
        sizes, votes = [len(item.videos) for item in self.items], self.options.votes_per_pair
        counts = ("least_sure", "unjudged", "random", "undecided", "unplayable")
        return CleanForecast(
            size=sum(sizes),
            votes=sum(sizes) * votes,
            cost=cost_of(sizes, votes),
            **{name: self.design[name] for name in counts},
        )


def plan_cleaning(collection: Collection, options: CleanOptions) -> CleanPlan:
    """Asked for twice before any vote, it is the same plan. Otherwise it follows on the others."""
    studies = _cleaning_studies(collection)
    last = studies.order_by("pk").last()
    if last and not votes_in(last).exists():
        with suppress(UserError):
            plan = _plan(collection, options, studies.exclude(pk=last.pk))
            if plan.design == last.design:
                return plan
    return _plan(collection, options, studies)


def _cleaning_studies(collection: Collection) -> QuerySet[Study]:
    return collection.studies.filter(purpose=Study.Purpose.CLEAN)


def _plan(collection: Collection, options: CleanOptions, earlier: QuerySet[Study]) -> CleanPlan:
    settings = collection.filter_settings
    in_play = captions_in_use(collection).filter(
        group__held=False,
        withdrawn=False,
        review__in=[Caption.Review.PENDING, Caption.Review.ACCEPTED],
    )
    pairs = list(judged_pairs(collection, in_play.exclude(verdict=Caption.Verdict.UNSCORED)))
    if not pairs:
        raise UserError(f"{collection} has no scored caption to ask about. Run the filter first.")
    shown = pairs if options.without_clips else _playable(collection, pairs)

    undecided = _once(pair for pair in shown if _is_undecided(pair, settings))
    waiting = _waiting_for_votes(earlier)
    offered = [pair for pair in undecided if pair.question not in waiting]
    count = options.count(len(offered))
    doubtful = [offered[n] for n in least_sure(_doubts(offered, settings), count, options.seed)]
    # Decided pairs too, or the sample would hold only what the judge finds easy.
    population = _once(pair for pair in shown if pair.is_target and pair.score is not None)
    questions: Any = [pair.question for pair in population]
    seed = options.seed + earlier.count()
    drawn = [population[n] for n in draw(questions, options.random_pairs, seed)]
    if not doubtful and not drawn:
        raise UserError("No pair is left to ask about: each is decided, or is in an open study.")

    items = _items([*drawn, *doubtful], {pair.question for pair in drawn})
    design = {
        "judge": settings.judge,
        "least_sure": len(doubtful),
        "unjudged": sum(pair.score is None for pair in doubtful),
        "random": len(drawn),
        "population": len(population),
        "undecided": len(offered),
        "unplayable": len(pairs) - len(shown),
        "hash": content_hash(vars(options), [vars(item) for item in items]),
    }
    cautions = {
        "Captions that are not scored, and so are left out": in_play.filter(
            verdict=Caption.Verdict.UNSCORED
        ).count(),
        "Pairs whose video cannot be shown, and so are left out": design["unplayable"],
        "Pairs that still await their votes in another study": len(undecided) - len(offered),
        "Withheld test captions that those who vote will read": collection.withhold_test
        * sum(item.split == "test" for item in items),
    }
    warnings = [f"{what}: {number:,}." for what, number in cautions.items() if number]
    return CleanPlan(collection, options, items, design, warnings)


def _playable(collection: Collection, pairs: list[JudgedPair]) -> list[JudgedPair]:
    videos = playable_video_ids(collection)
    if not (playable := [pair for pair in pairs if pair.video in videos]):
        raise UserError(
            "None of these videos has a clip here, so workers could not see them. Import the "
            "clips, or take them all the same (--without-clips) and gather the votes elsewhere."
        )
    return playable


def _is_undecided(pair: JudgedPair, settings: FilterSettings) -> bool:
    """Nobody has settled it, and a vote on it could change what is released."""
    caption = pair.caption
    return (
        caption.review == Caption.Review.PENDING
        and str(pair.position) not in caption.overrides
        and pair.voted is None
        and (caption.specificity is None or caption.specificity >= settings.vague_below)
    )


def _once(pairs: Iterable[JudgedPair]) -> list[JudgedPair]:
    first: dict[Question, JudgedPair] = {}
    for pair in pairs:
        first.setdefault(pair.question, pair)
    return list(first.values())


def _doubts(pairs: list[JudgedPair], settings: FilterSettings) -> np.ndarray:
    return uncertainty(np.array([pair.score for pair in pairs], dtype=float), settings)


def _waiting_for_votes(studies: QuerySet[Study]) -> set[Question]:
    asked = Pair.objects.filter(item__study__in=studies)
    found = tallies(asked)
    rows = asked.values_list("pk", "item__text", "video__pk")
    return {(text, video) for pk, text, video in rows if pk in found and not found[pk].complete}


def _items(pairs: list[JudgedPair], drawn: set[Question]) -> list[PlannedItem]:
    """In the order given, so that a campaign which stops early has asked what matters most."""
    videos = defaultdict(list)
    for pair in _once(pairs):
        videos[pair.caption].append(pair.video)
    return [
        PlannedItem.of(caption, own, [video for video in own if (caption.text, video) in drawn])
        for caption, own in videos.items()
    ]


def start_cleaning(plan: CleanPlan, user: User | None) -> Study:
    """Save the plan, or return the study that already asks the same."""
    collection, options = plan.collection, plan.options
    with locked(collection):
        same = _cleaning_studies(collection).filter(design__hash=plan.design["hash"])
        return same.first() or create_study(
            collection,
            Study.Purpose.CLEAN,
            plan.items,
            votes_per_pair=options.votes_per_pair,
            seed=options.seed,
            design=plan.design,
            user=user,
        )
