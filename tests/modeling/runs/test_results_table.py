"""The table that the leaderboard and `experiment` share."""

import copy
import csv
import io
import json
from statistics import fmean, stdev

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from accounts.models import Role
from curation.core.release import open_release
from curation.services.releases.versions import opened_release
from groupcap_common.errors import InputError
from modeling.core.experiments import run_experiments
from modeling.core.metrics import cider, evaluate
from modeling.core.metrics.left_out import LeftOut
from modeling.core.results.breakdowns import by_size
from modeling.core.results.rows import summarize, trimmed
from modeling.services.runs import execution, lifecycle
from modeling.services.runs import leaderboard as boards
from modeling.services.runs.files import load_json, store_json
from tests.modeling.runs.lab import TINY, TRUTH, finish, release_of, stored_release, uploaded
from tests.modeling.training import toy
from tests.world import make_user

SEEDS = [TRUTH[:right] + ["Someone has a zebra."] * (8 - right) for right in (3, 5, 6)]
KEPT = [0, 2, 3, 4, 5, 7]


@pytest.fixture
def release(tmp_path, owner):
    """Two test groups have lost their features, and half have a second caption."""
    folder = toy.write_release(tmp_path / "release")
    lines = toy.read_lines(folder / "test.jsonl")
    second = [line | {"caption": line["caption"].replace("has", "holds")} for line in lines[:4]]
    toy.write_lines(folder / "test.jsonl", [*lines, *second])
    toy.lose_videos(folder, "test1-", "test6-", "test2-0", captions=False)
    return stored_release(folder, owner)


def upload_seeds(release, name="Ours"):
    for seed, captions in enumerate(SEEDS):
        file = SimpleUploadedFile("said.txt", "\n".join(captions).encode())
        finish(
            lifecycle.upload_predictions(
                release, "test", file, None, name=name, inputs="frames", seed=seed
            )
        )


def records(api, query="", **options):
    answer = api("get", f"leaderboard/table/?{query}", **options)
    assert answer.status_code == 200, answer.json()
    return {record["model"]: record for record in answer.json()["records"]}


def cider_of_kept(release, captions):
    with opened_release(release) as folder:
        groups = folder.groups("test")
    return cider([captions[n] for n in KEPT], [groups[n].captions for n in KEPT])


def test_the_leaderboard_and_an_experiment_give_one_table(release, api, owner, command, tmp_path):
    upload_seeds(release)
    settings = TINY | {"skip_missing": True, "epochs": 1}
    for seed in (0, 1):
        finish(lifecycle.start_run(release, "concat", owner, settings=settings | {"seed": seed}))
    files = [tmp_path / f"{seed}.txt" for seed in range(3)]
    for file, captions in zip(files, SEEDS, strict=True):
        file.write_text("\n".join(captions))
    with opened_release(release) as folder:
        results = run_experiments(
            folder.path,
            tmp_path / "out",
            models=["concat"],
            settings=settings,
            seeds=2,
            predictions={"Ours": files},
        )

    board, rows = records(api), {row["model"]: row for row in results["rows"]}
    assert set(board) == set(rows) and len(board) == 4 and list(board)[-1].startswith("Human")
    for name, row in rows.items():
        numbers = {key: value for key, value in row.items() if isinstance(value, int | float)}
        assert {key: board[name][key] for key in numbers} == pytest.approx(numbers), name
        assert board[name]["signature"] == row["signature"] and not row["empty_predictions"]
        assert row["groups"] == (3 if name.startswith("Human") else 6)
    each = [cider_of_kept(release, captions) for captions in SEEDS]
    ours = board["Ours"]
    assert (ours["cider"], ours["cider_sd"]) == pytest.approx((fmean(each), stdev(each)))
    assert ours["rouge_l_low"] < ours["rouge_l"] < ours["rouge_l_high"]

    for name in ("size", "abstractness"):
        table = (tmp_path / f"out/tables/{name}.csv").read_text()
        theirs = next(row for row in csv.DictReader(io.StringIO(table)) if row["model"] == "Ours")
        bands = records(api, f"table={name}")["Ours"]
        keys = [key for key in bands if key.startswith("cider") and not key.endswith("sd")]
        assert [bands[key] for key in keys] == pytest.approx([float(theirs[key]) for key in keys])
        header = api("get", f"leaderboard/table/?table={name}").json()["header"][2:]
        counts = [int(title.split("= ")[1][:-1]) for title in header]
        assert fmean([bands[key] for key in keys], counts) == pytest.approx(ours["cider"])

    latex = api("get", "leaderboard/table/?type=tex").text
    assert rf"{fmean(each):.1f} $\pm$ {stdev(each):.1f}" in latex and "6 of 8 groups" in latex
    assert command("leaderboard", "toys", "--format", "tex").out == latex
    assert api("get", "leaderboard/").json()["count"] == 5


def test_identical_seeds_have_the_interval_of_one(tmp_path):
    groups = open_release(toy.write_release(tmp_path / "release")).groups("test")
    one = evaluate(SEEDS[1], groups)
    for name, score in summarize([one, one]).scores.items():
        assert score.interval == (one.intervals[name] and pytest.approx(one.intervals[name])), name


@pytest.mark.parametrize("seeds", [1, 3])
def test_trimmed_evaluations_give_the_same_summary(tmp_path, seeds):
    groups = open_release(toy.write_release(tmp_path / "release")).groups("test")
    evaluations = [evaluate(captions, groups) for captions in SEEDS[:seeds]]
    whole, short = summarize(evaluations), summarize(trimmed(evaluations))
    assert short.cider.tolist() == whole.cider.tolist()
    assert vars(short) | {"cider": None} == vars(whole) | {"cider": None}
    assert bool(trimmed(evaluations)[0].videos) == (seeds > 1)


def test_only_seeds_of_one_system_share_a_row(release, api, owner):
    uploaded(release, TRUTH, "mine")
    again = uploaded(release, SEEDS[0], "mine")
    for width, seed in ((16, 0), (16, 1), (16, 1), (32, 0)):
        settings = TINY | {"skip_missing": True, "epochs": 1, "width": width, "seed": seed}
        last = finish(lifecycle.start_run(release, "concat", owner, name="net", settings=settings))
    board = records(api)
    assert board[f"mine (run {again.pk})"]["seeds"] == 1
    assert board["net (width=32)"]["runs"] == str(last.pk)
    assert sorted(row["seeds"] for name, row in board.items() if "net" in name) == [1, 1, 2]


def test_a_baseline_that_has_a_row_is_not_offered(release, owner, client):
    uploaded(release, TRUTH, "mine")
    client.force_login(owner)
    page = client.get(reverse("training", args=[release.collection_id]))
    assert "copy" in [entry.row.key for entry, _ in page.context["rows"]]
    assert "model=copy" not in page.text


def test_an_upload_cannot_choose_its_groups(release, api):
    picky = uploaded(release, [TRUTH[0], "", "", "", "...", "", "", TRUTH[7]], "picky")
    result = picky.results.get()
    assert result.coverage["groups_left_out"] == [1, 6]
    assert (result.coverage["groups"], result.coverage["empty_predictions"]) == (6, 4)
    assert "picky gave no caption for 4 groups" in api("get", "leaderboard/table/").json()["note"]
    shown = api("get", f"runs/{picky.pk}/predictions/?order=low").json()["results"]
    assert [group["scored"] for group in shown] == [True] * 6 + [False] * 2
    some = api("get", f"runs/{picky.pk}/coco/").json()[:2]
    form = {"split": "test", "file": SimpleUploadedFile("c.json", json.dumps(some).encode())}
    assert api("post", "runs/upload/", form, format="multipart").status_code == 400


def test_a_result_of_an_earlier_version_joins_on_the_same_groups(release, api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(execution, "left_out_of", lambda *_: LeftOut())
        old = uploaded(release, SEEDS[1], "old")
    result = old.results.get()
    stored = copy.deepcopy(load_json(result.evaluation_file))
    del stored["baselines"], stored["stated_abstractness"]
    result.evaluation_file = store_json(old, "old.json", stored)
    result.save()
    assert {name: row["groups"] for name, row in records(api).items()} == {"old": 8}
    assert records(api, "table=abstractness")["old"]["cider_low"] is not None

    new = uploaded(release, SEEDS[1], "new")
    board, expected = records(api), cider_of_kept(release, SEEDS[1])
    assert board["old"]["cider"] == board["new"]["cider"] == pytest.approx(expected)
    assert board["old"]["signature"] == board["new"]["signature"]
    listed = api("get", "leaderboard/").json()["results"]
    assert [row["scores"]["cider"] for row in listed] == pytest.approx([expected] * 2)
    test = api("get", f"runs/{old.pk}/compare/{new.pk}/").json()["paired_test"]
    assert test["cider"]["difference"] == pytest.approx(0)
    assert old.results.get().scores == result.scores and result.coverage["groups"] == 8


def test_a_lost_file_costs_only_its_own_row(release, api):
    uploaded(release, TRUTH, "sound")
    default_storage.delete(uploaded(release, TRUTH, "lost").results.get().evaluation_file)
    load_json.cache_clear()
    board = records(api)
    assert board["lost"]["not_run"] and board["sound"]["cider"] and "Copy a caption" in board


def test_breakdowns_keep_withheld_answers(release, api, client, monkeypatch):
    withheld = release_of(release.collection, withhold_test=True)
    uploaded(withheld, SEEDS[0], "mine")
    reviewer = make_user("reviewer", release.collection, Role.REVIEWER)
    assert len(records(api, "table=abstractness")) == len(records(api, "table=size")) == 3
    assert set(records(api, user=reviewer)) == {"mine", "Copy a caption"}
    client.force_login(reviewer)
    for name in ("abstractness", "size"):
        for kind in ("json", "tex", "csv"):
            refused = api("get", f"leaderboard/table/?table={name}&type={kind}", user=reviewer)
            assert refused.status_code == 400 and "withheld" in refused.text
        for route in ("training", "leaderboard-table"):
            address = reverse(route, args=[release.collection_id], query={"table": name})
            text = client.get(address, follow=True).text
            assert "withheld from your role" in text and "(n =" not in text
    monkeypatch.setattr(boards, "MIN_BLIND_GROUPS", 2)
    table = api("get", "leaderboard/table/?table=size", user=reviewer).json()
    assert len(table["rows"]) == 2 and all("(n = 2)" in title for title in table["header"][2:])


def test_size_bands_are_few_and_large_enough():
    videos = [range(size) for size in [2] * 9 + [3] + [4] * 5 + list(range(5, 15))]
    for minimum in (1, 4, 10):
        bands = by_size(videos, LeftOut(), minimum).bands
        assert sorted(n for band in bands for n in band.places) == list(range(25))
        assert len(bands) <= 6 and min(len(band.places) for band in bands) >= minimum
    assert [band.label for band in bands] == ["2 to 3", "4 to 14"]
    assert by_size(videos, LeftOut(), 13) is None


def test_earlier_versions_are_easy_to_find(release, api, client, owner):
    upload_seeds(release)
    newer = release_of(release.collection, features=False)
    client.force_login(owner)
    assert "3 runs on v1</a>" in client.get(reverse("training", args=[newer.collection_id])).text
    uploaded(newer, TRUTH, "Ours", inputs="frames")
    table = api("get", "leaderboard/table/?table=versions").json()
    assert table["header"][2:] == ["v2 (n = 8)", "v1 (n = 6)"] and "do not compare" in table["note"]
    (row,) = table["records"]
    assert row["cider_v1"] == pytest.approx(fmean(cider_of_kept(release, own) for own in SEEDS))
    assert row["cider_v2"] == newer.runs.get().results.get().scores["cider"]


def test_an_experiment_of_files_alone_trains_nothing(command, tmp_path):
    folder, out = toy.write_release(tmp_path / "toys"), tmp_path / "out"
    for name, captions in zip(("a.txt", "b.txt", "lr=1.txt"), SEEDS, strict=True):
        (tmp_path / name).write_text("\n".join(captions))
    report = command(
        "experiment", folder, "--out", out, "--model", "copy", "--inputs", "Ours=8 frames",
        "--predictions", f"Ours={tmp_path}/a.txt", "--predictions", f"Ours={tmp_path}/b.txt",
        "--predictions", tmp_path / "lr=1.txt",
    ).out  # fmt: skip
    assert "| Ours | 8 frames |" in report and "| lr=1 | not stated |" in report
    assert "over 2 seeds" in (out / "tables/results.tex").read_text()
    assert not (out / "runs").exists()
    (tmp_path / "a.txt").write_text("one line")
    for options, message in [
        ({"predictions": {"a": [tmp_path / "a.txt"]}}, "1 prediction, for 8 groups"),
        ({"predictions": {"b": [tmp_path / "b.txt"] * 2}}, "each once"),
        ({"prediction_inputs": {"b": "frames"}}, "no predictions have that name"),
    ]:
        with pytest.raises(InputError, match=message):
            run_experiments(folder, tmp_path / "other", **options)
    assert not (tmp_path / "other").exists()
