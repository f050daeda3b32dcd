"""A stored report: its page and routes, and how it follows what happens to its groups."""

import io
import json
import zipfile

import pytest
from django.core.files.storage import default_storage
from playwright.sync_api import expect

from accounts.models import Role
from curation.core.report import ReportOptions
from curation.models import Caption, Clip, ReleaseReport, Report, Source
from curation.services.collections.setup import describe_collection
from curation.services.deletion.freeing import collect_garbage
from curation.services.groups.captions import add_caption
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases import reporting
from curation.services.releases.withholding import set_withholding
from curation.services.review import reviewing
from curation.services.review.reports import file_report
from devkit.inputs import write_lines
from groupcap_common.errors import UserError
from jobs.runner import run_now
from jobs.worker import run_waiting_jobs
from tests.curation.report.blank import blank_figures
from tests.deletion.stored import assert_whole, delete, everything
from tests.world import caption_groups, make_collection, make_user

JSON = "application/json"


@pytest.fixture(autouse=True)
def quick_figures():
    with blank_figures():
        yield


@pytest.fixture
def lab(tmp_path, owner, client):
    client.force_login(owner)
    collection = make_collection(tmp_path, owner, count=12, size=2, splits=("train", "test"))
    caption_groups(collection)
    add_caption(collection.groups.filter(split="test").first().pk, "a zebra sings", Source.CROWD)
    return collection


def release_of(lab, **options):
    made = run_now("release", {"unfiltered": True, **options}, scope=lab.scope)
    return lab.releases.get(pk=made["release"])


def report_on(release, **options):
    run_now("release-report", {"release": release.pk, **options}, scope=release.collection.scope)
    return reporting.report_of(release)


def api(release):
    return f"/api/v1/collections/{release.collection_id}/releases/{release.pk}/report/"


def files_by_api(client, release):
    packed = b"".join(client.get(f"{api(release)}download/").streaming_content)
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def shown(report):
    return {video for sample in report.samples for video in sample["video_ids"]}


def test_an_owner_makes_and_downloads_a_report_in_the_browser(lab, owner, page, sign_in):
    release = release_of(lab)
    sign_in(owner)
    page.goto(f"/collections/{lab.pk}/releases/{release.pk}/")
    page.get_by_role("link", name="Statistics").click()
    page.get_by_label("Sample groups").fill("1")
    page.get_by_role("button", name="Make the report").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()
    run_waiting_jobs()
    expect(page.get_by_role("img", name="A group of train")).to_have_js_property("naturalWidth", 8)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    assert download.value.suggested_filename == "things-v1-report.zip"
    assert "figures/sample-1.pdf" in zipfile.ZipFile(download.value.path()).namelist()


def test_the_api_and_the_command_give_the_same_report(lab, owner, client, command, tmp_path):
    first, second = Caption.objects.filter(group__split="train")[:2]
    reviewing.decide(first, "reject", owner, version=0)
    Caption.objects.filter(pk=second.pk).update(writer="W-other")
    release = release_of(lab)
    assert client.get(api(release)).status_code == 404
    assert client.post(api(release), {"frames": 99}, JSON).status_code == 400
    assert client.post(api(release), {"samples": 2}, JSON).status_code == 202
    run_waiting_jobs(["cpu"])

    got, files = client.get(api(release)).json(), files_by_api(client, release)
    assert got["files"] == sorted(files) and len(got["samples"]) == 2
    assert client.get(f"{api(release)}files/tables/sizes.tex").content == files["tables/sizes.tex"]
    assert client.get(f"{api(release)}files/../manifest.json").status_code == 404
    written, groups = Caption.objects.count(), lab.groups.count()
    totals = [row.split(",") for row in files["tables/funnel.csv"].decode().splitlines()[1:6]]
    assert [int(row[-1]) for row in totals] == [groups, groups, written, 1, written - 1]
    assert b"Crowdworkers,2" in files["tables/workers.csv"]
    assert b"measured from the file" in files["tables/durations.md"]
    assert not any(b"W-" in content for content in files.values())

    command("report", "things", "--out", tmp_path / "out", "--samples", 2)
    assert files == {name: (tmp_path / "out" / name).read_bytes() for name in files}


def test_a_report_shows_no_captions_that_were_withheld_later(lab, client):
    release = release_of(lab)
    report_on(release)
    assert b"zebra" in files_by_api(client, release)["tables/nouns.csv"]
    set_withholding(lab, True)
    for address in ("", "download/", "files/tables/nouns.csv"):
        assert client.get(api(release) + address).status_code == 409
    page = client.get(api(release).removeprefix("/api/v1")).text
    assert "now withheld" in page and "zebra" not in page
    for version in (release, release_of(lab)):
        report_on(version, samples=24)
        assert not any(b"zebra" in content for content in files_by_api(client, version).values())
    client.force_login(make_user("viewer", lab, Role.VIEWER))
    assert [client.get(api(one)).status_code for one in (release, version)] == [403, 200]


@pytest.mark.parametrize("event", ["video", "group", "withdrawn", "erased"])
def test_a_report_stops_showing_a_group_that_may_not_be_shown(lab, client, event):
    release = release_of(lab)
    [sample] = report_on(release, samples=1).samples
    group = lab.groups.get(key=sample["key"])
    if event == "withdrawn":
        Caption.objects.filter(text=sample["caption"]).update(withdrawn=True)
    elif event == "erased":
        Caption.objects.filter(text=sample["caption"]).delete()
    else:
        video = group.members.last().video if event == "video" else None
        file_report(group, Report.Kind.CONTENT, "W", video=video)
    assert client.get(f"{api(release)}files/figures/sample-1.png").status_code == 409
    with pytest.raises(UserError, match="cannot be shown"):
        report_on(release, groups=sample["key"])
    assert sample not in report_on(release, samples=24).samples
    assert "since the release" in json.dumps(client.get(api(release)).json()["left_out"])


def test_a_video_that_is_reported_while_the_report_is_made_stays_out(lab):
    release = release_of(lab)
    video = lab.videos.get(video_id=min(shown(report_on(release, samples=1))))

    def report_it(stage, *counts):
        if stage == "Storing the report" and not Report.objects.exists():
            file_report(None, Report.Kind.CONTENT, "W", video=video)

    report = reporting.make_report(lab, release.pk, ReportOptions(samples=1), report_it)
    assert shown(report) and video.video_id not in shown(report)


def test_stored_reports_follow_deletions(lab, owner, client):
    def stored():
        return {name for name in everything() if name.startswith("reports/")}

    release = release_of(lab)
    report_on(release, samples=3)
    report = report_on(release, samples=1)
    collect_garbage()
    assert stored() == set(report.files.values())
    assert_whole()
    default_storage.delete(report.files["report.json"])
    assert "report again" in client.get(api(release).removeprefix("/api/v1")).text
    report = report_on(release, samples=1)

    unseen = lab.videos.exclude(video_id__in=shown(report)).first().video_id
    assert "statistics report" not in delete(lab, owner, videos=[unseen]) and stored()
    gone = min(shown(report))
    assert "the statistics report of v1" in delete(lab, owner, videos=[gone])
    assert not stored() and not ReleaseReport.objects.exists()
    assert not {gone, unseen} & shown(report_on(release, samples=24))
    delete(lab, owner, releases=[1])
    assert not stored() and not ReleaseReport.objects.exists()


def test_imported_groups_are_shown_with_the_clips_of_their_release(tmp_path, owner):
    collection = make_collection(tmp_path, owner, count=3, size=None)
    line = {"caption": " Two  things move. ", "videos": ["v00", "v01"], "references": ["v02"]}
    run_import(collection, ImportRequest(groups=str(write_lines(tmp_path / "train.jsonl", [line]))))
    describe_collection(collection, video_license="cc0-1.0", share_videos=True)
    release = release_of(collection, videos=True)
    for name in Clip.objects.values_list("playable_file", flat=True):
        default_storage.delete(name)
    report = report_on(release)
    assert [sample["reference_ids"] for sample in report.samples] == [["v02"]]
    assert "figures/sample-1.png" in report.files
    assert not any("may print" in note for note in reporting.index_of(report)["notes"])
