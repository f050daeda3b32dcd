"""Answers that hardly differ from group to group are pointed out wherever they are scored."""

import csv
import io
import json

import pytest
from django.urls import reverse

from modeling.core.captioners.registry import CAPTIONERS, BaseCaptioner
from modeling.core.metrics.collapse import find_collapse
from modeling.services.runs.leaderboard import leaderboard
from tests.modeling.runs.lab import stored_release, uploaded
from tests.modeling.training import toy

VARIED = [f"sentence number {n}" for n in range(100)]
SIZES = (("train", 4), ("val", 4), ("test", 24))
SAID = "The answers have collapsed: all 24 are the same sentence"


@pytest.mark.parametrize(
    ("answers", "references", "expected"),
    [
        (["A dog.", "a dog"] * 15 + VARIED[:70], VARIED, (100, 71, 30)),
        (VARIED[:10] * 10, VARIED, (100, 10, 10)),
        (VARIED[:10] * 10, [], (100, 10, 10)),
        (["a dog"] * 24 + VARIED[:76], VARIED, None),
        (VARIED[:3] * 30, VARIED[:3] * 30, None),
        (["a dog"] * 19, VARIED[:19], None),
        ([""] * 60 + VARIED[:40], VARIED, None),
    ],
)
def test_what_counts_as_collapsed(answers, references, expected):
    found = find_collapse(answers, [[text] for text in references])
    assert (found and (found["answers"], found["distinct"], found["commonest"])) == expected


@pytest.fixture
def release(tmp_path, owner):
    return stored_release(toy.write_release(tmp_path / "release", SIZES), owner)


def test_pages_and_the_api_say_so(release, api, client, owner):
    flat = uploaded(release, ["someone has a thing"] * 24, "Flat")
    sound = uploaded(release, [f"someone has a {thing}" for thing in toy.THINGS * 6], "Sound")
    client.force_login(owner)

    def page(name, *numbers):
        return client.get(reverse(name, args=[release.collection_id, *numbers])).text

    assert SAID in page("run", flat.pk) and SAID not in page("run", sound.pk)
    assert page("training").count(">Collapsed<") == 1
    assert f"Flat #{flat.pk}: {SAID}" in page("compare", flat.pk, sound.pk)
    [result] = api("get", f"runs/{flat.pk}/").json()["results"]
    assert result["coverage"]["collapsed"] == {"answers": 24, "distinct": 1, "commonest": 24}
    rows = csv.DictReader(io.StringIO(leaderboard(release, "test").to_csv()))
    assert {row["name"]: row["collapsed"] for row in rows} == {"Flat": "True", "Sound": "False"}


def test_commands_and_tables_say_so(command, tmp_path, monkeypatch):
    class Flat(BaseCaptioner):
        name, title, description = "flat", "Flat", ""

        def load(self, settings, context):
            return lambda groups: ["someone has a thing"] * len(groups)

    monkeypatch.setattr(CAPTIONERS, "_entries", {**CAPTIONERS, "flat": Flat()})
    folder, out = toy.write_release(tmp_path / "release", SIZES), tmp_path / "out"
    groups, own = folder / "test.jsonl", folder / "video_captions.jsonl"
    done = command("caption", groups, "--captions", own, "--model", "flat")
    assert SAID in done.err
    (tmp_path / "ours.txt").write_text(done.out)
    assert SAID in command("evaluate", tmp_path / "ours.txt", "--references", groups).err

    report = command("experiment", folder, "--model", "flat", "--out", out).out
    assert "| Flat (collapsed) |" in report and SAID in report
    assert "Flat (collapsed)" in (out / "tables" / "architecture.tex").read_text()
    rows = json.loads((out / "results.json").read_text())["rows"]
    assert [row["system"] for row in rows if row["collapsed_seeds"]] == ["flat"]
