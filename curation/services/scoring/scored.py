"""A collection's scored captions as one table, for trying settings on all of them at once."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Count, Max, Q, Sum, TextField
from django.db.models.functions import Cast, Length

from curation.core.scoring.filter import CaptionScores, FilterTable
from curation.core.scoring.fingerprints import thresholds_fingerprint
from curation.core.scoring.frame_options import FIT_FROM_FRAMES
from curation.models import Caption, Collection, Decision, Score
from curation.services.review.reviewing import DECISIONS
from curation.services.scoring.filtering import videos_without_captions
from curation.services.scoring.verdicts import by_position, captions_in_use, overrides_of

SCORED = ~Q(verdict=Caption.Verdict.UNSCORED)
_JSON_COLUMNS = (
    "video_scores",
    "overrides",
    "dropped",
    "reference_ter",
    "fits",
    "voted",
    "from_frames",
)


@dataclass(frozen=True)
class ScoredCaptions:
    """The arrays follow the table's rows."""

    table: FilterTable
    ids: np.ndarray
    pending: np.ndarray
    accepted: np.ndarray
    in_bulk: np.ndarray
    signatures: list[str]
    # How many targets have their fit from frames.
    from_frames: int
    without_captions: dict[str, Any]
    # How many are in use, scored or not, and how many carry the verdict of earlier thresholds.
    captions: int
    not_applied: int


def scored_captions(collection: Collection) -> ScoredCaptions:
    in_force = Q(fingerprint__thresholds=thresholds_fingerprint(collection.filter_settings))
    totals = captions_in_use(collection).aggregate(
        captions=Count("pk"),
        scored=Count("pk", filter=SCORED),
        with_fit=Count("fit"),
        from_frames=Sum(Length(Cast("from_frames", TextField()))),
        decided=Sum("group__version"),
        applied=Count("pk", filter=SCORED & in_force),
    )
    applied = totals.pop("applied")
    last_score = Score.objects.aggregate(last=Max("pk"))["last"]
    stamp = (collection.created_at, collection.frame_judging, last_score, *totals.values())
    counts = {"captions": totals["captions"], "not_applied": totals["scored"] - applied}
    return ScoredCaptions(**_read(collection, stamp), **counts)


@lru_cache(maxsize=2)
def _read(collection: Collection, stamp: tuple[Any, ...]) -> dict[str, Any]:
    """`stamp` differs whenever the answer would."""
    captions = captions_in_use(collection).filter(SCORED)
    as_text = [Cast(name, TextField()) for name in _JSON_COLUMNS]
    rows = list(captions.values_list("pk", "review", "specificity", *as_text))
    ids, reviews, specificity, *texts = (
        zip(*rows, strict=True) if rows else [()] * (3 + len(as_text))
    )
    # One document a column is several times quicker to parse than one a row.
    videos, by_hand, dropped, references, fits, voted, from_frames = (
        json.loads(f"[{','.join(column)}]") for column in texts
    )
    overrides = map(overrides_of, by_hand, reviews, map(len, videos), dropped)
    columns = (videos, specificity, overrides, references, fits, map(by_position, voted))
    decisions = Decision.objects.filter(collection=collection, undone=False, action__in=DECISIONS)
    batches = dict(decisions.order_by("pk").values_list("caption", "batch"))
    ends = [*ids[:1], *ids[-1:]]
    scores = Score.objects.filter(revision__caption__in=ends).order_by("pk")
    if not collection.frame_judge:
        scores = scores.exclude(kind=FIT_FROM_FRAMES)
    latest = {
        (pk, kind): text
        for pk, kind, text in scores.values_list("revision__caption", "kind", "signature")
    }
    return {
        "table": FilterTable(list(map(CaptionScores, *columns))),
        "ids": np.array(ids, dtype=int),
        "pending": np.array([review == "pending" for review in reviews], dtype=bool),
        "accepted": np.array([review == "accepted" for review in reviews], dtype=bool),
        "in_bulk": np.array([bool(batches.get(pk)) for pk in ids], dtype=bool),
        "signatures": sorted(set(latest.values())),
        "from_frames": sum(
            place < len(own)
            for own, places in zip(videos, from_frames, strict=True)
            for place in places
        ),
        "without_captions": videos_without_captions(collection),
    }
