"""Blind comparison of two results. Which side is whose never leaves the server."""

import random
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils.crypto import salted_hmac

from accounts.models import User
from curation.core.languages import join_units
from curation.models import VideoCaption
from curation.services.rows import values_in
from groupcap_common.errors import UserError
from jobs.fence import writing
from modeling.core.metrics.sign_test import sign_test
from modeling.core.metrics.tokenizer import tokenize_any_script
from modeling.models import Preference, Result
from modeling.services.runs.files import load_captions, load_json

CHOICES = {"left": 1, "tie": 0, "right": -1}
_CAPTIONS_SHOWN = 3


@dataclass(frozen=True)
class Question:
    position: int
    videos: list[str]
    reference_videos: list[str]
    left: str
    right: str
    # For each video without a clip, some captions of its own to judge by.
    video_captions: dict[str, list[str]]


@dataclass(frozen=True)
class Tally:
    """`first`, `second` and `ties` count choices; `groups_*` count groups, each by its majority."""

    first: int
    second: int
    ties: int
    people: int
    groups_first: int
    groups_second: int
    groups_tied: int
    p_value: float | None


def _normalised(caption: str) -> str:
    """As the metrics read it, since capitals and full stops would tell the models apart."""
    return join_units(tokenize_any_script(caption))


@lru_cache(maxsize=8)
def _differing(first: str, second: str) -> dict[int, tuple[str, str]]:
    # The first is in memory already, for its groups' videos.
    files = load_json(first), load_captions(second)
    sides = ([_normalised(group["caption"]) for group in groups] for groups in files)
    return {n: (a, b) for n, (a, b) in enumerate(zip(*sides, strict=True)) if a != b}


def _preferences(one: Result, other: Result) -> QuerySet[Preference]:
    return Preference.objects.filter(first=min(one.pk, other.pk), second=max(one.pk, other.pk))


class BlindComparison:
    """One person's view. It is the same whichever result is named first."""

    def __init__(self, one: Result, other: Result, user: User) -> None:
        self._first, self._second = sorted([one, other], key=lambda result: result.pk)
        self._user = user
        self._own = _preferences(one, other).filter(user=user)
        self._videos = self._first.run.release.collection.videos
        self._groups = load_json(self._first.predictions_file)
        differing = _differing(self._first.predictions_file, self._second.predictions_file)
        captioned = Exists(VideoCaption.objects.filter(video=OuterRef("pk")))
        shown = self._videos.filter(Q(clip__isnull=False) | captioned)
        ids = {video for group in self._groups for video in group["videos"]}
        shown_ids = values_in(shown, "video_id", ids, "video_id")
        left_out = (one.left_out | other.left_out).places
        self._captions = {
            position: pair
            for position, pair in differing.items()
            if position not in left_out
            if not shown_ids.isdisjoint(self._groups[position]["videos"])
        }
        # Groups whose captions differ, but whose videos are missing or have nothing to show.
        self.unseen = len(differing) - len(self._captions)

    @property
    def total(self) -> int:
        return len(self._captions)

    @property
    def judged(self) -> int:
        return len(self._captions.keys() & self._own.values_list("position", flat=True))

    def next_question(self) -> Question | None:
        """Groups come in a random order, so that stopping early leaves a fair sample."""
        order = random.Random(self._secret("order")).sample(list(self._captions), self.total)
        done = set(self._own.values_list("position", flat=True))
        position = next((each for each in order if each not in done), None)
        if position is None:
            return None
        left, right = self._captions[position][:: self._first_side(position)]
        group = self._groups[position]
        videos, references = group["videos"], group["reference_videos"]
        own = self._video_captions([*videos, *references], (left, right))
        return Question(position, videos, references, left, right, own)

    def _video_captions(self, ids: list[str], sides: tuple[str, str]) -> dict[str, list[str]]:
        clipless = self._videos.filter(video_id__in=ids, clip=None).prefetch_related("captions")
        # A caption that one side copied comes last, since it would give that side away.
        return {
            video.video_id: sorted(
                (caption.text for caption in video.captions.all()),
                key=lambda text: _normalised(text) in sides,
            )[:_CAPTIONS_SHOWN]
            for video in clipless
        }

    def choose(self, position: int, choice: str) -> None:
        """A second choice on a group replaces the first."""
        if position not in self._captions or choice not in CHOICES:
            raise UserError("Choose left, right or tie, for a group that is offered for judging.")
        with writing():
            Preference.objects.update_or_create(
                first=self._first,
                second=self._second,
                user=self._user,
                position=position,
                defaults={"lean": CHOICES[choice] * self._first_side(position)},
            )

    def undo(self) -> None:
        if (last := self._own.order_by("-pk").first()) is None:
            raise UserError("You have no choice to take back.")
        with writing():
            last.delete()

    def _first_side(self, position: int) -> int:
        """1 where the first result is on the left, and -1 where it is on the right."""
        return 1 if self._secret(position)[0] % 2 else -1

    def _secret(self, about: object) -> bytes:
        subject = f"{self._first.pk} {self._second.pk} {self._user.pk} {about}"
        return salted_hmac("modeling.blind", subject, algorithm="sha256").digest()


def tally(first: Result, second: Result) -> Tally:
    """The sign test counts a group once, since choices on one group are not independent."""
    preferences, sign = _preferences(first, second), 1 if first.pk < second.pk else -1
    leans = [sign * lean for lean in preferences.values_list("lean", flat=True)]
    by_group = preferences.values("position").annotate(total=Sum("lean"))
    totals = [sign * group["total"] for group in by_group]
    wins, losses = sum(total > 0 for total in totals), sum(total < 0 for total in totals)
    return Tally(
        first=leans.count(1),
        second=leans.count(-1),
        ties=leans.count(0),
        people=preferences.values("user").distinct().count(),
        groups_first=wins,
        groups_second=losses,
        groups_tied=totals.count(0),
        p_value=sign_test(wins, losses),
    )
