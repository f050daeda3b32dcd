"""Clips in a workspace's releases, from the licence to a takedown."""

import io
import json
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.db import connection

from accounts.models import Role
from curation.backups import needed_files
from curation.core.media import probe
from curation.core.release import open_release, unzip_release, verify_release
from curation.core.release.options import ReleaseOptions
from curation.models import Collection, Report
from curation.services.chat import release_clip_files
from curation.services.collections.setup import create_collection
from curation.services.deletion.freeing import collect_garbage
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases import versions
from curation.services.releases.clips import clips_warning
from curation.services.releases.diffs import compare_releases
from curation.services.releases.exporting import copy_release
from curation.services.releases.stored import stored_clip
from curation.services.releases.withholding import Readable
from curation.services.review import reports
from curation.services.verification.publishing import publish_certificate
from curation.storage import delete_folder, stored_files
from devkit.clips import CAMERA_SECRETS, write_camera_clip, write_clip
from devkit.inputs import write_lines
from groupcap_common.errors import Conflict, TemporaryError, UserError
from tests.verification.studies import certifying, vote
from tests.world import caption_groups, make_collection


def share(collection, allowed=True):
    Collection.objects.filter(pk=collection.pk).update(
        video_license="cc0-1.0", share_videos=allowed
    )
    collection.refresh_from_db()
    return collection


def make(collection, progress=lambda *_: None, **options):
    options = ReleaseOptions(**{"unfiltered": True, "videos": True} | options)
    return versions.make_release(collection, options, versions.CrowdFacts(), None, progress)[0]


def stored_clips(collection):
    return set(stored_files(f"releases/{collection.pk}/clips"))


@pytest.fixture
def shared(tmp_path, owner):
    delete_folder("releases")  # Earlier tests' collections had the same number.
    collection = make_collection(tmp_path, owner, splits=("train", "train", "test"))
    caption_groups(collection)
    return share(collection)


def test_clips_go_from_a_camera_to_another_collection(tmp_path, owner, command, ffmpeg):
    write_camera_clip(tmp_path / "given/phone.mp4")
    write_camera_clip(tmp_path / "given/long.mp4", seconds=4, seed=1)
    cut = {"video_id": "a/cut", "source_video_id": "long", "start": 1, "end": 2.5}
    linked = {
        "video_id": "tube",
        "url": "https://youtu.be/-3hKq_9zLm4?si=key",
        "start": 3,
        "end": 9,
    }
    group = {
        "caption": "discs move",
        "videos": [{"video_id": v} for v in ("phone", "a/cut", "tube")],
    }
    collection = create_collection("ours", owner)
    request = ImportRequest(
        videos=str(tmp_path / "given"),
        captions=str(
            write_lines(tmp_path / "c.jsonl", [v | {"captions": ["x"]} for v in (cut, linked)])
        ),
        groups=str(write_lines(tmp_path / "val.jsonl", [group])),
    )
    run_import(collection, request)
    out = tmp_path / "out"
    with pytest.raises(Exception, match="card ours --video-license"):
        command("export", "ours", "--videos", "--out", out)
    command("card", "ours", "--video-license", "cc0-1.0", "--share-videos")
    assert "1 with no file" in command("export", "ours", "--videos", "--out", out).err

    clips = open_release(out).clips()
    assert {video: probe(path).duration for video, path in clips.items()} == {
        "a/cut": 1.5,
        "phone": 1,
    }
    everything = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not [secret for secret in (*CAMERA_SECRETS, b"si=key") if secret in everything]
    assert "watch?v=-3hKq_9zLm4,3,9,./tube.mp4" in (out / "youtube.csv").read_text()

    other = create_collection("theirs", owner)
    assert not run_import(other, ImportRequest(release=str(out))).problems
    with versions.opened_release(make(share(other))) as again:
        assert again.clip_ids == list(clips)
        assert all(again.clip(video).read_bytes() == clips[video].read_bytes() for video in clips)


def test_the_form_and_the_api_ask_for_the_licence_first(shared, client, owner):
    client.force_login(owner)
    page, api = (
        f"/collections/{shared.pk}/releases/new/",
        f"/api/v1/collections/{shared.pk}/releases/",
    )
    assert "9 clips would go in" in client.get(page, {"videos": "on"}).text
    share(shared, False)
    assert "named their licence" in client.post(page, {"videos": "on"}).text
    refusal = client.post(api, {"videos": True}, content_type="application/json")
    assert refusal.status_code == 400 and "licence" in refusal.text
    share(shared)
    assert client.post(api, {"videos": True}, content_type="application/json").status_code == 202


def test_a_collection_without_files_has_no_clips_to_release(tmp_path, owner):
    collection = make_collection(tmp_path, owner, media=False)
    caption_groups(collection)
    with pytest.raises(UserError, match="no clip that can be released"):
        make(share(collection))


def test_versions_share_their_clips_and_hand_them_out(shared, client, owner, tmp_path):
    plain, first = make(shared, videos=False), make(shared)
    assert make(shared) == first
    compared = compare_releases(Readable(shared, Role.OWNER), old=plain.pk, new=first.pk)
    assert compared["files"] == ["videos/"]
    blind = make(shared, withhold_test=True)
    assert len(stored_clips(shared)) == 9
    collect_garbage()
    assert not [name for name in blind.answers_files if name.startswith("videos/")]

    client.force_login(owner)
    api = f"/api/v1/collections/{shared.pk}/releases/{blind.pk}/"
    packed = io.BytesIO(client.get(f"{api}download/").getvalue())
    assert zipfile.ZipFile(packed).getinfo("videos/v00.mp4").compress_type == zipfile.ZIP_STORED
    clip = open_release(unzip_release(packed, tmp_path / "unpacked")).clip("v00").read_bytes()
    assert client.get(f"{api}files/videos/v00.mp4").getvalue() == clip
    assert "9 clips" in client.get(f"/collections/{shared.pk}/releases/{blind.pk}/").text
    with versions.opened_release(blind, clips=True) as whole:
        assert not verify_release(whole.path)
    with release_clip_files(blind, ["v00"])["v00"].open() as path:
        assert path.read_bytes() == clip


def test_a_damaged_clip_is_found_and_the_next_export_mends_it(shared):
    release = make(shared)
    default_storage.save(stored_clip(release, "v03"), io.BytesIO(b"spoilt"))
    assert versions.check_release(release) == ["videos/v03.mp4 has changed: its SHA-256 differs."]
    with versions.opened_release(release) as opened, pytest.raises(TemporaryError):
        opened.clip("v03")
    assert not versions.check_release(make(shared)) and not versions.check_release(release)


def test_reported_clips_stay_out(shared):
    before, (one, whole) = make(shared), shared.groups.order_by("pk")[:2]
    assert clips_warning(before) == ""
    alone = one.members.first().video
    reports.file_report(one, Report.Kind.CONTENT, "a worker", video=alone)
    reports.file_report(whole, Report.Kind.CONTENT, "a worker")
    held = {alone.video_id, *whole.members.values_list("video__video_id", flat=True)}
    assert make(shared).manifest["clips"].keys() == before.manifest["clips"].keys() - held
    assert "Do not publish it" in clips_warning(before)


def test_a_licence_that_is_withdrawn_meanwhile_stops_the_release(shared):
    def withdraw(stage, *_):
        if stage == "Storing clips":
            Collection.objects.update(share_videos=False)

    with pytest.raises(UserError, match="licence"):
        make(shared, withdraw)
    assert not shared.releases.exists() and not stored_clips(shared)


def test_a_takedown_reaches_every_versions_clip(shared, command, client, owner, tmp_path):
    first, second = make(shared), make(shared, features=True)
    stored = stored_clip(first, "v00")
    assert "1 clip in releases (v1, v2)" in "".join(
        command("delete", "things", "--video", "v00", "--dry-run")
    )
    assert default_storage.exists(stored)
    command("delete", "things", "--video", "v00", "--yes")
    assert not default_storage.exists(stored) and len(stored_clips(shared)) == 8

    client.force_login(owner)
    for release in (first, second):
        release.refresh_from_db()
        api = f"/api/v1/collections/{shared.pk}/releases/{release.pk}/"
        assert client.get(api).json()["removed_clips"] == ["v00"]
        assert client.get(f"{api}files/videos/v00.mp4").status_code == 404
        assert client.get(f"{api}files/train.jsonl").status_code == 200
        assert client.get(f"{api}download/").status_code == 409
        assert not versions.check_release(release)
        assert release_clip_files(release, ["v00", "v01"]).keys() == {"v01"}
        with versions.opened_release(release) as opened:
            assert opened.clip("v00") is None and len(opened.clips()) == 8
        with (
            pytest.raises(Conflict, match="takedown"),
            versions.opened_release(release, clips=True),
        ):
            pass
    page = f"/collections/{shared.pk}/releases/{first.pk}/"
    assert "A takedown removed 1 clip" in client.get(page).text
    assert "takedown" in client.get(f"{page}download/", follow=True).text
    with pytest.raises(Exception, match="takedown"):
        command("export", "things", "--version", 1, "--out", tmp_path / "old")
    new = command(
        "export", "things", "--videos", "--unfiltered", "--out", tmp_path / "new", "--json"
    )
    assert len(json.loads(new.out)["clips"]) == 8

    command("delete", "things", "--release", 1, "--release", 2, "--yes")
    assert len(stored_clips(shared)) == 8
    command("delete", "things", "--release", 3, "--yes")
    assert not stored_clips(shared)


def test_a_replaced_file_makes_a_new_version_and_leaves_the_old_clip(shared, tmp_path):
    first = make(shared)
    write_clip(tmp_path / "new/v00.mp4", seed=99)
    run_import(shared, ImportRequest(videos=str(tmp_path / "new"), replace=True))
    assert stored_clip(make(shared), "v00") != stored_clip(first, "v00")
    assert not versions.check_release(first)


def test_a_certified_copy_has_the_same_clips(shared, tmp_path):
    release = make(shared)
    study = certifying(release)
    vote(study, lambda *_: "yes")
    copy_release(publish_certificate(study, None), tmp_path / "certified")
    assert len(open_release(tmp_path / "certified").clips()) == len(stored_clips(shared)) == 9


def test_a_backup_needs_the_clips_that_are_left(shared, command):
    def rows_of(table):
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    make(shared)
    command("delete", "things", "--video", "v00", "--yes")
    needed = {file.name for file in needed_files(rows_of, lambda name: None)}
    released = {name.removeprefix("releases/") for name in needed if name.startswith("releases/")}
    assert released == set(stored_files("releases"))
