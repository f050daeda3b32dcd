import json
import os

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from curation.core.formats.records import VideoRecord
from curation.core.grouping import GroupingSettings
from curation.models import Caption, Group, Source, Video
from curation.services.collections import overview, setup
from curation.services.features.model_names import allowed_model
from curation.services.groups import grouping, manual_groups
from curation.services.groups.building import queue_build
from curation.services.groups.captions import add_caption
from curation.services.imports import uploads
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.listing import VideoFilter, filtered_groups
from curation.services.videos import search
from curation.services.videos.records import ImportTally, add_records, listed_videos
from devkit.inputs import write_lines
from groupcap_common.errors import Conflict, UserError
from jobs.server_paths import allowed_path
from jobs.worker import run_waiting_jobs
from tests.world import caption_groups, make_collection


@pytest.fixture
def things(tmp_path, owner):
    return make_collection(tmp_path, owner, count=24, media=False, splits=("train", "val"))


@pytest.fixture
def root(tmp_path, settings):
    (tmp_path / "allowed").mkdir()
    (tmp_path / "allowed-not").mkdir()
    (tmp_path / "allowed-not" / "secret.csv").touch()
    settings.GROUPCAP_IMPORT_ROOTS = [str(tmp_path / "allowed")]
    return tmp_path / "allowed"


def ids_of(group):
    return list(group.members.values_list("video__video_id", flat=True))


def test_server_paths_stay_within_the_allowed_folders(root, settings):
    secret = root.parent / "allowed-not" / "secret.csv"
    for name in ("fine", "direct", "chained"):
        (root / name).mkdir()
    (root / "fine" / "itself").symlink_to(root / "fine")
    (root / "direct" / "a.mp4").symlink_to(secret)
    (root / "chained" / "features").symlink_to(root / "direct")
    (root / "link.csv").symlink_to(secret)
    (root / "loop").symlink_to(root / "loop")
    assert allowed_path(f"{root}/direct/../fine") == root / "fine"
    tails = ("direct", "chained", "link.csv", "loop", "absent", "x" * 5000, "a\0", "\ud800")
    for text in (*(f"{root}/{t}" for t in tails), f"{root}/../allowed-not", str(secret), "fine"):
        with pytest.raises(UserError):
            allowed_path(text)
    settings.GROUPCAP_IMPORT_ROOTS = []
    with pytest.raises(UserError, match="GROUPCAP_IMPORT_ROOTS"):
        allowed_path(str(root / "fine"))


def test_a_model_is_a_hub_name_or_an_allowed_folder(root, monkeypatch):
    monkeypatch.chdir(root.parent)
    for name in ("", "t5-small", "microsoft/resnet-50", "a/b@refs/pr/1", str(root)):
        assert allowed_model(name) == name
    for name in ("allowed-not", "./allowed", "~/model", "a/b@c/../..", str(root.parent), "a\0"):
        with pytest.raises(UserError):
            allowed_model(name)


def test_the_operator_s_import_does_not_fetch_a_private_address_that_a_page_gave(
    tmp_path, owner, monkeypatch
):
    from groupcap_common.errors import InputError

    asked = []

    def download(url, path, progress, *, allow_private):
        asked.append((url, allow_private))
        raise InputError("Not fetched.")

    monkeypatch.setattr("curation.core.media.download_video", download)
    theirs, ours = "http://127.0.0.1:8129/theirs.mp4", "http://127.0.0.1:8129/ours.mp4"
    collection = setup.create_collection("urls", owner)
    table = SimpleUploadedFile("urls.csv", f"video_id,url\na,{theirs}\n".encode())
    uploads.queue_import(collection, owner, files={"urls": [table]})
    run_waiting_jobs()
    (tmp_path / "urls.csv").write_text(f"video_id,url\nb,{ours}\n")
    run_import(collection, ImportRequest(urls=str(tmp_path / "urls.csv"), allow_private_urls=True))
    assert asked == [(theirs, False), (ours, True)]


def test_an_upload_is_checked_imported_once_and_tidied(owner, settings, tmp_path):
    folder = {"BACKEND": "curation.storage.AtomicFileStorage", "OPTIONS": {"location": tmp_path}}
    settings.STORAGES = settings.STORAGES | {"default": folder}
    mine, other = (setup.create_collection(name, owner) for name in ("mine", "other"))

    def captions(name="c.jsonl"):
        line = json.dumps({"video_id": "a", "captions": ["a dog"]})
        return {"captions": [SimpleUploadedFile(name, line.encode())]}

    for folder in ("..", "a/../..", "/etc", "a\\b", "a\0", "é" * 200, "a/" * 30 + "a"):
        with pytest.raises(UserError):
            uploads.stage_files(mine, captions(), folder=folder)
    assert not (tmp_path / "uploads").exists()
    upload = uploads.stage_files(mine, captions())
    assert uploads.stage_files(mine, captions(), upload=upload) == upload
    with pytest.raises(UserError, match="one file of captions"):
        uploads.stage_files(mine, captions("d.jsonl"), upload=upload)
    for collection, wrong in ((other, upload), (other, f"../{mine.pk}/{upload}")):
        with pytest.raises(UserError, match="expired"):
            uploads.queue_import(collection, owner, upload=wrong)
    uploads.queue_import(mine, owner, upload=upload)
    with pytest.raises(UserError, match="imported already"):
        uploads.queue_import(mine, owner, upload=upload)

    fresh, stale = (uploads.stage_files(mine, captions()) for _ in range(2))
    home = tmp_path / "uploads" / str(mine.pk)
    for name in (stale, upload):
        os.utime(home / name / "captions" / "c.jsonl", (0, 0))
    uploads.discard_old_uploads()
    [job] = run_waiting_jobs()
    assert job.result["video_captions"] == 1
    assert [path.name for path in home.iterdir()] == [fresh]

    settings.GROUPCAP_MAX_UPLOAD_BYTES = 10
    with pytest.raises(UserError, match="GROUPCAP_MAX_UPLOAD_MB"):
        uploads.stage_files(mine, captions())


def test_words_match_by_their_start_in_any_case_and_script(owner):
    collection = setup.create_collection("words", owner)

    def add(**texts):
        records = [VideoRecord(name, [text], ["imported"]) for name, text in texts.items()]
        add_records(collection, records, ImportTally())

    def found(text):
        return sorted(v.video_id for v in VideoFilter({"q": text}, listed_videos(collection)).qs)

    add(one="Men are Rowing.", two="A brown ÉCLAIR, 100%", three="一个人在划船")
    add(one="(on a lake)")
    assert found("row") == found("lake MEN") == ["one"]
    assert found("éclair") == found("tw") == ["two"]
    assert found("划船") == ["three"]
    assert found("rowing brown") == found("%") == found("_") == []


def test_each_group_filter_picks_what_it_says(things):
    everything = list(things.groups.order_by("pk"))
    first, second = everything[:2]
    add_caption(first.pk, "A dog plays", Source.CROWD, writer="W-1")
    add_caption(second.pk, "A dog sleeps", Source.MODEL)
    Group.objects.filter(pk=second.pk).update(abstractness=0, held=True, state="accepted")
    for query, expected in [
        ({"q": "PLAYS dog"}, [first]),
        ({"worker": "W-1"}, [first]),
        ({"source": "model"}, [second]),
        ({"state": "captioned"}, [first, second]),
        ({"state": "kept"}, [second]),
        ({"state": "unscored"}, [first]),
        ({"min_abstractness": "0"}, [second]),
        ({"max_abstractness": "-1"}, []),
        ({"held": "false"}, [first, *everything[2:]]),
        ({"split": "val"}, [g for g in everything if g.split == "val"]),
        ({"video": "v03"}, [g for g in everything if "v03" in ids_of(g)]),
    ]:
        assert list(filtered_groups(things, query)) == expected, query
    for query in ({"min_ter": "nan"}, {"q": "\0"}, {"grouping": "9" * 30}, {"sort": "key"}):
        with pytest.raises(UserError):
            filtered_groups(things, query)


def test_similar_clips_equal_brute_force_and_follow_new_features(things, tmp_path):
    folder = tmp_path / f"inputs-{things.pk}" / "features"
    means = {path.stem: np.load(path).mean(axis=0) for path in folder.iterdir()}
    units = {name: mean / np.linalg.norm(mean) for name, mean in means.items()}
    features, seed = things.feature_sets.get(), things.videos.get(video_id="v00")

    def nearest(among, most):
        hits = search.nearest(features, seed, among, most)
        return [Video.objects.get(pk=pk).video_id for pk, _ in hits]

    ranked = sorted(units, key=lambda name: -units[name] @ units["v00"])[1:]
    assert nearest(things.videos.all(), 30) == ranked
    assert nearest(things.videos.filter(video_id__in=ranked[-5:]), 2) == ranked[-5:-3]
    np.save(tmp_path / "twin.npy", means["v00"][None])
    run_import(things, ImportRequest(features=str(tmp_path / "twin.npy")))
    assert nearest(things.videos.all(), 1) == ["twin"]


def test_a_preview_changes_nothing_and_says_what_the_build_then_does(tmp_path, owner):
    made = setup.create_collection("unsplit", owner)
    random = np.random.default_rng(0)
    np.savez(tmp_path / "f.npz", **{f"v{n}": random.normal(size=(2, 8)) for n in range(30)})
    run_import(made, ImportRequest(features=str(tmp_path / "f.npz")))
    options = {"settings": GroupingSettings(size=3, max_uses=2, seed=5), "splits": [2, 1, 0]}
    queue_build(made, owner, **options, preview=True)
    [preview] = (job.result for job in run_waiting_jobs())
    assert not made.groups.exists()
    assert set(made.videos.values_list("split", "split_origin")) == {("train", "default")}

    queue_build(made, owner, **options)
    run_waiting_jobs()
    built = list(made.groups.order_by("similarity"))
    assert preview["by_split"] == {s: sum(g.split == s for g in built) for s in ("train", "val")}
    assert sum(preview["similarity"]["counts"]) == len(built)
    assert preview["samples"][0]["videos"] == ids_of(built[-1])
    assert preview["samples"][-1]["videos"] == ids_of(built[0])


def test_groups_by_hand(things, owner):
    group = manual_groups.create_group(things, ["v00", "v01"], owner)
    assert group.similarity == pytest.approx(group.members.last().similarity)
    for ids in (["v00"], ["v00", "v00"], ["v00", "v23"], ["v00", "no"], ["v01", "v00"], ["\0"] * 2):
        with pytest.raises(UserError):
            manual_groups.create_group(things, ids, owner)

    built = things.groups.earliest("pk")
    edited = manual_groups.set_members(built, ["v02", "v03", "v04"], owner, version=0)
    with pytest.raises(Conflict, match="Somebody changed"):
        manual_groups.set_members(built, ["v02", "v03"], owner, version=0)
    grouping.save_plan(grouping.plan_groups(things.feature_sets.get(), GroupingSettings(size=4)))
    assert ids_of(grouping.current_groups(things).get(pk=edited.pk)) == ["v02", "v03", "v04"]

    manual_groups.discard_group(edited, owner, version=1)
    assert not grouping.current_groups(things).filter(pk=edited.pk).exists()
    add_caption(group.pk, "Things happen", Source.CROWD)
    with pytest.raises(Conflict, match="fixed"):
        manual_groups.set_members(group, ["v00", "v02"], owner, version=0)
    with pytest.raises(Conflict, match="fixed"):
        manual_groups.discard_group(group, owner, version=0)


def test_the_funnel_counts_each_collection_apart(things, owner, tmp_path):
    other = setup.create_collection("other", owner)
    lines = [{"video_id": "a", "captions": ["a dog"]}]
    run_import(other, ImportRequest(captions=str(write_lines(tmp_path / "c.jsonl", lines))))
    caption_groups(things)
    pks = list(Caption.objects.values_list("group", flat=True))
    for pk, state in zip(pks, ("accepted", "passed", "rejected", "uncaptioned"), strict=False):
        Group.objects.filter(pk=pk).update(state=state)
    for version, sizes in enumerate([{"train": 9}, {"train": 1, "val": 2}]):
        manifest = {"sizes": {split: {"groups": count} for split, count in sizes.items()}}
        things.releases.create(version=version, manifest=manifest, files=[])
    funnels = overview.funnels([things, other])
    assert list(funnels[things.pk].values()) == [24, len(pks), len(pks) - 1, 0, 2, 1, 3]
    assert list(funnels[other.pk].values()) == [1, 0, 0, 0, 0, 0, 0]
