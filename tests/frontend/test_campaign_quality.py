"""The researcher's side of quality: instructions, pilots, workers, checks and likeness."""

from itertools import combinations

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from accounts.models import Role
from annotation.models import Assignment, Campaign
from annotation.services.campaigns.lifecycle import create_campaign
from annotation.services.campaigns.selection import select_groups
from annotation.services.quality.likeness import group_likeness
from annotation.services.quality.profiles import profile_of
from annotation.services.quality.rounds import round_report
from annotation.services.workers.blocks import is_blocked
from annotation.services.workers.identity import platform_worker
from curation.core.formats.records import VideoRecord
from curation.models import Caption, Group
from curation.services.features.feature_sets import add_features
from curation.services.review.reviewing import edit_caption
from curation.services.videos.records import ImportTally, add_records
from tests.annotation.crowd import answer_all, answer_next, held_by, make_ready_groups
from tests.world import make_user

JSON = "application/json"


@pytest.fixture
def things(owner, client):
    client.force_login(owner)
    made = make_ready_groups(owner, 8)
    made.pages, made.api = f"/collections/{made.pk}/campaigns/", f"/api/v1/collections/{made.pk}/"
    return made


def offered(campaign):
    return list(campaign.tasks.order_by("position").values_list("group", flat=True))


def judge(answer, verdict):
    Caption.objects.filter(pk=answer.caption_id).update(verdict=verdict, ter=verdict == "passed")
    Group.objects.filter(pk=answer.task.group_id).update(state=verdict)


@pytest.mark.django_db(transaction=True)
def test_a_pilot_is_revised_and_followed_by_the_rest(page, sign_in, owner, things, client):
    sign_in(owner)
    page.route("**/media/**", lambda request: request.abort())
    page.goto(f"{things.pages}new/")
    expect(page.get_by_label("Give hints")).to_be_hidden()
    page.get_by_label("A pilot").check()
    page.get_by_label("Maximum groups").fill("3")
    page.get_by_role("button", name="Open the campaign").click()
    page.get_by_role("link", name="Instructions").click()
    pilot = Campaign.objects.get()
    answer_all(pilot, "ann")
    page.get_by_label("Aim").fill("Say <b>what</b> they share.")
    expect(page.locator("#instructions-preview")).to_contain_text("Say <b>what</b> they share.")

    api = f"{things.api}campaigns/{pilot.pk}/instructions/"
    [first] = client.get(api).json()
    theirs = {"based_on": 1, "content": first["content"] | {"aim": "Their aim."}}
    assert client.post(api, theirs, JSON).json()["version"] == 2
    assert client.post(api, theirs | {"content": first["content"]}, JSON).status_code == 409
    page.get_by_role("button", name="Save a new version").click()
    expect(page.locator("#instructions-preview")).to_contain_text("Their aim.")
    assert pilot.instructions.count() == 2
    page.get_by_role("button", name="Save mine over theirs").click()
    expect(page.get_by_text("Workers now get version 3.")).to_be_visible()
    history = client.get(api).json()
    assert [one["answers"] for one in history] == [0, 0, 3]
    assert history[0]["content"] == first["content"] | {"aim": "Say <b>what</b> they share."}

    page.get_by_role("link", name=pilot.name).click()
    page.get_by_role("link", name="Launch the rest").click()
    page.get_by_role("button", name="Open the campaign").click()
    expect(page.get_by_role("heading", name="0 of 5 answers")).to_be_visible()
    rest = Campaign.objects.get(state="open")
    assert rest.coach and not rest.is_pilot and not set(offered(rest)) & set(offered(pilot))
    assert rest.instructions.get().text.aim == "Say <b>what</b> they share."


def test_rounds_are_compared_and_failed_groups_go_to_others(client, things, owner):
    pilot, _ = create_campaign(things, owner, is_pilot=True, limit=4, coach=False)
    texts = ("A dog runs in a park.", "Six people are playing the guitar.", "A cat sleeps.")
    answers = [answer_next(pilot, "ann", text=text) for text in texts]
    answers.append(answer_next(pilot, "ann", "nothing_in_common"))
    judge(answers[0], "passed")
    judge(answers[1], "dropped")
    judged = {"fit": 0.75, "video_scores": [[1, 3, 0.5, 3]] * 3, "dropped": [2]}
    Caption.objects.filter(pk=answers[0].caption_id).update(**judged)
    assert "fit 0.75, 1 video left out" in client.get(f"{things.pages}{pilot.pk}/results/").text
    for answer, seconds in zip(answers, (10, 20, 40, 90), strict=True):
        Assignment.objects.filter(pk=answer.pk).update(seconds=seconds, first_draft="A draft.")
    api = f"{things.api}campaigns/"
    report = client.get(f"{api}{pilot.pk}/report/").json()
    figures = {name: (one["value"], one["of"]) for name, one in report["figures"].items()}
    assert report["unscored"] == 1 and figures["yield"] == figures["rule_sum"] == (1 / 3, 3)
    assert (figures["median_seconds"], figures["ter"]) == ((30, 4), (0.5, 2))
    assert figures["fit"] == (0.75, 1)
    failed = client.get(f"{things.pages}{pilot.pk}/results/?show=failed").text
    assert texts[1] in failed and "A draft." in failed and texts[0] not in failed

    again = {"previous": pilot.pk, "is_pilot": True, "same_groups": True, "answers_per_group": 2}
    second = Campaign.objects.get(pk=client.post(api, again, JSON).json()["id"])
    assert set(offered(second)) == set(offered(pilot)) and not second.coach
    assert client.post(api, {"previous": pilot.pk}, JSON).status_code == 409
    for key, text in (("bob", "A dog runs."), ("cyd", "A dog sleeps.")):
        answer_next(second, key, text=text)
    agreement = client.get(f"{api}{second.pk}/report/").json()["figures"]["agreement"]
    assert (agreement["value"], agreement["of"]) == (0.5, 1)
    assert "1 of 3" in client.get(f"{things.pages}compare/").text

    judge(answers[1], "dropped")
    retry, _ = create_campaign(things, owner, only_failed=True, previous=second)
    assert not select_groups(things, only_failed=True).group_ids
    assert [answer_all(retry, key) for key in ("ann", "dan")] == [[], [answers[1].task.group_id]]


def test_likeness_orders_and_skips_but_leaves_a_pilot_fair(client, things, owner):
    arrays = {f"v{n}": np.random.default_rng(n).normal(size=(1, 4)) for n in range(16)}
    add_features(things, "f", {k: a.astype("float32") for k, a in arrays.items()}, 4, ImportTally())
    expected = {}
    for group in things.groups.all():
        [(a, b)] = combinations((arrays[m.video.video_id][0] for m in group.members.all()), 2)
        expected[group.pk] = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    assert group_likeness(things) == pytest.approx(expected, abs=1e-5)
    ranked = sorted(expected, key=expected.get, reverse=True)
    assert select_groups(things, alike_first=True, limit=3).group_ids == ranked[:3]
    fair = select_groups(things, is_pilot=True, limit=3).group_ids
    assert select_groups(things, is_pilot=True, limit=3, alike_first=True).group_ids == fair
    below = float(expected[ranked[4]] + expected[ranked[5]]) / 2
    table = client.get(f"{things.api}campaigns/likeness/?below={below}").json()
    assert [row["waiting_skipped"] for row in table if row["below"] == below] == [3]
    assert "3 of 8" in client.get(f"{things.pages}likeness/?below={below}").text
    for bad in ("nan", "2", "x"):
        assert client.get(f"{things.api}campaigns/preview/?min_likeness={bad}").status_code == 400
    things.groups.filter(pk=ranked[1]).update(split="test")
    terms = {"min_likeness": below, "alike_first": True, "test_answers_per_group": 3}
    tasks = create_campaign(things, owner, **terms)[0].tasks.order_by("position")
    assert [(t.group_id, t.quota) for t in tasks] == [*zip(ranked, (1, 3, 1, 1, 1), strict=False)]


def test_videos_are_described_until_they_have_enough_captions(client, things):
    assert "new/?subject=video" in client.get(things.pages).text
    assert "16 videos would be offered" in client.get(f"{things.pages}new/?subject=video").text
    texts = ["A dog runs.", "A dog barks.", "A pet plays."]
    records = [VideoRecord("v0", captions=texts), VideoRecord("v1", captions=texts[:2])]
    add_records(things, records, ImportTally())
    terms, api = {"subject": "video", "answers_per_group": 3}, f"{things.api}campaigns/"
    assert client.post(api, terms | {"check_every": 5}, JSON).status_code == 400
    assert client.post(api, terms, JSON).json()["answers_wanted"] == 1 + 14 * 3
    campaign = Campaign.objects.get()
    answer_next(campaign, "ann", text="A kite flies.")
    for part in ("", "results/"):
        assert "A kite flies." in client.get(f"{things.pages}{campaign.pk}/{part}").text


def test_checks_flags_and_blocks_reach_a_workers_record(client, things, owner):
    group = things.groups.order_by("pk").first().pk
    known = f"{things.api}known-answers/{group}/"
    for bad in ({}, {"captions": ["A person."]}, {"captions": ["a\0"]}):
        assert client.put(known, {"use": "check"} | bad, JSON).status_code == 400
    client.post(f"{things.pages}known-answers/{group}/", {"use": "check", "captions": "Dogs run."})
    campaign, selection = create_campaign(things, owner, check_every=2)
    assert selection.left_out == {"kept for practice or checks": 1}
    first = answer_next(campaign, "ann")
    name = first.worker.pseudonym
    pages = [
        "workers/",
        f"workers/{name}/",
        "flagged/",
        "known-answers/",
        f"{campaign.pk}/results/",
    ]

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {client.get(things.pages + one).status_code for one in pages} == {200}
        return len(made)

    few = queries()
    while answer_next(campaign, "ann"):
        pass
    assert queries() <= few + 4
    Assignment.objects.update(flags=[])
    Assignment.objects.filter(pk=first.pk).update(flags=[{"code": "fast", "reason": "Too quick."}])
    judge(first, "passed")
    worker = f"{things.api}workers/{name}/"
    record = {"answers": 7, "checks": 1, "checks_failed": 1, "flagged": 1, "passed_filter": 1}
    assert client.get(worker).json().items() >= record.items()
    assert client.get(f"{worker}answers/").json()["count"] == 8
    assert client.get(f"{things.api}known-answers/").json()["results"][0]["graded"] == 1
    assert "Too quick." in client.get(f"{things.pages}flagged/").text
    client.post(f"{things.pages}flagged/{first.pk}/")
    lists = [client.get(f"{things.api}flagged-answers/?seen={n}").json()["count"] for n in "01"]
    assert lists == [0, 1]

    later, _ = create_campaign(make_ready_groups(owner, 1, name="other"), owner)
    assert client.put(worker, {"blocked": True, "reason": "\u200b"}, JSON).status_code == 400
    client.post(f"{things.pages}workers/{name}/", {"reason": "Pastes."})
    assert is_blocked(campaign, first.worker) and held_by(later, "ann")
    assert not client.put(worker, {"blocked": False, "reason": "Dictates."}, JSON).json()["blocked"]
    pasted = {"platform": "prolific", "ids": "5f00aa,\n5f00bb 5f00aa", "reason": "A list."}
    shown = client.post(f"{things.pages}workers/", pasted, follow=True).text
    assert "Blocked 2 more workers." in shown and "5f00" not in shown
    assert is_blocked(campaign, platform_worker(things.pk, "prolific", "5f00bb"))
    assert client.get(f"{things.api}blocks/").json()["count"] == 3

    client.force_login(make_user("viewer", things, Role.VIEWER))
    for one in (*pages[:2], f"flagged/{first.pk}/", f"{campaign.pk}/instructions/"):
        assert client.post(things.pages + one).status_code == 403
    assert client.delete(known).status_code == 403


def test_an_edits_scores_are_not_the_workers(client, things, owner):
    campaign = create_campaign(things, owner)[0]
    kept, edited = (answer_next(campaign, "writer", text=f"A thing {x}.") for x in ("hops", "is"))
    edit_caption(edited.caption, "A ball bounces.", owner, version=edited.caption.group.version)
    Caption.objects.filter(pk=kept.caption_id).update(verdict="passed", ter=4)
    Caption.objects.filter(pk=edited.caption_id).update(verdict="dropped", ter=0)
    profile = profile_of(things, kept.worker)
    assert (profile.answers, profile.scored, profile.passed_filter) == (2, 1, 1)
    assert round_report(campaign).figures["ter"].value == 4
    client.force_login(owner)
    page = client.get(f"/collections/{things.pk}/campaigns/{campaign.pk}/results/").text
    assert page.count("A reviewer's edit") == 1 and "A thing is." in page
