import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from accounts.models import Role
from curation.core.release.options import ReleaseOptions
from curation.models import Caption, Report, Source
from curation.services.groups.captions import add_caption
from curation.services.groups.derived import held_video_ids
from curation.services.releases.lines import gather_lines
from curation.services.review import reports, reviewing
from groupcap_common.errors import Conflict, UserError
from jobs.worker import run_waiting_jobs
from tests.world import caption_groups, make_collection, make_user, set_scores


def three_captions(folder, owner, media=False):
    """One that is clear, one that loses a video, and one that the filter drops."""
    things = make_collection(folder, owner, media=media)
    things.thresholds = {"judge": "ter"}
    things.save(update_fields=["thresholds"])
    captions = caption_groups(things)
    for caption, ters in zip(captions, ([3, 3, 3], [3, 2, 0], [1, 0, 0]), strict=True):
        set_scores(caption, ters)
    return things, *captions


@pytest.fixture
def scored(tmp_path, owner, client):
    client.force_login(owner)
    return three_captions(tmp_path, owner)


def now(caption):
    return Caption.objects.get(pk=caption.pk)


def api(client, things, route, body=None):
    address = f"/api/v1/collections/{things.pk}/{route}"
    if body is None:
        return client.get(address)
    return client.post(address, body, content_type="application/json")


def test_decisions_conflict_and_undo_in_order(scored, owner):
    things, clear, short, dropped = scored
    other = make_user("other", things, Role.REVIEWER)
    assert [c.state for c in (clear, short, dropped)] == ["passed", "passed", "dropped"]

    first = reviewing.decide(dropped, "accept", owner, version=0)
    assert (now(dropped).state, now(dropped).dropped) == ("accepted", [])
    with pytest.raises(Conflict, match="owner: accepted"):
        reviewing.decide(dropped, "reject", other, version=0)
    second = reviewing.decide(dropped, "reject", other, version=1)
    assert reviewing.last_undoable(things, owner) is None
    with pytest.raises(Conflict):
        reviewing.undo(first, owner)
    reviewing.undo(second, other)
    reviewing.undo(reviewing.last_undoable(things, owner), owner)
    assert (now(dropped).state, now(dropped).dropped) == ("dropped", [1, 2])
    assert things.decisions.count() == 4

    reviewing.decide(short, "accept", owner, version=0)
    with pytest.raises(UserError, match="too few"):
        reviewing.keep_video(short, 0, False, owner, version=1)


def test_api_and_bad_input(scored, client):
    things, clear, short, dropped = scored
    queue = api(client, things, "review/").json()["results"]
    assert [g["id"] for g in queue] == [c.group_id for c in (dropped, short, clear)]
    route = f"captions/{short.pk}/decisions/"
    for bad in (
        {"action": "edit"},
        {"action": "edit", "text": "a\0b"},
        {"action": "undo"},
        {"action": "drop_video", "position": 10**30},
        {"action": "drop_video", "position": 7},
    ):
        assert api(client, things, route, {"version": 0, **bad}).status_code == 400
    restore = {"action": "restore_video", "position": 2, "version": 0}
    made = api(client, things, route, restore).json()
    assert (made["version"], now(short).dropped) == (1, [])
    assert api(client, things, route, restore).status_code == 409
    assert api(client, things, f"decisions/{made['id']}/undo/", {}).json()["version"] == 2
    assert now(short).dropped == [2]
    listed = api(client, things, f"decisions/?group__id={short.group_id}").json()["results"]
    assert [one["action"] for one in listed] == ["undo", "restore_video"]
    client.force_login(make_user("viewer", things, Role.VIEWER))
    assert api(client, things, route, restore | {"version": 2}).status_code == 403
    shown = client.get(reverse("review", args=[things.pk]), follow=True)
    assert "Dropped by the filter" in shown.text and 'value="accept"' not in shown.text


def test_bulk_spares_other_writers_confirms_its_count_and_undoes(scored, client, owner):
    things, clear, short, dropped = scored
    sibling = add_caption(clear.group_id, "a <b>model</b> wrote this", Source.MODEL)
    reviewing.decide(short, "accept", owner, version=0)
    route = "review/bulk/?worker=W-0123456789"
    assert api(client, things, route).json() == {"count": 2}
    assert api(client, things, route, {"action": "reject", "count": 3}).status_code == 409
    assert api(client, things, "review/bulk/?min_ter=x").status_code == 400
    bulk = reverse("review-bulk", args=[things.pk]) + "?worker=W-0123456789"
    assert "Reject 2" in client.get(bulk).text
    client.post(bulk, {"action": "reject", "count": 2})
    run_waiting_jobs()
    states = [now(c).review for c in (clear, short, dropped, sibling)]
    assert states == ["rejected", "accepted", "rejected", "pending"]
    assert "2 decided" in client.get(bulk).text
    shown = client.get(reverse("review-group", args=[things.pk, clear.group_id])).text
    assert "Model-written" in shown and "<b>" not in shown

    client.post(reverse("review-undo", args=[things.pk, reviewing.last_undoable(things, owner).pk]))
    run_waiting_jobs()
    assert [now(c).review for c in (clear, short, dropped)] == ["pending", "accepted", "pending"]
    assert "In bulk" in client.get(reverse("review-history", args=[things.pk])).text


def test_reported_content_is_held_until_dismissed(scored, client):
    things, clear, *_ = scored

    def released():
        lines = [*gather_lines(things, ReleaseOptions(), held_video_ids(things)).splits["train"]]
        return clear.text in [line["caption"] for line in lines]

    video = clear.group.members.first().video
    report = reports.file_report(
        clear.group, Report.Kind.CONTENT, "W-1", video=video, comment="<i>"
    )
    assert not released() and now(clear).group.held
    assert "&lt;i&gt;" in client.get(reverse("reports", args=[things.pk])).text
    resolve = reverse("report-resolve", args=[things.pk, report.pk])
    client.post(resolve, {"action": "uphold", "seen": "open"})
    late = api(client, things, f"reports/{report.pk}/resolve/", {"uphold": False})
    assert late.status_code == 409 and not released()
    client.post(resolve, {"action": "dismiss", "seen": "upheld"})
    assert released()


def test_preview_changes_nothing_and_is_what_applying_does(scored, client, owner):
    things, clear, short, dropped = scored
    preview = api(client, things, "filter/?min_ter=3").json()
    assert (preview["passed"], preview["newly_dropped"], preview["videos_dropped"]) == (1, 1, 5)
    assert preview["histograms"]["ter"]["dropped"] == [3, 1, 1, 0]
    assert preview["agreement"]["kappa"] is preview["agreement"]["share"] is None
    first = api(client, things, "filter/dropped/?min_ter=3").json()["results"][0]
    assert (first["id"], first["newly_dropped"], now(short).state) == (short.pk, True, "passed")
    assert api(client, things, "filter/?min_specificity=nan").status_code == 400
    wanted = {"min_ter": 3, "min_videos": 2}
    assert "1 more would be dropped" in client.get(reverse("filter", args=[things.pk]), wanted).text
    client.post(reverse("filter-apply", args=[things.pk]), wanted)
    run_waiting_jobs()
    assert [now(c).state for c in (clear, short, dropped)] == ["passed", "dropped", "dropped"]

    # Accepting restores the videos, which must not count as the filter agreeing.
    reviewing.decide(short, "accept", owner, version=0)
    reviewing.decide(clear, "accept", owner, version=0)
    reviewing.decide_in_bulk(things, [dropped.pk], "reject", owner)
    after = api(client, things, "filter/").json()
    table = after["agreement"]
    assert (table["decided"], table["dropped_accepted"], table["share"]) == (2, 1, 0.5)
    assert after["decided_in_bulk"] == 1
    assert "50%" in client.get(reverse("filter", args=[things.pk])).text


def test_queries_do_not_grow_with_the_rows(tmp_path, owner, client):
    client.force_login(owner)
    counts = []
    for count, size in ((6, 2), (18, 5)):
        things = make_collection(
            tmp_path, owner, name=f"of {count}", count=count, size=size, media=False
        )
        for caption in caption_groups(things):
            set_scores(caption, [0] + [1] * (size - 1))
        with CaptureQueriesContext(connection) as queries:
            for route in ("review", "review-bulk", "filter", "audit"):
                assert client.get(reverse(route, args=[things.pk]), follow=True).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_keys_and_two_reviewers(page, sign_in, tmp_path, owner, with_tiny_models):
    things, clear, short, dropped = three_captions(tmp_path, owner, media=True)
    other = make_user("other", things, Role.REVIEWER)
    sign_in(owner)
    page.goto(reverse("review", args=[things.pk]))

    def press(key, leads_to):
        with page.expect_response(lambda response: "/review/" in response.url and response.ok):
            page.keyboard.press(key)
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")
        expect(page.locator("h1")).to_have_text(f"Review group {leads_to.group_id}")

    press("2", dropped)
    assert (now(dropped).state, now(dropped).dropped) == ("passed", [2])
    press("b", short)
    assert now(dropped).review == "sent_back"
    page.wait_for_function(
        "() => [...document.querySelectorAll('.members video')]"
        ".every(v => !v.paused && v.currentTime > 0)"
    )
    press("u", dropped)
    press("r", short)

    reviewing.keep_video(short, 2, True, other, version=0)
    page.keyboard.press("e")
    page.keyboard.type(" and barks")
    press("Enter", short)
    expect(page.get_by_role("alert")).to_contain_text("other: restored a video")
    assert now(short).revision == 1
    press("Enter", short)
    assert now(short).text.endswith(" and barks")
    expect(page.locator(".verdict")).to_contain_text("Not scored yet")
    run_waiting_jobs()
    expect(page.locator(".verdict")).to_contain_text("3 of 3 videos judged")
    expect(page.locator(".premises [role=img]")).to_have_count(9)
    press("s", clear)
    press("a", short)
    assert (now(clear).review, now(dropped).review) == ("accepted", "rejected")


def test_an_early_key_counts_only_on_the_same_group(page, sign_in, tmp_path, owner):
    things, _, short, dropped = three_captions(tmp_path, owner)
    sign_in(owner)
    page.goto(reverse("review", args=[things.pk]))
    page.evaluate(
        "[...'2ar'].forEach(key =>"
        " document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    expect(page.locator("h1")).to_have_text(f"Review group {short.group_id}")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    assert (now(dropped).dropped, now(dropped).review) == ([2], "accepted")
    assert now(short).review == "pending"


@pytest.mark.parametrize("waits_for_the_page", [False, True])
def test_a_double_press_decides_one_caption(page, sign_in, tmp_path, owner, waits_for_the_page):
    things, *_, dropped = three_captions(tmp_path, owner)
    add_caption(dropped.group_id, "a second caption", Source.MODEL)
    sign_in(owner)
    page.goto(reverse("review-group", args=[things.pk, dropped.group_id]))
    page.evaluate(
        """async (waits) => {
          const press = () =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
          const main = document.querySelector("main");
          press();
          if (waits) {
            await new Promise((go) => new MutationObserver(go).observe(main, {childList: true}));
            await new Promise((done) => setTimeout(done, 50));
          }
          press();
        }""",
        waits_for_the_page,
    )
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    assert Caption.objects.filter(review="accepted").count() == 1


def test_apply_takes_the_thresholds_in_the_fields(page, sign_in, tmp_path, owner):
    things, *_ = three_captions(tmp_path, owner)
    sign_in(owner)
    page.goto(reverse("filter", args=[things.pk]))
    page.locator("[name=min_ter]").first.fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Preview, not applied")).to_be_visible()
    assert "csrf" not in page.url
    page.locator("[name=min_ter]").first.fill("2")
    page.get_by_role("button", name="Apply these thresholds").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    run_waiting_jobs()
    things.refresh_from_db()
    assert things.filter_settings.min_ter == 2


def test_a_new_release_warns_of_vague_captions_that_nobody_accepted(tmp_path, owner, client):
    things, clear, _, _ = three_captions(tmp_path, owner)
    Caption.objects.update(specificity=0.9)
    Caption.objects.filter(pk=clear.pk).update(specificity=0.1)
    client.force_login(owner)
    assert "1 of these is vague" in client.get(reverse("release-new", args=[things.pk])).text
    Caption.objects.filter(pk=clear.pk).update(review="accepted")
    assert "vague" not in client.get(reverse("release-new", args=[things.pk])).text
