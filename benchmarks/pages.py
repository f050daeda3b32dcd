"""Time the list and review pages, and the API's lists, on a collection as large as VATEX.

    python benchmarks/pages.py [--videos 41250] [--repeats 20] [--only TEXT] [--home FOLDER]

The rows are synthetic and go in by bulk insert. Requests pass through Django's test client:
middleware, queries and templates are timed, and the socket is not. With DATABASE_URL, name an
empty database. It exits with 1 if any 95th percentile is over 100 ms.
"""

import argparse
import gc
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

LIMIT_MS = 100
CAPTIONS_PER_VIDEO = 10
GROUP_SIZE = 6
WIDTH = 512
# A group's videos lie this far apart, and so are of one split.
STRANDS = 97
SPLIT_OF_STRAND = ["train"] * 77 + ["val", "test"] * 10
COMMON = ["a", "person", "is", "the", "and", "in", "man", "woman", "with", "on", "rowing", "dog"]
VOCABULARY = COMMON + [f"{'bcdfglmprst'[n % 11]}{n:x}ing" for n in range(5000)]


def sentences(random: np.random.Generator, count: int, words: int) -> list[str]:
    """Words follow Zipf's law, as in real captions."""
    weights = 1 / np.arange(1, len(VOCABULARY) + 1)
    drawn = random.choice(len(VOCABULARY), (count, words), p=weights / weights.sum())
    return [" ".join(row) for row in np.array(VOCABULARY, object)[drawn].tolist()]


def insert(model: Any, count: int, **columns: Any) -> None:
    """A column is a list with a value for each row, or one value for all. Others are defaults."""
    from django.db import connection

    from curation.services.rows import insert_rows

    template, names, values = model(), [], []
    for field in model._meta.concrete_fields:
        if field.has_db_default() and field.attname not in columns:
            continue
        if isinstance(given := columns.get(field.attname), list | range):
            values.append(given)
        elif field.primary_key:
            continue
        else:
            one = columns.get(field.attname, field.pre_save(template, True))
            values.append([field.get_db_prep_save(one, connection)] * count)
        names.append(field.column)
    insert_rows(model, names, list(zip(*values, strict=True)))


def keys(model: Any) -> list[int]:
    return list(model.objects.order_by("pk").values_list("pk", flat=True))


def add_videos(collection: Any, count: int, random: np.random.Generator) -> None:
    from curation import models
    from curation.core.words import word_line
    from curation.services.features.feature_sets import FeatureItem, write_shard
    from groupcap_common.batches import chunks

    names = [f"{random.integers(2**44):011x}_{n % 500:06}_{n % 500 + 10:06}" for n in range(count)]
    sound = {"has_audio": True, "browser_playable": True, "truncated": False}
    media = models.MediaFile.objects.create(duration=10, width=640, height=360, **sound)
    insert(
        models.Clip,
        count,
        key=names,
        media_id=media.pk,
        duration=random.uniform(5, 10, count).tolist(),
        playable_file=[f"media/playable/00/{n:064}.mp4" for n in range(count)],
        poster_file=[f"media/posters/00/{n:064}.jpg" for n in range(count)],
        blank=False,
        fingerprint="0" * 256,
    )
    insert(
        models.Video,
        count,
        collection_id=collection.pk,
        video_id=names,
        split=[SPLIT_OF_STRAND[n % STRANDS] for n in range(count)],
        source_video_id=[name[:11] for name in names],
        clip_id=keys(models.Clip),
        caption_count=CAPTIONS_PER_VIDEO,
        captions_hash="0" * 32,
    )
    videos = keys(models.Video)
    texts = sentences(random, count * CAPTIONS_PER_VIDEO, 14)
    owners = np.repeat(videos, CAPTIONS_PER_VIDEO).tolist()
    insert(models.VideoCaption, len(texts), video_id=owners, text=texts)
    lines = [word_line(some) for some in chunks(texts, CAPTIONS_PER_VIDEO)]
    insert(models.VideoWords, count, video_id=videos, line=lines)
    features = collection.feature_sets.create(name="synthetic", kind="imported", width=WIDTH)
    for some in chunks(videos):
        frames = random.standard_normal((len(some), 1, WIDTH), np.float32)
        write_shard(features, [FeatureItem(pk, str(pk), frames[n]) for n, pk in enumerate(some)])


def add_groups(collection: Any, count: int, random: np.random.Generator) -> None:
    from curation import models
    from curation.core.scoring.fingerprints import scores_fingerprint, thresholds_fingerprint
    from curation.services.scoring.verdicts import background_of, chosen_scorers

    states = random.choice(["passed", "dropped", "accepted"], count, p=[0.6, 0.2, 0.2]).tolist()
    scores = {name: random.random(count).tolist() for name in ("abstractness", "specificity")}
    scores["ter"] = random.uniform(0, CAPTIONS_PER_VIDEO, count).tolist()
    doubts = random.random(count).tolist()
    insert(
        models.Group,
        count,
        collection_id=collection.pk,
        grouping_id=collection.groupings.create(kind="built", name="Synthetic").pk,
        key=[f"{n:012x}" for n in range(count)],
        set_key=[f"{n:032x}" for n in range(count)],
        split=list(models.Video.objects.order_by("pk").values_list("split", flat=True)),
        size=GROUP_SIZE,
        similarity=random.random(count).tolist(),
        frozen=True,
        ready=True,
        state=states,
        doubt=[None if s == "accepted" else d for s, d in zip(states, doubts, strict=True)],
        **scores,
    )
    groups = keys(models.Group)
    neighbours = np.arange(count)[:, None] + STRANDS * np.arange(GROUP_SIZE)
    neighbours[neighbours >= count] -= count // STRANDS * STRANDS
    insert(
        models.Member,
        count * GROUP_SIZE,
        group_id=np.repeat(groups, GROUP_SIZE).tolist(),
        video_id=np.array(keys(models.Video))[neighbours.ravel()].tolist(),
        position=list(range(GROUP_SIZE)) * count,
        similarity=0.8,
    )
    texts = sentences(random, count, 6)
    counts = random.integers(0, CAPTIONS_PER_VIDEO + 1, (count, GROUP_SIZE)).tolist()
    insert(
        models.Caption,
        count,
        group_id=groups,
        source="crowd",
        writer=[f"W-{n % 200:010}" for n in range(count)],
        text=texts,
        review=["accepted" if state == "accepted" else "pending" for state in states],
        verdict=["dropped" if state == "dropped" else "passed" for state in states],
        video_scores=[str([[ter, 10, 0.5, 10] for ter in row]) for row in counts],
        fits=[str([min(ter, 3) / 3 for ter in row]) for row in counts],
        doubt=doubts,
        **scores,
    )
    scorers = chosen_scorers(collection)
    models.Caption.objects.update(
        fingerprint={
            "scores": scores_fingerprint(scorers, 1, ["0" * 32] * GROUP_SIZE),
            "background": background_of(collection),
            "thresholds": thresholds_fingerprint(collection.filter_settings),
        }
    )
    insert(models.CaptionRevision, count, caption_id=keys(models.Caption), number=1, text=texts)
    revisions = keys(models.CaptionRevision)
    insert(models.Score, count, revision_id=revisions, kind="specificity", premises=0, value=0.5)
    of_members = {
        "revision_id": np.repeat(revisions, GROUP_SIZE).tolist(),
        "member_id": keys(models.Member),
        "premises": CAPTIONS_PER_VIDEO,
        "premises_hash": "0" * 32,
    }
    ters = [ter for row in counts for ter in row]
    verdicts = [
        [n < ter for n in range(CAPTIONS_PER_VIDEO)] for ter in range(CAPTIONS_PER_VIDEO + 1)
    ]
    details = [json.dumps({"entails": v, "probabilities": [*map(float, v)]}) for v in verdicts]
    detail = [details[ter] for ter in ters]
    insert(models.Score, len(ters), kind="ter", value=ters, detail=detail, **of_members)
    insert(models.Score, len(ters), kind="abstractness", value=0.5, **of_members)


def build(count: int) -> None:
    from django.db import transaction

    from accounts.models import User
    from annotation.services.campaigns.lifecycle import create_campaign
    from curation.services.collections.setup import create_collection
    from curation.services.groups.grouping import current_groups
    from jobs.models import Job

    random = np.random.default_rng(0)
    with transaction.atomic():
        owner = User.objects.create_user("benchmark")
        collection = create_collection("benchmark", owner)
        add_videos(collection, count, random)
        add_groups(collection, count, random)
        done = {"state": "succeeded", "kind": "filter", "title": "Score and filter", "lane": "gpu"}
        insert(Job, 1000, scope=collection.scope, owner_id=owner.pk, **done)
        create_campaign(collection, owner, include_captioned=True)
    assert current_groups(collection).count() == count


def addresses(count: int) -> list[str]:
    from django.urls import reverse

    from curation.models import Collection

    collection = Collection.objects.get(name="benchmark")
    video = collection.videos.order_by("pk")[count // 2]
    group = collection.groups.filter(state="passed").latest("pk")

    def route(name: str, *more: int) -> str:
        return reverse(name, args=[collection.pk, *more])

    video_queries = ["", "q=person", "q=rowing+dog", "q=absent", "status=ungrouped"]
    video_queries += ["split=val&sort=-caption_count", "sort=-clip__duration"]
    video_queries += [f"similar_to={video.video_id}", f"similar_to={video.video_id}&split=val"]
    group_queries = ["", "q=person", "state=passed&sort=-abstractness", "sort=ter", "sort=-doubt"]
    group_queries += ["split=train&min_ter=2&max_specificity=0.9&sort=similarity"]
    group_queries += ["worker=W-0000000007", "source=crowd", f"video={video.video_id}"]
    found = [reverse("collections"), route("collection"), route("video", video.pk)]
    found += [route("group", group.pk), route("group-build")]
    for name, queries in (("videos", video_queries), ("groups", group_queries)):
        for prefix, last in (("", 10**6), ("v1:", "last")):
            pages = [f"{query}&page={page}".lstrip("&") for query in queries for page in (1, last)]
            # Halfway is the slowest page, as lists are sorted from their nearer end.
            a_page = 50 if prefix else {"videos": 36, "groups": 12}[name]
            column = {"videos": "split", "groups": "ter"}[name]
            middle = f"sort={column}&page={max(1, count // a_page // 2)}"
            found += [f"{route(prefix + name)}?{query}" for query in (*pages, middle)]
    found += [route("review"), f"{route('review')}?split=val&min_ter=2"]
    found += [route("review-group", group.pk), f"{route('review-bulk')}?state=passed"]
    found += [route(name) for name in ("filter", "jobs", "campaigns", "releases")]
    found += [route(name) for name in ("workers", "flagged-answers", "missing-clips")]
    found += [f"{route('jobs')}?page=1000000", reverse("v1:collections"), route("v1:collection")]
    tails = ("groupings", "feature-sets", "jobs", "campaigns", "releases")
    return found + [f"{route('v1:collection')}{tail}/" for tail in tails]


def measure(count: int, repeats: int, only: str) -> int:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from accounts.models import User

    client = Client(HTTP_HOST="localhost")
    client.force_login(User.objects.get(username="benchmark"))
    chosen = [address for address in addresses(count) if only in address]
    # As `serve` does once the views are imported.
    gc.freeze()
    print(f"{count:,} videos and groups on {connection.vendor}; {repeats} requests each, in ms")
    print("first  wall p95  CPU p95  queries  address")
    slow = 0
    for address in chosen:
        times = []
        for _ in range(repeats + 1):
            wall, cpu = time.perf_counter(), time.process_time()
            response = client.get(address, follow=True)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
            assert response.status_code == 200, f"{address} answered {response.status_code}"
        with CaptureQueriesContext(connection) as queries:
            client.get(address, follow=True)
        wall, cpu = 1000 * np.percentile(times[1:], 95, axis=0)
        slow += wall >= LIMIT_MS
        row = f"{1000 * times[0][0]:5.0f}  {wall:8.0f}  {cpu:7.0f}  {len(queries):7}  {address}"
        print(row + ("  SLOW" if wall >= LIMIT_MS else ""), flush=True)
    print(f"{slow} over {LIMIT_MS} ms. The first request, which fills caches, is shown apart.")
    return 1 if slow else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=41_250)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--only", default="", help="time the addresses that hold this text")
    parser.add_argument("--home", type=Path, help="keep the workspace here, to use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GROUPCAP_HOME"] = str(options.home or folder)
        from groupcap.workspace import open_workspace

        open_workspace()
        from curation.models import Collection, Video

        if not Collection.objects.exists():
            started = time.perf_counter()
            build(options.videos)
            print(f"Built in {time.perf_counter() - started:.0f} s", file=sys.stderr)
        return measure(Video.objects.count(), options.repeats, options.only)


if __name__ == "__main__":
    sys.exit(main())
