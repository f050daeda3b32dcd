import re

from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.test import Client

from accounts.models import Role
from curation.services.collections import create_collection
from tests.world import make_user


def test_the_schema_validates_without_warnings(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yaml")
    assert (
        "/api/v1/collections/{collection_id}/releases/:" in (tmp_path / "schema.yaml").read_text()
    )


def test_the_root_links_to_docs_that_are_served_from_here(owner, client):
    assert client.get("/api/v1/").status_code == client.get("/api/v1/schema/").status_code == 401
    client.force_login(owner)
    links = client.get("/api/v1/").json()["links"]
    assert {name: client.get(link).status_code for name, link in links.items()} == dict.fromkeys(
        links, 200
    )
    page = client.get(links["docs"]).text
    scripts = re.findall(r'<script[^>]* src="/static/([^"]+)"></script>', page)
    assert len(scripts) == page.count("<script") > 0
    assert all(map(finders.find, scripts))
    assert "<style" not in page


def test_each_error_has_a_page_that_says_what_to_do(owner, client, monkeypatch):
    lab = create_collection("<lab>", owner)
    client.force_login(make_user("viewer", lab, Role.VIEWER))
    monkeypatch.setattr("accounts.services.sign_in_link_user", lambda secret: 1 / 0)
    for response, status, words in (
        (client.get("/", HTTP_HOST="elsewhere.example"), 400, "GROUPCAP_ALLOWED_HOSTS"),
        (client.get(f"/collections/{lab.pk}/releases/new/"), 403, "owner in &lt;lab&gt;"),
        (Client(enforce_csrf_checks=True).post("/sign-in/"), 403, "reload the page"),
        (client.get("/collections/0/jobs/"), 404, "no such page"),
        (Client(raise_request_exception=False).get("/sign-in/x/"), 500, "log has the details"),
    ):
        assert response.status_code == status
        assert words in response.text
