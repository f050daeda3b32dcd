"""The frame judge in a workspace: its fits, when they go stale, and what it sends."""

import json

import pytest
from django.urls import reverse

from curation.core.encoders.video import PretrainedVideoEncoder
from curation.models import Caption, ChatReply, Collection, Report, Score
from curation.services.deletion.deleting import delete
from curation.services.deletion.selecting import select
from curation.services.features.encoding import ensure_features
from curation.services.imports.history import last_import
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.imports.undoing import undo_import
from curation.services.releases import versions
from curation.services.releases.stored import local_release
from curation.services.releases.withholding import set_withholding
from curation.services.review import reports, reviewing
from devkit.clips import write_clip
from devkit.inputs import write_lines
from groupcap_common.errors import UserError
from jobs.models import Job
from jobs.runner import run_now
from jobs.worker import run_waiting_jobs
from tests.chat.test_caption_command import colour
from tests.fakes.openai import parts_of, text_of

RED, BLUE = "all is red", "all is blue"


@pytest.fixture
def seen(bare, tmp_path, word_judge, endpoint):
    """A train group with one clip of the wrong colour, and a test group."""
    lines = [
        {"caption": RED, "videos": ["red0", "red1", "blue0"], "split": "train"},
        {"caption": BLUE, "videos": ["blue1", "blue2"], "split": "test"},
    ]
    run_import(bare, ImportRequest(groups=str(write_lines(tmp_path / "groups.jsonl", lines))))
    endpoint.answer = lambda body: (
        "Yes" if colour(parts_of(body, "image_url")[0]) in text_of(body) else "No"
    )
    return bare


def run_filter(collection, judge=None, **options):
    frames = judge and {"frame_judge": judge, **options}
    result = run_now("filter", {"frames": frames}, owner=None, scope=collection.scope)
    collection.refresh_from_db()
    return result


def caption(text=RED):
    return Caption.objects.get(text=text)


def export(collection):
    made = versions.make_release(collection, versions.ReleaseOptions(), versions.CrowdFacts(), None)
    with local_release(made[0]) as folder:
        lines = (folder / "train.jsonl").read_text().splitlines()
        videos = {video["video_id"]: video for video in json.loads(lines[0])["videos"]}
        return videos, (folder / "README.md").read_text()


def test_frames_drop_a_misfit_and_the_release_says_so(seen, endpoint):
    assert run_filter(seen)["unjudged"] == 2 and not endpoint.calls
    summary = run_filter(seen, "openai:m", send_test=True)
    assert (summary["passed"], summary["videos_from_frames"], len(endpoint.calls)) == (2, 5, 5)
    assert (caption().fits, caption().dropped) == ([1, 1, 0], [2])
    videos, card = export(seen)
    assert list(videos) == ["red0", "red1"]
    assert all(one["groupcap_fit_from"] == "frames" for one in videos.values())
    assert "marked fit_from: 4." in card and "then dropped: 1." in card
    assert "model:openai:m" in card and endpoint.host not in card and "kept with no" not in card

    assert run_filter(seen, "off")["unjudged"] == 2
    videos, card = export(seen)
    assert len(videos) == 3 and "openai:m" not in card and "fit_from" not in json.dumps(videos)
    assert run_filter(seen, "openai:m")["passed"] == 2 and len(endpoint.calls) == 5


def test_only_a_run_that_names_a_chat_model_asks_it(seen, endpoint, owner):
    run_filter(seen, "openai:m")
    reviewing.edit_caption(caption(), "it is red", user=owner, version=caption().group.version)
    run_waiting_jobs()
    assert run_filter(seen)["awaiting_frame_judge"] == 5
    assert len(export(seen)[0]) == 3 and len(endpoint.calls) == 3
    assert caption("it is red").verdict == "unjudged"
    run_filter(seen, "openai:m")
    assert caption("it is red").dropped == [2]


def test_a_fit_follows_the_clip_and_gives_way_to_captions(seen, endpoint, tmp_path):
    run_filter(seen, "openai:m")
    (folder := tmp_path / "again").mkdir()
    write_clip(folder / "blue0.mp4", colour="red", seed=9)
    run_import(seen, ImportRequest(videos=str(folder), replace=True))
    assert caption().fit_at(2) is None
    run_filter(seen, "openai:m")
    assert caption().fits == [1, 1, 1] and len(endpoint.calls) == 4
    undo_import(last_import(seen))
    assert caption().fits == [1, 1, 0]

    own = write_lines(tmp_path / "own.jsonl", [{"video_id": "blue0", "captions": [RED]}])
    run_import(seen, ImportRequest(captions=str(own)))
    run_filter(seen)
    assert (caption().fits, caption().from_frames) == ([1, 1, 1], [0, 1])


def test_test_captions_and_reported_clips_stay_here(seen, endpoint):
    group = caption().group
    reports.file_report(group, Report.Kind.CONTENT, "W-1", video=group.members.last().video)
    run_filter(seen, "openai:m")
    set_withholding(seen, True)
    with pytest.raises(UserError, match="withholds its test captions"):
        run_filter(seen, "openai:m", send_test=True)
    assert not endpoint.calls


def test_the_cap_changes_no_verdict_and_loses_no_reply(seen, endpoint, owner):
    run_filter(seen)
    with pytest.raises(UserError, match="cap of 2 requests"):
        run_filter(seen, "openai:m", max_requests=2)
    assert caption().verdict == "unjudged" and not Collection.objects.get().frame_judge
    run_filter(seen, "openai:m", max_requests=2)
    assert caption().verdict == "passed" and len(endpoint.calls) == 3
    delete(select(seen, videos=["blue0"]), owner)
    assert sorted(reply.videos for reply in ChatReply.objects.all()) == [["red0"], ["red1"]]


@pytest.mark.usefixtures("with_tiny_models")
def test_the_encoder_reads_stored_features_and_judges_edits(seen, owner, monkeypatch):
    run_filter(seen, "encoder")
    from_clips = caption().fits
    assert None not in from_clips
    Score.objects.all().delete()
    ensure_features(seen)
    monkeypatch.delattr(PretrainedVideoEncoder, "read_clip")
    run_filter(seen)
    assert caption().fits == pytest.approx(from_clips, abs=2e-4)
    assert run_filter(seen)["newly_scored"] == 0
    reviewing.edit_caption(caption(), "a dog", user=owner, version=caption().group.version)
    run_waiting_jobs()
    assert caption("a dog").from_frames == [0, 1, 2]


def test_pages_and_the_api_ask_the_operator_first(seen, endpoint, owner, client):
    def post(body):
        route = f"/api/v1/collections/{seen.pk}/filter/"
        return client.post(route, body, content_type="application/json").text

    client.force_login(owner)
    address, form = reverse("filter-frames", args=[seen.pk]), {"frame_judge": "openai:m"}
    assert address in client.get(reverse("filter", args=[seen.pk])).text
    confirmed = {"confirm_endpoint": endpoint.host}
    assert "Only the server" in client.post(address, form | confirmed).text
    assert "Only the server" in post({"frames": form} | confirmed)
    assert "GROUPCAP_IMPORT_ROOTS" in post({"frames": {"frame_judge": "hf:/models/mine"}})
    assert "Filter by fit" in post({"frames": {}, "thresholds": {"judge": "ter"}})
    owner.is_superuser = True
    owner.save()
    assert "3 requests with 12 images" in client.post(address, form).text
    assert "Confirm the endpoint" in post({"frames": form})
    assert not Job.objects.filter(kind="filter")

    page = client.post(address, form | confirmed).url
    run_waiting_jobs()
    shown = client.get(page).text
    assert "fit 0.00 from frames" in shown and "Sent 3 requests" in shown
    for name in ("group", "review-group"):
        assert "from frames" in client.get(reverse(name, args=[seen.pk, caption().group_id])).text
    client.post(address, form | {"off": ""})
    run_waiting_jobs()
    assert "from frames" not in client.get(page).text
