import re
from pathlib import Path

import pytest
from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.test import Client

from accounts.models import Role
from accounts.services import create_api_token
from curation.core.release import open_release, unzip_release
from curation.models import Collection, Source
from curation.services.collections.setup import create_collection
from curation.services.groups.captions import add_caption
from curation.services.review import reviewing
from jobs.worker import run_waiting_jobs
from tests.doc_examples import EXAMPLES
from tests.world import make_user, write_inputs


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


@pytest.mark.parametrize("script", [code for page, code in EXAMPLES if page == "api.md"], ids=len)
def test_the_manuals_script_runs(
    script, live_server, owner, with_tiny_models, tmp_path, monkeypatch
):
    Path(write_inputs(tmp_path, count=4).videos).rename(tmp_path / "clips")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GROUPCAP_API", f"{live_server.url}/api/v1/")
    monkeypatch.setenv("GROUPCAP_TOKEN", create_api_token(owner, "manual")[1])

    def caption_a_group(prompt):
        assert "/join/" in prompt
        caption = add_caption(Collection.objects.get().groups.first().pk, "it moves", Source.CROWD)
        reviewing.decide(caption, "accept", owner, version=0)

    script = script.replace("time.sleep(1)", "work()")
    exec(script, {"input": caption_a_group, "work": run_waiting_jobs})
    release = open_release(unzip_release("kitchen-v1.zip", tmp_path / "unpacked"))
    assert [line.caption for line in release.lines("train")] == ["it moves"]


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


def test_the_schema_files_each_route_under_what_it_is_about(client, owner):
    client.force_login(owner)
    paths = client.get("/api/v1/schema/?format=json").json()["paths"]
    here = "/api/v1/collections/{collection_id}/"
    routes = ("", "campaigns/", "runs/{id}/", "studies/")
    assert [paths[here + route]["get"]["tags"] for route in routes] == [
        *(["collections"], ["campaigns"], ["runs"], ["verification"])
    ]
