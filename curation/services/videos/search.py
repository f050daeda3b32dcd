"""Rank videos by their likeness to a clip or to a sentence."""

from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Exists, OuterRef, QuerySet, Sum
from django.utils import timezone

from accounts.models import User
from curation.models import Collection, FeatureSet, Video
from curation.services.deferred import deferred
from curation.services.features.encoding import encodable
from curation.services.features.feature_sets import find_feature_set, mean_vectors
from curation.services.listing import VideoFilter
from curation.services.releases.withholding import Readable
from curation.services.videos.records import listed_videos
from groupcap_common.errors import UserError
from jobs.models import Job
from jobs.services import enqueue

MAX_SENTENCE_LENGTH = 300
_MAX_HITS = 240
_KEPT = timedelta(days=1)


class Ranking(NamedTuple):
    feature_set: FeatureSet
    # None for as long as no job has encoded the sentence.
    hits: list[tuple[int, float]] | None
    job: Job | None = None


class Unsearched(NamedTuple):
    """How many videos a search leaves out for want of features, and how many can get them."""

    videos: int
    encodable: int


@lru_cache(maxsize=2)
def _loaded(feature_set: FeatureSet, stamp: object) -> tuple[np.ndarray, np.ndarray]:
    video_pks, vectors = mean_vectors(feature_set)
    return np.array(video_pks, np.int64), vectors


def _index(feature_set: FeatureSet) -> tuple[np.ndarray, np.ndarray]:
    """Rising primary keys and their unit vectors, read again only once the set has changed."""
    entries = feature_set.entries.aggregate(count=Count("*"), shards=Sum("shard_id"))
    return _loaded(feature_set, (feature_set.created_at, *entries.values()))


def features_of(video: Video, name: str = "") -> FeatureSet | None:
    """The set named, or else the newest that has this video, preferring frames to captions."""
    having = FeatureSet.objects.filter(entries__video=video).order_by("-pk")
    if name:
        having = having.filter(pk=find_feature_set(video.collection, name).pk)
    return min(having, key=lambda found: found.kind == FeatureSet.Kind.TEXT, default=None)


def nearest(
    feature_set: FeatureSet, to: np.ndarray | Video, among: QuerySet[Video], limit: int = _MAX_HITS
) -> list[tuple[int, float]]:
    """Primary keys and cosines, the nearest first. The search is exact."""
    pks, vectors = _index(feature_set)
    if isinstance(to, Video):
        among = among.exclude(pk=to.pk)
        to = vectors[np.searchsorted(pks, to.pk)]
    # Not `@`: a BLAS library's threads would spin on every core after each request.
    cosines = np.einsum("ij,j->i", vectors, to.astype(np.float32))
    order = np.argsort(-cosines, kind="stable")
    keys = among.order_by().values_list("pk", flat=True)
    # Most filters keep enough of the nearest few, which spares reading all that they keep.
    best = order[: 2 * limit]
    kept = set(keys.filter(pk__in=pks[best].tolist()))
    if len(kept) < limit and len(best) < len(order):
        best, kept = order, set(keys)
    rows = best[np.isin(pks[best], list(kept))][:limit]
    return list(zip(pks[rows].tolist(), cosines[rows].tolist(), strict=True))


def unsearched(feature_set: FeatureSet, among: QuerySet[Video]) -> Unsearched:
    """Count the videos that `nearest` cannot rank."""
    lacking = among.order_by().exclude(Exists(feature_set.entries.filter(video=OuterRef("pk"))))
    count = lacking.count()
    return Unsearched(count, count and lacking.filter(encodable(feature_set)).count())


def queue_missing_features(feature_set: FeatureSet, user: User) -> Job:
    """Encode the videos that the set lacks."""
    scope = feature_set.collection.scope
    return enqueue("encode", {"feature_set": feature_set.name}, owner=user, scope=scope)


def features_for_meaning(collection: Collection, name: str = "") -> FeatureSet:
    """The set named, or else the newest whose encoder also reads sentences."""
    sets = [find_feature_set(collection, name)] if name else collection.feature_sets.order_by("-pk")
    if not sets:
        raise UserError("Search by meaning needs features. Encode the videos first.")
    able = [feature_set for feature_set in sets if feature_set.has_text_tower]
    if not able:
        raise UserError(
            f"The feature set {sets[0]} has no text tower, so it cannot be searched by meaning. "
            "Encode the videos with a CLIP model, or encode their captions, or search by words."
        )
    return min(able, key=lambda found: found.kind == FeatureSet.Kind.TEXT)


def _arguments(feature_set: FeatureSet, sentence: str) -> dict[str, object]:
    sentence = " ".join(sentence.split())
    if not 0 < len(sentence) <= MAX_SENTENCE_LENGTH or "\0" in sentence:
        raise UserError(f"Describe the videos in 1 to {MAX_SENTENCE_LENGTH} characters.")
    return {"feature_set": feature_set.name, "sentence": sentence}


def _find_search(feature_set: FeatureSet, sentence: str) -> Job | None:
    """The latest job that encodes this sentence, among the collection's recent searches."""
    wanted = _arguments(feature_set, sentence)
    searches = Job.objects.filter(kind="search", scope=feature_set.collection.scope)
    for pk, arguments in searches.order_by("-pk").values_list("pk", "arguments")[:200]:
        if arguments == wanted:
            return searches.filter(pk=pk).first()
    return None


def queue_search(feature_set: FeatureSet, sentence: str, user: User) -> Job:
    """A worker encodes the sentence, since web processes load no model. It is done only once."""
    known = _find_search(feature_set, sentence)
    if known and not known.can_retry:
        return known
    arguments = _arguments(feature_set, sentence)
    title = f"Search for \u201c{arguments['sentence']}\u201d"
    return enqueue("search", arguments, owner=user, scope=feature_set.collection.scope, title=title)


def rank_videos(
    readable: Readable,
    filters: Mapping[str, str],
    *,
    meaning: str = "",
    similar_to: str = "",
    feature_set: str = "",
) -> Ranking:
    """By a sentence that `queue_search` was given, or by a video's id. It may raise `Pending`.

    `filters` are the fields of a `VideoFilter`, among any others.
    """
    collection = readable.collection
    rank = partial(
        _rank, readable, filters={k: filters[k] for k in VideoFilter.base_filters if k in filters}
    )
    if meaning and similar_to:
        raise UserError("Search either by meaning or by a similar clip, not both.")
    if meaning:
        able = features_for_meaning(collection, feature_set)
        job = _find_search(able, meaning)
        if job is None or job.state != Job.State.SUCCEEDED or not job.result:
            return Ranking(able, None, job)
        return Ranking(able, rank(feature_set=able.name, to=job.result["vector"])["hits"], job)
    video = listed_videos(collection).filter(video_id=similar_to).first()
    if video is None:
        raise UserError(f"{collection} has no video called {similar_to}.")
    features = features_of(video, feature_set)
    if features is None:
        raise UserError(f"{video} has no features to compare. Encode the videos first.")
    return Ranking(features, rank(feature_set=features.name, to=video.pk)["hits"])


@deferred("rank-videos", "Find the nearest videos")
def _rank(
    readable: Readable, filters: Mapping[str, str], feature_set: str, to: int | list[float]
) -> dict[str, Any]:
    """`to` is a video's primary key, or a vector."""
    collection = readable.collection
    chosen = VideoFilter(filters, readable.videos(listed_videos(collection)))
    among = chosen.qs if chosen.is_valid() else collection.videos.none()
    target = Video(pk=to) if isinstance(to, int) else np.array(to)
    return {"hits": nearest(find_feature_set(collection, feature_set), target, among)}


def forget_old_searches() -> None:
    Job.objects.filter(kind="search", finished_at__lt=timezone.now() - _KEPT).delete()
