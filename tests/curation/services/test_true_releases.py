"""A release holds no stale verdict and nothing private, and its card says what happened."""

import json
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.services.campaigns.lifecycle import create_campaign
from annotation.services.quality.rounds import round_report
from curation.core.formats.records import VideoRecord
from curation.core.release import diff_releases, open_release
from curation.core.scoring.registry import SCORERS, Measurement, Scope, Scorer
from curation.models import Caption, Collection, Report, Source
from curation.services.collections import overview
from curation.services.collections.setup import create_collection
from curation.services.groups import manual_groups
from curation.services.groups.captions import add_caption
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases import versions
from curation.services.releases.exporting import copy_release
from curation.services.review import reports, reviewing
from curation.services.scoring import scorer_runs
from curation.services.scoring.filtering import set_thresholds
from curation.services.videos.records import ImportTally, add_records
from curation.tasks.pipeline import queue_scoring_of_new_captions
from devkit.inputs import write_lines
from groupcap_common.errors import UserError
from groupcap_common.progress import silent
from jobs.models import Job
from jobs.runner import run_now
from tests.annotation.crowd import answer_all, make_ready_groups
from tests.world import add_playable_videos

OWN = {"a": "dog runs", "b": "dog runs barks", "c": "dog barks", "d": "cat runs", "e": "cat sits"}


@pytest.fixture
def pets(owner, word_judge):
    collection = create_collection("pets", owner)
    add_records(collection, [VideoRecord(v, [text]) for v, text in OWN.items()], ImportTally())
    add_playable_videos(collection, list(OWN))
    return collection


@pytest.fixture
def bring(tmp_path):
    def bring(collection, split, *lines):
        path = write_lines(tmp_path / f"{split}.jsonl", lines)
        return run_import(collection, ImportRequest(groups=str(path)))

    return bring


def line(caption, videos, **more):
    return {"caption": caption, "videos": [{"video_id": video} for video in videos], **more}


def group_of(collection, videos, *texts):
    group = manual_groups.create_group(collection, list(videos), None)
    return [add_caption(group.pk, text, Source.CROWD, writer="W-1") for text in texts]


def export(collection, progress=silent, **options):
    chosen = versions.ReleaseOptions(**options)
    release, _ = versions.make_release(collection, chosen, versions.CrowdFacts(), None, progress)
    folder = Path(settings.FILE_UPLOAD_TEMP_DIR, uuid.uuid4().hex)
    copy_release(release, folder)
    return open_release(folder)


def rows(release, split="train"):
    return [(one.caption, "".join(v.video_id for v in one.videos)) for one in release.lines(split)]


def card(release):
    return (release.path / "README.md").read_text()


def once_at(wanted, action):
    """A progress callback that acts when a stage first begins."""
    waiting = [action]

    def progress(stage, *counts):
        if stage == wanted and waiting:
            waiting.pop()()

    return progress


def test_a_dropped_import_stays_dropped_when_a_video_gains_a_caption(pets, bring):
    bring(pets, "train", line("dog", "abc"), line("bird", "de"))
    run_now("filter", {}, scope=pets.scope)
    add_records(pets, [VideoRecord("d", ["bird sings"])], ImportTally())
    bring(pets, "train", line("fish", "ae"))
    release = export(pets)
    assert rows(release) == [("dog", "abc")]
    assert release.manifest["facts"]["dropped"] == {"filter: too few videos": 2}


@pytest.mark.parametrize("stage", [None, "Gathering captions"])
def test_a_filter_that_was_stopped_or_runs_beside_is_obeyed(pets, owner, stage):
    group_of(pets, "abc", "dog")
    group_of(pets, "ab", "runs")
    scorer_runs.score_captions(pets)

    def stop(*report):
        raise KeyboardInterrupt

    def half_filter():
        with pytest.raises(KeyboardInterrupt):
            set_thresholds(Collection.objects.get(), {"min_videos": 3}, owner, stop)

    if stage is None:
        half_filter()
    release = export(pets, once_at(stage, half_filter))
    assert release.manifest["facts"]["filter"]["min_videos"] == 3
    assert rows(release) == [("dog", "abc")]


def test_a_caption_that_arrives_for_a_video_during_an_export_is_scored(pets):
    group_of(pets, "abd", "dog")

    def arrive():
        add_records(pets, [VideoRecord("d", ["dog too"])], ImportTally())

    assert rows(export(pets, once_at("Gathering captions", arrive))) == [("dog", "abd")]


@pytest.mark.parametrize("stage", ["Gathering captions", "Writing splits"])
def test_a_report_during_an_export_takes_its_video_out_of_every_file(pets, stage):
    [reported] = group_of(pets, "abc", "dog")
    group_of(pets, "de", "cat")

    def report():
        video = pets.videos.get(video_id="c")
        reports.file_report(reported.group, Report.Kind.CONTENT, "W-1", video=video)

    release = export(pets, once_at(stage, report), features=True)
    assert rows(release) == [("cat", "de")] and pets.releases.count() == 1
    with release.features() as features:
        assert set(features) == set(release.video_captions()) == set("abde")


def test_what_nothing_judged_is_unjudged_everywhere(owner):
    collection = make_ready_groups(owner, 2)
    campaign, _ = create_campaign(collection, owner)
    answer_all(campaign, "ann")
    release = export(collection)
    assert [one.raw["verdict"] for one in release.lines("train")] == ["unjudged"] * 2
    assert "could not judge 2 lines" in card(release) and "filter judged" not in card(release)
    funnel = overview.funnels([collection])[collection.pk]
    assert (funnel["unjudged"], funnel["passed"]) == (2, 0)
    figures = round_report(campaign).figures
    assert (figures["yield"].value, figures["unjudged"].count) == (None, 2)


def test_every_caption_of_a_group_is_true_of_all_its_videos(pets):
    group_of(pets, "abcd", "dog", "dog runs", "barks")
    release = export(pets)
    groups = [(group.captions, "".join(group.video_ids)) for group in release.groups("train")]
    assert groups == [(["barks", "dog"], "bc"), (["dog runs"], "ab")]
    assert "another caption of its group had lost them: 1" in card(release)


def test_a_reviewers_word_against_the_filter_is_marked(pets, owner):
    [accepted], [restored] = group_of(pets, "de", "dog"), group_of(pets, "abd", "dog")
    scorer_runs.score_captions(pets)
    reviewing.decide(accepted, "accept", owner, version=0)
    reviewing.keep_video(restored, 2, True, owner, version=0)
    first, second = (one.raw for one in export(pets).lines("train"))
    assert (first["verdict"], second["verdict"]) == ("accepted", "passed")
    assert [video.get("kept_by_reviewer") for video in second["videos"]] == [None, None, True]


def test_the_card_states_the_filter_that_dropped_something(pets, bring):
    bring(pets, "train", line("as it came", "ab"))
    assert "No filter was applied here." in card(export(pets))
    group_of(pets, "de", "bird")
    text = card(export(pets))
    assert "| min_videos | 2 |" in text and "| filter: too few videos | 1 |" in text
    assert "Imported lines that the filter was not applied to: 1" in text


def test_a_killed_filter_does_not_stop_automatic_scoring(pets):
    group_of(pets, "ab", "dog")
    ended = {"scope": pets.scope, "state": "failed", "finished_at": timezone.now()}
    Job.objects.create(kind="filter", **ended)
    queue_scoring_of_new_captions()
    automatic = Job.objects.filter(kind="score-new")
    assert automatic.update(**ended) == 1

    queue_scoring_of_new_captions()
    assert automatic.update(finished_at=timezone.now() - timedelta(minutes=6)) == 1
    queue_scoring_of_new_captions()
    assert automatic.count() == 2


def test_an_export_waits_for_the_job_that_is_scoring(pets, word_judge):
    group_of(pets, "ab", "dog")
    other = Job.objects.create(kind="score-new", state="running", heartbeat_at=timezone.now())
    Collection.objects.update(scoring_job=other.pk)
    asked = []

    def other_finishes():
        assert not word_judge.pairs
        scorer_runs.score_captions(Collection.objects.get(), urgent=True)
        asked.extend(word_judge.pairs)
        Job.objects.filter(pk=other.pk).update(state="succeeded")

    waiting = once_at("Waiting for another job that scores these captions", other_finishes)
    run_now("release", {}, scope=pets.scope, echo=waiting)
    assert asked and word_judge.pairs == asked


@pytest.mark.parametrize("scope", list(Scope))
def test_one_more_scorer_reaches_releases_and_the_score_command(
    pets, monkeypatch, command, tmp_path, scope
):
    class Length(Scorer):
        name, label, signature = "length", "Length", "length:1"

        def measure(self, questions, progress):
            return [Measurement(len(one.caption), len(one.premises)) for one in questions]

    def lengths(row):
        return {one["length"] for one in (row["videos"] if scope is Scope.MEMBERS else [row])}

    Length.scope = scope
    group_of(pets, "ab", "dog")
    export(pets)
    monkeypatch.setattr(SCORERS, "_entries", dict(SCORERS))
    SCORERS.register(Length)
    release = export(pets)
    assert lengths(release.lines("train")[0].raw) == {3}
    assert release.manifest["facts"]["signatures"]["length"] == ["length:1"]

    groups = write_lines(tmp_path / "groups.jsonl", [line("a cat", "de")])
    own = release.path / "video_captions.jsonl"
    printed = command("score", groups, "--captions", own, "--only", "length").out
    assert lengths(json.loads(printed)) == {5}


def test_imported_keys_are_released_only_when_chosen(pets, owner, bring):
    private = {"WorkerId": "A1SECRET", "source": "ann@secret.example", "topic": "animals"}
    videos = [{"video_id": "a", "ter_score": 1, "by": "SECRET"}, {"video_id": "b"}]
    tally = bring(
        pets, "train", {"caption": "dog", "videos": videos, **private}, line("x", "de", **private)
    )
    assert "WorkerId, by, source, topic" in " ".join(tally.notes)
    reviewing.edit_caption(Caption.objects.get(text="x"), "cat", owner, version=0)
    for keys in ((), ("topic",)):
        release = export(pets, keep_keys=keys)
        assert [one.raw.get("topic") for one in release.lines("train")] == [
            "animals" if keys else None
        ] * 2
        files = [path for path in release.path.rglob("*") if path.is_file()]
        assert not [path for path in files if b"secret" in path.read_bytes().lower()]
    with pytest.raises(UserError, match="No imported line has the added key 'topics'"):
        export(pets, keep_keys=["topics"])


@pytest.mark.parametrize("unfiltered", [False, True])
def test_drafts_are_references_only_once_accepted(pets, owner, unfiltered):
    add_records(pets, [VideoRecord(video, split="val") for video in "de"], ImportTally())
    group_of(pets, "ab", "dog")
    [draft] = group_of(pets, "de", "cat")
    Caption.objects.update(source=Source.MODEL, captioner="a captioner")
    release = export(pets, unfiltered=unfiltered)
    assert (rows(release), rows(release, "val")) == ([("dog", "ab")], [])
    reviewing.decide(draft, "accept", owner, version=0)
    assert rows(export(pets, unfiltered=unfiltered), "val") == [("cat", "de")]


def test_answers_stay_withheld_until_published_under_the_same_ids(pets, bring):
    bring(pets, "train", line("dog", "ab"))
    bring(pets, "test", line("cat", "xy"))
    blind = export(pets, withhold_test=True)
    bring(pets, "train", line("barks", "bc"))
    assert rows(export(pets), "test") == [(None, "xy")]

    opened = export(pets, publish_test=True)
    assert rows(opened, "test") == rows(export(pets), "test") == [("cat", "xy")]
    assert [g.group_id for g in opened.groups("test")] == [g.group_id for g in blind.groups("test")]
    changes = diff_releases(blind, opened).splits["test"]
    assert not changes.added and not changes.removed


def test_lost_answers_fail_the_check_and_the_next_export_replaces_them(pets, bring):
    bring(pets, "test", line("cat", "xy"))
    export(pets, withhold_test=True)
    release = pets.releases.get()
    default_storage.delete(f"{release.answers_folder}/test.jsonl")
    assert versions.check_release(release) == ["Withheld answers: test.jsonl is missing."]
    assert export(pets).manifest["facts"]["version"] == 2


def test_a_leak_that_arose_here_is_refused_with_its_remedy(pets, command):
    group_of(pets, "ab", "dog")
    pets.videos.filter(video_id__in=["b", "c"]).update(split="test")
    pets.videos.filter(video_id__in=["a", "c"]).update(split_origin="given")
    group_of(pets, "bc", "barks")
    with pytest.raises(UserError, match=r"1 video \(b\).*groupcap audit pets --repair"):
        export(pets)
    command("audit", "pets", "--repair", "--yes")
    release = export(pets)
    assert (rows(release), rows(release, "test")) == ([("dog", "ab")], [])
    assert release.manifest["facts"]["dropped"] == {"group out of use": 1}


def test_a_leak_that_was_imported_goes_on_the_card(pets, bring):
    bring(pets, "train", line("dog", "ab"))
    bring(pets, "test", line("barks", "bc"))
    text = card(export(pets))
    assert "Videos that are in more than one split: 1 (b)." in text
    assert "came with the imported data" in text


def test_no_group_made_here_adds_to_an_imported_leak(pets, bring):
    add_records(pets, [VideoRecord(video, split="train") for video in "ab"], ImportTally())
    group_of(pets, "ab", "dog")
    bring(pets, "train", line("runs", "bd"))
    bring(pets, "test", line("barks", "bc"))
    with pytest.raises(UserError, match="would leak between splits"):
        export(pets)


def test_a_defined_key_with_another_kind_of_value_is_not_carried_over(pets, bring):
    odd = line("dog", "ab", edited="by A1SECRET", signatures={"ter": {"who": "A1SECRET"}})
    odd["videos"][0] |= {"similarity": {"WorkerId": "A1SECRET"}, "kept_by_reviewer": "A1SECRET"}
    odd["videos"][1] |= {"similarity": 0.5, "ter_probabilities": ["A1SECRET"]}
    bring(pets, "train", odd)
    text = (export(pets).path / "train.jsonl").read_text()
    assert "A1SECRET" not in text and '"similarity":0.5' in text


def test_the_card_of_imported_lines_keeps_their_caveats(pets, bring):
    bring(pets, "train", line("dog", "ab", verdict="unjudged", source="model"))
    drafts = [line("cat", "de", source="model", **more) for more in ({}, {"verdict": "accepted"})]
    bring(pets, "test", *drafts)
    text = card(export(pets))
    assert "verdicts that they came with: 1 accepted, 1 unjudged" in text
    assert "no record that a person accepted them: 1." in text
    assert "No filter was applied here." in text


def test_a_models_caption_that_was_made_here_is_not_called_imported(pets):
    pets.videos.update(split="val")
    group_of(pets, "ab", "dog")
    Caption.objects.update(source=Source.MODEL)
    text = card(export(pets))
    assert "no record that a person accepted them: 1." in text and "Imported" not in text


@pytest.mark.parametrize("way", ["command", "full folder", "queue", "job"])
def test_asking_to_withhold_holds_even_if_the_export_is_refused(
    pets, bring, command, owner, tmp_path, way
):
    bring(pets, "test", line("cat", "xy"))
    wish = {"withhold_test": True, "accepted_only": True}
    flags = ("--withhold-test", "--accepted-only")
    with pytest.raises(UserError, match=r"not reviewed|not empty"):
        {
            "command": lambda: command("export", "pets", "--out", tmp_path / "new", *flags),
            "full folder": lambda: command("export", "pets", "--out", tmp_path, *flags),
            "queue": lambda: versions.queue_release(pets, versions.ReleaseOptions(**wish), owner),
            "job": lambda: export(pets, **wish),
        }[way]()
    assert rows(export(pets), "test") == [(None, "xy")]


def test_withholding_can_begin_before_there_is_a_test_and_a_refusal_never_ends_it(pets, bring):
    bring(pets, "train", line("dog", "ab"))
    export(pets, withhold_test=True)
    bring(pets, "test", line("cat", "xy"))
    for other in ("accepted_only", "withhold_test"):
        with pytest.raises(UserError, match=r"not reviewed|Choose one"):
            export(pets, publish_test=True, **{other: True})
    assert rows(export(pets), "test") == [(None, "xy")]


def test_a_blind_test_says_where_its_answers_are_out_already(pets, bring, command, tmp_path):
    bring(pets, "train", line("dog", "ab"))
    bring(pets, "test", line("cat", "xy"))
    assert "Version 1" not in command("export", "pets", "--out", tmp_path / "1").err
    blind = command("export", "pets", "--out", tmp_path / "2", "--withhold-test")
    assert "Version 1 holds test captions" in blind.err
    copied = command("export", "pets", "--out", tmp_path / "3", "--version", 1)
    assert "This version holds the test captions that are now withheld" in copied.err

    bring(pets, "train", line("cat", "xy"))
    assert "whose captions are in this release: 1." in card(export(pets))
    copied = command("export", "pets", "--out", tmp_path / "4", "--version", 3)
    assert "leaks between splits" in copied.err


def test_the_form_foresees_a_leak(pets, owner, client):
    group_of(pets, "ab", "dog")
    client.force_login(owner)
    form = f"/collections/{pets.pk}/releases/new/"
    assert "Repair the splits" not in client.get(form).text
    pets.videos.filter(video_id="a").update(split="test")
    assert "Repair the splits" in client.get(form).text
