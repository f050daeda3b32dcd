"""The quick forms of lists and counts, against plain Python."""

from functools import reduce

import pytest
from django.db.models import F

from curation.models import Caption, Clip, DamagedFile, Group, Video
from curation.services import paging
from curation.services.collections import overview
from curation.services.key_sets import key_in
from curation.services.listing import VideoFilter, filtered_groups
from curation.services.review.review_queue import bulk_captions
from curation.services.videos.records import listed_videos
from tests.world import caption_groups, make_collection


@pytest.fixture
def things(tmp_path, owner):
    return make_collection(tmp_path, owner, count=24, splits=("train", "val"))


def in_order(rows, sort):
    def value(row):
        return reduce(lambda at, name: at and getattr(at, name), sort.lstrip("-").split("__"), row)

    known = [row for row in rows.order_by("pk") if value(row) is not None]
    known.sort(key=value, reverse=sort.startswith("-"))
    return known + [row for row in rows.order_by("pk") if value(row) is None]


@pytest.mark.parametrize(("passed_over", "step"), [(100, 53), (-1, 1), (0, 3), (0, 7), (0, 10**6)])
def test_every_page_of_every_order_equals_sorting_in_python(things, monkeypatch, passed_over, step):
    monkeypatch.setattr(paging, "_MAX_PASSED_OVER", passed_over)
    monkeypatch.setattr(paging, "_SAMPLE_STEP", step)
    for pk in things.groups.values_list("pk", flat=True):
        Group.objects.filter(pk=pk).update(ter=pk % 4 or None)
    Clip.objects.update(duration=F("pk") % 5)
    things.videos.alias(rest=F("pk") % 3).filter(rest=0).update(clip=None)
    videos = listed_videos(things)
    lists = [
        (filtered_groups(things, {"sort": sort}), sort) for sort in ("ter", "-ter", "-split", "id")
    ] + [
        (VideoFilter({"sort": sort}, videos).qs, sort)
        for sort in ("clip__duration", "-clip__duration", "-video_id")
    ]
    for chosen, sort in lists:
        rows = paging.SortedRows(chosen, chosen.model.objects.all())
        paged = [row for start in range(0, len(rows), 5) for row in rows[start : start + 5]]
        assert paged == in_order(chosen, sort), sort


def test_keys_that_are_read_once_pick_the_same_rows(things):
    pks = list(things.videos.order_by("pk").values_list("pk", flat=True))
    for wanted in ([], [0], pks[:1], pks[-1:], pks[3:20:4], pks):
        condition = key_in(Video.objects.filter(pk__in=wanted).values("pk"))
        assert {video.pk for video in things.videos.filter(condition)} == {*wanted} & {*pks}


def test_a_bulk_action_takes_the_pending_captions_of_the_filters_groups(things):
    first, second, *_ = caption_groups(things)
    Group.objects.filter(pk=first.group_id).update(current=False)
    Caption.objects.filter(pk=second.pk).update(review="accepted")
    for split in ("train", "val", "test"):
        assert list(bulk_captions(things, {"split": split})) == [
            caption
            for caption in Caption.objects.all()
            if caption not in (first, second) and caption.group.split == split
        ]


def test_the_overview_counts_what_each_video_says(things, owner, tmp_path):
    other = make_collection(tmp_path, owner, name="other", count=6)
    a, b, c, d, e, f, g, *_ = things.videos.order_by("-pk")
    Video.objects.filter(pk=other.videos.first().pk).update(clip=a.clip)
    for name in {a.clip.playable_file, b.clip.poster_file, c.clip.media.file, d.clip.poster_file}:
        DamagedFile.objects.create(name=name, fault="missing")
    Clip.objects.filter(pk__in=[a.clip_id, d.clip_id, g.clip_id]).update(blank=True)
    Video.objects.filter(pk=d.pk).update(is_source=True)
    Video.objects.filter(pk=e.pk).update(clip=None, caption_count=0)
    Video.objects.filter(pk=f.pk).update(clip=None, media_error="No video stream", copy_of=a)

    videos, lost = list(listed_videos(things)), {one.name for one in DamagedFile.objects.all()}
    clips = [video.clip for video in videos if video.clip]
    counts = overview.counts_of(things)
    assert counts.videos == {
        "videos": 23,
        "playable": sum(clip.playable_file not in lost for clip in clips),
        "with_captions": sum(video.caption_count > 0 for video in videos),
        "missing": 1,
        "unplayable": 1,
        "damaged": sum(bool(lost & {c.playable_file, c.poster_file, c.media.file}) for c in clips),
        "blank": sum(clip.blank for clip in clips),
        "duplicates": sum(video.copy_of_id is not None for video in videos),
    }
    assert counts.videos["damaged"] >= 3
    assert counts.funnel == overview.funnels([things, other])[things.pk]
