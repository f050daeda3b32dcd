"""Setting splits from ids or a table, by the command, the page and the API."""

import io
import json
import random

import click
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from rest_framework.test import APIClient

from annotation.services.campaigns.lifecycle import create_campaign
from curation.core.formats.records import VideoRecord
from curation.models import Caption, Video
from curation.services.collections.setup import create_collection
from curation.services.groups import manual_groups
from curation.services.groups.captions import add_caption
from curation.services.scoring.verdicts import stale_captions
from curation.services.splits import families
from curation.services.splits.leaks import leaking_groups
from curation.services.videos.records import ImportTally, add_records, listed_videos
from groupcap_common.errors import UserError
from tests.annotation.crowd import answer_next
from tests.world import add_playable_videos, set_scores


@pytest.fixture
def things(owner):
    """a, b are a captioned group, c, d one that nobody worked on, and e, f clips of one talk."""
    things = create_collection("things", owner)
    records = [VideoRecord(name, ["a dog runs"]) for name in "abcd"]
    records += [
        VideoRecord(name, source_video_id="talk", start=start, end=start + 1)
        for start, name in enumerate("ef")
    ]
    add_records(things, records, ImportTally())
    add_playable_videos(things, "abcdef")
    captioned, _ = (manual_groups.create_group(things, list(ids), owner) for ids in ("ab", "cd"))
    set_scores(add_caption(captioned.pk, "an animal moves", "crowd"), [3, 3])
    return things


def in_test(collection):
    assert not leaking_groups(collection)
    return "".join(
        sorted(collection.videos.filter(split="test").values_list("video_id", flat=True))
    )


def move(command, ids, *more):
    videos = [word for name in ids for word in ("--video", name)]
    return command("splits", "things", *videos, "--to", "test", *more)


def test_a_table_moves_groups_with_their_verdicts(things, command, tmp_path):
    table = tmp_path / "splits.csv"
    table.write_text("video_id,split\na.mp4,Testing\nb,test\nc,test\nnobody,val\n")
    plan = json.loads(command("splits", "things", "--table", table, "--dry-run", "--json").out)
    assert in_test(things) == ""
    assert (plan["groups_moved"], plan["captions_moved"], plan["groups_set_aside"]) == (1, 1, 1)
    assert plan["unknown"]["first"] == ["nobody"]

    done = json.loads(command("splits", "things", "--table", table, "--yes", "--json").out)
    assert done == plan | {"saved": True} and in_test(things) == "abc"
    caption = Caption.objects.get()
    assert (caption.group.split, caption.verdict) == ("test", "passed")
    assert stale_captions(things, Caption.objects.all()) == []
    assert things.groups.filter(current=True).count() == 1
    assert "No video moves" in command("splits", "things", "--table", table).out


def test_it_asks_first(things, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    with pytest.raises(click.Abort):
        move(command, "c")
    assert in_test(things) == ""


@pytest.mark.parametrize("named", ["e", "talk"])
def test_clips_of_one_source_move_together(things, command, named):
    move(command, [named], "--yes")
    assert in_test(things) == "ef"


def test_a_held_video_holds_its_copy(things, command):
    things.videos.filter(video_id="c").update(copy_of=things.videos.get(video_id="a"))
    with pytest.raises(UserError, match=r"No video can move.*\(a, c\)"):
        move(command, "c", "--yes")
    assert "Staying" in move(command, "ce", "--yes").err
    assert in_test(things) == "ef"


def test_a_group_that_a_worker_answered_is_not_torn(things, owner, command):
    campaign, _ = create_campaign(things, owner)
    answer_next(campaign, "ann")
    with pytest.raises(UserError, match="No video can move"):
        move(command, "c", "--yes")
    move(command, "cd", "--yes")
    assert in_test(things) == "cd"


def test_ids_that_all_miss_are_refused(things, command):
    with pytest.raises(UserError, match="no video with any of these ids: x, y"):
        move(command, "xy", "--yes")


def test_the_page_maps_a_table_and_asks_again_if_the_plan_changed(things, owner, client):
    client.force_login(owner)
    address = reverse("splits", args=[things.pk])
    table = SimpleUploadedFile("folds.csv", b"which,part\nc,test\n")
    refused = client.post(address, {"table": table})
    assert refused.status_code == 400
    sent = {"upload": refused.context["by_table"]["upload"].value()}
    sent |= {"id_column": "which", "split_column": "2"}
    state = client.post(address, sent).context["summary"]["state"]
    assert in_test(things) == ""

    add_caption(things.groups.get(frozen=False).pk, "dogs run", "crowd")
    assert "has changed" in client.post(address, sent | {"state": state}).text
    assert in_test(things) == ""

    assert "e\nf</textarea>" in client.post(address, {"videos": ["e", "f"]}).text
    sent = {"ids": "e\r\nf\r\n", "split": "test"}
    state = client.post(address, sent).context["summary"]["state"]
    assert "are set" in client.post(address, sent | {"state": state}, follow=True).text
    assert in_test(things) == "ef"


def test_the_api_moves_only_with_the_plans_state(things, owner):
    api = APIClient()
    api.force_authenticate(owner)
    address = reverse("v1:splits", args=[things.pk])
    sent = {"splits": {"e": "test"}}
    plan = api.post(address, sent, "json").json()
    assert (plan["saved"], plan["relatives"]["first"], in_test(things)) == (False, ["f"], "")
    assert api.post(address, sent | {"state": "other"}, "json").status_code == 409
    table = SimpleUploadedFile("s.csv", b"video_id,split\ne,test\n")
    assert api.post(address, {"table": table, "state": plan["state"]}, "multipart").json()["saved"]
    assert api.get(address).json() == {"videos_by_split": {"train": 4, "val": 0, "test": 2}}
    assert api.post(address, {"splits": {"e": "later"}}, "json").status_code == 400


@pytest.mark.parametrize("most", [300, 4])
def test_the_videos_around_some_ids_are_their_whole_families(owner, monkeypatch, most):
    monkeypatch.setattr(families, "_MAX_FOLLOWED", most)
    things, chance = create_collection("things", owner), random.Random(0)
    videos = []
    for number in range(60):
        own = {
            "source_video_id": chance.choice(["", "", f"v{chance.randrange(70)}"]),
            "url": chance.choice(["", "", f"https://example.org/{chance.randrange(20)}"]),
            "copy_of": chance.choice(videos) if videos and chance.random() < 0.3 else None,
            "is_source": chance.random() < 0.1,
        }
        videos.append(Video.objects.create(collection=things, video_id=f"v{number}", **own))
    whole, sizes = families.videos_with_families(listed_videos(things)), set()
    for name in (f"v{number}" for number in range(70)):
        named = {video.pk for video in videos if name in (video.video_id, video.source_video_id)}
        wanted = {video.family for video in whole if video.pk in named}
        expected = [video for video in whole if video.family in wanted]
        found = families.videos_with_families(families.around(things, [name]))
        assert found == (expected if len(expected) <= most else whole)
        sizes.add(len(expected))
    assert min(sizes) == 0 and max(sizes) > 4
