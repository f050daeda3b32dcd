import io
import resource

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect
from rest_framework.test import APIClient

from accounts.models import Role
from curation.models import Collection, Source
from curation.services.collections.setup import create_collection
from curation.services.groups.captions import add_caption
from curation.services.imports.importing import ImportRequest, run_import
from devkit.clips import write_clip
from devkit.inputs import write_lines
from jobs.models import Job
from jobs.services import enqueue
from jobs.worker import run_waiting_jobs
from tests.world import caption_groups, make_collection, make_user, write_inputs


@pytest.fixture
def things(tmp_path, owner, client):
    client.force_login(owner)
    return make_collection(tmp_path, owner, media=False)


@pytest.fixture
def api(owner):
    client = APIClient()
    client.force_authenticate(owner)
    return client


def at(name, collection, *more):
    return reverse(name, args=[collection.pk, *more])


def test_the_front_page_shows_my_collections_and_a_failure_with_retry(client, things, owner):
    create_collection("not-mine", make_user("other"))
    enqueue("import", {"captions": "/absent.jsonl"}, owner=owner, scope=things.scope)
    [job] = run_waiting_jobs()
    text = client.get("/").text
    assert "things" in text and "not-mine" not in text
    assert "absent.jsonl" in text and at("job-retry", things, job.pk) in text

    assert "already a collection" in client.post("/", {"name": "things"}).text
    home = client.post("/", {"name": "<b>new</b>"}, follow=True).text
    assert "&lt;b&gt;new" in home and "Add videos, captions or features" in home


def test_five_hundred_files_in_one_request_need_few_open_files(client, owner, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    client.force_login(owner)
    collection = create_collection("many", owner)
    array = io.BytesIO()
    np.save(array, np.ones((1, 4)))
    files = [SimpleUploadedFile(f"v{n}.npy", array.getvalue()) for n in range(500)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        client.post(at("collection-import", collection), {"features": files, "split": "val"})
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    run_waiting_jobs()
    assert collection.videos.filter(split="val").count() == 500
    assert not list(settings.FILE_UPLOAD_TEMP_DIR.glob("*.upload"))


def test_the_home_imports_from_allowed_folders_and_saves_facts(client, things, tmp_path, settings):
    request = write_inputs(tmp_path / "allowed", count=12, media=False)

    def post(route, **fields):
        return client.post(at(route, things), fields, follow=True).text

    assert "GROUPCAP_IMPORT_ROOTS" in post("collection-import", **{"path-captions": "/x"})
    settings.GROUPCAP_IMPORT_ROOTS = [str(tmp_path / "allowed")]
    assert "must lie within" in post("collection-import", **{"path-videos": str(tmp_path)})
    assert "must lie within" in post("collection-encode", encoder=str(tmp_path))
    assert "Choose something" in post("collection-import")
    assert "Enter a number" in post("collection-import", cut_seconds="nan")
    assert not Job.objects.exists()
    waiting = post("collection-import", **{"path-captions": request.captions})
    assert "for your downloader" not in waiting
    run_waiting_jobs()
    home = post("collection-describe", name="renamed", language="de")
    assert "Added 3 videos, 9 video captions, " in home and "for your downloader" in home
    assert Collection.objects.values_list("name", "language").get() == ("renamed", "de")


def test_search_by_meaning_is_a_job_and_says_what_it_lacks(client, api, things, with_tiny_models):
    sentence = {"meaning": "a dog runs in a park"}
    assert "no text tower" in client.post(at("video-search", things), sentence, follow=True).text
    assert api.post(at("v1:feature-sets", things), {"from_text": True}).status_code == 202
    run_waiting_jobs()

    client.force_login(make_user("viewer", things, Role.VIEWER))
    assert "not been run" in client.get(at("videos", things), sentence).text
    assert api.get(at("v1:videos", things), sentence).status_code == 409
    assert "No worker" in client.post(at("video-search", things), sentence, follow=True).text
    [job] = run_waiting_jobs(["interactive"])
    assert api.post(at("v1:video-search", things), sentence).json()["id"] == job.pk
    shown = client.get(at("videos", things), sentence).context["page"]
    assert {video.video_id for video in shown[:3]} == {"v00", "v03", "v06"}
    hits = api.get(at("v1:videos", things), {**sentence, "q": "onion"}).json()["results"]
    assert {hit["video_id"] for hit in hits} == {"v01", "v04", "v07"}
    assert hits[0]["similarity"] < shown[2].similarity


def test_a_search_says_which_videos_it_left_out(client, api, things, with_tiny_models, tmp_path):
    sentence = {"meaning": "a cat sleeps"}
    api.post(at("v1:feature-sets", things), {"from_text": True})
    run_waiting_jobs()
    api.post(at("v1:video-search", things), sentence)
    run_waiting_jobs()
    assert "leaves out" not in client.get(at("videos", things), sentence).text

    late = write_lines(tmp_path / "late.jsonl", [{"video_id": "cat", "captions": ["a cat sleeps"]}])
    run_import(things, ImportRequest(captions=str(late)))
    things.videos.create(video_id="bare")
    page = client.get(at("videos", things), sentence).text
    assert "leaves out 2 videos" in page and "Encode 1 video<" in page
    assert api.get(at("v1:videos", things), sentence).json()["unsearched"] == 2
    assert api.get(at("v1:videos", things), {**sentence, "q": "dog"}).json()["unsearched"] == 0
    first = things.videos.earliest("pk")
    for page in (
        client.get(at("videos", things), {"similar_to": first.video_id}).text,
        client.get(at("video", things, first.pk)).text,
    ):
        assert "leaves out 2 videos" in page and "must be imported" in page

    client.post(at("video-encode", things, things.feature_sets.latest("pk").pk))
    assert "data-live" in client.get(at("videos", things), sentence).text
    run_waiting_jobs()
    shown = client.get(at("videos", things), sentence)
    assert shown.context["page"][0].video_id == "cat"
    assert "leaves out 1 video " in shown.text and "<button>Encode" not in shown.text


def test_the_groups_page_hands_its_filter_to_review(client, things):
    group = things.groups.earliest("pk")
    add_caption(group.pk, "<i>Dogs</i> play", Source.MODEL)
    response = client.get(at("groups", things), {"q": "dogs", "sort": "-ter", "page": "7"})
    assert list(response.context["page"]) == [group]
    assert "&lt;i&gt;Dogs" in response.text and "Model-written" in response.text
    for route in ("review", "review-bulk"):
        assert f'"{at(route, things)}?q=dogs&amp;sort=-ter"' in response.text
    refused = client.get(at("groups", things), {"min_ter": "many"})
    assert "Enter a number" in refused.text and at("review-bulk", things) not in refused.text


def test_odd_queries_and_others_rows_never_break_a_page(client, api, things, tmp_path):
    names = ("q", "page", "similar_to", "meaning", "min_ter", "grouping", "job", "video_id")
    for value in ("\0", "9" * 400, "²"):
        for name in names:
            for route in ("videos", "groups", "group-build"):
                assert client.get(at(route, things), {name: value}).status_code == 200
            for route in ("v1:videos", "v1:groups"):
                assert api.get(at(route, things), {name: value}).status_code in (200, 400, 404)
    theirs = make_collection(tmp_path, make_user("other"), name="theirs", media=False)
    for kind, row in (("video", theirs.videos.first()), ("group", theirs.groups.first())):
        assert client.get(at(kind, things, row.pk)).status_code == 404
        assert api.get(at(f"v1:{kind}", things, row.pk)).status_code == 404


def test_queries_do_not_grow_with_the_rows(client, things, owner, tmp_path):
    def counts(collection):
        caption_groups(collection)
        lists = ("collection", "videos", "groups", "v1:collection", "v1:videos", "v1:groups")
        addresses = ["/", reverse("v1:collections"), *(at(name, collection) for name in lists)]
        addresses.append(at("video", collection, collection.videos.earliest("pk").pk))
        addresses.append(at("group", collection, collection.groups.earliest("pk").pk))
        found = []
        for address in addresses:
            assert client.get(address).status_code == 200
            with CaptureQueriesContext(connection) as queries:
                client.get(address)
            found.append(len(queries))
        return found

    few = counts(things)
    assert counts(make_collection(tmp_path, owner, name="b", count=60, size=5, media=False)) == few


def test_from_upload_to_groups_by_the_api(api, tmp_path):
    made = api.post(reverse("v1:collections"), {"name": "api", "license": "mit"})
    assert (made.status_code, made.json()["license"]) == (201, "mit")
    collection = Collection.objects.get()
    write_inputs(tmp_path / "in", media=False)

    def files(pattern):
        return [SimpleUploadedFile(p.name, p.read_bytes()) for p in tmp_path.rglob(pattern)]

    first = api.post(at("v1:uploads", collection), {"features": files("*.npy")}, "multipart")
    rest = {**first.json(), "captions": files("*.jsonl")}
    assert api.post(at("v1:imports", collection), rest, "multipart").status_code == 202
    run_waiting_jobs()
    for preview in (True, False):
        api.post(at("v1:groupings", collection), {"size": 3, "preview": preview})
    assert [job.result["groups"] for job in run_waiting_jobs()] == [3, 3]
    facts = api.patch(at("v1:collection", collection), {"sources": "Drawn"}).json()
    assert (facts["name"], facts["sources"], facts["funnel"]["groups"]) == ("api", "Drawn", 3)
    assert facts["last_import"]["result"]["features"] == 9
    assert api.get(at("v1:feature-sets", collection)).json()["results"][0]["videos"] == 9
    assert api.get(at("v1:groupings", collection)).json()["results"][0]["settings"]["size"] == 3
    similar = api.get(at("v1:videos", collection), {"similar_to": "v00"}).json()["results"]
    assert {video["video_id"] for video in similar[:2]} == {"v03", "v06"}

    group = api.post(at("v1:groups", collection), {"videos": ["v00", "v01"]}).json()
    address, change = at("v1:group", collection, group["id"]), {"videos": ["v02", "v01"]}
    changed = api.put(address, {**change, "version": 0}).json()
    assert [member["video_id"] for member in changed["members"]] == change["videos"]
    assert api.put(address, {**change, "version": 0}).status_code == 409
    assert api.delete(f"{address}?version=1").status_code == 204

    for route, body in [
        ("v1:imports", {"captions_path": str(tmp_path / "in" / "captions.jsonl")}),
        ("v1:imports", {"videos": "/etc"}),
        ("v1:imports", []),
        ("v1:groupings", {"splits": [0, 0, 0]}),
        ("v1:groupings", {"splits": [1, "nan", 0]}),
        ("v1:groupings", {"min_similarity": "nan"}),
        ("v1:groupings", {"feature_set": "absent"}),
        ("v1:feature-sets", {"encoder": "/etc"}),
        ("v1:groups", {"videos": [{}, "\0"]}),
    ]:
        assert api.post(at(route, collection), body).status_code == 400, body


def test_from_a_folder_to_a_group_in_the_browser(page, sign_in, owner, tmp_path):
    write_inputs(tmp_path / "in")
    videos = tmp_path / "in" / "videos"
    (videos / "later").mkdir()
    write_clip(videos / "later" / "extra.mp4", seed=50)
    (videos / "later" / "broken.mp4").write_bytes(b"no video")
    (videos / "notes.txt").write_text("left behind")

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def finish_jobs():
        expect(page.locator(".badge.queued")).to_be_visible()
        assert [job.error for job in run_waiting_jobs()] == [""]

    sign_in(owner)
    page.goto("/")
    page.get_by_label("Name of a new collection").fill("mine")
    press("Create collection")
    expect(folder_picker := page.get_by_label("Or a folder of videos")).to_be_visible()
    folder_picker.set_input_files(videos)
    expect(page.get_by_text("Not uploaded: notes.txt.")).to_be_visible()
    page.locator("#upload-captions").set_input_files(tmp_path / "in" / "captions.jsonl")
    page.locator("#upload-features").set_input_files(list(tmp_path.rglob("*.npy")))
    press("Import")
    finish_jobs()
    added = page.get_by_text("Added 10 videos, 10 playable clips, 27 video captions")
    expect(added).to_contain_text("1 unplayable video")
    expect(page.locator(".remarks .error")).to_contain_text("broken")

    press("Build groups", "link")
    page.get_by_label("Videos in a group").fill("3")
    press("Preview")
    finish_jobs()
    page.get_by_text("These settings would give 3 groups").wait_for()
    press("Build")
    finish_jobs()
    press("See the groups", "link")
    expect(page.locator("tbody tr")).to_have_count(3)

    press("Videos", "link")
    page.get_by_role("link", name="v00", exact=True).hover()
    page.wait_for_function("() => document.querySelector('[aria-label=v00] video').currentTime > 0")
    page.get_by_label("Select v00").check()
    page.get_by_label("Words or an id").fill("onion")
    press("Apply")
    page.wait_for_url("**/videos/?q=onion")
    page.get_by_label("Select v04").check()
    press("Make a group")
    press("Add v03")
    press("Remove v04")
    expect(page.locator(".tiles").first.locator(".name")).to_have_text(["v00", "v03"])
    press("Videos", "link")
    expect(page.locator("#picked")).to_be_hidden()
