import dataclasses
import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

from curation.core.release import open_release
from groupcap_common.errors import InputError
from modeling.core.config import (
    PRESETS,
    TrainingConfig,
    make_config,
    parse_settings,
    stored_config,
    trainable_captioners,
)
from modeling.core.data.corpus import choose_videos, load_frames, open_corpus
from modeling.core.data.word_vectors import load_word_vectors
from modeling.core.runs import load_run
from modeling.core.training import train
from modeling.core.training.data import training_data
from tests.conftest import ROOT
from tests.modeling.training import toy
from tests.modeling.training.toy import tiny_config

MODELS = trainable_captioners()


def missing_inputs(config, release, **replaced):
    with open_corpus(release) as corpus:
        return config.captioner.problems(config, dataclasses.replace(corpus, **replaced))


def describe_inputs(config, features_kind):
    return config.captioner.describe_inputs(config, features_kind)


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_survive_json(preset):
    for model in MODELS:
        config = make_config(model, preset, **parse_settings(["dropout=0", "skip-missing = True"]))
        assert stored_config(json.loads(json.dumps(config.to_dict()))) == config
        assert (config.dropout, config.skip_missing) == (0.0, True)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("lstm", {}, "model must be one of concat"),
        ("set", {"preset": "huge"}, "no preset 'huge'"),
        ("set", {"epoch": 3}, "Did you mean epochs"),
        ("set", {"epochs": 0}, "epochs must be from 1"),
        ("set", {"epochs": True}, "epochs must be a whole number"),
        ("set", {"learning_rate": float("nan")}, "learning_rate must be from"),
        ("set", {"width": 30}, "multiple of heads"),
        ("concat", {"videos": 0}, "fixed number of videos"),
        ("single-video", {"videos": 2}, "reads one video"),
    ],
)
def test_bad_settings_are_named(model, settings, message):
    with pytest.raises(InputError, match=message):
        make_config(model, **settings)


@pytest.mark.parametrize("text", ["width", "width=wide", "normalize=maybe", "model=t5"])
def test_bad_settings_on_the_command_line_are_named(text):
    with pytest.raises(InputError, match=text.partition("=")[0]):
        parse_settings([text])


def test_what_pages_import_needs_no_torch():
    modules = ["config", "data.inputs", "runs.folder", "runs", "training", "experiments"]
    imports = "; ".join(f"import modeling.core.{name}" for name in modules)
    imports += "; modeling.core.config.make_config('t5')"  # loads every captioner
    code = f"import sys; {imports}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("file", "kind"), [("features.npz", "features"), ("video_captions.jsonl", "captions")]
)
def test_each_model_says_which_input_it_lacks(file, kind, release):
    assert not any(missing_inputs(make_config(model), release) for model in MODELS)
    (release / file).unlink()
    for model, info in MODELS.items():
        problems = missing_inputs(make_config(model), release)
        assert [f"--{kind}" in problem for problem in problems] == [True] * (kind in info.needs)


def test_a_release_without_train_is_refused(release):
    (release / "train.jsonl").unlink()
    [problem] = missing_inputs(make_config("t5"), release)
    assert "no captioned groups in train" in problem and "val, test" in problem


def test_absent_videos_are_named_and_left_out_only_on_request(release, tmp_path):
    gone = ["train0-0", "train0-1", "train1-0", "train2-3", "test0-0", "test0-1", "test1-0"]
    features = {k: v for k, v in np.load(release / "features.npz").items() if k not in gone}
    np.savez(release / "features.npz", **features)
    with pytest.raises(InputError, match=r"Of 48 videos .* for 3: train0-0, train0-1, train1-0\."):
        train(release, tiny_config("concat"), tmp_path / "run")

    summary = train(release, tiny_config("concat", skip_missing=True), tmp_path / "run")
    assert summary["stages"][0]["train_examples"] == 23
    assert "4 videos with no features" in summary["notes"][0] and "1 group" in summary["notes"][0]
    groups = open_release(release).groups("test")[:2]
    predictions = load_run(tmp_path / "run").caption(groups, features=features)
    assert [bool(prediction.caption) for prediction in predictions] == [False, True]


def test_gaps_in_test_are_named_before_training_and_a_bare_test_is_allowed(release):
    config, folder = make_config("concat"), release
    features = dict(np.load(release / "features.npz"))
    del features["test3-1"]
    [problem] = missing_inputs(config, folder, features=features)
    assert "in test, they are missing for 1: test3-1" in problem
    features = {name: frames for name, frames in features.items() if "test" not in name}
    assert missing_inputs(config, folder, features=features) == []


def test_the_single_video_stage_never_trains_on_val_or_test(release):
    lines = toy.read_lines(release / "train.jsonl")
    lines[0]["videos"] += [{"video_id": "test0-0"}, {"video_id": "val0-0"}]
    toy.write_lines(release / "train.jsonl", lines)
    tests = toy.read_lines(release / "test.jsonl")
    tests[1]["references"] = [{"video_id": "train5-0"}]
    toy.write_lines(release / "test.jsonl", tests[:-1])  # the last one's videos are now in no group

    with open_corpus(release) as corpus:
        video, group = training_data(make_config("cascade"), corpus)
        ours = {name for name in corpus.features if name.startswith("train")} - {"train5-0"}
    assert {item.videos[0] for item in video.training} == ours
    assert all(item.videos[0].startswith("val") for item in video.validation)
    assert "Train shares 3 videos with val or test" in group.notes[0]


def test_without_val_a_part_of_train_is_held_out_or_the_lack_is_said(tmp_path):
    large = toy.write_release(tmp_path / "large", [("train", 120)])
    with open_corpus(large) as corpus:
        [plan] = training_data(make_config("set"), corpus)
    assert (len(plan.training), len(plan.validation)) == (108, 12)
    assert "12 of train were held out" in plan.notes[0]

    small = toy.write_release(tmp_path / "small", [("train", 3)])
    summary = train(small, tiny_config("set", epochs=3, patience=1), tmp_path / "run")
    assert (summary["stages"][0]["val_loss"], summary["stages"][0]["best_epoch"]) == (None, 3)
    assert "keeps the last" in summary["notes"][0]


def test_the_single_video_captioner_needs_no_groups(release, tmp_path):
    files = {"features": release / "features.npz", "captions": release / "video_captions.jsonl"}
    [stage] = train(None, tiny_config("single-video"), tmp_path / "run", **files)["stages"]
    assert (stage["train_examples"], stage["val_examples"]) == (72, 23)


def test_one_video_is_drawn_by_the_seed_and_the_group_alone():
    group = list("abcdef")
    drawn = [choose_videos(group, make_config("concat", videos=1, seed=n))[0] for n in range(40)]
    assert set(drawn) == set(group)
    assert choose_videos(group, make_config("set", videos=1, seed=7)) == [drawn[7]]


def test_frames_are_sampled_evenly_and_mixed_widths_refused():
    features = {"long": np.arange(12.0)[:, None], "wide": np.ones((3, 2))}
    assert load_frames(features, ["long"], 4)["long"][:, 0].tolist() == [1, 4, 7, 10]
    with pytest.raises(InputError, match="'wide' have width 2"):
        load_frames(features, features, 4)


def test_features_made_from_captions_are_labelled():
    for model in ("cascade", "concat", "single-video"):
        assert "made from the videos' captions" in describe_inputs(make_config(model), "text")
        assert "frame features" in describe_inputs(make_config(model), "video")
    assert "features" not in describe_inputs(make_config("t5"), "text")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.vec", "3 2\nkite 1 2 \nKite 9 9 \ncafé 3 4 \n".encode()),
        ("windows.vec", "\ufeff3 2\r\nKite 9 9\r\nkite 1 2\r\n\r\ncafé 3 4\r\n".encode()),
        ("glove.txt", "kite 1 2\ncafé 3 4\n".encode()),
        ("packed.vec.gz", gzip.compress("2 2\nkite 1 2\ncafé 3 4\n".encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_word_vector_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    vectors = load_word_vectors(str(tmp_path / name), ["a kite"])
    assert vectors.embed("Café, with a KITE!", 30).tolist() == [[3, 4], [1, 2]]
    assert vectors.embed("zebra", 30).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 2\nkite 1 2\ndrum 1\n", "line 3"),
        (b"kite 1 nan\n", "finite numbers"),
        (b"\xba\x16\x4f\x2f\x0c", r"not its \.bin"),
        (b"drachen 1 2\n", "no word of the videos' captions"),
    ],
)
def test_bad_word_vectors_stop_a_cascade_before_it_trains(content, message, release, tmp_path):
    (tmp_path / "bad.vec").write_bytes(content)
    config = tiny_config("cascade", embeddings=str(tmp_path / "bad.vec"))
    with pytest.raises(InputError, match=message):
        train(release, config, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_word_vectors_from_a_models_table(tmp_path):
    from safetensors.numpy import load_file

    folder = toy.write_t5(tmp_path / "model", ["kite", "drum"])
    table = load_file(folder / "model.safetensors")["shared.weight"]
    found = load_word_vectors(str(folder), ["a kite"]).embed("drum or kite", 30)
    np.testing.assert_allclose(found, table[[7, 6]], atol=2e-3)


def test_the_docs_name_every_model_and_setting():
    text = (ROOT / "docs" / "reference" / "models.md").read_text(encoding="utf-8")
    settings = set(TrainingConfig().to_dict()) - {"model"}
    assert [name for name in (*MODELS, *settings) if f"| `{name}` |" not in text] == []
