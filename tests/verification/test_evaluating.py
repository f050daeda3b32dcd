"""The leaderboard's human column."""

import csv
import io
import json

import pytest
from django.urls import reverse

from curation.services.verification.samples import start_study
from curation.services.verification.studies import pairs_of
from groupcap_common.errors import UserError
from modeling.core.human_options import EvaluateOptions
from modeling.services.runs.human import plan_evaluation
from modeling.services.runs.leaderboard import leaderboard
from modeling.services.runs.lifecycle import delete_run
from tests.modeling.runs.lab import uploaded
from tests.verification.studies import vote


def evaluating(release, **options):
    return start_study(plan_evaluation(release, EvaluateOptions(**options)), None)


def by_the_animal(pair, voter):
    return "yes" if "animal" in pair.item.text else "no"


@pytest.fixture
def runs(release):
    said = {
        "half": ["A car drives.", "an animal eats"],
        "right": ["An animal smiles.", "An animal eats."],
        "mute": ["An animal smiles!", "..."],
    }
    return {name: uploaded(release, captions, name) for name, captions in said.items()}


def test_runs_share_one_blind_sample_and_are_ranked_by_it(release, runs, api, client, owner):
    assert api("get", f"releases/{release.pk}/evaluate/").json()["votes"] == 3 * 12
    api("post", f"releases/{release.pk}/evaluate/", {}, format="json")
    study = release.studies.get()
    assert sorted(study.items.values_list("text", "caption")) == [
        (text, None) for text in ("a car drives", "an animal eats", "an animal smiles")
    ]
    assert all(item.group for item in study.items.all()) and not leaderboard(release).human
    vote(study, by_the_animal)

    rows = api("get", "leaderboard/", {"sort": "human"}).json()["results"]
    assert [row["human"]["score"] for row in rows] == [100, 50, 50] and rows[0]["name"] == "right"
    assert rows[0]["human"]["interval"] == pytest.approx([63.06, 100], abs=0.01)
    table = api("get", "leaderboard/csv/", {"sort": "-human"}).content.decode()
    last = list(csv.DictReader(io.StringIO(table)))[-1]
    assert (last["human"], last["human_pairs"], last["human_undecided"]) == ("100.0", "8", "0")
    client.force_login(owner)
    page = client.get(reverse("training", args=[release.collection_id])).content.decode()
    assert ">Human</a>" in page and "63.1" in page
    delete_run(runs["right"])
    page = client.get(reverse("study", args=[release.collection_id, study.pk])).content.decode()
    assert page.count("50.0%") == 2 and len(leaderboard(release).human) == 2


def test_a_later_run_is_judged_on_the_same_videos(release, runs, command):
    first = evaluating(release, pairs=5)
    vote(first, by_the_animal)
    with pytest.raises(UserError, match="in a study already"):
        evaluating(release)
    late = uploaded(release, ["an animal", "an animal too"], "late")
    number = json.loads(command("verify", "evaluate", "things", "--pairs", 5, "--json").out)[
        "study"
    ]
    second = release.studies.get(pk=number)
    videos = [set(pairs_of(study).values_list("video", flat=True)) for study in (first, second)]
    assert videos[0] == videos[1] and pairs_of(second).count() == 5
    assert leaderboard(release, sort="human").results[-1].run == late

    vote(second, voters=["W-1"])
    board = leaderboard(release)
    assert board.human[late.pk].interval == (0, 100) and "still wait" in " ".join(board.notes)


def test_a_study_that_has_just_begun_does_not_replace_a_finished_one(release, runs):
    first = evaluating(release)
    vote(first, by_the_animal)
    vote(evaluating(release, runs=[runs["right"].pk], seed=1), voters=["W-1"])
    assert leaderboard(release).human[runs["right"].pk].study == first.pk
    with pytest.raises(UserError, match="has no captions for val"):
        evaluating(release, runs=[runs["right"].pk], split="val")
