"""Publishing a folder and fetching it back, through the hub's real client."""

import hashlib
import io
import json
import logging
import random

import pytest
from huggingface_hub import snapshot_download

from curation.core.formats.records import VideoRecord
from curation.core.hub import upload
from curation.core.hub.download import download_release
from curation.core.hub.names import parse_address
from curation.core.hub.options import PublishOptions
from curation.core.release import ReleaseFacts, verify_release, write_release
from curation.core.release.manifest import checksum, write_json
from groupcap_common.errors import Conflict, InputError, TemporaryError, UserError
from tests.hub.stand_in import READ_TOKEN, SIGNATURE, TOKEN, File, Refusal, Repo

NAME = "lab/pets"


@pytest.fixture
def release(tmp_path):
    """Its clips are noise, since nothing here plays them. That of `b` is sent in three parts."""

    def write(version=1, videos="abc", withhold_test=False, name="Pets", caption="pets", **facts):
        folder = tmp_path / f"release-{len(list(tmp_path.iterdir()))}"
        members = [{"video_id": video} for video in videos]
        manifest = write_release(
            folder,
            splits={
                "train": [{"caption": caption, "videos": members}],
                "test": [{"caption": "the secret answer", "videos": members}],
            },
            videos=map(VideoRecord, videos),
            features=None,
            facts=ReleaseFacts(name, version, **facts),
            withhold_test=withhold_test,
        )
        (folder / "videos").mkdir()
        manifest["clips"] = {video: f"videos/{video} é%20#.mp4" for video in videos}
        for video, file in manifest["clips"].items():
            (folder / file).write_bytes(
                random.Random(video).randbytes(250_000 if video == "b" else 999)
            )
            manifest["files"][file] = checksum(folder / file)
        write_json(folder / "manifest.json", manifest)
        return folder

    return write


def publish(folder, obstacle=lambda release: "", **options):
    return upload.publish_release(folder, NAME, PublishOptions(**options), obstacle=obstacle)


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def oid_of(folder, video):
    return hashlib.sha256(next(folder.glob(f"videos/{video} *")).read_bytes()).hexdigest()


def download(tmp_path, address=NAME, **options):
    (folder := tmp_path / f"copy-{len(list(tmp_path.iterdir()))}").mkdir()
    download_release(address, folder, **options)
    return folder


def test_a_release_goes_up_private_and_tagged_and_only_once(hub, release, tmp_path):
    folder = release()
    (folder / ".DS_Store").write_text("clutter")
    first = publish(folder)
    (folder / ".DS_Store").unlink()
    repo = hub.repos[NAME]
    assert repo.private and repo.contents("v1") == files_of(folder)
    assert (first.new, first.public, first.commit) == (True, False, repo.at("v1").id)
    again = publish(folder)
    assert (again.new, again.commit, len(repo.commits)) == (False, first.commit, 2)
    theirs = snapshot_download(NAME, repo_type="dataset", revision="v1", local_dir=tmp_path / "x")
    assert verify_release(theirs) == []


def test_a_later_version_keeps_no_stale_file_and_each_comes_back(hub, release, tmp_path):
    first, second = release(), release(2, "abd")
    publish(first)
    hub.repos[NAME].edit({"paper.pdf": b"ours"})
    hub.received.clear()
    result = publish(second)
    assert hub.received == [oid_of(second, "d")] and result.deleted == 1
    assert hub.repos[NAME].contents() == files_of(second) | {"paper.pdf": b"ours"}
    assert "paper.pdf" in result.warnings[0]
    hub.repos[NAME].edit({"README.md": b"edited on the website"})
    assert files_of(download(tmp_path)) == files_of(second)
    assert files_of(download(tmp_path, f"{NAME}@v1")) == files_of(first)
    with pytest.raises(UserError, match=r"no tag v3\. Its versions are: v1, v2"):
        download(tmp_path, f"{NAME}@3")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"version": 2, "caption": "cats"}, "tag is never moved"),
        ({"version": 1}, "would take it back"),
        ({"version": 3, "name": "Cars"}, "--renamed"),
    ],
)
def test_a_published_version_is_not_overwritten(hub, release, other, message):
    publish(folder := release(2))
    with pytest.raises(UserError, match=message):
        publish(release(**other), public=True)
    repo = hub.repos[NAME]
    assert repo.private and repo.contents() == repo.contents("v2") == files_of(folder)
    assert publish(release(3, name="Cars"), renamed=True).new


def test_a_repository_with_other_work_is_left_alone(hub, release):
    hub.repos[NAME] = repo = Repo(private=True)
    repo.edit({"videos/theirs.mp4": b"x", "manifest.json": b"{}"})
    with pytest.raises(UserError, match=r"no groupcap release.*theirs\.mp4"):
        publish(release())
    assert len(repo.commits) == 2 and not hub.received


def test_nothing_becomes_public_unless_told(hub, release):
    hub.repos[NAME] = repo = Repo(private=False)
    with pytest.raises(UserError, match="is public, so nothing was uploaded"):
        publish(folder := release())
    assert len(repo.commits) == 1 and not hub.received
    assert publish(folder, public=True).public and repo.contents("v1") == files_of(folder)
    del hub.repos[NAME]
    publish(folder, public=True)
    assert hub.requests[-2:] == ["tag", "settings"] and not hub.repos[NAME].private


def test_the_answers_in_an_earlier_version_keep_the_repository_private(hub, release):
    publish(release())
    blind = release(2, withhold_test=True)
    with pytest.raises(UserError, match=r"stays private.*Version 1 holds the test captions"):
        publish(blind, public=True)
    assert hub.repos[NAME].private and "v2" not in hub.repos[NAME].tags
    assert "Version 1 holds the test captions" in publish(blind).warnings[0]
    assert b"secret" not in b"".join(hub.repos[NAME].contents("v2").values())


def test_the_answers_copy_or_an_altered_release_reaches_no_hub(hub, release):
    with pytest.raises(UserError, match="private copy"):
        publish(release(answers_copy=True))
    older = release(tool_version="0.1.0")
    manifest = json.loads((older / "manifest.json").read_text())
    del manifest["facts"]["answers_copy"]
    (older / "video_captions.jsonl").write_text("")
    manifest["files"]["video_captions.jsonl"] = checksum(older / "video_captions.jsonl")
    write_json(older / "manifest.json", manifest)
    with pytest.raises(UserError, match="private copy"):
        publish(older)
    blind = release(withhold_test=True)
    (blind / "answers.jsonl").write_text("the secret answer")
    with pytest.raises(InputError, match=r"answers\.jsonl is extra"):
        publish(blind)
    assert not hub.requests


def test_a_broken_transfer_is_resumed_and_shows_no_secret(hub, release, monkeypatch):
    monkeypatch.setattr(upload, "FILES_PER_COMMIT", 2)
    logger, log = logging.getLogger("huggingface_hub"), io.StringIO()
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler(log)])
    folder = release(videos="acbd")
    broken = oid_of(folder, "b")
    hub.fault = lambda route, oid=None, part=None, **_: (oid, part) == (broken, "2") and "request"
    with pytest.raises(TemporaryError, match="broke off") as caught:
        publish(folder, public=True)
    repo = hub.repos[NAME]
    assert repo.private and not repo.tags and "manifest.json" not in repo.contents()
    assert hub.received and "Retrying" in log.getvalue()
    assert not any(secret in f"{log.getvalue()}{caught.value}" for secret in (TOKEN, SIGNATURE))
    hub.fault = lambda route, **_: None
    publish(folder, public=True)
    assert repo.contents("v1") == files_of(folder) and not repo.private
    assert sorted(hub.received) == sorted(oid_of(folder, video) for video in "abcd")


def test_a_short_break_is_mended_within_the_run(hub, release, tmp_path):
    cuts = {"put": ["request"] * 2, "get": ["response"] * 2}
    hub.fault = lambda route, **_: cuts[route].pop() if cuts.get(route) else None
    publish(folder := release())
    assert files_of(download(tmp_path)) == files_of(folder) and not any(cuts.values())


@pytest.mark.parametrize("lost", ["create", "commit", "tag"])
def test_an_answer_that_was_lost_does_no_harm(hub, release, lost):
    hub.fault = lambda route, **_: route == lost and "response"
    with pytest.raises(TemporaryError):
        publish(folder := release())
    hub.fault = lambda route, **_: None
    publish(folder)
    assert hub.repos[NAME].contents("v1") == files_of(folder) and len(hub.repos[NAME].commits) == 2


def test_the_clips_of_an_abandoned_upload_go_and_bar_going_public(hub, release, monkeypatch):
    monkeypatch.setattr(upload, "FILES_PER_COMMIT", 2)
    hub.fault = lambda route, **_: hub.requests.count("commit") == 2 and "request"
    with pytest.raises(TemporaryError):
        publish(release(videos="xyz"))
    assert hub.repos[NAME].contents()
    hub.fault = lambda route, **_: None
    publish(folder := release(2))
    assert hub.repos[NAME].contents("v2") == files_of(folder)
    with pytest.raises(UserError, match="Version 1 was left half uploaded"):
        publish(folder, public=True)


def test_a_takedown_during_the_upload_stops_it(hub, release):
    with pytest.raises(Conflict, match="Version 1 lost a clip"):
        publish(release(), obstacle=lambda release: "lost a clip" if hub.repos else "")
    assert not hub.repos[NAME].tags


def test_somebody_elses_commit_is_not_overwritten(hub, release):
    hub.fault = lambda route, **_: route == "commit" and hub.repos[NAME].edit({"README.md": b"x"})
    with pytest.raises(Conflict, match="Somebody else changed"):
        publish(release())
    assert hub.repos[NAME].contents() == {"README.md": b"x"}


def test_a_copy_that_arrived_wrong_gets_no_tag(hub, release):
    def drop_a_file(route, **_):
        if route == "tree" and "commit" in hub.requests:
            hub.repos[NAME].at("main").files.pop("val.jsonl", None)

    hub.fault = drop_a_file
    with pytest.raises(TemporaryError, match=r"differs from the release in val\.jsonl"):
        publish(release())
    assert not hub.repos[NAME].tags


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "needs a hub token"), (READ_TOKEN, "403"), ("hf_wrong", "401"), ("hf_a b", "a space")],
)
def test_a_bad_token_is_explained_and_never_shown(hub, release, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(UserError, match=f"{message}.*hf auth login") as caught:
        publish(release())
    assert not hub.repos and "hf_" not in str(caught.value)


def test_the_hubs_own_words_are_passed_on_without_the_token(hub, release):
    def full(route, **_):
        if route == "batch":
            raise Refusal(402, f"Private storage limit reached for {TOKEN}")

    hub.fault = full
    with pytest.raises(UserError, match=r"storage limit reached for \[hidden\]"):
        publish(release())


@pytest.mark.parametrize("change", [bytes.swapcase, lambda content: content + b"\n"])
def test_a_download_that_differs_from_its_manifest_is_refused(hub, release, tmp_path, change):
    publish(release())
    files = hub.repos[NAME].at("v1").files
    files["train.jsonl"] = File(change(files["train.jsonl"].content))
    with pytest.raises(InputError, match=r"Missing or changed: train\.jsonl"):
        download(tmp_path)


def test_a_broken_download_goes_on_and_mends_its_cache(hub, release, tmp_path):
    publish(folder := release())
    hub.fault = lambda route, oid=None, **_: oid == oid_of(folder, "c") and "request"
    with pytest.raises(TemporaryError):
        download(tmp_path)
    hub.fault = lambda route, **_: None
    hub.served.clear()
    assert files_of(download(tmp_path)) == files_of(folder)
    assert hub.served == [oid_of(folder, "c")]
    next(tmp_path.glob("hub-client/**/snapshots/*/train.jsonl")).write_text("rot")
    assert files_of(download(tmp_path)) == files_of(folder)


def test_what_is_no_release_is_named(hub, tmp_path):
    with pytest.raises(UserError, match="has no data set lab/pets"):
        download(tmp_path)
    hub.repos[NAME] = Repo(private=False)
    with pytest.raises(UserError, match="holds no groupcap release"):
        download(tmp_path)


@pytest.mark.parametrize("text", ["pets", "a/b/c", "../b", "a/b@main", "a/b@v0", "a/b.git", "a/é"])
def test_a_bad_name_is_refused(text):
    with pytest.raises(InputError, match="Write owner/name"):
        parse_address(text)
