import json

import pytest
from django.urls import reverse

from curation.models import ChatReply, Collection, Report
from jobs.models import Job
from jobs.worker import run_waiting_jobs
from modeling.models import Run
from modeling.services.runs import lifecycle, results
from modeling.services.runs.leaderboard import leaderboard
from tests.fakes.openai import KEY, completion, parts_of, text_of
from tests.modeling.runs.lab import TRUTH, finish, release_of, stored_release, uploaded
from tests.modeling.training import toy


@pytest.fixture
def operator(owner):
    owner.is_superuser = True
    owner.save()
    return owner


def start(release, endpoint, user, **settings):
    return lifecycle.start_run(
        release, "openai:m", user, settings=settings, confirm_endpoint=endpoint.host
    )


def captions(run, split):
    return [each["caption"] for each in results.coco_results(results.find_result(run, split))]


def test_a_run_goes_from_the_form_to_the_leaderboard(release, reader, operator, client, api):
    client.force_login(operator)
    address = reverse("run-new", args=[release.collection_id])
    form = {"release": release.pk, "model": "prompted", "chat_model": "openai:m", "parallel": 1}
    asked = client.post(address, form).text
    assert "up to 16 requests with 0 images" in asked and not Run.objects.exists()
    reader.script = {1: completion(None, refusal="Not this one.")}
    page = client.post(address, form | {"confirm_endpoint": reader.host}).url
    run = finish(Run.objects.get())
    assert captions(run, "val") == ["", *TRUTH[1:]] and captions(run, "test") == TRUTH
    shown = client.get(page, {"split": "val"}).text
    assert "Not this one." in shown and "Refused, for 1 of 8: group val" in shown

    uploaded(release, TRUTH, "other", "val")
    board = leaderboard(release, "val")
    assert board.notes == ["Replies of openai:m with no caption: 1 refused."]
    assert f"|captioner:prompted-1,model=openai:m@{reader.host},prompt=" in board.to_csv()
    stored = [list(model.objects.values()) for model in (Job, Run, ChatReply)]
    assert KEY not in json.dumps(stored, default=str) + shown + api("get", f"runs/{run.pk}/").text

    sent = len(reader.calls)
    assert captions(finish(start(release, reader, operator)), "test") == TRUTH
    assert len(reader.calls) == sent


def test_notes_tell_two_shot_counts_apart(release, reader, operator):
    for shots in (0, 2):
        reader.script = {len(reader.calls) + 1: completion(None, refusal="No.")}
        finish(start(release, reader, operator, shots=shots))
    note = leaderboard(release, "val").table().note
    for shots in ("zero-shot", "2 shots"):
        assert f"Replies of openai:m ({shots}) with no caption: 1 refused." in note
        assert f"openai:m ({shots}) gave no caption for 1 group" in note


def test_only_the_operator_sends_and_names_no_folder(release, endpoint, owner, api):
    body = {"model": "openai:m", "confirm_endpoint": endpoint.host}
    assert "Only the server's operator" in api("post", "runs/", body).text
    assert "Paths must lie within" in api("post", "runs/", {"model": "hf:/models/mine"}).text
    assert "openai:NAME or hf:NAME" in api("post", "runs/", {"model": "prompted"}).text
    owner.is_superuser = True
    assert endpoint.host in api("post", "runs/", {"model": "openai:m"}).text
    assert not Run.objects.exists() and api("post", "runs/", body).status_code == 202


def test_resuming_does_not_renew_the_cap_and_a_new_run_goes_on(release, reader, operator):
    run = start(release, reader, operator, max_requests=3)
    run_waiting_jobs()
    run = Run.objects.get()
    assert "cap of 3 requests" in run.job.error and not run.results.exists()
    lifecycle.resume_run(run)
    run_waiting_jobs()
    assert len(reader.calls) == 3
    assert captions(finish(start(release, reader, operator)), "val") == TRUTH
    assert len(set(reader.finished)) == len(reader.calls)


def test_reported_videos_and_withheld_answers_are_not_sent(
    tmp_path, reader, operator, with_tiny_models
):
    folder = toy.write_release(tmp_path / "toys")
    for split in ("val", "test"):
        lines = toy.read_lines(path := folder / f"{split}.jsonl")
        toy.write_lines(path, [line | {"caption": "The hidden answer."} for line in lines])
    videos = toy.read_lines(path := folder / "video_captions.jsonl")
    reported = [
        v for v in videos if v["video_id"] == "test0-1" or v["video_id"].startswith("train1")
    ]
    for video in reported:
        video["captions"].insert(0, "A reported kite.")
    toy.write_lines(path, videos)
    release = stored_release(folder, operator, withhold_test=True)
    for video in release.collection.videos.filter(video_id__in=[v["video_id"] for v in reported]):
        Report.objects.create(video=video, kind=Report.Kind.CONTENT)
    run = finish(start(release, reader, operator, shots=4))
    sent = "".join(map(text_of, reader.calls))
    assert "Someone has" in sent and "hidden" not in sent and "reported" not in sent
    assert run.results.get(split="test").coverage["replies"] == {"answered": 7, "not sent": 1}


def test_a_run_sends_frames_and_a_takedown_forgets_its_replies(
    clips, tmp_path, endpoint, operator, command
):
    lines = [
        {"caption": f"All is {c}.", "videos": [{"video_id": f"{c}{n}"} for n in range(3)]}
        for c in ("red", "blue")
    ]
    toy.write_lines(tmp_path / "val.jsonl", lines)
    command("import", "lib", "--videos", clips, "--groups", tmp_path / "val.jsonl")
    release = release_of(Collection.objects.get(name="lib"), features=False)
    finish(start(release, endpoint, operator, inputs="frames", frames=2))
    assert [len(parts_of(body, "image_url")) for body in endpoint.calls] == [6, 6]
    command("delete", "lib", "--video", "red1", "--yes")
    assert [reply.videos for reply in ChatReply.objects.all()] == [["blue0", "blue1", "blue2"]]


def test_missing_clips_leave_a_group_out_for_every_row_and_a_refusal_does_not(
    clips, tmp_path, endpoint, operator, command
):
    lines = [
        {"caption": f"All is {c}.", "videos": [{"video_id": f"{c}{n}"} for n in range(3)]}
        for c in ("red", "blue", "gone")
    ]
    toy.write_lines(tmp_path / "val.jsonl", lines)
    command("import", "lib", "--videos", clips, "--groups", tmp_path / "val.jsonl")
    release = release_of(Collection.objects.get(name="lib"), features=False)
    uploaded(release, ["All is red.", "All is blue.", "wrong"], "mine", "val")
    endpoint.script = {1: completion(None, refusal="Not this one.")}
    run = finish(start(release, endpoint, operator, inputs="frames", frames=2, parallel=1))
    assert run.results.get().coverage["replies"] == {"refused": 1, "answered": 1}
    mine, prompted = leaderboard(release).rows
    assert (mine.summary.groups, prompted.summary.groups, prompted.summary.empty) == (2, 2, 1)
    assert mine.score("rouge_l").mean == pytest.approx(100)
