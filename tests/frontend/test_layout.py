"""What must be in sight, and in line, on a laptop."""

import pytest
from django.urls import reverse

from tests.frontend.test_review import three_captions
from tests.world import caption_groups, make_collection, set_scores


@pytest.fixture
def laptop(page, sign_in, owner):
    page.set_viewport_size({"width": 1280, "height": 800})
    sign_in(owner)
    return page


def tops(page, selector):
    return page.locator(selector).evaluate_all(
        "all => all.map(one => Math.round(one.getBoundingClientRect().top))"
    )


def test_review_shows_a_group_of_the_default_size_in_one_row(laptop, tmp_path, owner):
    things = make_collection(tmp_path, owner, size=6, media=False)
    set_scores(caption := caption_groups(things)[0], [3] * 6)
    laptop.goto(reverse("review-group", args=[things.pk, caption.group_id]))
    found = tops(laptop, ".members > li")
    assert found == found[:1] * 6


def test_the_thresholds_fields_are_in_line(laptop, tmp_path, owner):
    things, *_ = three_captions(tmp_path, owner)
    laptop.goto(reverse("filter", args=[things.pk]) + "?judge=fit")
    found = tops(laptop, "#threshold-fields input:visible")
    assert found == found[:1] * 5
