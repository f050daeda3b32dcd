"""A release in PyTorch's DataLoader."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import h5py
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Subset

import groupcap
from devkit.clips import write_clip
from groupcap import GroupDataset, UserError, collate_groups
from tests.modeling.training import toy


def in_a_new_process(check, *arguments):
    """A fork of this one would inherit other tests' locks, without the threads that hold them."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(check, *arguments).result()


def write_groups(folder, *groups, **more):
    folder.mkdir(exist_ok=True)
    lines = [
        {
            "caption": f"group {number}",
            "videos": [{"video_id": name} for name in targets],
            "references": [{"video_id": name} for name in references],
            **more,
        }
        for number, (targets, references) in enumerate(groups)
    ]
    toy.write_lines(folder / "train.jsonl", lines)
    return folder


def test_forked_workers_read_features_that_were_opened_before(tmp_path):
    in_a_new_process(check_forked_workers, tmp_path)


def check_forked_workers(tmp_path):
    arrays = {f"v{n}": np.full((40, 256), n + 1, np.float32) for n in range(200)}
    np.savez(write_groups(tmp_path, ("a", "")) / "features.npz", **arrays)
    with groupcap.open_release(tmp_path).features() as features:
        names = list(arrays) * 3
        loader = DataLoader(
            Subset(features, names), None, num_workers=2, multiprocessing_context="fork"
        )
        for name, frames in zip(names, loader, strict=True):
            assert np.array_equal(frames, arrays[name])
            assert np.array_equal(features[name], arrays[name])


@pytest.mark.parametrize("name", ["features.npz", "features.h5"])
def test_features_can_be_sent_to_a_spawned_worker(tmp_path, monkeypatch, name):
    arrays = {"a": np.ones((2, 3), np.float32), "b": np.eye(3, dtype=np.float32)}
    np.savez(tmp_path / "features.npz", **arrays)
    with h5py.File(tmp_path / "features.h5", "w") as file:
        file.update(arrays)
    monkeypatch.chdir(tmp_path)
    with groupcap.open_features(name) as features:
        monkeypatch.chdir(tmp_path.parent)
        sent = pickle.dumps(features)
    with pickle.loads(sent) as copy:
        assert {key: copy[key].tolist() for key in copy} == {
            key: array.tolist() for key, array in arrays.items()
        }


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_batches_hold_the_files_own_values_under_their_masks(release, start):
    in_a_new_process(check_batches, release, start)


def check_batches(release, start):
    dataset = GroupDataset(release, "val", ["features", "captions"])
    loader = DataLoader(
        dataset, 3, collate_fn=collate_groups, num_workers=2, multiprocessing_context=start
    )
    stored, lines = np.load(release / "features.npz"), iter(toy.read_lines(release / "val.jsonl"))
    own = {v["video_id"]: v["captions"] for v in toy.read_lines(release / "video_captions.jsonl")}
    for batch in loader:
        values, mask = batch["features"], batch["features_mask"]
        assert not values[~mask].any() and torch.equal(mask.any(dim=2), batch["video_mask"])
        assert batch["reference_features"].shape == (len(values), 0, 0, 12)
        for row, line in zip(range(len(values)), lines, strict=False):
            names = [video["video_id"] for video in line["videos"]]
            assert batch["image_id"][row] == line["group_id"]
            assert batch["captions"][row] == [line["caption"]]
            assert batch["video_captions"][row] == [own[name] for name in names]
            expected = np.concatenate([stored[name] for name in names])
            assert np.array_equal(values[row][mask[row]], expected)
    assert next(lines, None) is None


def test_frames_are_squares_of_the_right_clips(tmp_path):
    folder = write_groups(tmp_path / "release", ("rg", "b"), ("b", ""))
    (tmp_path / "clips").mkdir()
    colours = {"r": (220, 20, 20), "g": (20, 220, 20), "b": (20, 20, 220)}
    for name, size in zip(colours, [(64, 48), (48, 80), (32, 32)], strict=True):
        write_clip(tmp_path / "clips" / f"{name}.mp4", colour=colours[name], size=size)
    dataset = GroupDataset(folder, "train", "frames", videos=tmp_path / "clips", frames=3, size=24)
    batch = collate_groups(list(dataset))
    assert batch["frames"].shape == (2, 2, 3, 3, 24, 24) and batch["frames"].dtype == torch.uint8

    def main_colours(key):
        return batch[key][batch[f"{key}_mask"]].float().mean(dim=(2, 3)).argmax(dim=1).tolist()

    assert main_colours("frames") == [0] * 3 + [1] * 3 + [2] * 3
    assert main_colours("reference_frames") == [2] * 3
    assert batch["reference_video_mask"].tolist() == [[True], [False]]


def test_clips_are_cut_from_their_sources_features_in_another_process(tmp_path):
    clip = {"video_id": "a", "source_video_id": "long", "start": 2, "end": 4, "source_duration": 8}
    toy.write_lines(tmp_path / "train.jsonl", [{"caption": "a cut", "videos": [clip]}])
    np.savez(tmp_path / "features.npz", long=np.arange(16.0).reshape(8, 2))
    dataset = pickle.loads(pickle.dumps(GroupDataset(tmp_path, "train")))
    assert dataset[0]["features"][0].tolist() == [[4, 5], [6, 7]]


def test_missing_inputs_are_named_at_once_or_skipped(tmp_path):
    folder = write_groups(tmp_path, ("ab", ""), ("b", ""))
    np.savez(folder / "features.npz", a=np.ones((50, 4)))
    with pytest.raises(UserError, match="no features for 1 of the 2 videos of train: b"):
        GroupDataset(folder, "train")
    with pytest.raises(UserError, match="videos=FOLDER"):
        GroupDataset(folder, "train", "frames")
    with pytest.raises(UserError, match="no groups in val"):
        GroupDataset(folder, "val")
    batch = collate_groups(list(GroupDataset(folder, "train", max_frames=5, skip_missing=True)))
    assert batch["video_ids"] == [["a"], []] and batch["features"].shape == (2, 1, 5, 4)


def test_mined_groups_keep_the_captions_that_hold_their_answer(tmp_path):
    with pytest.raises(UserError, match="would read the answer"):
        GroupDataset(write_groups(tmp_path, ("a", "b"), source="mined"), "train", "captions")
