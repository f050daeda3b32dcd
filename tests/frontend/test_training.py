import copy
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from accounts.models import Role
from curation.models import VideoCaption
from jobs.worker import run_waiting_jobs
from modeling.models import Run
from modeling.services.runs import lifecycle
from modeling.services.runs.files import Checkpoints, load_json, store_json
from tests.modeling.runs.lab import TRUTH, finish, stored_release, uploaded
from tests.modeling.training import toy
from tests.modeling.training.conftest import one_thread  # noqa: F401
from tests.world import make_user


@pytest.fixture
def release(tmp_path, owner):
    return stored_release(toy.write_release(tmp_path / "release"), owner)


def test_from_the_form_to_a_blind_tally(page, sign_in, release, owner, monkeypatch):
    sign_in(owner)
    page.goto(f"/collections/{release.collection_id}/training/")
    page.get_by_role("link", name="Start a run").click()
    page.get_by_label("Model", exact=True).select_option("consensus")
    expect(page.get_by_label("Epochs", exact=True)).to_be_hidden()
    page.get_by_label("Model", exact=True).select_option("soft-align")
    page.get_by_label("Preset").select_option("paper")
    expect(page.get_by_label("Epochs", exact=True)).to_have_attribute("placeholder", "500")
    page.get_by_label("Preset").select_option("small")
    page.get_by_label("Epochs", exact=True).fill("2")
    page.get_by_text("Further settings").click()
    page.get_by_label("width").fill("30")
    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("alert")).to_contain_text("multiple of heads")
    page.get_by_label("width").fill("16")
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("The curves appear")).to_be_visible()

    save = Checkpoints.save

    def watch(checkpoints, **fields):
        save(checkpoints, **fields)
        if len(Run.objects.get().curves) == 1:
            expect(page.locator(".curve")).to_contain_text("1 epoch.")

    monkeypatch.setattr(Checkpoints, "save", watch)
    assert [job.error for job in run_waiting_jobs()] == [""]
    expect(page.locator(".answered")).to_have_count(8)
    expect(page.get_by_role("link", name="Download the model")).to_be_visible()

    page.get_by_role("link", name="Leaderboard").click()
    page.get_by_role("link", name="Upload predictions").click()
    for lines in (TRUTH[:3], [f"<b>zebra</b> {text}" for text in TRUTH]):
        file = {"name": "mine.txt", "mimeType": "text/plain", "buffer": "\n".join(lines).encode()}
        page.get_by_label("Predictions").set_input_files(file)
        page.get_by_role("button", name="Upload and score").click()
        if len(lines) == 3:
            expect(page.get_by_role("alert")).to_contain_text("3 predictions, for 8 groups")
    expect(page.get_by_role("heading", name="mine")).to_be_visible()
    page.get_by_role("link", name="Leaderboard").click()
    runs = page.locator(".board tbody tr:not(.baseline)")
    expect(runs).to_have_count(1)
    expect(page.locator(".board .baseline")).to_contain_text("Copy a caption")
    run_waiting_jobs()
    expect(runs.first).to_contain_text("mine")
    page.get_by_role("link", name="CIDEr").click()
    expect(runs.first).to_contain_text("soft alignment")
    page.get_by_role("link", name="By group size").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download LaTeX").click()
    assert download.value.suggested_filename == "size-v1-test.tex"
    page.get_by_role("link", name="Scores", exact=True).click()

    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare blind").click()
    for judged in range(3):
        expect(page.get_by_text(f"{judged} of 8 judged")).to_be_visible()
        page.wait_for_load_state()
        on_the_left = "zebra" in page.locator("[value=left]").inner_text()
        page.keyboard.press("1" if on_the_left else "2")
    expect(page.get_by_text("3 of 8 judged")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.get_by_text("2 of 8 judged")).to_be_visible()
    page.get_by_role("link", name="see the tally").click()
    expect(page.locator("#tally tr", has_text="mine").locator("td")).to_have_text(["2", "2"])
    expect(page.locator("#tally")).to_contain_text("p = 0.500")
    expect(page.locator(".answered").first).to_contain_text("<b>zebra</b>")


def test_pages_by_role_and_their_queries(client, release, owner):
    base = f"/collections/{release.collection_id}/training/"
    good, poor = uploaded(release, TRUTH, "Goodall"), uploaded(release, ["a"] * 8, "Poorly")
    pair = f"{base}runs/{good.pk}/compare/{poor.pk}/"
    client.force_login(owner)

    def blind_page(address):
        """Less the captions, the form's token and the way back to the tally."""
        return re.sub(r'<span>.*?</span>|value="\w{64}"|/runs/\d+/compare/\d+/', "", address.text)

    shown = client.get(f"{pair}blind/")
    assert "Goodall" not in shown.text and "Poorly" not in shown.text
    turned = client.get(f"{base}runs/{poor.pk}/compare/{good.pk}/blind/")
    assert blind_page(shown) == blind_page(turned)
    assert shown.context["group"]["left"] == turned.context["group"]["left"]

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert "CocoA is a correlation" in client.get(base).text
        return len(captured)

    before = queries()
    uploaded(release, TRUTH, "third")
    assert queries() == before
    for odd in ("?release=x", f"?release={10**30}", "?release=0", "compare/?run=1&run=%00"):
        assert client.get(base + odd).status_code == 404
    assert "Tick exactly two" in client.get(f"{base}compare/?run={good.pk}", follow=True).text

    client.force_login(make_user("viewer", release.collection, Role.VIEWER))
    for address in (base, f"{base}runs/{good.pk}/", pair, f"{base}leaderboard.csv"):
        text = client.get(address).text
        assert "Goodall" in text and not re.search("Start a run|Delete|[a-z] blind<", text)
    for address in (f"{base}new/", f"{base}upload/", f"{pair}blind/"):
        assert client.get(address).status_code == 403
    assert client.post(f"{base}runs/{good.pk}/delete/").status_code == 403


def test_the_copy_baseline_is_not_called_model_written(client, release, owner):
    baseline = finish(lifecycle.start_run(release, "copy", owner))
    client.force_login(owner)
    base = f"/collections/{release.collection_id}/"
    text = client.get(f"{base}training/runs/{baseline.pk}/").text
    assert "Copied from a video" in text and "Model-written" not in text
    assert "source" not in client.get(f"/api/v1{base}runs/{baseline.pk}/coco/").json()[0]


def test_without_clips_a_blind_comparison_shows_the_videos_captions(page, sign_in, release, owner):
    good, poor = uploaded(release, TRUTH, "good"), uploaded(release, ["a"] * 8, "poor")
    sign_in(owner)
    address = f"/collections/{release.collection_id}/training/runs/{good.pk}/compare/{poor.pk}/"
    page.goto(f"{address}blind/")
    thing = re.search("someone has a (\\w+)", page.locator(".sides").inner_text())[1]
    expect(page.locator(".own-captions").first).to_contain_text(f"a {thing}.")

    VideoCaption.objects.filter(video__video_id__startswith="test0-").delete()
    page.reload()
    expect(page.get_by_text("0 of 7 judged")).to_be_visible()
    expect(page.get_by_text("1 group is left out")).to_be_visible()
    VideoCaption.objects.all().delete()
    page.reload()
    expect(page.get_by_role("heading", name="Nothing to judge")).to_be_visible()
    expect(page.get_by_text("neither a clip nor a caption")).to_be_visible()


def test_overlapping_groups_get_intervals_and_short_references_a_ceiling(client, tmp_path, owner):
    release, (good, poor) = chained_runs(tmp_path, owner)
    client.force_login(owner)
    base = f"/collections/{release.collection_id}/"
    pair = f"runs/{good.pk}/compare/{poor.pk}/"
    for address in ("", f"runs/{good.pk}/", pair):
        text = client.get(f"{base}training/{address}").text
        assert "at most 500.0" in text and re.search(r'class="interval">[\d.]+ to', text)
        assert "perfect predictions get only BLEU-3" in text
    found = client.get(f"/api/v1{base}{pair}").json()
    assert found["first"]["ceilings"]["cider"] == pytest.approx(500)
    assert found["paired_test"]["cider"]["p_value"] < 0.05
    assert "cider_ceiling" in client.get(f"{base}training/leaderboard.csv").text


def test_results_of_format_1_open_and_are_compared_on_their_videos(client, tmp_path, owner):
    release, (good, poor) = chained_runs(tmp_path, owner)
    client.force_login(owner)
    base = f"/collections/{release.collection_id}/"
    pair = f"runs/{good.pk}/compare/{poor.pk}/"
    expected = client.get(f"/api/v1{base}{pair}").json()["paired_test"]

    result = good.results.get()
    stored = copy.deepcopy(load_json(result.evaluation_file)) | {"format_version": 1}
    stored["per_group"]["set"] = [0] * len(stored.pop("videos"))
    del stored["ceilings"]
    result.evaluation_file = store_json(good, "old.json", stored)
    result.intervals, result.ceilings = dict.fromkeys(result.scores), {}
    result.signature = result.signature.replace("intervals:overlap,samples", "bootstrap")
    result.save()
    for address in ("", f"runs/{good.pk}/", pair):
        assert "An earlier version" in client.get(f"{base}training/{address}").text
    assert client.get(f"/api/v1{base}{pair}").json()["paired_test"] == expected


def chained_runs(tmp_path, owner):
    """Two uploads on groups that each share a video with the next, and have two-word captions."""
    (folder := tmp_path / "chain").mkdir()
    phrases = [f"{verb} {thing}" for verb in toy.VERBS for thing in toy.THINGS] * 2
    lines = [
        {"caption": phrase, "videos": [{"video_id": f"v{n}"}, {"video_id": f"v{n + 1}"}]}
        for n, phrase in enumerate(phrases)
    ]
    toy.write_lines(folder / "test.jsonl", lines)
    release = stored_release(folder, owner, features=False)
    guesses = [phrases[:right] + ["holds kite"] * (24 - right) for right in (20, 3)]
    return release, [uploaded(release, each, f"run {n}") for n, each in enumerate(guesses)]
