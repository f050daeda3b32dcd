import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from accounts.models import Role
from frontend.navigation import SECTIONS
from tests.axe import serious_faults
from tests.world import make_user


def current_links(response):
    header = response.text.partition("</header>")[0]
    return re.findall(r'aria-current="(\w+)">([^<]+)<', header)


def test_each_page_is_marked_in_its_section(client, collection, owner):
    client.force_login(owner)
    home = reverse("collection", args=[collection.pk])
    for section, pages in SECTIONS.items():
        for page in pages:
            expected = [("true", section), ("page", page.title)]
            found = current_links(client.get(home + page.path))
            assert found == (expected if len(pages) > 1 else [("page", section)])
    video = reverse("video", args=[collection.pk, collection.videos.first().pk])
    assert current_links(client.get(video)) == [("true", "Data"), ("page", "Videos")]


def test_a_viewer_gets_no_link_to_withheld_captions(client, collection):
    client.force_login(make_user("viewer", collection, Role.VIEWER))
    campaigns = reverse("campaigns", args=[collection.pk])
    assert "Flagged answers" in client.get(campaigns).text
    collection.withhold_test = True
    collection.save()
    text = client.get(campaigns).text
    assert "Workers" in text and "Flagged answers" not in text


@pytest.mark.parametrize("width", [320, 1366])
def test_every_link_is_in_view(page, sign_in, collection, owner, width):
    sign_in(owner)
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(reverse("collection", args=[collection.pk]))
    page.get_by_role("navigation", name="Collection").get_by_text("Annotation").click()
    page.get_by_role("navigation", name="Annotation").get_by_text("Workers").click()
    page.wait_for_url("**/campaigns/workers/")
    for link in page.locator("header nav a").all():
        expect(link).to_be_in_viewport(ratio=0.99)
    assert serious_faults(page) == []
