"""From an upload to a trained run on the leaderboard: by the pages alone, then by the API alone."""

from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from playwright.sync_api import expect

from accounts.services import create_api_token
from devkit.inputs import THEMES
from jobs.worker import run_waiting_jobs
from tests.worker_page import write_captions
from tests.world import PASSWORD, write_inputs


def work():
    ended = run_waiting_jobs()
    assert ended
    assert [job.error for job in ended if job.error] == []


def test_by_the_pages(page, owner, tmp_path, with_tiny_models):
    inputs = write_inputs(tmp_path, 18, splits=("train", "val"))

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    def wait_and_work():
        expect(page.locator(".badge.queued").first).to_be_visible()
        work()

    page.goto("/")
    page.get_by_label("name").fill(owner.username)
    page.get_by_label("Password").fill(PASSWORD)
    press("Sign in")
    page.get_by_label("Name of a new collection").fill("mine")
    press("Create collection")
    expect(folder_picker := page.get_by_label("Or a folder of videos")).to_be_visible()
    folder_picker.set_input_files(inputs.videos)
    page.locator("#upload-captions").set_input_files(inputs.captions)
    page.locator("#upload-features").set_input_files(list(Path(inputs.features).iterdir()))
    press("Import")
    wait_and_work()
    press("Build groups", "link")
    page.get_by_label("Videos in a group").fill("3")
    press("Build")
    wait_and_work()

    press("Annotation", "link")
    press("New campaign", "link")
    press("Open the campaign")
    invitation = page.get_by_role("link", name="Write captions yourself").get_attribute("href")
    themes = cycle(THEMES)
    assert len(write_captions(page.context.new_page(), invitation, lambda _: next(themes))) == 6

    # The tiny model's verdicts are random, so the reviewer has the last word.
    press("Quality", "link")
    press("Score and filter")
    wait_and_work()
    press("Review", "link")
    for _ in range(6):
        page.wait_for_load_state()
        expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
        with page.expect_navigation():
            page.keyboard.press("a")

    press("Release", "link")
    press("New release", "link")
    press("Make the release")
    wait_and_work()

    press("Models", "link")
    press("Start a run", "link")
    page.get_by_label("Model", exact=True).select_option("soft-align")
    page.get_by_label("Epochs", exact=True).fill("2")
    press("Start the run")
    wait_and_work()
    press("Models", "link")
    expect(page.locator("tbody tr", has_text="oft").first).to_contain_text("0")
    press("Overview", "link")
    expect(page.locator(".funnel")).to_contain_text(
        "Videos 18 Groups 6 Captioned 6 Passed 6 Accepted 6 Released 6", use_inner_text=True
    )


def test_by_the_api(live_server, owner, tmp_path, with_tiny_models):
    inputs = write_inputs(tmp_path, 18, splits=("train", "val"))
    _, secret = create_api_token(owner, "script")
    session = httpx2.Client(base_url=live_server.url, trust_env=False, timeout=60)

    def call(method, address, token=secret, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = session.request(method, address, headers=headers, **options)
        assert response.is_success, response.text
        return response.json()

    def run(route, **options):
        job = call("POST", here + route, **options)
        work()
        return call("GET", f"{here}jobs/{job['id']}/")["result"]

    made = call("POST", "/api/v1/collections/", json={"name": "mine"})
    here = f"/api/v1/collections/{made['id']}/"
    files = [
        (kind, (file.name, file.read_bytes()))
        for kind, paths in {
            "videos": Path(inputs.videos).iterdir(),
            "features": Path(inputs.features).iterdir(),
            "captions": [Path(inputs.captions)],
        }.items()
        for file in paths
    ]
    assert run("imports/", files=files)["videos"] == 18
    assert run("groupings/", json={"size": 3})["by_split"] == {"train": 3, "val": 3}

    invitation = urlsplit(call("POST", f"{here}campaigns/", json={})["invitation_url"]).path
    desk = call("POST", invitation, token=None, json={})["address"]
    call("POST", f"{desk}consent/", token=None, json={"version": 1})
    turn, themes = call("POST", f"{desk}turn/", token=None, json={}), cycle(THEMES)
    while turn["status"] == "working":
        answer = {"assignment": turn["assignment"], "outcome": "caption", "text": next(themes)}
        turn = call("POST", f"{desk}answer/", token=None, json=answer)

    assert run("filter/", json={})["newly_scored"] == 6
    run("review/bulk/", json={"action": "accept", "count": 6})
    release = run("releases/", json={"features": True, "accepted_only": True})["release"]
    wish = {"release": release, "model": "soft-align", "settings": {"epochs": 2}}
    started = call("POST", f"{here}runs/", json=wish)
    work()
    assert call("GET", f"{here}runs/{started['id']}/")["state"] == "succeeded"
    [row] = call("GET", f"{here}leaderboard/")["results"]
    assert row["scores"]["rouge_l"] >= 0
    session.close()
