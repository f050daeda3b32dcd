import csv
import json
import shutil
import subprocess
import sys

import pytest

from tests.compatibility.stored import ARCHIVES
from tests.conftest import ROOT, command_environment


def test_the_archive_of_each_format_is_kept():
    assert {"0.1.0.tar.xz", "version-2.tar.xz"} <= {archive.name for archive in ARCHIVES}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_workspace_a_release_and_a_run_open_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.compatibility.stored", tmp_path],
        cwd=ROOT,
        env=command_environment(tmp_path / "workspace"),
    )
    expected = json.loads((tmp_path / "contents.json").read_text())
    assert all(expected.values())
    assert json.loads(printed) == expected


def test_an_upgraded_workspace_keeps_its_verdicts_and_goes_on_withholding(groupcap, tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path, filter="data")
    (tmp_path / "workspace").rename(tmp_path / "home")
    [answers] = (tmp_path / "home").glob("files/releases/*/*-answers")

    def lines(path):
        return [json.loads(line) for line in path.read_text().splitlines()]

    def export(name, *options):
        # With no model to be had, scoring anything again would fail.
        offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-models")}
        groupcap("export", "things", "--out", tmp_path / name, *options, env=offline)
        return {
            line["group_id"]: line.get("caption") for line in lines(tmp_path / name / "test.jsonl")
        }

    withheld = {line["group_id"]: line["caption"] for line in lines(answers / "test.jsonl")}
    assert len(withheld) == 3
    assert export("usual") == dict.fromkeys(withheld)
    assert export("open", "--publish-test") == withheld
    facts = json.loads((tmp_path / "open" / "manifest.json").read_text())["facts"]
    assert facts["filter"]["judge"] == "ter" and "min_specificity" not in facts["filter"]
    assert "fit" not in facts["signatures"]


def test_the_first_versions_results_are_in_the_table(groupcap, tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path, filter="data")
    (tmp_path / "workspace").rename(tmp_path / "home")
    (scores, _), *_ = json.loads((tmp_path / "contents.json").read_text())["results"]
    printed = groupcap("leaderboard", "things", "--format", "csv").stdout
    rows = {row["system"]: row for row in csv.DictReader(printed.splitlines())}
    assert float(rows["set"]["rouge_l"]) == scores["rouge_l"]
