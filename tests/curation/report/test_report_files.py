"""A report's files, as the programs that take them read them."""

import csv
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import click
import pytest
from PIL import Image

from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts
from curation.core.report import write_report
from devkit.clips import write_clip
from groupcap_common.errors import UserError

HOSTILE = r"=1+1 $\frac{$ \input{x} 5% #_^~ <script>a&b</script> [*]--`"
# Of four rare scripts, so that the installed fonts lack at least one.
NO_FONT = "\U00030ede\U00013000\U0001e900\U00016f00"


def run(*command, folder=None):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


class _Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_every_file_is_fit_for_a_paper(release, line, command, tmp_path):
    references = {"references": [{"video_id": "c"}], "source": "crowd"}
    lines = [line(HOSTILE, "ab", 0.2, 1, **references), line(f"a cat {NO_FONT}", "cde", 0.8, 4)]
    steps = {"groups": 3, "captioned_groups": 3, "left_out": {HOSTILE: 1}, "dropped_videos": 0}
    facts = ReleaseFacts(f"{HOSTILE}]\x07ą", funnel={"train": steps}, captions_per_worker=[2, 1])
    videos = [VideoRecord("a", [HOSTILE])]
    opened = release(splits={"train": lines}, facts=facts, videos=videos)
    (tmp_path / "clips").mkdir()
    for seed, name in enumerate("abcde"):
        write_clip(tmp_path / "clips" / f"{name}.mp4", seed=seed)
    out = tmp_path / "report"

    said = command("report", opened.path, "--out", out, "--videos", tmp_path / "clips", "--json")

    index = json.loads(said.out)
    assert index == json.loads((out / "report.json").read_text())
    assert index["stats"] == json.loads(command("stats", opened.path, "--json").out)
    items = [item for section in index["sections"] for item in section["items"]]
    figures = [item for item in items if item["kind"] == "figure"]
    assert {"sample-1", "sample-2", "funnel", "workers", "ter"} <= {one["name"] for one in figures}
    assert any("No installed font" in one["why"] for one in index["left_out"])
    assert any("pdfLaTeX cannot set" in note for note in index["notes"])
    for one in figures:
        with Image.open(out / one["files"]["png"]) as picture:
            assert picture.width == 3.25 * 300

    page = _Tags((out / "report.html").read_text())
    sources = [own["src"] for _, own in page.tags if "src" in own]
    assert len(sources) == len(figures) and all(one.startswith("data:") for one in sources)
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags} and HOSTILE in page.text
    with (out / "tables" / "samples.csv").open(encoding="utf-8") as file:
        assert f"'{HOSTILE}" in {row["caption"] for row in csv.DictReader(file)}

    run("pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "report", folder=out)
    text = run("pdftotext", "-raw", "report.pdf", "-", folder=out)
    assert len(re.findall(r"Figure \d+:", text)) == len(figures)
    assert len(re.findall(r"Table \d+:", text)) == len(items) - len(figures)
    assert "Overfull" not in (out / "report.log").read_text(errors="replace")
    drawn = "".join(run("pdftotext", out / f"figures/sample-{n}.pdf", "-") for n in (1, 2))
    assert HOSTILE in " ".join(drawn.split())
    for one in figures:
        fonts = run("pdffonts", out / one["files"]["pdf"]).splitlines()[2:]
        assert fonts and all(re.search(r"TrueType +\S+ +yes", font) for font in fonts)


def test_the_same_release_gives_the_same_bytes(report, line, tmp_path):
    made = report(splits={"train": [line("a dog runs", "cd")]})
    contents = []
    for folder in (tmp_path / "one", tmp_path / "two"):
        write_report(made, folder)
        contents.append({path.name: path.read_bytes() for path in folder.rglob("*.*")})
    assert contents[0] == contents[1] and "words.pdf" in contents[0]


def test_a_failure_leaves_no_folder(report, tmp_path):
    def interrupt(*progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_report(report(), tmp_path / "out", interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["release"]


def test_bad_input_is_refused_before_any_work(release, command, tmp_path):
    folder, out = release().path, tmp_path / "out"
    (tmp_path / "empty").mkdir()
    for arguments, message in (
        ([folder, "--out", tmp_path], "is not empty"),
        ([folder, "--out", folder / "report"], "inside the release"),
        ([folder, "--out", out, "--frames", 0], "from 1 to 8"),
        ([folder, "--out", out, "--version", 2], "is for a collection"),
        ([folder, "--out", out, "--videos", tmp_path / "empty"], "empty"),
        ([folder / "train.jsonl", "--out", out], "Name the folder"),
        ([tmp_path / "empty", "--out", out], "is not a release"),
        (["nothing", "--out", out], "not a release's folder"),
    ):
        with pytest.raises((UserError, click.UsageError), match=message):
            command("report", *arguments)
    assert not out.exists()
