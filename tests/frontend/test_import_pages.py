"""Previewing an import, and mapping its columns, on the page and by the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect
from rest_framework.test import APIClient

from curation.models import Video, VideoCaption
from curation.services.collections.setup import create_collection
from jobs.worker import run_waiting_jobs

TABLE = (
    "take,narration,remark,rater\n"
    "a,a dog runs,<b>too dark</b>,ann\n"
    "b,a cat sleeps on a mat,fine,bo\n"
)


@pytest.fixture
def things(owner):
    return create_collection("things", owner)


def table(text=TABLE):
    return SimpleUploadedFile("takes.csv", text.encode())


def captions():
    return list(VideoCaption.objects.values_list("video__video_id", "text"))


def test_the_api_previews_maps_and_imports_one_upload(things, owner):
    api = APIClient()
    api.force_authenticate(owner)

    def run(sent, form="json"):
        answer = api.post(reverse("v1:imports", args=[things.pk]), sent, form)
        assert answer.status_code == 202, answer.text
        [job] = run_waiting_jobs()
        return job.result

    first = run({"captions": table(), "preview": True}, "multipart")
    assert "video_id" in first["files"][0]["missing_roles"] and first["refusal"]
    assert first["files"][0]["columns"] == ["take", "narration", "remark", "rater"]
    sent = {"upload": first["upload"], "columns": ["video_id=take", "caption=2"], "split": "val"}
    second = run(sent | {"preview": True})
    assert second["files"][0]["ignored"] == ["remark", "rater"] and not captions()
    assert second["new"] == {"videos": 2, "video_captions": 2}
    assert run(sent)["splits"] == second["splits"] == {"val": 2}
    assert captions() == [("a", "a dog runs"), ("b", "a cat sleeps on a mat")]
    for wrong in (sent, {"upload": first["upload"], "columns": ["colour=2"]}):
        assert api.post(reverse("v1:imports", args=[things.pk]), wrong, "json").status_code == 400


def test_a_refused_import_is_previewed_with_no_second_upload(things, owner, client):
    client.force_login(owner)
    client.post(reverse("collection-import", args=[things.pk]), {"captions": table()})
    [job] = run_waiting_jobs()
    again = reverse("job-preview", args=[things.pk, job.pk])
    assert again in client.get(reverse("collection", args=[things.pk])).text
    address = client.post(again).url
    run_waiting_jobs()
    assert "&lt;b&gt;too dark" in client.get(address).text


def test_only_what_was_previewed_is_imported(things, owner, client):
    client.force_login(owner)
    sent = {"captions": table("video_id,caption,remark\na,a dog runs,dark\n")}
    address = client.post(reverse("collection-preview", args=[things.pk]), sent).url
    run_waiting_jobs()
    chosen = {"captions-video_id-0": 1, "captions-caption-0": 3, "import": 1}
    address = client.post(address, chosen).url
    run_waiting_jobs()
    assert not captions() and "You changed a choice" in client.get(address).text
    client.post(address, chosen)
    run_waiting_jobs()
    assert captions() == [("a", "dark")]
    assert "imported already" in client.post(address, chosen, follow=True).text


def test_a_preview_keeps_text_that_cannot_be_stored(things, owner, client):
    client.force_login(owner)
    sent = {"captions": SimpleUploadedFile("a.jsonl", rb'{"id": "a", "caption": "\u0000 \ud800"}')}
    address = client.post(reverse("collection-preview", args=[things.pk]), sent).url
    assert [job.error for job in run_waiting_jobs()] == [""]
    assert "cannot be stored" in client.get(address).text


def test_the_page_divides_times_and_captions(things, owner, client):
    client.force_login(owner)
    text = "video_id,start_frame,end_frame,descriptions\na,30,60,a dog runs;a dog jumps\n"
    sent = {"captions": table(text)}
    address = client.post(reverse("collection-preview", args=[things.pk]), sent).url
    [job] = run_waiting_jobs()
    assert job.result["refusal"]
    chosen = {"video_id-0": 1, "start-0": 2, "end-0": 3, "caption-0": 4}
    chosen |= {"time_divisor": "30", "caption_divisor": "/;"}
    chosen = {f"captions-{name}": value for name, value in chosen.items()}
    for button in ({}, {"import": 1}):
        address = client.post(address, chosen | button).url
        run_waiting_jobs()
    video = things.videos.get()
    assert (video.start, video.end, video.caption_count) == (1, 2, 2)


def test_map_preview_import_find_a_mistake_and_undo(page, sign_in, things, owner, tmp_path):
    (tmp_path / "takes.csv").write_text(TABLE)

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def work():
        expect(page.locator(".badge.queued")).to_be_visible()
        assert [job.error for job in run_waiting_jobs()] == [""]

    sign_in(owner)
    page.goto(reverse("collection", args=[things.pk]))
    page.locator("#upload-captions").set_input_files(tmp_path / "takes.csv")
    press("Preview")
    work()
    page.get_by_text("Say below what the columns mean").wait_for()
    expect(page.get_by_role("cell", name="<b>too dark</b>")).to_be_visible()

    page.get_by_label("Video id", exact=True).select_option(label="take")
    page.get_by_label("Caption", exact=True).select_option(label="remark")
    press("Preview again")
    work()
    page.get_by_text("2 videos, 2 video captions").wait_for()
    expect(page.get_by_role("columnheader", name="narration")).to_contain_text("Ignored")
    expect(page.get_by_role("columnheader", name="remark")).to_contain_text("Caption")
    expect(page.get_by_text("2 ids meet no video: a, b.")).to_be_visible()
    assert not Video.objects.exists()

    press("Import")
    work()
    page.get_by_text("Its videos by split: 2 with no split").wait_for()
    # The mistake: the raters' remarks went in as the captions.
    page.goto(reverse("video", args=[things.pk, things.videos.get(video_id="a").pk]))
    expect(page.get_by_role("main")).to_contain_text("<b>too dark</b>")

    press("Imports", "link")
    press("Undo import 1", "link")
    expect(page.get_by_role("main")).to_contain_text("2 videos")
    press("Undo the import")
    work()
    page.get_by_role("cell", name="Undone").wait_for()
    assert not Video.objects.exists() and not captions()
