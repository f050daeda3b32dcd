"""Panels that follow a job."""

import re

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.urls import reverse
from playwright.sync_api import expect

from curation.services.collections.setup import create_collection
from curation.services.review import reviewing
from jobs.models import Job
from tests.conftest import ROOT
from tests.frontend.test_job_pages import add_job
from tests.frontend.test_review import three_captions


@pytest.fixture
def lab(owner, sign_in):
    sign_in(owner)
    return create_collection("lab", owner)


def shown_as_the_job_ends(client, address):
    """The page, if its job ends just after the page has begun to read the collection's data."""
    ended = []

    def end_the_job(execute, sql, *more):
        result = execute(sql, *more)
        if not ended and '"curation_' in sql:
            ended.append(True)
            Job.objects.update(state="succeeded")
        return result

    with connection.execute_wrapper(end_the_job):
        return client.get(address).text


@pytest.mark.parametrize(
    ("route", "kind"),
    [
        ("collections", "import"),
        ("collection", "encode"),
        ("imports", "import"),
        ("filter", "filter"),
        ("audit", "audit"),
        ("releases", "release"),
        ("missing-clips", "check-clips"),
    ],
)
def test_a_page_asks_again_if_its_job_ended_while_it_was_made(client, tmp_path, owner, route, kind):
    things, *_ = three_captions(tmp_path, owner)
    add_job(things, kind=kind, state="running")
    client.force_login(owner)
    address = reverse(route, args=[] if route == "collections" else [things.pk])
    assert "data-live" in shown_as_the_job_ends(client, address)
    assert "data-live" not in client.get(address).text


def test_review_asks_again_if_an_edit_was_scored_while_the_page_was_made(client, tmp_path, owner):
    things, clear, *_ = three_captions(tmp_path, owner)
    reviewing.edit_caption(clear, "a man cuts an onion", owner, version=0)
    client.force_login(owner)
    address = reverse("review-group", args=[things.pk, clear.group_id])
    assert "data-scoring" in shown_as_the_job_ends(client, address)
    assert "data-scoring" not in client.get(address).text


def test_no_panel_decides_by_itself_that_it_has_nothing_more_to_show():
    templates = list((ROOT / "frontend" / "templates").rglob("*.html"))
    assert templates
    assert not [path for path in templates if re.search(r"%}\s*data-live", path.read_text())]


def test_a_panel_updates_and_the_focus_stays_on_its_control(page, lab):
    add_job(lab, title="First", state="running", stage="Probing")
    page.goto(reverse("jobs", args=[lab.pk]))
    cancel = page.get_by_role("button", name="Cancel First")
    page.keyboard.press("Tab")
    cancel.focus()
    Job.objects.update(stage="Copying")
    add_job(lab, title="Second")
    expect(page.get_by_text("Copying")).to_be_visible()
    expect(page.get_by_role("button", name="Cancel Second")).to_be_visible()
    expect(cancel).to_be_focused()

    Job.objects.update(state="cancelled")
    expect(page.get_by_role("button", name="Retry First")).not_to_be_focused()


def test_an_update_keeps_what_was_typed(page, sign_in, tmp_path, owner):
    things, *_ = three_captions(tmp_path, owner)
    add_job(things, kind="filter", state="running", stage="Scoring")
    sign_in(owner)
    page.goto(reverse("filter", args=[things.pk]))
    page.locator("[name=min_ter]").fill("3")
    page.locator("[name=min_specificity]").press_sequentially("0.")
    Job.objects.update(state="succeeded")
    expect(page.locator(".job")).to_have_count(0)
    page.keyboard.type("5")
    expect(page.locator("[name=min_ter]")).to_have_value("3")
    expect(page.locator("[name=min_specificity]")).to_have_value("0.5")
    expect(page.locator("[data-live]")).to_have_count(0)


def test_a_panel_says_when_the_session_has_lapsed(page, lab):
    page.goto(reverse("jobs", args=[lab.pk]))
    Session.objects.all().delete()
    expect(page.get_by_role("alert")).to_contain_text("signed out")
