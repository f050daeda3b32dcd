"""A video's file or captions give way to others, and what was made from them follows."""

from pathlib import Path

import pytest
from django.core.files.storage import default_storage

from annotation.services.campaigns.lifecycle import create_campaign
from curation.models import Caption, Source, VideoCaption
from curation.services.deletion.deleting import delete
from curation.services.deletion.freeing import collect_garbage
from curation.services.deletion.selecting import select
from curation.services.features.encoding import encode_clips
from curation.services.features.feature_sets import frames_of
from curation.services.imports.importing import run_import
from curation.services.imports.undoing import undo_import
from curation.services.scoring import verdicts
from curation.services.scoring.scorer_runs import score_captions
from curation.services.scoring.verdicts import captions_in_use
from curation.services.videos.caption_edits import edit_video_caption
from curation.services.videos.records import add_video_caption, set_machine_captions
from groupcap_common.errors import UserError
from tests.annotation.crowd import held_by
from tests.states import state_of, step


def captions(collection, video_id):
    own = VideoCaption.objects.filter(video__collection=collection, video__video_id=video_id)
    return list(own.values_list("text", flat=True))


def test_a_file_takes_its_poster_features_and_machine_captions_along(
    collection, bring, with_tiny_models
):
    encoded = encode_clips(collection).feature_set
    old = collection.videos.get(video_id="v00")
    set_machine_captions(collection, {old.pk: ["of the old file"]}, "a model")
    before = state_of(collection)

    record = bring(collection, videos={"v00": 70}, replace=True)
    new = collection.videos.get(video_id="v00")
    assert new.media != old.media and new.clip.media == new.media
    assert new.clip.poster_file != old.clip.poster_file
    assert not new.feature_entries.exists()
    assert len(captions(collection, "v00")) == new.caption_count == 3
    assert not collection.groups.filter(ready=False)
    assert encode_clips(collection).encoded == 1 and encoded.entries.count() == 9
    set_machine_captions(collection, {old.pk: ["of the new file"]}, "a model")

    undo_import(record)
    assert state_of(collection) == before


def stored(video):
    """Whether its original, playable copy and poster are in storage."""
    files = (video.media.file, video.clip.playable_file, video.clip.poster_file)
    return {default_storage.exists(name) for name in files}


def with_files(collection):
    return collection.videos.select_related("media", "clip").get(video_id="a")


def test_a_replaced_file_outlasts_gc_and_the_undo_frees_the_new_one(empty, bring):
    bring(empty, videos={"a": 801}, features={"a": 801, "b": 802})
    old, arrays = with_files(empty), dict(frames_of(empty.feature_sets.get().entries.all()))
    record = bring(empty, videos={"a": 803}, features={"a": 803}, replace=True)
    new = with_files(empty)
    collect_garbage()
    assert undo_import(record) == []
    assert (stored(old), stored(new)) == ({True}, {False})
    for name, frames in frames_of(empty.feature_sets.get().entries.all()):
        assert (frames == arrays.pop(name)).all()
    assert not arrays


def test_a_takedown_removes_the_replaced_file_and_no_undo_brings_it_back(empty, bring, owner):
    bring(empty, videos={"a": 804})
    old = with_files(empty)
    record = bring(empty, videos={"a": 805}, replace=True)
    new = with_files(empty)
    delete(select(empty, videos=["a"]), owner)
    assert stored(old) == stored(new) == {False}
    undo_import(record)
    assert not empty.videos.exists()


def test_undoing_the_import_of_a_file_that_was_replaced_since_frees_it(empty, bring):
    first = bring(empty, videos={"a": 806})
    old = with_files(empty)
    bring(empty, videos={"a": 807}, replace=True)
    undo_import(first)
    assert (stored(old), stored(with_files(empty))) == ({False}, {True})


def test_without_the_option_a_file_stays(collection, request_for):
    before = state_of(collection)
    tally = run_import(collection, request_for(videos={"v00": 70}))
    assert "--replace" in tally.problems[0]
    with pytest.raises(UserError, match="--replace"):
        run_import(collection, request_for(features={"v00": 70}))
    assert state_of(collection) == before


def test_a_file_that_cannot_be_read_replaces_nothing(collection, request_for):
    before, request = state_of(collection), request_for(videos={"v01": 1}, replace=True)
    Path(request.videos, "v00.mp4").write_bytes(b"no video")
    assert "v00" in run_import(collection, request).problems[0]
    assert state_of(collection) == before


def test_copies_are_told_anew(empty, bring):
    bring(empty, videos={"a": 1, "b": 1, "c": 2})

    def copies():
        return list(empty.videos.exclude(copy_of=None).values_list("video_id", "copy_of__video_id"))

    assert copies() == [("b", "a")]
    record = bring(empty, videos={"a": 2}, replace=True)
    assert copies() == [("c", "a")]
    undo_import(record)
    assert copies() == [("b", "a")]


def test_clips_are_cut_anew_from_a_long_file(empty, bring):
    bring(empty, videos={"long": 1}, cut_seconds=1)
    before = state_of(empty)
    record = bring(empty, videos={"long": 2}, replace=True)
    source = empty.videos.get(is_source=True)
    assert [cut.clip.media for cut in empty.videos.filter(is_source=False)] == [source.media] * 2
    assert source.media_id != before["videos"][0]["media_id"]
    undo_import(record)
    assert state_of(empty) == before


def test_workers_get_no_group_while_its_video_has_no_clip(collection, owner, request_for):
    campaign, _ = create_campaign(collection, owner)

    def stop(stage, *counts):
        if stage == "Preparing clips and posters":
            raise UserError("Stopped.")

    with step():
        files = {f"v0{n}": 70 + n for n in range(9)}
        run_import(collection, request_for(videos=files, replace=True), stop)
    assert held_by(campaign, "worker") is None
    undo_import(collection.imports.get(number=2))
    assert held_by(campaign, "worker")


def test_captions_replace_only_imported_ones_of_the_videos_named(judged, bring):
    video = judged.videos.get(video_id="v00")
    add_video_caption(video, "by a worker", Source.CROWD)
    set_machine_captions(judged, {video.pk: ["by a model"]}, "a model")
    others, lines = captions(judged, "v01"), [{"video_id": "v00", "captions": ["b", "a"]}]
    for _ in range(2):
        record = bring(judged, captions=lines, replace=True)
        assert captions(judged, "v00") == ["by a worker", "by a model", "b", "a"]
    assert record.summary["replaced_captions"] == 0
    assert captions(judged, "v01") == others


def test_an_edit_makes_verdicts_stale_and_the_next_scoring_reads_it(judged):
    caption = judged.videos.get(video_id="v00").captions.first()
    affected = Caption.objects.filter(group__members__video=caption.video)
    ters = [one.ter for one in affected]
    edit_video_caption(caption, "  a quokka\nsleeps ")
    assert captions(judged, "v00")[0] == "a quokka sleeps"
    assert "quokka" in judged.videos.get(video_id="v00").words.line
    assert {one.verdict for one in affected.all()} == {"unscored"}
    # Specificity is measured against the captions of all videos.
    everything = captions_in_use(judged)
    assert len(verdicts.stale_captions(judged, everything)) == everything.count()
    score_captions(judged)
    assert all(one.ter < ter for one, ter in zip(affected.all(), ters, strict=True))
