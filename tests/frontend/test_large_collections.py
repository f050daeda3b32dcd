"""A large collection's requests leave to a worker whatever reads all of it."""

import re
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from accounts.models import Role
from annotation.services.campaigns.lifecycle import campaign_progress, campaigns_of, create_campaign
from curation.models import Caption, Collection
from curation.services import deferred
from curation.services.features import feature_sets
from jobs.models import Job, WorkerProcess
from jobs.worker import run_waiting_jobs
from modeling.services.labelling.describing import caption_counts
from tests.modeling.runs.lab import release_of, uploaded
from tests.world import caption_groups, make_collection, make_user, set_scores


@pytest.fixture
def things(tmp_path, owner):
    collection = make_collection(tmp_path, owner, count=18, splits=("train", "test"))
    for number, caption in enumerate(caption_groups(collection)):
        set_scores(caption, [number % 2, 0, 3])
    return collection


@pytest.fixture
def enlarge(monkeypatch):
    monkeypatch.setattr(deferred, "ITEMS_PER_JOB", 2)
    return lambda: monkeypatch.setattr(deferred, "MAX_ROWS", 0)


def waited_for(client, address):
    """The response once no job is waiting, and how many times it was put off."""
    for times in range(10):
        response = client.get(address, follow=True)
        if not run_waiting_jobs():
            return response, times
        assert response.status_code in (202, 503) or "a worker is choosing" in response.text
    raise AssertionError(f"{address} never answered.")


def test_a_worker_gives_the_answers_that_a_request_would(client, things, owner, enlarge):
    old = release_of(things, features=False)
    Caption.objects.filter(group__split="train").update(review="rejected")
    new = release_of(things, features=False)
    count = new.manifest["sizes"]["test"]["groups"]
    runs = [uploaded(new, [text] * count, text).pk for text in ("a dog runs", "someone cooks")]
    client.force_login(owner)

    def route(name, *more, query=""):
        return f"{reverse(name, args=[things.pk, *more])}?{query}"

    addresses = [
        *(route(name, query="judge=ter&min_ter=2") for name in ("filter", "v1:filter")),
        route("v1:dropped", query="judge=ter&min_ter=2&page_size=3&page=2"),
        *(route(name, query="min_ter=2") for name in ("filter-flips", "v1:judges", "v1:flips")),
        *(route(n, query="include_captioned=true") for n in ("campaign-new", "v1:campaign-offer")),
        *(route(name, query="similar_to=v00&split=train") for name in ("videos", "v1:videos")),
        *(route(name) for name in ("release-diff", "release-new", "v1:release-forecast")),
        *(route(name) for name in ("study-certify", "study-clean", "v1:study-clean")),
        *(route(name, query="below=0.9") for name in ("likeness", "v1:likeness")),
        route("v1:study-certify", new.pk),
        *(route(name, things.imports.get().pk) for name in ("import-undo", "v1:import-undo")),
        *(route("delete", query=query) for query in ("whole=1", "videos=v00")),
        *(route(name, runs[0], query="order=low") for name in ("run", "v1:run-predictions")),
        *(route(name, *runs) for name in ("compare", "v1:compare", "v1:compare-groups")),
        *(route(name, new.pk) for name in ("release-check", "v1:release-check")),
        *(
            reverse(name, kwargs={"collection_id": things.pk, "pk": new.pk, "old": old.pk})
            for name in ("v1:release-diff", "v1:release-diff-groups")
        ),
    ]

    def text_of(response):
        assert response.status_code == 200
        passing = r'token" value="\w+"|/media/\d+/[^/]+|(\d+|an?)\s(second|minute)s? ago|\bnow\b'
        return re.sub(passing, "", response.text)

    direct = [text_of(client.get(address, follow=True)) for address in addresses]
    enlarge()
    for address, expected in zip(addresses, direct, strict=True):
        Job.objects.filter(scope__startswith="deferred:").delete()
        response, times = waited_for(client, address)
        assert times and text_of(response) == expected, address


def test_a_result_is_used_for_a_minute_and_is_in_no_list(client, things, owner, enlarge):
    enlarge()
    client.force_login(owner)
    address = reverse("v1:filter", args=[things.pk])
    first, second = client.get(address), client.get(address)
    assert (first.status_code, second["Retry-After"]) == (503, "2")
    [job] = run_waiting_jobs()
    assert waited_for(client, address)[1] == 0
    assert client.get(reverse("v1:job", args=[things.pk, job.pk])).status_code == 404

    Collection.objects.update(thresholds={"judge": "ter"})
    assert waited_for(client, address)[0].json()["thresholds"]["judge"] == "ter"
    Job.objects.update(finished_at=F("finished_at") - timedelta(minutes=11))
    assert waited_for(client, address)[1] == 1
    deferred.forget_old_results()
    assert Job.objects.filter(kind=job.kind).count() == 1


@pytest.fixture
def worker(monkeypatch):
    """One that is alive, and runs the jobs while a request waits."""

    def wait_for(job, seconds):
        run_waiting_jobs()
        return Job.objects.get(pk=job.pk)

    monkeypatch.setattr(deferred, "wait_for", wait_for)
    return WorkerProcess.objects.create(
        name="one", lanes=["interactive"], heartbeat_at=timezone.now()
    )


def test_a_program_waits_for_a_fresh_answer_and_a_page_does_not(
    client, things, owner, enlarge, worker
):
    enlarge()
    client.force_login(owner)
    address = reverse("v1:filter", args=[things.pk])
    before = client.get(address).json()["captions"]
    things.groups.filter(pk=things.groups.first().pk).update(current=False)
    assert client.get(address).json()["captions"] == before - 1
    assert client.get(reverse("filter", args=[things.pk])).status_code == 202


def test_a_posted_preview_of_a_deletion_waits_for_a_worker(client, things, owner, enlarge, worker):
    release_of(things, features=False)
    enlarge()
    client.force_login(owner)
    for route, kind in (("delete", {}), ("v1:deletions", {"content_type": "application/json"})):
        answer = client.post(reverse(route, args=[things.pk]), {"videos": ["v00"]}, **kind)
        assert "Still in these releases, which never change: v1" in answer.text
    assert Job.objects.filter(kind="delete-forecast", state="succeeded").count() == 2
    assert things.videos.filter(video_id="v00").exists()


def test_a_program_is_told_to_come_back_when_waiting_would_not_do(
    client, things, owner, enlarge, worker, monkeypatch
):
    enlarge()
    client.force_login(owner)
    address = reverse("v1:filter", args=[things.pk])
    with monkeypatch.context() as crowded:
        crowded.setattr(deferred, "_waiting_places", threading.Semaphore(0))
        assert client.get(address).status_code == 503

    def lose_the_worker(job, seconds):
        worker.delete()
        return job

    monkeypatch.setattr(deferred, "wait_for", lose_the_worker)
    assert client.get(address).status_code == 503


def test_a_campaign_wants_no_more_answers_of_a_group_that_is_out_of_use(things, owner):
    campaign, _ = create_campaign(things, owner, include_captioned=True, answers_per_group=3)
    first, second, *others = campaign.tasks.all()
    campaign.tasks.filter(pk=first.pk).update(taken=1)
    things.groups.filter(tasks__in=[first, second]).update(current=False)
    progress = campaign_progress(campaign)
    assert (progress["groups"], progress["groups_withdrawn"]) == (len(others) + 2, 2)
    assert (
        progress["answers_wanted"] == campaigns_of(things)[0].answers_wanted == 3 * len(others) + 1
    )


def test_a_result_never_shows_a_viewer_what_was_withheld_since(client, things, enlarge):
    enlarge()
    client.force_login(make_user("viewer", things, Role.VIEWER))
    address = f"{reverse('v1:dropped', args=[things.pk])}?judge=ter&min_ter=4"

    def splits_shown():
        groups = [row["group"] for row in waited_for(client, address)[0].json()["results"]]
        return set(things.groups.filter(pk__in=groups).values_list("split", flat=True))

    assert splits_shown() == {"train", "test"}
    Collection.objects.update(withhold_test=True)
    assert splits_shown() == {"train"}


def test_a_videos_page_and_a_groups_read_no_features(
    client, collection, owner, enlarge, monkeypatch
):
    enlarge()
    monkeypatch.setattr(feature_sets, "read_file", None)
    client.force_login(owner)
    for name, rows in (("video", collection.videos), ("group", collection.groups)):
        with CaptureQueriesContext(connection) as queries:
            page = client.get(reverse(name, args=[collection.pk, rows.first().pk]))
        assert "Find similar clips" in page.text
        assert sum("curation_featureentry" in query["sql"] for query in queries) == 1


def test_a_waiting_page_opens_by_itself(page, sign_in, things, owner, enlarge):
    enlarge()
    sign_in(owner)
    page.goto(reverse("filter", args=[things.pk]))
    expect(page.get_by_role("main")).to_contain_text("a worker is preparing the page")
    # It asks for its results one after another.
    verdict = page.get_by_role("cell", name="Passes with fewer videos").first
    for _ in range(120):
        run_waiting_jobs()
        if verdict.is_visible():
            break
        page.wait_for_timeout(250)
    expect(verdict).to_be_visible()


def test_a_page_opens_though_each_of_its_jobs_takes_minutes(client, things, owner, enlarge):
    enlarge()
    client.force_login(owner)
    address, wait = reverse("filter", args=[things.pk]), timedelta(minutes=2)
    statuses = []
    for _ in range(6):
        statuses.append(client.get(address).status_code)
        Job.objects.update(created_at=F("created_at") - wait, finished_at=F("finished_at") - wait)
        run_waiting_jobs()
    assert statuses[:2] == [202, 202] and 200 in statuses


def test_counting_machine_captions_reads_no_other_caption(collection):
    with CaptureQueriesContext(connection) as queries:
        assert caption_counts(collection)["model_written"] == 0
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        if not is_sqlite:
            cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(f"EXPLAIN {'QUERY PLAN' if is_sqlite else ''} {queries[0]['sql']}")
        assert "machine_captions" in str(cursor.fetchall())
