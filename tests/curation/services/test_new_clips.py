"""An import's clips are the same on one worker and on two, with their features or without."""

from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from annotation.services.campaigns.quickstart import prepare_folder
from curation import storage
from curation.models import Clip, Collection, FeatureEntry, MediaFile, Video
from curation.services.collections.setup import create_collection
from curation.services.features import encoding
from curation.services.features.feature_sets import frames_of
from curation.services.imports.importing import run_import
from curation.services.imports.options import ImportRequest
from curation.services.videos import new_clips, rendering
from devkit.clips import write_blank_clip, write_clip
from groupcap_common.errors import InputError
from jobs import services, sharing
from jobs.models import Job, Lane, WorkerProcess
from jobs.runner import Cancelled, run_job
from jobs.worker import run_waiting_jobs


@pytest.fixture
def folder(tmp_path):
    write_clip(tmp_path / "in" / "long.mp4", seconds=8)
    write_clip(tmp_path / "in" / "short.avi", seed=1, codec="mpeg4")
    write_blank_clip(tmp_path / "in" / "blank.mp4")
    return tmp_path / "in"


def held():
    facts = ("video_id", "clip__key", "clip__playable_file", "clip__poster_file")
    clips = set(Video.objects.exclude(clip=None).values_list(*facts, "clip__fingerprint"))
    features = frames_of(FeatureEntry.objects.all())
    return clips, {video_id: frames.tobytes() for video_id, frames in features}


def forget_clips():
    FeatureEntry.objects.all().delete()
    Video.objects.update(clip=None)
    Clip.objects.all().delete()


def test_features_made_on_import_are_those_of_a_later_step(
    command, folder, with_tiny_models, monkeypatch
):
    command("import", "things", "--videos", folder, "--cut", 1)
    command("encode", "things")
    in_two_steps = held()
    assert (len(in_two_steps[0]), len(in_two_steps[1])) == (10, 9)
    forget_clips()
    monkeypatch.setattr(encoding, "_from_clips", None)  # No file is read a second time.
    printed = command("import", "things", "--videos", folder, "--cut", 1, "--encode")
    assert held() == in_two_steps and "ready for 9 videos" in printed.out + printed.err
    assert encoding.ensure_features(Collection.objects.get()).encoded == 0


def test_an_import_that_encoded_can_be_undone(command, folder, with_tiny_models):
    command("import", "things", "--videos", folder, "--encode")
    assert FeatureEntry.objects.count() == 2
    command("undo", "things", "--yes")
    assert not Video.objects.exists() and not FeatureEntry.objects.exists()


def test_a_cancelled_import_keeps_its_clips_and_then_encodes_them_all(
    folder, owner, with_tiny_models
):
    def cancel(stage, done=0, total=0):
        if Clip.objects.exists():
            raise Cancelled

    collection = create_collection("things", owner)
    request = ImportRequest(videos=str(folder), cut_seconds=1, encode=True)
    with pytest.raises(Cancelled):
        run_import(collection, request, cancel)
    kept = Clip.objects.count()
    assert 0 < kept < 10 and not Clip.objects.filter(videos=None).exists()
    assert run_import(collection, request).clips == 10 - kept
    assert FeatureEntry.objects.count() == 9


@pytest.mark.parametrize("helper_dies", [False, True])
def test_two_workers_make_the_clips_of_one(
    folder, owner, with_tiny_models, monkeypatch, helper_dies
):
    collection = create_collection("things", owner)
    asked = {"videos": str(folder), "cut_seconds": 1, "encode": True}
    run_import(collection, ImportRequest(**asked))
    alone, tend = held(), sharing._Board.tend
    forget_clips()

    def tend_and_help(board):
        tend(board)
        if (chunk := services.claim_next([Lane.CPU], "other")) and not helper_dies:
            run_job(chunk)

    monkeypatch.setattr(sharing._Board, "tend", tend_and_help)
    monkeypatch.setattr(new_clips, "_MAX_SHARED_CHUNK", 3)
    if helper_dies:
        monkeypatch.setattr(sharing, "_SILENT_TOO_LONG", timedelta(0))
    WorkerProcess.objects.create(name="other", lanes=["cpu"], heartbeat_at=timezone.now())
    services.enqueue("import", asked, scope=collection.scope)
    [job] = run_waiting_jobs()
    assert job.result["clips"] == 10 and ("other did" in job.log) != helper_dies
    assert held() == alone and Job.objects.count() == 1


def test_a_bad_clip_does_not_harm_the_others_of_its_file(folder, owner, monkeypatch):
    write = rendering.media.write_copy

    def fail_midway(decoder, span, *arguments, **options):
        if span == (2, 3):
            next(decoder.frames_at([2.5, 7]))
            raise InputError("It cannot be read.")
        write(decoder, span, *arguments, **options)

    collection = create_collection("things", owner)
    request = ImportRequest(videos=str(folder), cut_seconds=1)
    run_import(collection, request)
    sound, _ = held()
    forget_clips()
    monkeypatch.setattr(rendering.media, "write_copy", fail_midway)
    [problem] = run_import(collection, request).problems
    [(lost, *_)] = sound - held()[0]
    assert problem == f"{lost}: It cannot be read."


def test_a_long_file_is_fetched_once_for_all_its_clips(
    folder, owner, with_tiny_models, monkeypatch
):
    fetch, fetched = storage.fetch_file, Counter()
    monkeypatch.setattr(storage, "is_on_disk", lambda: False)
    monkeypatch.setattr(
        storage, "fetch_file", lambda name, *rest: fetched.update([name]) or fetch(name, *rest)
    )
    collection = create_collection("things", owner)
    run_import(collection, ImportRequest(videos=str(folder), cut_seconds=1))
    long = MediaFile.objects.get(duration=8).file
    assert fetched[long] == 1
    assert encoding.ensure_features(collection).encoded == 9 and fetched[long] == 2


def test_a_file_that_changes_before_its_turn_is_read_again(folder, owner):
    def change(stage, done=0, total=0):
        if stage == "Reading video files" and done == 2 and not changed:
            changed.append(write_clip(folder / "short.avi", seconds=2, codec="mpeg4"))

    changed = []
    run_import(create_collection("things", owner), ImportRequest(videos=str(folder)), change)
    stored = Video.objects.get(video_id="short").media
    assert stored.duration == 2 and storage.fault_of(stored.file) is None


def test_the_quick_start_reads_each_file_once_and_regroups_when_there_are_more(
    tmp_path, owner, with_tiny_models, monkeypatch
):
    monkeypatch.setattr(encoding, "_from_clips", None)
    collection, request = create_collection("things", owner), ImportRequest(videos=str(tmp_path))
    for seeds, builds in ((range(7), 1), ((), 1), ([7], 2)):
        for seed in seeds:
            write_clip(tmp_path / f"{seed}.mp4", seed=seed)
        prepare_folder(collection, request, owner)
        assert collection.groupings.count() == builds
    assert FeatureEntry.objects.count() == 8


def test_the_quick_start_keeps_to_imported_features(tmp_path, owner):
    collection, videos = create_collection("things", owner), tmp_path / "videos"
    for seed in range(7):
        write_clip(videos / f"{seed}.mp4", seed=seed)
    np.savez(tmp_path / "own.npz", **{str(n): np.eye(8)[n : n + 2] for n in range(7)})
    run_import(collection, ImportRequest(features=str(tmp_path / "own.npz")))
    prepare_folder(collection, ImportRequest(videos=str(videos)), owner)
    assert collection.feature_sets.get().encoder == "" and collection.groups.exists()
