"""Pages get light copies: at once on import, and through a job in an upgraded workspace."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from curation.core import media
from curation.media_addresses import media_address
from curation.models import Clip, Collection, DamagedFile, ReplacedFile
from curation.services.collections.setup import create_collection
from curation.services.groups.manual_groups import create_group
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.videos.outdated_clips import delete_replaced_files
from curation.storage import store_by_content, stored_files
from curation.tasks import outdated_clips as tasks
from devkit.clips import write_clip, write_noisy_clip
from groupcap.operations.inventory import check_workspace
from groupcap_common.errors import InputError
from jobs import services
from jobs.models import Job
from jobs.runner import Cancelled
from jobs.worker import run_waiting_jobs
from tests.compatibility.stored import ARCHIVES
from tests.damage import delete, own_storage, stored_bytes, zero  # noqa: F401

pytestmark = pytest.mark.usefixtures("own_storage")


@pytest.fixture
def folder(tmp_path):
    for name, seconds in (("heavy", 2), ("heavier", 3)):
        write_noisy_clip(tmp_path / "in" / f"{name}.mp4", seconds=seconds, size=(480, 272))
    write_clip(tmp_path / "in" / "light.mp4")
    return tmp_path / "in"


@pytest.fixture
def upgraded(command, folder, monkeypatch):
    """As the first version left it, where every plain MP4 was served as it is."""
    with monkeypatch.context() as patch:
        patch.setattr(media, "suits_pages", lambda path: True)
        command("import", "things", "--videos", folder)
    Clip.objects.update(outdated=True)
    return Collection.objects.get()


def clip_of(name):
    return Clip.objects.get(videos__video_id=name)


def update():
    tasks.queue_updates_of_clips()
    return run_waiting_jobs()


def copied():
    clips = Clip.objects.filter(playable_file__startswith="media/playable/")
    return set(clips.values_list("videos__video_id", flat=True))


def test_an_import_copies_only_what_is_heavy_and_keeps_the_original(command, folder):
    command("import", "things", "--videos", folder)
    assert copied() == {"heavy", "heavier"} and update() == []
    clip = clip_of("heavy")
    assert stored_bytes(clip.media.file) == (folder / "heavy.mp4").read_bytes()
    content = stored_bytes(clip.playable_file)
    assert len(content) <= media.max_bytes(2)
    zero(clip.playable_file)
    assert [file.name for file, _ in check_workspace()[1]] == [clip.playable_file]
    command("import", "things", "--videos", folder)
    assert stored_bytes(clip_of("heavy").playable_file) == content


def test_the_job_starts_by_itself_and_changes_only_the_playable_files(upgraded, client):
    facts = ("pk", "key", "media__file", "fingerprint", "duration", "poster_file", "videos")
    before = list(Clip.objects.order_by("pk").values_list(*facts))
    on_an_open_page = media_address(clip_of("heavy").playable_file)
    tasks.queue_updates_of_clips()
    [job] = update()
    assert job.scope == upgraded.scope
    assert job.result == {"copied": 2, "kept": 1, "left": 0, "problems": []}
    assert copied() == {"heavy", "heavier"}
    assert list(Clip.objects.order_by("pk").values_list(*facts)) == before
    assert client.get(on_an_open_page).status_code == 200
    assert check_workspace()[1] == update() == [] and not ReplacedFile.objects.exists()


def test_a_killed_job_goes_on_where_it_stopped(upgraded, monkeypatch):
    write, written = media.write_copy, []

    def die_in_the_second(decoder, *arguments, **options):
        written.append(decoder.path)
        write(decoder, *arguments, **options)
        if len(written) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(media, "write_copy", die_in_the_second)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        patch.setattr("jobs.worker.connection.close", lambda: None)
        update()
    assert len(copied()) == 1 and check_workspace()[1] == []
    [job] = update()
    assert (job.attempt, job.result["left"], len(written)) == (2, 0, 3)
    assert len(stored_files("media/playable")) == 2


def test_clips_that_workers_see_come_first_and_other_jobs_get_their_turn(
    upgraded, owner, monkeypatch
):
    # Clips are numbered as they finish, so the light one may come before or after the others.
    Clip.objects.filter(videos__video_id="light").update(outdated=False)
    last = Clip.objects.filter(outdated=True).latest("pk").videos.get()
    group = create_group(upgraded, [last.video_id, "light"], owner)
    upgraded.groups.filter(pk=group.pk).update(frozen=True)
    monkeypatch.setattr(tasks, "_SECONDS_BEFORE_GIVING_WAY", 0)
    tasks.queue_updates_of_clips()
    services.enqueue("score-new", scope=upgraded.scope)
    first, scoring = run_waiting_jobs()
    assert (first.result["left"], scoring.kind, copied()) == (1, "score-new", {last.video_id})
    assert update()[0].result["left"] == 0


def test_a_damaged_original_waits_for_its_repair(upgraded, command, folder):
    zero(clip_of("heavy").media.file)
    [job] = update()
    assert "heavy: The stored file" in job.result["problems"][0] and copied() == {"heavier"}
    assert DamagedFile.objects.count() == 1 and update() == []
    command("import", "things", "--videos", folder)
    update()
    assert copied() == {"heavy", "heavier"} and check_workspace()[1] == []


def test_a_clip_that_cannot_be_copied_is_tried_again_after_a_pause(upgraded, monkeypatch):
    def refuse(*arguments, **options):
        raise InputError("It cannot be read.")

    with monkeypatch.context() as patch:
        patch.setattr(media, "write_copy", refuse)
        assert len(update()[0].result["problems"]) == 2
        assert "It cannot be read" in update()[0].error
    assert update() == []
    Job.objects.update(finished_at=timezone.now() - timedelta(minutes=6))
    assert update()[0].result["copied"] == 2


@pytest.mark.parametrize("lost", [False, True])
def test_an_earlier_copy_goes_once_no_page_names_it(upgraded, folder, owner, client, lost):
    old = store_by_content(folder / "heavy.mp4", "media/playable")
    Clip.objects.filter(videos__video_id="heavy").update(playable_file=old)
    group = create_group(upgraded, ["heavy", "light"], owner)
    if lost:
        delete(old)
        assert client.get(media_address(old)).status_code == 404
        assert not upgraded.groups.get(pk=group.pk).ready
    update()
    assert clip_of("heavy").playable_file != old and upgraded.groups.get(pk=group.pk).ready
    delete_replaced_files()
    assert default_storage.exists(old) != lost
    ReplacedFile.objects.create(name=clip_of("heavier").playable_file, replaced_at=timezone.now())
    ReplacedFile.objects.update(replaced_at=timezone.now() - timedelta(hours=25))
    delete_replaced_files()
    assert not default_storage.exists(old) and check_workspace()[1] == []
    assert not ReplacedFile.objects.exists() and not DamagedFile.objects.exists()


def test_the_first_versions_clips_are_marked_for_the_job(groupcap, tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path, filter="data")
    (tmp_path / "workspace").rename(tmp_path / "home")
    videos = json.loads(groupcap("list", "videos", "things", "--json").stdout)
    with closing(sqlite3.connect(tmp_path / "home" / "groupcap.sqlite3")) as database:
        marks = database.execute("SELECT outdated FROM curation_clip").fetchall()
    assert marks == [(1,)] * len(videos)


def test_a_cancelled_import_stops_the_copies_under_way(folder, owner, monkeypatch):
    def write_for_ever(*arguments, progress):
        begun.set()
        while True:
            progress("Making a playable copy")

    def cancel(stage, done=0, total=0):
        if begun.is_set():
            raise Cancelled

    begun = threading.Event()
    collection, request = create_collection("things", owner), ImportRequest(videos=str(folder))
    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(media, "write_copy", write_for_ever)
        run_import(collection, request, cancel)
    run_import(collection, request)
    assert copied() == {"heavy", "heavier"} and check_workspace()[1] == []
