"""What a report counts, and what it leaves out. Nothing is drawn here."""

import json
import tarfile
from dataclasses import asdict, fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.core.chat.clip_files import clips_in_folder
from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, open_release
from curation.core.release.certificate import Certificate
from curation.core.release.stats import release_stats
from curation.core.report import ReportOptions, build_report
from curation.core.report.histograms import histogram
from devkit.clips import write_clip
from devkit.inputs import write_lines
from groupcap_common.errors import InputError
from tests.compatibility.stored import ARCHIVES
from tests.curation.report.reading import figure, left_out, table


def test_sizes_are_those_of_the_stats_command(release):
    opened = release()
    report = build_report(opened)
    assert report.stats == release_stats(opened)
    assert table(report, "sizes") == {
        "Groups": [2, 1, 1, 4],
        "Videos": [5, 2, 2, 9],
        "Unique videos": [5, 2, 2, 9],
        "Videos per group": [2.5, 2, 2, 2.25],
        "Captions": [3, 1, 2, 6],
        "Unique captions": [3, 1, 2, 5],
        "Captions also in train": [None, 1, 0, None],
        "Vocabulary": [12, 3, 9, 20],
        "Words per caption": [4.3333, 3, 5, 4.3333],
    }
    [scores] = [one.table.records for one in report.tables if one.name == "scores"]
    means = {(row["Score"], row["Split"].lower()): row["Mean"] for row in scores}
    for split, stats in report.stats.items():
        assert means["Abstractness", split] == stats["mean_abstractness"]
        assert means["TER score", split] == stats["mean_ter_score"]


def test_verbs_and_nouns_are_counted_by_caption_in_their_base_form(report):
    made = report()
    assert table(made, "verbs") == {verb: [2, 33.3333] for verb in ("cut", "juggle", "run")}
    nouns = {noun: count for noun, (count, _) in table(made, "nouns").items()}
    assert nouns == {"dog": 2, "man": 2, "onion": 2, "quokka": 2, "day": 1}


def test_durations_say_where_they_come_from(report, line):
    made = report(splits={"train": [line("a dog", ["a", "b", "G9zN5TTuGO4_000179_000189", "c"])]})
    assert table(made, "durations")["Train"] == [3, 5.5, 3.9686, 2.5, 4, 10]
    note = figure(made, "durations").note
    assert "file (1); from the stated times (1); from the id (1)" in note
    assert "unknown length are not counted (1)" in note


def test_the_funnel_and_the_workers(report):
    steps = {"groups": 9, "captioned_groups": 5, "left_out": {"filter: vague": 4}}
    facts = ReleaseFacts(
        "Pets",
        funnel=dict.fromkeys(("test", "train"), steps | {"dropped_videos": 1}),
        captions_per_worker=[3, 2, 1],
        seconds_per_caption=12.5,
    )
    made = report(facts=facts)
    assert [counts[0] for counts in table(made, "funnel").values()] == [9, 5, 7, 4, 3, 2, 1]
    assert table(made, "funnel")["Captions collected"] == [7, 6, 13]
    assert [value for (value,) in table(made, "workers").values()] == [6, 3, 2, 3, 50, 12.5]


def test_a_certificate_and_an_earlier_manifests_reasons_get_tables(release):
    opened = release(facts=ReleaseFacts("Pets", dropped={"rare phrases": 12}))
    finding = {"share": 0.75, "low": 0.5, "high": 0.9, "alpha": None, "votes": 24, "pairs": 8}
    others = dict.fromkeys((each.name for each in fields(Certificate)), 3)
    opened.manifest["facts"]["certificate"] = asdict(Certificate(**others | finding))
    made = build_report(opened)
    values = [value for (value,) in table(made, "verification").values()]
    assert values == [8, 24, 3, 75, 50, 90, None]
    assert table(made, "left-out") == {"Rare phrases": [12]}


@pytest.mark.parametrize("in_release", [True, False])
def test_withheld_captions_change_nothing(release, splits, line, in_release):
    def report_with(name, test):
        steps = {"groups": 1, "captioned_groups": 1, "left_out": {}, "dropped_videos": len(test)}
        facts = ReleaseFacts("Pets")
        if not in_release:
            facts.funnel, facts.captions_per_worker = {"test": steps}, [4, len(test)]
        opened = release(
            name, splits=splits | {"test": test}, facts=facts, withhold_test=in_release
        )
        return build_report(opened, ReportOptions(samples=9), withhold_test=not in_release)

    report = report_with("one", splits["test"])
    assert report == report_with("other", [line("a dog runs", "hi", 0.1, 1, group_id="g1")])
    assert "quokka" not in repr(report) and "9137" not in repr(report)
    [sizes] = [one.table for one in report.tables if one.name == "sizes"]
    assert ["Captions", "3", "1", "withheld", "4"] in sizes.rows
    assert table(report, "sizes")["Groups"] == [2, 1, 1, 4]
    with pytest.raises(InputError, match="caption is withheld"):
        options = ReportOptions(groups="test:1")
        build_report(release(withhold_test=in_release), options, withhold_test=True)


def test_a_sample_quotes_no_clip_whose_caption_holds_a_mined_answer(release, line):
    mined = {"source": "mined", "references": [{"video_id": "r"}]}
    splits = {
        "train": [line("heat oil", "ab", **mined)],
        "test": [line("dice quokka", "ac", **mined)],
    }
    videos = [VideoRecord("a", ["heat oil and dice quokka"]), VideoRecord("b", ["heat the oil"])]
    report = build_report(release(splits=splits, videos=videos), withhold_test=True)
    assert "quokka" not in repr(report) and "heat the oil" in repr(report)
    assert (list(table(report, "verbs")), list(table(report, "nouns"))) == (["heat"], ["oil"])
    assert table(report, "sizes")["Reference videos"] == [1, 1, 2]
    assert "crowdworker's" in left_out(report)["The workers"]


@pytest.mark.parametrize(
    ("language", "captions", "name", "top", "vocabulary"),
    [
        ("zh", ["一个人在跑步。", "两个人"], "characters", "个", 7),
        ("", ["一个人在跑步。", "两个人"], "characters", "个", 7),
        ("de", ["Ein Hund läuft.", "„ein Bär“"], "words", "ein", 4),
        ("hi", ["आदमी दौड़ता है।", "आदमी है"], "words", "आदमी", 3),
    ],
)
def test_other_languages_get_their_words(report, line, language, captions, name, top, vocabulary):
    lines = [line(caption, "ab") for caption in captions]
    made = report(splits={"train": lines}, facts=ReleaseFacts("Pets", language=language))
    assert next(iter(table(made, name).items())) == (top, [2, 100])
    assert table(made, "sizes")["Vocabulary"] == [vocabulary]
    assert "only in English" in left_out(made)["The commonest verbs and nouns"]


def test_published_and_rescored_values_are_kept_apart(report, line):
    lines = [line("a dog", "ab", n / 10, n, groupcap_abstractness=n / 5) for n in (1, 2)]
    made = report(splits={"train": lines})
    means = {name: row[2] for name, row in table(made, "scores").items()}
    assert means == {"Abstractness": 0.15, "TER score": 1.5, "Abstractness, rescored": 0.3}
    assert "mixed" not in figure(made, "abstractness").note
    mixed = report(name="mixed", splits={"train": [*lines, line("a", "cd", 0.9, source="crowd")]})
    assert "two scorers are mixed" in figure(mixed, "abstractness").note


@given(
    st.lists(st.integers(0, 10**6), min_size=2)
    | st.lists(st.floats(0, 2.0**15, width=16), min_size=2)
)
def test_a_histogram_counts_each_value_once_in_its_bin(values):
    made = histogram("x", "X", "", {"train": values}, "X", "things")
    if len(set(values)) == 1:
        assert "for all things" in made.why
        return
    assert len(made.records) <= 90
    edges = [row["from"] for row in made.records] + [np.inf]
    assert [row["train"] for row in made.records] == list(np.histogram(values, edges)[0])
    assert sum(made.chart.series["train"]) == len(values)


def test_one_far_value_does_not_squeeze_the_histogram():
    made = histogram("x", "X", "", {"train": [*range(1, 21)] * 20 + [5000]}, "X", "things")
    assert made.chart.edges[-1] == 21 and "(1, up to 5000)" in made.note


def test_samples_are_drawn_by_seed_or_named(release):
    opened = release()

    def keys(**options):
        made = build_report(opened, ReportOptions(**options))
        return [f"{one.split} {one.key}" for one in made.samples]

    assert {keys(samples=1, seed=seed)[0] for seed in range(8)} == {"train g1", "train g2"}
    assert keys(groups="g2, val:1") == ["train g2", "val g1"] and keys(samples=0) == []
    for name, message in (("g1", "train:1 or val:1 or test:1"), ("g9", "has no group 'g9'")):
        with pytest.raises(InputError, match=message):
            keys(groups=name)


@pytest.mark.parametrize("key", ["verdict", "groupcap_verdict"])
@pytest.mark.parametrize("verdict", ["unjudged", "dropped", "unscored", "passed", "accepted"])
def test_a_sample_that_did_not_pass_is_marked(release, line, tmp_path, key, verdict):
    opened = release(splits={"train": [line("a dog swims", "cd", **{key: verdict})]})
    (tmp_path / "clips").mkdir()
    for name in "cd":
        write_clip(tmp_path / "clips" / f"{name}.mp4")
    made = build_report(opened, ReportOptions(frames=1), clips=clips_in_folder(tmp_path / "clips"))
    listed, figure = made.sections["Sample groups"]
    marked = verdict not in ("passed", "accepted")
    shown = f"a dog swims [{verdict}]" if marked else "a dog swims"
    assert (listed.table.rows[0][0], figure.chart.caption) == (f"1. {shown}", shown)
    assert ("filter" in listed.table.note, "filter" in figure.note) == (marked, marked)
    assert listed.table.records[0]["verdict"] == verdict


def test_a_bare_folder_says_what_it_lacks(tmp_path, line):
    write_lines(tmp_path / "val.jsonl", [line("a dog runs", "ab"), line("cats sleep", "cde")])
    write_lines(tmp_path / "test.jsonl", [{"videos": ["x", "y"]}])
    report = build_report(open_release(tmp_path))
    assert table(report, "sizes")["Captions"] == [2, None, 2]
    lacking = {"Durations", "The workers", "The funnel", "Abstractness", "TER score", "Fit"}
    assert lacking <= left_out(report).keys()


def test_a_changed_release_is_refused(release):
    opened = release()
    (opened.path / "val.jsonl").write_text('{"caption": "a cat", "videos": ["f", "g"]}\n')
    with pytest.raises(InputError, match="is not as it was released"):
        build_report(opened)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_release_of_an_earlier_version(archive, tmp_path):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    report = build_report(open_release(tmp_path / "release"))
    manifest = json.loads((tmp_path / "release" / "manifest.json").read_text())
    groups = manifest["sizes"]["train"]["groups"]
    assert table(report, "sizes")["Groups"][0] == groups
    if manifest["facts"].get("funnel"):
        assert table(report, "funnel")["Groups released"][0] == groups
    else:
        assert "A new export" in left_out(report)["The funnel"]


def test_abstracts_has_the_papers_sizes(data):
    sizes = table(build_report(open_release(data / "abstracts")), "sizes")
    assert sizes["Groups"][:2] == [10_983, 830]
    assert sizes["Videos"][:2] == [38_514, 2_452]
    # The paper gives 16,732 for train, but its released file has 16,734 distinct ids.
    assert sizes["Unique videos"][:2] == [16_734, 1_475]
