import base64
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from curation.core.encoders import load_video_encoder
from groupcap.cli.commands.caption import command
from groupcap_common.errors import InputError, ModelError
from modeling.core.prompting.settings import PromptedSettings
from tests.conftest import ROOT
from tests.fakes.openai import parts_of, text_of
from tests.modeling.runs.lab import TRUTH
from tests.modeling.training import toy
from tests.tiny_captioner import build_tiny_captioner, build_tiny_chat_model


def run(*arguments, model="openai:m"):
    words = [*map(str, arguments), "--model", model]
    return CliRunner().invoke(command, words, catch_exceptions=False)


def line(*videos, references=(), **more):
    roles = {"videos": videos, "references": references}
    return {role: [{"video_id": video} for video in ids] for role, ids in roles.items()} | more


def groups_file(path, *lines):
    toy.write_lines(path, lines)
    return path


def colour(picture):
    jpeg = base64.b64decode(picture["url"].removeprefix("data:image/jpeg;base64,"))
    red, _, blue = np.asarray(Image.open(io.BytesIO(jpeg))).mean(axis=(0, 1))
    return "red" if red > blue else "blue"


@pytest.fixture
def toys(tmp_path):
    folder = toy.write_release(tmp_path / "toys")
    return folder / "val.jsonl", "--captions", folder / "video_captions.jsonl"


def test_captions_come_without_preambles_and_the_answers_are_not_sent(reader, toys):
    entries = json.loads(run(*toys, "--json").stdout)
    assert [entry["caption"] for entry in entries] == TRUTH
    assert entries[0]["reply"] == f"Sure! Here it is:\n{TRUTH[0]}"
    assert all("Someone has" not in text_of(body) for body in reader.calls)
    assert "Do not list what happens in each video." in text_of(reader.calls[0])
    sent, again = len(reader.calls), run(*toys)
    assert again.stdout.splitlines() == TRUTH and len(reader.calls) == sent


def test_a_killed_command_resumes_and_repeats_no_finished_request(reader, toys, tmp_path):
    arguments = [*map(str, toys), "--cache", str(tmp_path / "replies"), "--parallel", "1"]
    program = [sys.executable, "-m", "groupcap", "caption", *arguments, "--model", "openai:m"]
    reader.script = {4: lambda body: process.kill()}
    process = subprocess.Popen(program, cwd=ROOT, stderr=subprocess.DEVNULL)
    assert process.wait(120) == -9
    assert run(*arguments).stdout.splitlines() == TRUTH
    assert len(set(reader.finished)) == len(reader.finished) == len(reader.calls) - 1 == 8


def test_frames_of_targets_and_references_are_shown_in_order(endpoint, clips, tmp_path):
    lines = line("red0", "red1", references=["blue0"]), line("lost")
    done = run(groups_file(tmp_path / "g.jsonl", *lines), "--videos", clips, "--frames", 2)
    [body] = endpoint.calls
    assert [*map(colour, parts_of(body, "image_url"))] == ["red"] * 4 + ["blue"] * 2
    assert "none of the reference videos" in text_of(body) and "red0" not in text_of(body)
    assert done.stdout == "Something happens.\n\n"
    assert "1 request with 6 images" in done.stderr and "1 of 2: group 1." in done.stderr


def test_shots_are_the_nearest_groups_that_share_no_video(endpoint, tmp_path, tiny_models):
    texts = dict.fromkeys("abcd", "a man cuts an onion") | dict.fromkeys("ef", "a dog runs")
    videos = [{"video_id": video, "captions": [text]} for video, text in texts.items()]
    train = [line(*pair, caption=f"Of {pair}.") for pair in ("bc", "ef", "cd")]
    (prompt := tmp_path / "prompt.txt").write_bytes(b"\xef\xbb\xbfLook {0}:\r\n{videos}So?\r\n")
    run(
        groups_file(tmp_path / "g.jsonl", line("a", "b")),
        *("--captions", groups_file(tmp_path / "v.jsonl", *videos), "--prompt", prompt),
        *("--train", groups_file(tmp_path / "t.jsonl", *train), "--shots", 1),
        *("--encoder", tiny_models["GROUPCAP_TEXT_ENCODER"]),
    )
    shown = 'Video 1:\n"a man cuts an onion"\nVideo 2:\n"a man cuts an onion"\nSo?'
    assert [message["content"] for message in endpoint.calls[0]["messages"]] == (
        [f"Look {{0}}:\n{shown}", "Of cd.", shown]
    )


def test_shots_from_frames_are_chosen_by_the_clips(
    endpoint, clips, tmp_path, tiny_models, monkeypatch
):
    encoder = load_video_encoder(tiny_models["GROUPCAP_ENCODER"])
    monkeypatch.setattr("modeling.core.prompting.shots.load_video_encoder", lambda **_: encoder)
    train = [line(f"{name}2", caption=f"All is {name}.") for name in ("blue", "red")]
    run(
        groups_file(tmp_path / "g.jsonl", line("red0", "red1"), line("blue0", "blue1")),
        *("--videos", clips, "--frames", 1, "--parallel", 1),
        *("--train", groups_file(tmp_path / "t.jsonl", *train), "--shots", 1),
    )
    for body, name in zip(endpoint.calls, ("red", "blue"), strict=True):
        assert body["messages"][1] == {"role": "assistant", "content": f"All is {name}."}
        assert [*map(colour, parts_of(body, "image_url"))] == [name] * 3


def test_the_captions_of_mined_groups_are_never_sent(endpoint, toys, tmp_path):
    mined = groups_file(tmp_path / "g.jsonl", line("val0-0", "val0-1", source="mined"))
    with pytest.raises(InputError, match="would read the answer"):
        run(mined, *toys[1:])
    assert not endpoint.calls


def test_a_local_vision_model_reads_the_frames(clips, tmp_path):
    model = f"hf:{build_tiny_captioner(tmp_path / 'vlm')}"
    groups = groups_file(tmp_path / "g.jsonl", line("red0", "red1"), line("blue0", "blue1"))
    videos = [{"video_id": v, "captions": ["a <image> dog"]} for v in ("red0", "blue0")]
    captions = groups_file(tmp_path / "v.jsonl", *videos)
    flags = "--videos", clips, "--captions", captions, "--frames", 1, "--max-tokens", 12, "--json"
    first, second = json.loads(run(groups, *flags, model=model).stdout)
    assert first["reply"] and first["reply"] != second["reply"]


def test_a_local_text_model_says_when_it_is_cut_and_refuses_frames(toys, clips, tmp_path):
    model = f"hf:{build_tiny_chat_model(tmp_path / 'lm')}"
    entries = json.loads(run(*toys, "--max-tokens", 2, "--json", model=model).stdout)
    cut = [entry for entry in entries if entry["outcome"] == "cut"]
    assert cut and all(entry["reply"] and not entry["caption"] for entry in cut)
    with pytest.raises(ModelError, match="reads no pictures"):
        run(groups_file(tmp_path / "g.jsonl", line("red0")), "--videos", clips, model=model)


@pytest.mark.parametrize("prompt", ["{videos} and {videos}", "See {{videos}}", "See { Videos }"])
def test_a_prompt_whose_place_for_the_videos_is_unclear_is_refused(prompt):
    with pytest.raises(InputError, match="once, and spelt just so"):
        PromptedSettings(prompt=prompt)
