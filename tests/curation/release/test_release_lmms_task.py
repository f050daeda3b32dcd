"""The lmms-eval task that a release carries. `benchmarks.release_tools` runs lmms-eval itself."""

import ast
import json
import runpy
import sys
from argparse import Namespace

import numpy as np
import pytest
import yaml

from curation.core.chat.clip_files import clips_in_folder
from curation.core.chat.wording import caption_in
from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, open_release, verify_release
from modeling.core.data.missing import left_out_of_file
from modeling.core.metrics import evaluate, read_predictions
from modeling.core.prompting.prompts import Prompter
from modeling.core.prompting.settings import PromptedSettings

ENGLISH = {
    "A man can't slice 1 1/2 onions (badly).": "Here is the caption: A man can't slice onions.",
    "Two dogs run in a park": "<think>Hm.</think> **Two dogs** run in the park. They are fast.",
    "A child plays the piano": "I'm sorry, I can't help with that.",
    "People dance on a stage": "[LMMS_EVAL_REQUEST_FAILED after 5 retries] People dance",
}
CHINESE = {"一个人在切洋葱。": "一个人在切菜。", "两只狗在公园里跑": "两只狗在草地上跑"}


class _Loader(yaml.SafeLoader):
    pass


def load_task(folder, name):
    """The task's settings with their functions, and its documents, as lmms-eval finds them."""
    import datasets

    home = folder / "lmms-eval"
    code = runpy.run_path(str(home / "task.py"))
    _Loader.add_constructor("!function", lambda _, node: code[node.value.removeprefix("task.")])
    task = yaml.load((home / f"{name}.yaml").read_text(), _Loader)
    file = home / task["dataset_kwargs"]["data_files"][task["test_split"]]
    rows = datasets.Dataset.from_dict({"text": file.read_text().splitlines()})
    return task, list(task["process_docs"](rows))


def scores_of(task, docs, replies, out):
    results = [task["process_results"](d, [r]) for d, r in zip(docs, replies, strict=True)]
    scores = {}
    for entry in task["metric_list"]:
        more = {"args": Namespace(output_path=str(out))} if entry["metric"] == "groups" else {}
        own = [result[entry["metric"]] for result in results]
        scores[entry["metric"]] = entry["aggregation"](own, **more)
    return scores


def test_it_needs_no_groupcap(write):
    tree = ast.parse((write() / "lmms-eval/task.py").read_text())
    modules = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    modules |= {n.names[0].name for n in ast.walk(tree) if isinstance(n, ast.Import)}
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {"pycocoevalcap"}


@pytest.mark.parametrize(("language", "replies"), [("en", ENGLISH), ("zh", CHINESE)])
def test_it_gives_our_scores(write, line, tmp_path, language, replies):
    lines = [line(caption, f"2024-01-0{n}", "ab") for n, caption in enumerate(replies, 1)]
    folder = write(
        splits={"val": [*lines, line("someone cuts", "2024-01-01", "ab")]},
        facts=ReleaseFacts("Pets", language=language),
    )
    task, docs = load_task(folder, "groupcap_val_captions")
    scores = scores_of(task, docs, replies.values(), tmp_path / "out")

    groups = open_release(folder).groups("val")
    saved = read_predictions(tmp_path / "out/submissions/groupcap_val_captions.json", groups)
    assert saved == [*map(caption_in, [*replies.values()][:2])] + [""] * (len(groups) - 2)
    ours = evaluate(saved, groups, language=language, quick=True, samples=0).scores
    assert min(ours["cider"], ours["bleu4"]) > 1
    assert scores == pytest.approx(
        {"CIDEr": ours["cider"], "BLEU_4": ours["bleu4"], "ROUGE_L": ours["rouge_l"]}
        | {"groups": len(groups), "empty_captions": len(groups) - 2}
    )
    assert not verify_release(folder)


@pytest.mark.parametrize(("name", "inputs"), [("", "frames"), ("_captions", "captions")])
def test_it_asks_what_a_prompted_run_asks(write, with_clips, name, inputs):
    videos = [VideoRecord(video, [f'"{video}"\nruns', "!"]) for video in "cer"]
    release = open_release(write(**with_clips, videos=videos))
    task, (doc,) = load_task(release.path, f"groupcap_test{name}")
    settings, clips = PromptedSettings(inputs=inputs), clips_in_folder(release.path)
    prompter = Prompter(settings, release.video_captions(), clips)
    (message,) = prompter.request("", release.groups("test")[0]).messages
    (theirs,) = task["doc_to_messages"](doc)
    ours = [part if isinstance(part, str) else None for part in message.parts]
    assert [part.get("text") for part in theirs["content"]] == ours
    shown = [str(release.clip(video)) for video in "cer"] if inputs == "frames" else []
    assert task["doc_to_visual"](doc) == shown


def test_without_clips_it_takes_a_folder_and_scores_what_is_there(
    write, line, tmp_path, monkeypatch, caplog
):
    folder = write(splits={"val": [line("x", "1", ["a/b", "c"]), line("y", "2", "de")]})
    with pytest.raises(ValueError, match="GROUPCAP_VIDEOS"):
        load_task(folder, "groupcap_val")
    (tmp_path / "clips").mkdir()
    for name in ("a%2Fb.mp4", "d.mp4.part"):
        (tmp_path / "clips" / name).touch()
    monkeypatch.setenv("GROUPCAP_VIDEOS", str(tmp_path / "clips"))
    task, (doc,) = load_task(folder, "groupcap_val")
    assert task["doc_to_visual"](doc) == [str(tmp_path / "clips/a%2Fb.mp4")]
    assert "1 of 2 groups are scored as empty" in caplog.text
    assert scores_of(task, [doc], ["A cat."], tmp_path)["groups"] == 2
    saved = tmp_path / "submissions/groupcap_val_clips.json"
    assert read_predictions(saved, open_release(folder).groups("val")) == ["A cat.", ""]


def test_it_leaves_out_the_groups_that_we_leave_out(write, with_clips, line):
    ids = ["a", "b", "c", "d", "e", "007", "r"]
    folder = write(
        **with_clips,
        splits={"val": [line("x", video, [video, "gone"]) for video in ids]},
        videos=[VideoRecord(video, ["a cat"]) for video in ids if video != "a"],
        features=[(video, np.ones((1, 2))) for video in ids if video != "b"],
    )
    ours = left_out_of_file(folder / "val.jsonl", open_release(folder).groups("val")).kept(ids)
    for name in ("groupcap_val", "groupcap_val_captions"):
        assert [doc["group_id"] for doc in load_task(folder, name)[1]] == ours
    assert ours == ["c", "e", "007", "r"]


@pytest.mark.parametrize("source", ["crowd", "mined"])
@pytest.mark.parametrize(
    ("clips", "captions", "features"),
    [
        ("abc", "abcdef", ""),
        ("ab", "abcde", "bcdef"),
        ("abcde", "ab", ""),
        ("abcd", "abef", "cdef"),  # Together they would leave no group.
    ],
)
def test_it_gives_our_scores_whatever_is_missing(
    write, line, tmp_path, monkeypatch, source, clips, captions, features
):
    truth = {video: f"a {video} dog runs to {video} park" for video in "abcdef"}
    folder = write(
        splits={
            "val": [line(text, video, [video], source=source) for video, text in truth.items()]
        },
        videos=[VideoRecord(video, ["a cat"] * (video in captions)) for video in truth],
        features=[(video, np.ones((1, 2))) for video in features] or None,
    )
    (videos := tmp_path / "clips").mkdir()
    for video in clips:
        (videos / f"{video}.mp4").touch()
    monkeypatch.setenv("GROUPCAP_VIDEOS", str(videos))
    groups = open_release(folder).groups("val")
    left_out = left_out_of_file(folder / "val.jsonl", groups, videos=videos)
    for path in folder.glob("lmms-eval/*.yaml"):
        task, docs = load_task(folder, path.stem)
        scores = scores_of(task, docs, [truth[doc["group_id"]] for doc in docs], tmp_path)
        saved = tmp_path / f"submissions/groupcap_val_{docs[0]['inputs']}.json"
        ours = evaluate(read_predictions(saved, groups), groups, left_out=left_out, samples=0)
        assert scores == pytest.approx(
            {
                "CIDEr": ours.scores["cider"],
                "BLEU_4": ours.scores["bleu4"],
                "ROUGE_L": ours.scores["rouge_l"],
                "groups": ours.coverage["groups"],
                "empty_captions": ours.coverage["empty_predictions"],
            }
        )


def test_a_blind_test_saves_predictions_and_leaks_nothing(write, with_clips, tmp_path):
    folder = write(**with_clips, withhold_test=True)
    task, docs = load_task(folder, "groupcap_test")
    assert scores_of(task, docs, ["A cat."], tmp_path) == {"groups": 1, "empty_captions": 0}
    saved = json.loads((tmp_path / "submissions/groupcap_test_clips.json").read_text())
    assert saved == [{"image_id": "g3", "caption": "A cat."}]
    assert not [p for p in folder.rglob("*") if p.is_file() and b"secret" in p.read_bytes()]


def test_mined_groups_have_no_task_that_shows_their_answers(write, line):
    folder = write(splits={"val": [line("a dog", "1", "ab", source="mined")]})
    assert [path.name for path in folder.glob("lmms-eval/*.yaml")] == ["groupcap_val.yaml"]
