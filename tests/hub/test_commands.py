"""`groupcap publish` and `groupcap import --hub`, on a workspace."""

import json
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from curation.core.card_fields import card_values
from curation.models import Caption, Collection, Report
from curation.services.collections.setup import create_collection
from curation.services.releases.withholding import set_withholding
from curation.services.review import reports
from groupcap_common.errors import UserError
from jobs.models import Job
from jobs.worker import run_waiting_jobs
from tests.hub.stand_in import TOKEN
from tests.world import caption_groups, make_collection

NAME = "lab/things"


@pytest.fixture
def things(tmp_path, owner, command):
    collection = make_collection(tmp_path, owner, count=6, splits=("train", "test"))
    caption_groups(collection)
    command(
        "card", "things", "--authors", "A Lab", "--license", "mit", "--ethics", "All agreed.",
        "--video-license", "cc0-1.0", "--share-videos",
    )  # fmt: skip
    collection.refresh_from_db()
    return collection


@pytest.fixture
def export(command, things, tmp_path):
    def run(*options):
        folder = tmp_path / f"release-{things.releases.count()}-{len(options)}"
        command("export", "things", "--out", folder, "--unfiltered", "--videos", *options)
        return folder

    return run


def test_a_release_with_clips_goes_there_and_back(hub, command, things, export, tmp_path):
    folder = export("--features")
    said = command("publish", "things", NAME)
    assert f"{hub.url}/datasets/{NAME}, under the tag v1" in said.out and "private" in said.out
    assert not json.loads(command("publish", folder, NAME, "--json").out)["new"]
    assert "a new collection" in "".join(command("import", "again", "--hub", NAME, "--dry-run"))
    said = command("import", "again", "--hub", f"{NAME}@v1")
    again = Collection.objects.get(name="again")
    assert again.videos.exclude(clip=None).count() == 6 and "state on the data card" in said.err
    assert card_values(again) == card_values(things) | {"share_videos": False}
    command("export", "again", "--out", tmp_path / "again", "--unfiltered", "--features")
    for name in ("train.jsonl", "test.jsonl", "features.npz"):
        assert (tmp_path / "again" / name).read_bytes() == (folder / name).read_bytes()
    assert TOKEN not in str(list(Job.objects.values()))


def test_withheld_answers_never_go_up(hub, command, things, export):
    opened = export()
    Caption.objects.filter(group__split="test").update(text="the secret answer")
    export("--withhold-test")
    answers = Path(default_storage.path(things.releases.get(version=2).answers_folder))
    assert "Do not publish this copy" in (answers / "README.md").read_text()
    for arguments in ([answers], [opened], ["things", "--version", 1]):
        with pytest.raises(UserError, match="withheld"):
            command("publish", *arguments, NAME)
    assert not hub.requests
    command("publish", "things", NAME, "--public")
    assert b"secret" in (answers / "test.jsonl").read_bytes()
    assert b"secret" not in b"".join(hub.repos[NAME].contents().values())


def test_a_taken_down_clip_never_goes_up(hub, command, things, export):
    folder = export()
    command("publish", folder, NAME)
    command("delete", "things", "--video", "v00", "--yes")
    command("rename", "things", "renamed")
    for release in (folder, "renamed"):
        with pytest.raises(UserError, match="v00"):
            command("publish", release, "lab/other")
    command("rename", "renamed", "things")
    export("--features")
    command("delete", "things", "--release", 1, "--yes")
    with pytest.raises(UserError, match="v00"):
        command("publish", folder, "lab/other")
    with pytest.raises(UserError, match=r"stays private.*Version 1 .*v00"):
        command("publish", "things", NAME, "--public")
    assert "v00" in command("publish", "things", NAME).err
    assert list(hub.repos) == [NAME] and "videos/v00.mp4" not in hub.repos[NAME].contents("v2")


def test_what_changed_since_the_release_can_bar_it(hub, command, things, export):
    folder = export()
    group = things.groups.first()

    def refused(why):
        with pytest.raises(UserError, match=why):
            command("publish", folder, NAME)

    group.captions.update(withdrawn=True)
    refused("its writer has withdrawn")
    command("card", "things", "--video-license", "cc-by-nc-4.0", "--share-videos")
    refused("licence of the videos as cc0-1.0")
    command("card", "things", "--no-share-videos")
    refused("no longer states")
    reports.file_report(group, Report.Kind.CONTENT, "worker", video=group.members.first().video)
    refused("report nobody has dismissed")
    set_withholding(things, True)
    refused("now withheld")
    assert not hub.requests


def test_pages_and_the_api_import_without_the_operators_token(hub, command, export, owner, client):
    command("publish", export(), NAME)
    mine = create_collection("mine", owner)
    client.force_login(owner)
    asked = {"hub": NAME, "use_hub_token": True}
    client.post(reverse("v1:imports", args=[mine.pk]), asked, content_type="application/json")
    run_waiting_jobs()
    assert "no data set" in Job.objects.latest("pk").error and not mine.videos.exists()
    command("publish", "things", NAME, "--public")
    client.post(reverse("collection-import", args=[mine.pk]), asked)
    run_waiting_jobs()
    assert mine.videos.count() == 6 and mine.imports.latest("pk").title == NAME


def test_datasets_loads_it_by_its_name_on_the_hub(hub, command, export, monkeypatch, tmp_path):
    import datasets
    from datasets.utils.file_utils import xopen

    # The last two would ask other hosts than the hub.
    for name, value in {
        "HF_ENDPOINT": hub.url,
        "HF_HUB_OFFLINE": False,
        "HF_UPDATE_DOWNLOAD_COUNTS": False,
        "USE_PARQUET_EXPORT": False,
    }.items():
        monkeypatch.setattr(datasets.config, name, value)
    command("publish", folder := export(), NAME)
    asked = {"revision": "v1", "split": "train", "cache_dir": tmp_path / "datasets"}
    lines = [json.loads(line) for line in (folder / "train.jsonl").read_text().splitlines()]
    assert list(datasets.load_dataset(NAME, **asked)["caption"]) == [
        one["caption"] for one in lines
    ]
    groups = datasets.load_dataset(NAME, "groups", **asked)
    group = groups.cast_column("videos", datasets.List(datasets.Video(decode=False)))[0]
    assert len(group["videos"]) == 3
    for video_id, clip in zip(group["video_ids"], group["videos"], strict=True):
        with xopen(clip["path"], "rb") as file:
            assert file.read() == (folder / "videos" / f"{video_id}.mp4").read_bytes()
