import io
import json
from pathlib import Path

import numpy as np
import pytest
from django.core.files.storage import default_storage

from curation.core.release import open_release, verify_release
from curation.core.release.options import ReleaseOptions
from curation.models import Caption, Report, Source
from curation.services.collections.setup import create_collection, describe_collection
from curation.services.groups.captions import add_caption
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases import stored, versions
from curation.services.releases.exporting import copy_release
from curation.services.releases.stored import blocks_of, local_release
from curation.services.releases.versions import CrowdFacts, check_release, forecast_release
from curation.services.review import reports, reviewing
from curation.services.scoring.scorer_runs import score_captions
from devkit.inputs import write_lines
from groupcap_common.errors import Conflict, UserError
from jobs.runner import Cancelled
from tests.damage import own_storage  # noqa: F401
from tests.world import caption_groups, make_collection, set_scores

# Tests here compare all stored files, and a failed release sweeps those of earlier tests.
pytestmark = pytest.mark.usefixtures("own_storage")
SPLIT_FILES = ("train.jsonl", "val.jsonl", "test.jsonl")
INPUTS = {"media": False, "count": 18, "splits": ("train", "val", "test")}


@pytest.fixture
def captioned(tmp_path, owner):
    collection = make_collection(tmp_path, owner, **INPUTS)
    caption_groups(collection)
    return collection


def make(collection, progress=lambda *_: None, **options):
    options = ReleaseOptions(**{"unfiltered": True} | options)
    return versions.make_release(collection, options, CrowdFacts(), None, progress)[0]


def folder_of(release):
    return Path(default_storage.path(release.folder))


def files_of(release):
    return {name: b"".join(blocks_of(release, name)) for name in release.files}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def stored_files():
    return {path for path in Path(default_storage.path("releases")).rglob("*") if path.is_file()}


def imported(tmp_path, owner, name, **splits):
    collection = create_collection(name, owner)
    for split, lines in splits.items():
        run_import(
            collection, ImportRequest(groups=str(write_lines(tmp_path / f"{split}.jsonl", lines)))
        )
    return collection


def line(caption, *videos, **more):
    return {"caption": caption, "videos": [{"video_id": video} for video in videos], **more}


def test_the_card_names_only_the_signatures_of_scores_in_force(captioned):
    first, second = Caption.objects.all()[:2]
    for caption in Caption.objects.all():
        set_scores(caption, [1, 1, 1])

    def named_after(caption, signature):
        caption.revisions.get().scores.create(kind="specificity", signature=signature, premises=0)
        return make(captioned).manifest["facts"]["signatures"]

    assert named_after(first, "old") == named_after(second, "old") == {"specificity": ["old"]}
    assert named_after(first, "new") == {"specificity": ["new", "old"]}
    assert named_after(second, "new") == {"specificity": ["new"]}


@pytest.mark.parametrize("failing_file", [1, 6, 14])
def test_a_failure_midway_leaves_nothing(captioned, monkeypatch, failing_file):
    before, calls, store_file = stored_files(), [], versions.store_file

    def store_until_full(path, name):
        calls.append(name)
        if len(calls) == failing_file:
            raise OSError("No space left on device")
        return store_file(path, name)

    monkeypatch.setattr(versions, "store_file", store_until_full)
    with pytest.raises(OSError, match="No space"):
        make(captioned, withhold_test=True, features=True)
    assert not captioned.releases.exists()
    assert stored_files() == before
    assert make(captioned).version == 1


def test_a_cancelled_or_outrun_release_leaves_nothing(captioned):
    before = stored_files()

    def cancel(stage, *_):
        if stage == "Computing checksums":
            raise Cancelled

    with pytest.raises(Cancelled):
        make(captioned, cancel)
    assert stored_files() == before

    def outrun(stage, *_):
        if stage == "Gathering groups":
            make(captioned, features=True)

    with pytest.raises(Conflict):
        make(captioned, outrun)
    winner = captioned.releases.get()
    assert stored_files() - before == {
        Path(default_storage.path(n)) for n in stored.files_of(winner)
    }


def test_the_same_content_gives_the_same_files_whoever_wrote_first(tmp_path, owner):
    made = []
    for name, order in (("one", 1), ("two", -1)):
        collection = make_collection(tmp_path, owner, name=name, **INPUTS)
        for group in collection.groups.order_by("pk")[::order]:
            for text in ("someone moves", "a thing happens")[::order]:
                add_caption(group.pk, text, Source.CROWD, writer=f"W-{name}{len(text)}")
        made.append(files_of(make(collection, features=True)))
    for name in (*SPLIT_FILES, "video_captions.jsonl", "features.npz"):
        assert made[0][name] == made[1][name] != b""
    assert not [name for name, content in made[0].items() if b"W-one" in content]


def test_a_new_version_needs_a_change_or_damage(captioned):
    first = make(captioned)
    assert make(captioned) == first
    describe_collection(captioned, license="cc-by-4.0")
    second = make(captioned)
    assert (second.version, check_release(second)) == (2, [])

    train = folder_of(second) / "train.jsonl"
    train.write_bytes(train.read_bytes().upper())
    assert check_release(second) == ["train.jsonl has changed: its SHA-256 differs."]
    train.unlink()
    assert check_release(second) == ["train.jsonl is missing."]
    assert make(captioned).version == 3

    manifest = folder_of(first) / "manifest.json"
    manifest.write_text(manifest.read_text().replace("things", "others"))
    assert check_release(first) == ["manifest.json is not the one that was released."]


def test_reported_content_is_held_out_until_the_report_is_dismissed(captioned, owner):
    group = captioned.groups.first()
    video = group.members.first().video
    report = reports.file_report(group, Report.Kind.CONTENT, "W-reporter", video=video)
    holding = captioned.groups.filter(members__video=video).count()

    release = make(captioned, features=True)
    assert release.manifest["facts"]["dropped"] == {"reported content": holding}
    for name, content in files_of(release).items():
        assert video.video_id.encode() not in content, name
        assert b"W-reporter" not in content
    reports.resolve_report(report, owner, uphold=False)
    assert make(captioned).manifest["facts"]["dropped"] == {}
    report = reports.file_report(group, Report.Kind.CONTENT, "W-another", video=video)
    reports.resolve_report(report, owner, uphold=True)
    assert make(captioned).manifest["facts"]["dropped"] == {"reported content": holding}


def test_the_forecast_is_what_goes_in(captioned, owner, with_tiny_models):
    captions = list(Caption.objects.all())
    assert forecast_release(captioned, ReleaseOptions()).to_score == len(captions)
    score_captions(captioned)
    captions = list(Caption.objects.all())
    for caption, action in zip(captions, ("reject", "send_back"), strict=False):
        reviewing.decide(caption, action, owner, version=0)
    for position in range(3):
        reviewing.keep_video(captions[2], position, True, owner, version=position)
    reviewing.decide(captions[2], "accept", owner, version=3)
    reports.file_report(captions[-1].group, Report.Kind.CONTENT, "W-1")

    totals = []
    for options in ({"unfiltered": True}, {"unfiltered": False}, {"accepted_only": True}):
        options = {"unfiltered": True} | options
        forecast = forecast_release(captioned, ReleaseOptions(**options))
        manifest = make(captioned, **options).manifest
        assert forecast.captions == {s: size["captions"] for s, size in manifest["sizes"].items()}
        assert forecast.left_out == manifest["facts"]["dropped"]
        totals.append(sum(forecast.captions.values()))
    assert (totals[0], totals[2]) == (len(captions) - 3, 1)


def test_a_release_imports_back_whole(captioned, owner, tmp_path, with_tiny_models):
    add_caption(captioned.groups.first().pk, "a model's words", Source.MODEL)
    reviewing.edit_caption(Caption.objects.first(), "an edited sentence", owner, version=0)
    describe_collection(captioned, license="cc-by-4.0", sources="Drawn.")
    score_captions(captioned)
    first = make(captioned, features=True)
    assert b'"ter_premises":3' in files_of(first)["train.jsonl"]

    again = create_collection("again", owner)
    with local_release(first) as whole:
        run_import(again, ImportRequest(release=str(whole)))
    again.refresh_from_db()
    second = make(again, features=True, unfiltered=False)
    for name in (*SPLIT_FILES, "video_captions.jsonl", "coco/train.json"):
        assert files_of(second)[name] == files_of(first)[name], name
    theirs, ours = (
        np.load(io.BytesIO(files_of(release)["features.npz"])) for release in (first, second)
    )
    assert sorted(theirs) == sorted(ours)
    assert all(np.array_equal(theirs[video], ours[video]) for video in theirs)
    assert second.manifest["facts"]["license"] == "cc-by-4.0"


def test_model_written_text_stays_marked_through_an_edit_and_an_import(captioned, owner):
    caption = add_caption(captioned.groups.first().pk, "a model's words", Source.MODEL)
    reviewing.edit_caption(caption, "a model's words, mended", owner, version=0)
    first = make(captioned)
    again = create_collection("again", owner)
    run_import(again, ImportRequest(release=str(folder_of(first))))
    for release in (first, make(again)):
        folder = folder_of(release)
        coco = json.loads((folder / "coco/train.json").read_text())["annotations"]
        for rows in (lines_of(folder / "train.jsonl"), coco):
            marked = [row["caption"] for row in rows if row["source"] == "model"]
            assert marked == ["a model's words, mended"]
        assert "holds model-written text" in (folder / "README.md").read_text()


def test_public_files_do_not_depend_on_withheld_captions(tmp_path, owner):
    train = [line("a dog runs", "a", "b")]
    tests = {
        "one": [line("a zebra sings", "c", "d", note="zebra"), line("x", "e", "f", group_id="g")],
        "two": [line("an okapi hums", "c", "d"), *[line(t, "e", "f", group_id="g") for t in "yz"]],
    }
    public = []
    for name, test in tests.items():
        collection = imported(tmp_path, owner, name, train=train, test=test)
        describe_collection(collection, name="blind")
        release = make(collection, withhold_test=True)
        describe_collection(collection, name=name)
        public.append(files_of(release))
        with versions.opened_release(release, answers=True) as answers:
            assert [row.caption for row in answers.lines("test")] == [t["caption"] for t in test]
            ids = [group.group_id for group in answers.groups("test")]
        assert ids == [group.group_id for group in open_release(folder_of(release)).groups("test")]
    assert public[0] == public[1]
    assert not any(b"zebra" in content for content in public[0].values())


def test_what_cannot_be_released_is_refused_before_there_is_a_job(tmp_path, owner):
    collection = create_collection("empty", owner)
    with pytest.raises(UserError, match="no group captions yet"):
        versions.queue_release(collection, ReleaseOptions(), owner)
    collection = imported(tmp_path, owner, "bare", train=[line("a dog runs", "a", "b")])
    for option, message in (
        ("features", "no features"),
        ("accepted_only", "1 not reviewed"),
    ):
        with pytest.raises(UserError, match=message):
            versions.queue_release(collection, ReleaseOptions(**{option: True}), owner)


def test_copying_out_never_overwrites_and_refuses_damage(captioned, tmp_path, monkeypatch):
    first, second = make(captioned), make(captioned, features=True)
    here = tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    for _ in range(2):
        copy_release(first, Path())
    assert verify_release(Path()) == []
    with pytest.raises(UserError, match="never overwritten"):
        copy_release(second, here)
    (folder_of(second) / "val.jsonl").write_text("")
    with pytest.raises(UserError, match=r"val\.jsonl has changed"):
        copy_release(second, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def without_additions(row):
    added = ("group_id", "source", *(key for key in row if key.startswith("groupcap_")))
    videos = [{k: v for k, v in x.items() if not k.startswith("groupcap_")} for x in row["videos"]]
    return {k: v for k, v in row.items() if k not in added} | {"videos": videos}


@pytest.mark.slow
def test_abstracts_goes_in_and_out_unchanged(data, owner, tmp_path, with_tiny_models):
    collection = create_collection("abstracts", owner)
    published = {name: lines_of(data / "abstracts" / name) for name in SPLIT_FILES[:2]}
    for name in published:
        run_import(collection, ImportRequest(groups=str(data / "abstracts" / name)))

    def assert_unchanged(release):
        for name, rows in published.items():
            assert [without_additions(row) for row in lines_of(folder_of(release) / name)] == rows
        sizes = {"groups": 830, "captions": 830, "videos": 2452, "unique_videos": 1475}
        assert release.manifest["sizes"]["val"] == sizes

    assert_unchanged(make(collection, unfiltered=False))

    # The tiny model's verdicts mean nothing. What matters is that the filter drops some.
    some = collection.groups.filter(split="val").order_by("pk")[:40]
    videos = collection.videos.filter(members__group__in=some).distinct()
    own = [{"video_id": v.video_id, "captions": [f"a man waves {v.pk} times"]} for v in videos]
    run_import(collection, ImportRequest(captions=str(write_lines(tmp_path / "own.jsonl", own))))
    score_captions(collection, list(Caption.objects.filter(group__in=some).values_list(flat=True)))
    assert Caption.objects.filter(verdict="dropped").exists()
    release = make(collection, unfiltered=True)
    assert b"groupcap_ter_score" in files_of(release)["val.jsonl"]
    assert_unchanged(release)
