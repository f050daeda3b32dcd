"""A collection's pages, arranged in sections by the work that is done on them."""

from collections.abc import Callable
from dataclasses import dataclass

from django.urls import reverse

from curation.services.releases.withholding import Readable
from frontend.access import CollectionRequest


@dataclass(frozen=True)
class Page:
    title: str
    # Its address within the collection. The pages below that address count as this one.
    path: str
    is_hidden: Callable[[Readable], bool] = lambda readable: False


# A section's link leads to the page that `_OPENS_AT` names, or else to its first.
SECTIONS = {
    "Overview": [Page("Overview", "")],
    "Data": [
        Page("Imports", "imports/"),
        Page("Videos", "videos/"),
        Page("Clusters", "clusters/", lambda readable: readable.hides_video_captions),
        Page("Groups", "groups/"),
    ],
    "Annotation": [
        Page("Campaigns", "campaigns/"),
        Page("Compare rounds", "campaigns/compare/"),
        Page("Workers", "campaigns/workers/"),
        Page("Flagged answers", "campaigns/flagged/", lambda readable: readable.is_blind),
        Page("Practice and checks", "campaigns/known-answers/", lambda readable: readable.is_blind),
        Page("Likeness", "campaigns/likeness/"),
    ],
    "Quality": [
        Page("Filter", "filter/"),
        Page("Review", "review/"),
        Page("Audit", "audit/"),
        Page("Verification", "verification/"),
    ],
    "Release": [Page("Releases", "releases/"), Page("Data card", "card/")],
    "Models": [Page("Training", "training/")],
    "Jobs": [Page("Jobs", "jobs/")],
    "People": [Page("People", "people/")],
}
_OPENS_AT = {"Data": "videos/"}


@dataclass(frozen=True)
class Link:
    title: str
    address: str
    is_current: bool


@dataclass(frozen=True)
class Navigation:
    sections: list[Link]
    # The title of the current section, and its pages if it has several.
    section: str
    pages: list[Link]


def navigation(request: CollectionRequest) -> Navigation:
    home = reverse("collection", args=[request.collection.pk])
    within = request.path.removeprefix(home)
    above = [
        (title, page)
        for title, pages in SECTIONS.items()
        for page in pages
        if within.startswith(page.path)
    ]
    section, current = max(above, key=lambda found: len(found[1].path))
    sections = [
        Link(title, home + _OPENS_AT.get(title, pages[0].path), title == section)
        for title, pages in SECTIONS.items()
    ]
    pages = [
        Link(page.title, home + page.path, page is current)
        for page in SECTIONS[section]
        if not page.is_hidden(request.readable)
    ]
    return Navigation(sections, section, pages if len(pages) > 1 else [])
