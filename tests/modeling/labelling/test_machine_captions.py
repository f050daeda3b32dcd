import json

import numpy as np
import pytest
from django.utils import timezone

from annotation.services.campaigns.selection import select_videos
from curation.core.media import sample_frames
from curation.core.mining import MiningSettings
from curation.models import Report, Score, Source, VideoCaption
from curation.services.collections.setup import create_collection
from curation.services.groups.captions import add_caption
from curation.services.groups.manual_groups import create_group
from curation.services.groups.mining import mine_collection
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.releases.versions import opened_release
from curation.services.review.reports import file_report
from curation.services.scoring.scorer_runs import score_captions
from curation.services.videos.records import add_video_caption
from groupcap_common.errors import UserError
from groupcap_common.hub import fetch_model
from jobs.models import WorkerProcess
from jobs.runner import Cancelled, run_job
from jobs.services import claim_next
from jobs.worker import run_waiting_jobs
from modeling.core.naming.describing import ClipDescriber
from modeling.core.naming.options import DescribeOptions
from modeling.core.networks.vision_language import FrameDescriber, _first_sentence
from modeling.services.labelling import describing
from modeling.services.labelling.describing import describe_videos
from modeling.services.runs.lifecycle import start_run
from tests.modeling.runs import lab
from tests.modeling.training import toy


def texts(collection):
    return {v.video_id: [c.text for c in v.captions.all()] for v in collection.videos.all()}


@pytest.fixture
def described(monkeypatch):
    """The files that the real model has been given."""
    files, real = [], ClipDescriber.describe

    def counting(self, path, *more):
        files.append(path)
        return real(self, path, *more)

    monkeypatch.setattr(ClipDescriber, "describe", counting)
    return files


def test_a_batch_of_frames_gets_the_captions_of_each_alone(captioner, clips):
    model = FrameDescriber(fetch_model(captioner))
    frames = np.concatenate([sample_frames(clips / f"{n}0.mp4", 2) for n in ("red", "blue")])
    together = model.describe(frames)
    assert together == [model.describe(frame[None])[0] for frame in frames]
    assert len(set(together)) > 1


@pytest.mark.parametrize(
    ("answer", "finished", "caption"),
    [
        (" a man rows a 2.5 m boat. He is tired", False, "a man rows a 2.5 m boat"),
        ("a man rows, with a", False, "a man rows"),
        ("a man rows, then rests", True, "a man rows, then rests"),
        (" ...", True, ""),
    ],
)
def test_an_answer_is_cut_to_one_whole_sentence(answer, finished, caption):
    assert _first_sentence(answer, finished) == caption


def test_captions_resume_and_are_cached_by_content(bare, clips, owner, described):
    def stop_at_the_third(stage, done=0, total=0):
        if (stage, done) == ("Describing videos", 2):
            raise Cancelled

    with pytest.raises(Cancelled):
        describe_videos(bare, DescribeOptions(), stop_at_the_third)
    assert sum(map(bool, texts(bare).values())) == 2
    assert describe_videos(bare, DescribeOptions()).videos == 4
    first = texts(bare)
    assert all(1 <= len(own) == len(set(own)) <= 3 for own in first.values())

    twin = create_collection("twin", owner)
    run_import(twin, ImportRequest(videos=str(clips)))
    with describing.opened_captioner(twin, DescribeOptions()) as captioner:
        pending = describing.pending_videos(twin, captioner)
        for chunk in (pending[3:], pending[:4], pending):
            describing.describe_chunk(twin, captioner, chunk)
        assert describing.pending_videos(twin, captioner) == []
    assert texts(twin) == first
    assert len(described) == len(set(described)) == 6

    describe_videos(bare, DescribeOptions(count=1))
    assert [len(own) for own in texts(bare).values()] == [1] * 6
    with pytest.raises(UserError, match="machine captions are not mined"):
        mine_collection(bare, MiningSettings())


def test_machine_captions_stay_marked_and_stand_in_for_no_persons(bare, owner, command, tmp_path):
    videos = {video.video_id: video for video in bare.videos.all()}
    add_video_caption(videos["red0"], "a person wrote this", Source.CROWD)
    file_report(None, Report.Kind.CONTENT, "W-1", video=videos["blue2"])
    assert "to 4 videos" in command("describe", "bare").out
    assert texts(bare)["red0"] == ["a person wrote this"] and texts(bare)["blue2"] == []
    assert len(select_videos(bare).video_ids) == 4
    assert "to 1 video." in command("describe", "bare", "--include-captioned").out
    listed = json.loads(command("list", "videos", "bare", "--json").out)
    sources = {video["video_id"]: video["caption_sources"] for video in listed}
    assert sources["red0"][:2] == ["crowd", "model"] and set(sources["red1"]) == {"model"}

    add_caption(create_group(bare, ["red0", "red1"], owner).pk, "a dog runs", Source.CROWD)
    score_captions(bare)
    scores = Score.objects.values_list("member__video__video_id", "signature")
    assert len(scores) == 7
    for video_id, signature in scores:
        extent = "all" if video_id == "red1" else "some"
        assert f"|model-written-premises:{extent}|captioner:describe:1/tiny-vlm@" in signature

    with opened_release(lab.release_of(bare, features=False)) as folder:
        assert {v.video_id: v.caption_sources for v in folder.videos()}["red0"] == sources["red0"]
        assert "written by describe:1/tiny-vlm@" in (folder.path / "README.md").read_text()
        groups, own = folder.path / "train.jsonl", folder.path / "video_captions.jsonl"
        line = json.loads(command("score", groups, "--captions", own, "--only", "abstractness").out)
        assert line["signatures"]["abstractness"].endswith("|model-written-premises:some")
        (tmp_path / "guess.txt").write_text("a dog\n")
        guess = (tmp_path / "guess.txt", "--references", groups, "--captions", own, "--json")
        signature = json.loads(command("evaluate", *guess).out)["signature"]
        assert "model-written-premises:some" in signature


def test_a_trained_run_describes_videos_and_suggests_names(tmp_path, owner, api):
    release = lab.stored_release(toy.write_release(tmp_path / "release"), owner)
    toys, settings = release.collection, lab.TINY | {"epochs": 30, "learning_rate": 0.02}
    run = lab.finish(start_run(release, "single-video", owner, settings=settings))
    VideoCaption.objects.filter(video__split="test").delete()
    assert "no playable videos" in api("post", toys, "videos/describe/", {}).data["detail"]
    assert api("post", toys, "videos/describe/", {"run": run.pk}).status_code == 202
    [job] = run_waiting_jobs()
    assert job.result["videos"] == toys.videos.filter(split="test").count()
    written = VideoCaption.objects.filter(source=Source.MODEL).values_list(
        "video__video_id", "text"
    )
    # `test5-1` is in the sixth group, whose thing is the second.
    assert all(toy.THINGS[int(video[4]) % 4] in text for video, text in written)

    api("post", toys, "cluster-trees/", {"run": run.pk, "clusters": 4})
    [job] = run_waiting_jobs()
    tree = json.loads(api("get", toys, f"cluster-trees/{job.result['tree']}/").getvalue())
    assert f"|bank:v1|run:run-{run.pk}|model-written-premises:some" in tree["signature"]
    assert len({cluster["name"] for cluster in tree["clusters"]}) == 4


def test_a_wrong_wish_is_refused_before_there_is_a_job(bare, api):
    for words, wish in {
        "1 to 10": {"count": 11},
        "no run 7": {"run": 7},
        "not both": {"run": 7, "model": "a/b"},
        "GROUPCAP_IMPORT_ROOTS": {"model": "/somewhere/else"},
    }.items():
        assert words in api("post", bare, "videos/describe/", wish).data["detail"]
    assert run_waiting_jobs() == []


def test_a_model_of_another_kind_is_named_as_such(bare, tiny_models):
    with pytest.raises(UserError, match="tiny-nli is a bert model"):
        describe_videos(bare, DescribeOptions(tiny_models["GROUPCAP_NLI_MODEL"]))


def test_another_worker_describes_some_of_the_videos(bare, owner, monkeypatch):
    monkeypatch.setattr(describing, "_VIDEOS_PER_CHUNK", 2)
    WorkerProcess.objects.create(name="other", lanes=["gpu"], heartbeat_at=timezone.now())
    real = ClipDescriber.describe

    def describe_while_the_other_works(self, *arguments):
        if chunk := claim_next(["gpu"], "other"):
            run_job(chunk)
        return real(self, *arguments)

    monkeypatch.setattr(ClipDescriber, "describe", describe_while_the_other_works)
    describing.queue_describing(bare, DescribeOptions(count=1), owner)
    [job] = run_waiting_jobs()
    assert job.result["videos"] == 6 and "other did 2 of 3 chunks" in job.log
    assert all(len(own) == 1 for own in texts(bare).values())
