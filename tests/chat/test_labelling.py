import json
import re

import pytest
from django.urls import reverse

from curation.models import Caption, Cluster, VideoCaption
from curation.services.groups.manual_groups import create_group
from curation.services.releases import versions
from jobs.models import Job
from jobs.worker import run_waiting_jobs
from tests.fakes.openai import completion, parts_of, text_of

pytestmark = pytest.mark.usefixtures("with_tiny_models")


def test_machine_captions_leave_out_a_refusal_and_are_not_asked_twice(bare, endpoint, command):
    endpoint.script = {2: completion(None, refusal="No.")}
    arguments = "describe", "bare", "--model", "openai:m", "--count", 2, "--parallel", 1
    done = command(*arguments)
    assert "6 requests with 12 images" in done.err and "Refused, for 1 of 6: blue1." in done.err
    assert {len(parts_of(body, "image_url")) for body in endpoint.calls} == {2}
    written = list(VideoCaption.objects.values_list("text", "source", "captioner"))
    assert written == [("Something happens.", "model", "describe-chat:1/openai:m/2")] * 5
    assert "No caption was added" in command(*arguments).out and len(endpoint.calls) == 6


def test_drafts_from_the_page_wait_for_the_operator(things, endpoint, owner, client):
    for n in range(2):
        create_group(things, [f"v0{n}", f"v0{n + 3}"], owner)
    client.force_login(owner)
    address = reverse("group-draft", args=[things.pk])
    form = {"splits": "train", "chat_model": "openai:m", "confirm_endpoint": endpoint.host}
    assert "Only the server&#x27;s operator" in client.post(address, form).text
    owner.is_superuser = True
    owner.save()
    assert "up to 2 requests" in client.post(address, form | {"confirm_endpoint": ""}).text
    assert not Job.objects.filter(kind="draft").exists()
    client.post(address, form)
    run_waiting_jobs()
    drafts = list(Caption.objects.all())
    assert [(draft.text, draft.source) for draft in drafts] == [("Something happens.", "model")] * 2
    assert drafts[0].verdict != "unscored" and endpoint.host not in drafts[0].captioner
    assert "100 input and 14 output tokens" in client.get(address).text
    options = versions.ReleaseOptions(unfiltered=True)
    release, _ = versions.make_release(things, options, versions.CrowdFacts(), owner)
    [note] = [note for note in release.manifest["facts"]["notes"] if "drafted" in note]
    assert "chat:openai:m" in note and "chosen by entailment" not in note


def test_a_default_captioner_at_an_endpoint_needs_the_operator_too(
    bare, endpoint, settings, client, owner
):
    settings.GROUPCAP_CAPTIONER = "openai:m"
    client.force_login(owner)
    for route in ("video-describe", "clusters"):
        assert "operator may send" in client.post(reverse(route, args=[bare.pk]), {"count": 1}).text


def test_cluster_names_are_the_models_and_are_checked(things, endpoint, command, word_judge):
    def answer(body):
        return re.search(r'Target video 1:\n(".*")|Video 1:\n(".*")', text_of(body))[0].split()[-1]

    endpoint.answer = answer
    endpoint.script = {1: completion(None, refusal="No.")}
    flags = "--chat-model", "openai:m", "--clusters", 3, "--parallel", 1, "--json"
    printed = command("label", "things", *flags)
    assert len(json.loads(printed.out)) == 3
    notes = things.cluster_trees.get().notes
    assert notes and [printed.err.count(note) for note in notes] == [1] * len(notes)
    first, *others = Cluster.objects.filter(kind="cluster").order_by("pk")
    assert first.machine_name and first.origin != "chat"
    said = [answer(body).strip('".').lower() for body in endpoint.calls[1:3]]
    assert [(each.machine_name, each.origin) for each in others] == [(s, "chat") for s in said]
    assert all(each.checked for each in others)
