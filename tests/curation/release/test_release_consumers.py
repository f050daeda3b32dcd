"""Other people's tools read a release."""

import socket

import pytest

from curation.core.release import ReleaseFacts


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
