import json
import re

import pytest

from curation.core.release import verify_release
from tests.tutorial import Reader


def wording(line):
    """A line without what may differ between runs: links, clips, numbers and spacing."""
    return " ".join(re.sub(r"http\S+|\b[a-z]+-\d\b|-?\d+(\.\d+)?|─+", "#", line).split())


@pytest.mark.real_models
def test_the_tutorial_leads_to_a_verified_release_and_a_baseline(tmp_path, browser):
    with Reader(tmp_path, browser).serving() as reader:
        for command, shown, printed in reader.follow():
            promised = set(map(wording, shown.splitlines())) - {"..."}
            assert promised <= set(map(wording, printed.splitlines())), f"{command}\n{printed}"

    release = tmp_path / "release"
    assert verify_release(release) == []
    assert "People found 100.0%" in (release / "README.md").read_text()
    lines = [json.loads(line) for line in (release / "val.jsonl").read_text().splitlines()]
    assert sum(line["source"] == "crowd" for line in lines) == 4
    themes = [{video["video_id"].partition("-")[0] for video in line["videos"]} for line in lines]
    predictions = (tmp_path / "predictions.txt").read_text().lower().splitlines()
    for [theme], prediction in zip(themes, predictions, strict=True):
        assert theme in prediction
    assert (tmp_path / "report" / "report.html").is_file()
