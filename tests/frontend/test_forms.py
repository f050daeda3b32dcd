"""What holds for every form: a reload, a double click, slow scripts and a lapsed session."""

import re

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from accounts.models import ApiToken, Role, User
from curation.models import Invitation
from curation.services.collections import people
from curation.services.collections.setup import create_collection
from tests.frontend.routes import RULES, every_route
from tests.frontend.site import address_of, make_site
from tests.world import PASSWORD, make_collection, make_user

OWNER = {"username": "owner", "password": PASSWORD}


@pytest.fixture
def lab(owner):
    return create_collection("lab", owner)


def test_a_reload_makes_no_second_token_or_invitation(page, sign_in, lab, owner):
    sign_in(owner)
    page.goto("/account/")
    page.get_by_label("What it is for").fill("laptop")
    page.get_by_role("button", name="Make a token").click()
    expect(page.locator("#secret")).to_contain_text("gc_")
    page.reload()
    assert ApiToken.objects.count() == 1
    expect(page.locator("#secret")).to_have_count(0)

    page.goto(reverse("people", args=[lab.pk]))
    page.get_by_label("Who it is for").fill("Zoë; " + "\U0001f600" * 90)
    page.get_by_role("button", name="Make an invitation link").click()
    expect(page.get_by_role("status")).to_contain_text("Send this link to Zoë")
    page.reload()
    assert Invitation.objects.count() == 1
    expect(page.locator("#invitation-link")).to_have_count(0)


def open_without(page, script, address):
    """Begin to load a page, and return what lets its script arrive."""
    held = []
    page.route(f"**/{script}", lambda route: held.append(route))
    with page.expect_request(f"**/{script}"):
        page.goto(address, wait_until="commit")
    return lambda: held[0].continue_()


def test_nothing_can_be_pressed_before_its_script_has_come(page, sign_in, owner, tmp_path):
    collection = make_collection(tmp_path, owner)
    sign_in(owner)
    let_arrive = open_without(page, "videos.js", reverse("videos", args=[collection.pk]))
    expect(box := page.get_by_label("Select v00")).to_be_attached()
    with pytest.raises(BrowserTimeout):
        box.check(timeout=1000)
    let_arrive()
    box.check()
    expect(page.locator("#picked")).to_contain_text("1 selected: v00")


def test_what_was_entered_before_the_scripts_came_is_previewed(page, sign_in, owner, tmp_path):
    collection = make_collection(tmp_path, owner)
    sign_in(owner)
    let_arrive = open_without(page, "base.js", reverse("campaign-new", args=[collection.pk]))
    expect(page.locator("#offer")).to_contain_text("3 groups would be offered")
    page.get_by_label("Maximum groups").evaluate("field => field.value = '2'")
    let_arrive()
    expect(page.locator("#offer")).to_contain_text("2 groups would be offered")


def test_a_secret_is_not_stored_and_is_shown_only_to_its_maker(client, owner):
    client.force_login(owner)
    client.post("/account/tokens/", {"name": "laptop"})
    assert "gc_" not in str([session.get_decoded() for session in Session.objects.all()])
    client.force_login(make_user("other"))
    assert 'id="secret"' not in client.get("/account/").text


def test_a_double_click_sends_a_form_once(page, lab, owner):
    _, secret = people.invite(lab, Role.VIEWER, owner)
    page.goto(reverse("member-invitation", args=[secret]))
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    held = []
    page.route("**/invitations/**", lambda route: held.append(route))
    page.evaluate(
        """async () => {
          const button = document.querySelector("main button");
          button.click();
          await new Promise((resolve) => setTimeout(resolve, 200));
          button.click();
          await new Promise((resolve) => setTimeout(resolve, 200));
        }"""
    )
    assert len(held) == 1
    held[0].continue_()
    expect(page).to_have_url(re.compile(f"/collections/{lab.pk}/$"))
    assert User.objects.filter(username="newcomer").exists()


def test_the_second_click_does_not_press_the_next_pages_button(page, sign_in, lab, owner):
    for _ in range(3):
        people.invite(lab, Role.VIEWER, owner)
    sign_in(owner)
    page.goto(reverse("people", args=[lab.pk]))
    revoke = page.get_by_role("button", name="Revoke")
    revoke.first.click()
    expect(revoke).to_have_count(2)
    revoke.first.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(300)
    assert Invitation.objects.count() == 2


def test_a_form_that_was_not_confirmed_can_be_sent_again(page, sign_in, lab, owner):
    make_user("other", lab, Role.VIEWER)
    sign_in(owner)
    page.goto(reverse("people", args=[lab.pk]))
    remove = page.get_by_role("button", name="Remove other")
    remove.click()
    page.once("dialog", lambda dialog: dialog.accept())
    remove.click()
    expect(remove).to_have_count(0)


def test_signing_in_after_any_lapsed_post_leads_to_a_page(tmp_path, owner, with_tiny_models):
    site = make_site(tmp_path, owner)
    for name, pattern in every_route():
        if name.startswith("v1:") or RULES[name].write in (None, "stranger"):
            continue
        visitor = Client()
        asked = visitor.post(address_of(site, name, pattern), headers={"Referer": "/account/?a=1"})
        assert visitor.post(asked.url, OWNER).url == "/account/?a=1", name


@pytest.mark.parametrize("referrer", ["", "https://elsewhere.example/account/", "http://["])
def test_a_lapsed_post_from_no_known_page_leads_home(client, owner, referrer):
    asked = client.post("/account/tokens/", headers={"Referer": referrer})
    assert client.post(asked.url, OWNER).url == "/"


def test_a_lapsed_post_says_that_nothing_was_saved(page, sign_in, lab, owner):
    sign_in(owner)
    page.goto(reverse("people", args=[lab.pk]))
    Session.objects.all().delete()
    page.get_by_role("button", name="Make an invitation link").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("People")
    assert not Invitation.objects.exists()


def test_opening_a_forms_address_explains_itself(client, lab, owner):
    client.force_login(owner)
    opened = client.get(reverse("member-invite", args=[lab.pk]))
    assert (opened.status_code, opened["Allow"]) == (405, "POST")
    assert "Go to lab" in opened.text
