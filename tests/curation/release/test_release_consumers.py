"""Other people's tools read a release."""

import json
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from curation.core.release import ReleaseFacts, open_release
from curation.core.release.responsible_ai import unstated_note


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_):
        raise AssertionError("a release must load without the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def load(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    return lambda folder, *name: datasets.load_dataset(
        str(folder), *name, cache_dir=str(tmp_path / "cache")
    )


def test_datasets_loads_null_scores_and_keys_that_one_split_has(write, content, load):
    folder = write(facts=ReleaseFacts('a: "b"\n---\n🐕', license="Ask us"))
    groups = load(folder)
    assert list(groups) == ["train", "test"]
    train, test = groups["train"], groups["test"]
    assert list(train["caption"]) == [line["caption"] for line in content["splits"]["train"]]
    assert train[1]["videos"][0] == {"video_id": "007", "ter_score": None}
    assert (list(train["abstractness"]), list(test["abstractness"])) == ([None] * 2, [0.3, 0.4])
    assert test[1]["references"] == content["splits"]["test"][1]["references"]
    videos = load(folder, "video_captions")["videos"]
    assert list(videos["captions"]) == [["a dog", "a dog"], [], ["a cat"]]


def test_datasets_loads_withheld_captions(write, load):
    (row,) = load(write(withhold_test=True))["test"]
    assert (row["caption"], [video["video_id"] for video in row["videos"]]) == (None, list("cde"))


def test_datasets_loads_carried_keys_of_any_shape(write, line, load):
    first = line("x", "1", "ab", mixed=1, grid=[[1, 2]], nothing=[], **{"a: b": {}})
    second = line("y", "2", "cd", mixed={"a": "b"}, grid=[[0.5]], nothing=None)
    second["videos"][1]["similarity"] = 1
    groups = load(write(splits={"train": [first], "val": [second]}))
    assert (groups["train"][0]["mixed"], groups["train"][0]["grid"]) == (1, [[1, 2]])
    assert groups["validation"][0]["mixed"] == {"a": "b"}
    assert [video["similarity"] for video in groups["validation"][0]["videos"]] == [None, 1]


def test_datasets_has_one_row_a_group(write, load):
    (row,) = load(write(), "groups")["test"]
    assert row == {
        **{"group_id": "g3", "split": "test", "captions": ["secret one", "secret two"]},
        **{"video_ids": list("cde"), "reference_ids": ["r"]},
    }
    assert load(write("blind", withhold_test=True), "groups")["test"][0]["captions"] == []


@pytest.mark.parametrize("folder_limit", [9_000, 2])
def test_datasets_finds_each_groups_clips(write, with_clips, load, monkeypatch, folder_limit):
    import datasets

    monkeypatch.setattr("curation.core.release.clip_names.MAX_CLIPS_IN_ONE_FOLDER", folder_limit)
    folder = write(**with_clips)
    groups, release = load(folder, "groups"), open_release(folder)
    assert groups["test"].features["videos"] == datasets.List(datasets.Video())
    # Decoding takes torchcodec. `benchmarks.release_tools` does that.
    for split, ids in (("train", [["a", "b"], ["007", "b"]]), ("test", [["c", "d", "e"]])):
        rows = groups[split].data.to_pylist()
        assert [row["video_ids"] for row in rows] == ids
        for row in rows:
            found = [clip and Path(clip["path"]) for clip in row["videos"] + row["references"]]
            assert found == [*map(release.clip, row["video_ids"] + row["reference_ids"])]


def test_clips_change_no_other_configuration(write, with_clips, content, line, load):
    odd = line("x", "1", "ab", mixed=1, grid=[[1, 2]], nothing=[], when="soon", **{"a: b": {}})
    content["splits"]["val"] = [odd, line("y", "2", "ab", mixed={"a": "b"}, grid=[[0.5]])]
    with_clips["clips"] = {"a": with_clips["clips"]["a"]}
    plain, whole = write("plain"), write("whole", **with_clips)
    for name in ((), ("video_captions",)):
        expected, found = load(plain, *name), load(whole, *name)
        assert {s: list(rows) for s, rows in found.items()} == {
            s: list(rows) for s, rows in expected.items()
        }


def test_datasets_does_not_take_one_release_for_another(write, with_clips, content, load):
    for number, changes in enumerate([{}, {}, with_clips, with_clips]):
        content["splits"]["train"][0]["caption"] = f"caption {number}"
        folder = write(f"{number}/release", **changes)
        assert load(folder)["train"][0]["caption"] == f"caption {number}"


def test_croissant_has_what_its_specification_and_neurips_ask_for(write, with_clips, caplog):
    import mlcroissant

    facts = replace(
        with_clips["facts"],
        **{"homepage": "https://example.org/pets", "authors": "A. One (A Lab); B. Two"},
        **{"license": "MIT", "created": "2025-01-02", "sources": "Ours", "limits": "Few pets"},
        **{"biases": "Dogs", "personal_data": "None", "intended_use": "Tests"},
        social_impact="Slight",
    )
    folder = write(**with_clips | {"facts": facts})
    dataset = mlcroissant.Dataset(folder / "croissant.json")
    metadata = dataset.metadata
    assert not metadata.ctx.issues.warnings and not metadata.ctx.issues.errors
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert metadata.url == facts.homepage
    assert [creator.name for creator in metadata.creators] == ["A. One", "B. Two"]
    assert metadata.license == [
        "https://spdx.org/licenses/MIT.html",
        "https://creativecommons.org/licenses/by/4.0/",
    ]
    assert (metadata.data_limitations, metadata.data_biases) == (["Few pets"], ["Dogs"])
    assert metadata.data_use_cases and metadata.data_social_impact
    assert metadata.personal_sensitive_information
    stated = json.loads((folder / "croissant.json").read_text())
    assert stated["rai:hasSyntheticData"] is True
    assert stated["prov:wasDerivedFrom"][0]["description"] == "Ours"
    assert "A model wrote 1." in stated["prov:wasGeneratedBy"][1]["description"]
    release = open_release(folder)
    (clips,) = metadata.file_sets
    assert set(folder.glob(clips.includes[0])) == set(release.clips().values())
    assert unstated_note(release.manifest["facts"]) == ""


def test_croissant_makes_up_nothing_that_is_not_stated(write):
    folder = write()
    stated = json.loads((folder / "croissant.json").read_text())
    assert not {"url", "creator", "license", "rai:dataBiases"} & stated.keys()
    assert "homepage, authors" in unstated_note(open_release(folder).manifest["facts"])


@pytest.mark.parametrize("withhold", [False, True])
def test_mlcroissant_validates_and_reads_the_records(write, content, withhold):
    import mlcroissant

    facts = ReleaseFacts("My pets: 2", license="MIT", created="2025-01-02", sources="Ours")
    dataset = mlcroissant.Dataset(write(facts=facts, withhold_test=withhold) / "croissant.json")
    assert not dataset.metadata.ctx.issues.errors
    records = {each.id: list(dataset.records(each.id)) for each in dataset.metadata.record_sets}
    assert {name: len(rows) for name, rows in records.items()} == {
        "train": 2,
        "test": 1 if withhold else 2,
        "groups_train": 2,
        "groups_test": 1,
        "video_captions": 3,
    }
    first = records["train"][0]
    assert first["train/caption"].decode() == content["splits"]["train"][0]["caption"]
    assert [video["train/videos/video_id"] for video in first["train/videos"]] == [b"a", b"b"]
    scores = [video.get("test/videos/ter_score") for video in records["test"][-1]["test/videos"]]
    assert scores == [None if withhold else 4] * 3
    assert records["video_captions"][2]["video_captions/captions"] == [b"a cat"]


def test_pycocotools_reads_the_captions_and_takes_results(write):
    from pycocotools.coco import COCO

    coco = COCO(write() / "coco/test.json")
    assert [entry["caption"] for entry in coco.imgToAnns["g3"]] == ["secret one", "secret two"]
    assert coco.loadRes([{"image_id": "g3", "caption": "x"}]).getImgIds() == ["g3"]
