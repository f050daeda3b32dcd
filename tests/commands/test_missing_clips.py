"""A data set that ships only YouTube ids, from the list of its clips to the arrival of files."""

import csv
import io
import json

import pytest

from accounts.models import Role
from curation.models import Collection
from curation.services.collections.setup import create_collection
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.videos.missing import missing_clips
from curation.services.videos.records import listed_videos
from devkit.clips import write_clip
from tests.world import make_user

CUT, SECTION, TWICE = "-3hKq_9zLm4_000030_000032", "Zx81-pQr7tw_000001_000003", "b7Yt2LmN0pQ"
IDS = [CUT, SECTION, f"{TWICE}_000000_000001", f"{TWICE}_000001_000002", "-9aB3dE6gHk", "../=a/b"]


def vatex(folder, ids=IDS):
    path = folder / "vatex.json"
    path.write_text(json.dumps([{"videoID": one, "enCap": ["A disc moves."]} for one in ids]))
    return ImportRequest(captions=str(path))


def test_the_list_is_the_same_everywhere_and_no_cell_is_a_formula(
    command, client, owner, tmp_path, monkeypatch
):
    collection = create_collection("vatex", owner)
    run_import(collection, vatex(tmp_path))
    client.force_login(owner)
    page = f"/collections/{collection.pk}/videos/missing/"
    api = f"/api/v1/collections/{collection.pk}/missing-clips/"
    monkeypatch.setattr("curation.services.videos.missing._CLIPS_PER_PART", 4)

    def downloaded(address):
        return b"".join(client.get(address).streaming_content).decode()

    listed = json.loads(command("list", "missing", "vatex", "--json").out)
    assert (
        listed == json.loads(downloaded(f"{page}?format=json")) == client.get(api).json()["results"]
    )
    assert listed[0] == {
        **{"video_id": CUT, "source_id": "-3hKq_9zLm4", "start": 30, "end": 32},
        **{"url": "https://www.youtube.com/watch?v=-3hKq_9zLm4", "save_as": f"./{CUT}.mp4"},
    }
    assert listed[4]["url"].endswith("v=-9aB3dE6gHk") and listed[5]["url"] is None
    assert all((tmp_path / clip["save_as"]).resolve().parent == tmp_path for clip in listed)

    table = command("list", "missing", "vatex", "--csv").out
    assert table == downloaded(f"{page}?format=csv") == downloaded(f"{api}csv/")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("-=+@"))]
    assert [row["source_id"][3:] for row in rows] == [clip["source_id"] for clip in listed]
    assert (rows[0]["start"], rows[0]["end"], rows[4]["start"]) == ("30", "32", "")
    assert f"./{CUT}.mp4" in client.get(page).text
    assert "-3hKq_9zLm4" in command("list", "missing", "vatex").out
    assert page in client.get(f"/collections/{collection.pk}/").text
    client.force_login(make_user("reviewer", collection, Role.REVIEWER))
    assert {client.get(address).status_code for address in (page, api, f"{api}csv/")} == {403}


@pytest.mark.parametrize("files_first", [False, True])
def test_files_are_matched_however_they_were_saved(owner, tmp_path, files_first):
    folder = tmp_path / "downloads"
    folder.mkdir()
    names = [
        f"{CUT}.mp4.mp4",
        "Only the section [Zx81-pQr7tw].mp4",
        f"Whole [live] v1.2 [{TWICE}].mp4",
        "No times [-9aB3dE6gHk].mp4",
        "%2E.%2F=a%2Fb.mp4",
        "Holiday [unrelated].mp4",
    ]
    for seed, name in enumerate(names):
        write_clip(folder / name, seed=seed, seconds=2)
    collection = create_collection("vatex", owner)
    requests = [vatex(tmp_path, [*IDS, "gone0000000_000001_000002"]), ImportRequest(str(folder))]
    tallies = [run_import(collection, one) for one in requests[:: -1 if files_first else 1]]
    tallies.append(run_import(Collection.objects.get(), requests[1]))

    assert not any(tally.problems for tally in tallies) and not tallies[2].clips
    assert [note for note in tallies[1].notes if "already cut" in note and SECTION in note]
    assert [clip.source_id for clip in missing_clips(collection)] == ["gone0000000"]
    playable = listed_videos(collection).exclude(clip=None)
    assert {video.video_id: (video.clip.start, video.clip.end) for video in playable} == {
        **dict.fromkeys([*IDS, "Holiday [unrelated]"], (None, None)),
        **{IDS[2]: (0, 1), IDS[3]: (1, 2)},
    }
    assert playable.values("clip__media").distinct().count() == len(names)
    assert not playable.exclude(copy_of=None).filter(video_id__in=[CUT, SECTION, *IDS[4:]])


def test_an_activitynet_id_has_its_address(command, tmp_path):
    segment = {"duration": 9, "timestamps": [[0.5, 4]], "sentences": ["A man sings."]}
    sources = dict.fromkeys(["v_QOlSCBRmfWY", "v_lSCBRmfWY", "v_Archery_g01"], segment)
    (tmp_path / "train.json").write_text(json.dumps(sources))
    command("import", "net", "--captions", tmp_path / "train.json")
    clips = json.loads(command("list", "missing", "net", "--json").out)
    assert {clip["source_id"]: clip["url"] for clip in clips} == {
        "v_QOlSCBRmfWY": "https://www.youtube.com/watch?v=QOlSCBRmfWY",
        "v_lSCBRmfWY": "https://www.youtube.com/watch?v=v_lSCBRmfWY",
        "v_Archery_g01": None,
    }
