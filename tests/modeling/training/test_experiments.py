import csv
import io
import json
from itertools import pairwise
from statistics import fmean, stdev

import pytest

from curation.core.formats.paper_tables import Table
from curation.core.release import open_release
from groupcap_common.errors import InputError
from modeling.core.data.corpus import open_corpus
from modeling.core.experiments import run_experiments
from modeling.core.experiments.plan import plan_rounds
from modeling.core.metrics import cider
from tests.modeling.training import toy

SETTINGS = toy.TINY | {"epochs": 2, "learning_rate": 0.02, "warmup_steps": 0, "max_words": 6}


class Cancelled(Exception):
    pass


def read_table(out, name):
    with (out / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


def test_the_comparisons_share_runs_resume_and_report(release, pretrained, tmp_path):
    lines = toy.read_lines(release / "test.jsonl")
    second = [line | {"caption": line["caption"].replace("has", "holds")} for line in lines[:4]]
    machine = lines[5] | {"caption": "Something.", "source": "model"}
    toy.write_lines(release / "test.jsonl", [*lines, *second, machine])
    out, started = tmp_path / "out", []
    options = {
        "models": ["concat", "soft-align", "cascade", "t5"],
        "settings": SETTINGS | pretrained("cascade"),
        "model_settings": {"t5": {"pretrained": str(tmp_path / "absent")}},
        "seeds": 2,
    }

    def progress(stage, done=0, total=0):
        if "Training" in stage and done == 1:
            started.append(stage)
        if len(started) == 3 and done == 5 and "cancelled" not in started:
            started.append("cancelled")
            raise Cancelled

    with pytest.raises(Cancelled):
        run_experiments(release, out, progress=progress, **options)
    results = run_experiments(release, out, progress=progress, **options)
    assert len(started) == len(set(started)) == 1 + 2 * (1 + 3 + 2)

    groups = open_release(release).groups("test")
    table = read_table(out, "videos")
    assert list(table) == ["copy", "soft-align-1", "soft-align-2", "soft-align-6", "human"]
    for key in ("soft-align-1", "soft-align-6"):
        files = [out / "predictions" / f"{key}-seed-{seed}.txt" for seed in (0, 1)]
        scores = [cider(f.read_text().splitlines(), [g.captions for g in groups]) for f in files]
        assert float(table[key]["cider"]) == pytest.approx(fmean(scores))
        assert float(table[key]["cider_sd"]) == pytest.approx(stdev(scores))
        assert float(table[key]["cider_low"]) < fmean(scores) < float(table[key]["cider_high"])
    assert table["soft-align-6"]["inputs"] == "imported features; first 6 videos"
    assert table["soft-align-2"]["cider_p"] == "" and float(table["copy"]["cider_p"]) > 0
    # Three of four words agree, whichever of the two captions is left out.
    assert (table["human"]["groups"], float(table["human"]["rouge_l"])) == ("4", pytest.approx(75))
    assert "does not exist" in read_table(out, "architecture")["t5-2"]["not_run"]

    thirds = read_table(out, "abstractness")["copy"]
    parts = [float(thirds[f"cider_{name}"]) for name in ("low", "middle", "high")]
    assert fmean(parts, weights=[3, 2, 3]) == pytest.approx(float(table["copy"]["cider"]))
    cascade = read_table(out, "cascade")
    assert len(cascade) == 8 and cascade["test0"]["intermediate_captions"].count(" / ") == 1
    assert json.loads((out / "results.json").read_text()) == results
    assert len(list((out / "tables").iterdir())) == 18

    with pytest.raises(InputError, match="epochs was 2 and is now 3"):
        run_experiments(
            release, out, models=["concat"], settings=options["settings"] | {"epochs": 3}
        )
    with pytest.raises(InputError, match="differs in its split"):
        run_experiments(release, out, split="val", **options)


def test_folds_score_each_group_once_by_a_model_that_saw_none_of_its_videos(release):
    lines = toy.read_lines(release / "train.jsonl")
    for line, other in zip(lines[::3], lines[1::3], strict=True):
        line["videos"].append(other["videos"][0])
    toy.write_lines(release / "train.jsonl", lines)
    with open_corpus(release) as corpus:
        rounds = plan_rounds(corpus, "train", 4)
        assert sorted(place for each in rounds for place in each.places) == list(range(24))
        for each in rounds:
            train, val, test = (each.corpus.members(split) for split in ("train", "val", "test"))
            assert train and val and not (train & val or train & test or val & test)
            assert set(each.corpus.single_videos("train")) == train
            assert each.corpus.groups["test"] == [corpus.groups["train"][n] for n in each.places]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 5}, "several splits"),
        ({"folds": 2, "split": "train"}, "at least 3 folds"),
        ({"split": "train"}, "no held-out groups"),
        ({"seeds": 0}, "1 to 100 seeds"),
        ({"models": ["lstm"]}, "no model 'lstm'"),
        ({"settings": {"videos": 3}}, "sets model, seed and videos itself"),
        ({"models": ["t5"], "comparisons": ["videos"]}, "None of these models"),
        ({"models": ["concat"]}, "No model has its inputs"),
    ],
)
def test_an_experiment_that_cannot_run_is_refused_at_once(options, message, release, tmp_path):
    (release / "features.npz").unlink()
    with pytest.raises(InputError, match=message):
        run_experiments(release, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_baseline_alone_gives_a_table(release, tmp_path):
    results = run_experiments(release, tmp_path / "out", models=["copy"])
    (row,) = read_table(tmp_path / "out", "results").values()
    assert len(results["rows"]) == 1 and float(row["cider"]) >= 0

    (release / "video_captions.jsonl").write_text("")
    with pytest.raises(InputError, match="No model has its inputs"):
        run_experiments(release, tmp_path / "bare", models=["copy"])


def test_text_stays_text_in_every_format():
    text = "=1+1 | <b>50% & $5</b>\n\\input{x} _a_"
    table = Table("T", ["A", "B", "C"], [[text, "gone"]], [{"a": text, "b": -1.5}], "Note.")
    assert list(csv.reader(io.StringIO(table.to_csv())))[1] == [f"'{text}", "-1.5"]
    assert r"| =1+1 \| \<b\>50% \& \$5\</b\> \\input{x} \_a\_ | gone |  |" in table.to_markdown()
    latex = table.to_latex()
    assert r"50\% \& \$5" in latex and r"\textbackslash{}input\{x\} \_a\_" in latex
    assert r"& \multicolumn{2}{l}{gone} \\" in latex


def test_the_command_names_rows_that_lack_inputs(groupcap, release, pretrained, tmp_path):
    (release / "features.npz").unlink()
    done = groupcap(
        "experiment", release, "--out", tmp_path / "out", "--seeds", 1, "--epochs", 1,
        "--model", "concat", "--model", "cascade-gold", "--set", "cascade-gold.width=16",
        "--embeddings", pretrained("cascade")["embeddings"],
    )  # fmt: skip
    assert done.stderr.index("Not run: concat needs") < done.stderr.index("Training")
    assert "| Cascade (gold) | one given caption per video; first 2 videos |" in done.stdout
    assert "| not run |" in done.stdout and "Human" not in done.stdout
    record = json.loads((tmp_path / "out/runs/cascade-gold-2-seed-0/run.json").read_text())
    assert (record["config"]["width"], record["config"]["epochs"]) == (16, 1)


@pytest.mark.real_models
def test_consensus_needs_no_captions_of_the_training_videos(release, tmp_path):
    videos = toy.read_lines(release / "video_captions.jsonl")
    toy.write_lines(release / "video_captions.jsonl", [v for v in videos if v["split"] == "test"])
    run_experiments(release, tmp_path / "out", models=["consensus", "t5"])
    table = read_table(tmp_path / "out", "architecture")
    assert float(table["consensus-2"]["cider"]) > float(table["copy"]["cider"])
    assert "none that it reads in train" in table["t5-2"]["not_run"]


def test_chained_groups_get_an_interval_and_short_references_a_note(release, tmp_path):
    lines = toy.read_lines(release / "test.jsonl")
    for line, following in pairwise(lines):
        line["videos"].append(following["videos"][0])
    short = [
        line | {"caption": line["caption"].replace("Someone has a", "a" if n % 3 else "the")}
        for n, line in enumerate(lines)
    ]
    toy.write_lines(release / "test.jsonl", short)
    options = {"comparisons": ["combination"], "models": ["soft-align"], "settings": SETTINGS}
    copy, _ = run_experiments(release, tmp_path / "out", seeds=1, **options)["rows"]
    assert copy["cider_low"] < copy["cider"] < copy["cider_high"] and 0 < copy["cider_p"] <= 1
    assert copy["cider_ceiling"] == pytest.approx(500)
    assert "perfect predictions get only" in (tmp_path / "out" / "report.md").read_text()
