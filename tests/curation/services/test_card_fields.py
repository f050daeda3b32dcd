"""The fields of a collection's data card, in the terminal, the API, a page and an import."""

import json

import pytest
from django.urls import reverse

from accounts.models import Role
from curation.core.card_fields import CARD_TEXTS, CardFields
from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, write_release
from curation.services.collections.setup import create_collection, describe_collection
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.imports.undoing import undo_import
from groupcap_common.errors import UserError
from tests.world import make_user

STATED = {name: f"<b>{name}</b>" for name in CARD_TEXTS} | {"homepage": "https://example.org/a"}


@pytest.fixture
def empty(owner):
    return create_collection("empty", owner)


def card_of(collection):
    collection.refresh_from_db()
    return collection.card


def import_release(collection, folder, **facts):
    write_release(
        folder,
        splits={"train": [{"caption": "pets", "videos": [{"video_id": "a"}]}]},
        videos=[VideoRecord("a")],
        features=None,
        facts=ReleaseFacts("Pets", **STATED | facts, share_videos=True),
    )
    return " ".join(run_import(collection, ImportRequest(release=str(folder))).notes)


def test_the_statement_on_sharing_is_about_one_licence(command, empty):
    def card(*options):
        return json.loads(command("card", "empty", *options, "--json").out)

    with pytest.raises(UserError, match="Name the videos' licence"):
        card("--share-videos", "--authors", "A Lab")
    assert card_of(empty) == CardFields()
    assert card("--video-license", "mit", "--share-videos")["share_videos"]
    assert card("--url", "https://example.org", "--video-license", " mit ")["share_videos"]
    assert "add --share-videos" in command("card", "empty", "--video-license", "Ours only").err
    assert card_of(empty) == CardFields(homepage="https://example.org", video_license="Ours only")
    assert card("--url", "")["homepage"] == ""


@pytest.mark.parametrize(
    "bad",
    [
        {"homepage": "javascript:alert(1)"},
        {"homepage": "https://example.org/> *a*"},
        {"ethics": "a\x1b[0m"},
        {"authors": "\udcff"},
        {"license": "x" * 201},
        {"share_videos": "yes"},
    ],
)
def test_a_bad_field_changes_nothing(empty, bad):
    with pytest.raises(UserError):
        describe_collection(empty, limits="Few.", **bad)
    assert card_of(empty) == CardFields()


def test_an_owner_edits_the_card_and_a_viewer_reads_it(client, empty, owner):
    page = reverse("collection-card", args=[empty.pk])
    client.force_login(owner)
    refused = client.post(page, {"limits": "Typed with care.", "homepage": "example.org"})
    assert refused.status_code == 400 and "Typed with care." in refused.text
    client.post(page, STATED | {"share_videos": "on", "limits": "One.\r\nTwo."})
    changed = client.patch(
        reverse("v1:collection", args=[empty.pk]), {"biases": ""}, content_type="application/json"
    )
    expected = STATED | {"share_videos": True, "limits": "One.\nTwo.", "biases": ""}
    assert card_of(empty) == CardFields(**expected) and expected.items() <= changed.json().items()
    client.force_login(make_user("viewer", empty, Role.VIEWER))
    shown = client.get(page).text
    assert "&lt;b&gt;ethics" in shown and "<textarea" not in shown


def test_an_import_fills_the_blanks_and_its_undoing_empties_them(empty, tmp_path):
    describe_collection(empty, limits="Ours.")
    notes = import_release(empty, tmp_path / "release", homepage="ftp://example.org")
    assert "homepage is a web address" in notes
    assert card_of(empty) == CardFields(**STATED | {"limits": "Ours.", "homepage": ""})
    describe_collection(empty, ethics="Since changed.", share_videos=True)
    undo_import(empty.imports.get())
    assert card_of(empty) == CardFields(limits="Ours.", ethics="Since changed.")


def test_a_collection_of_other_videos_does_not_take_the_releases_consent(collection, tmp_path):
    assert "did not take these fields" in import_release(collection, tmp_path / "release")
    taken = {name: STATED[name] for name in ("description", "license", "sources")}
    assert card_of(collection) == CardFields(**taken)
