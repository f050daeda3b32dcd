"""From a release's sample to the certificate on its card."""

import json

import pytest
from django.core.files.storage import default_storage

from curation.core.release import verify_release
from curation.core.verification.sampling import CertifyOptions
from curation.models import Caption, Clip, Pair, Report, Vote
from curation.services.collections.setup import describe_collection
from curation.services.deletion.deleting import delete
from curation.services.deletion.freeing import collect_garbage
from curation.services.deletion.selecting import select
from curation.services.groups.captions import set_withdrawn
from curation.services.releases.exporting import copy_release
from curation.services.releases.versions import check_release, opened_release
from curation.services.releases.withholding import set_withholding
from curation.services.review import reviewing
from curation.services.review.reports import file_report
from curation.services.verification import publishing
from curation.services.verification.certifying import certificate_of, plan_certification
from curation.services.verification.progress import progress_of
from curation.services.verification.publishing import publish_certificate
from curation.services.verification.studies import delete_study, pairs_of
from curation.services.verification.tallies import pooled_tallies
from curation.services.verification.voting import record_votes, set_counted, votes_in
from groupcap_common.errors import Conflict, UserError
from jobs.worker import run_waiting_jobs
from modeling.services.runs.lifecycle import choose_release
from tests.deletion.stored import everything
from tests.modeling.runs.lab import release_of
from tests.verification.studies import all_but_the_dog, certifying, released_collection, vote


def files_of(release, folder):
    copy_release(release, folder)
    assert not verify_release(folder)
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def card_of(release):
    with default_storage.open(f"{release.folder}/README.md") as file:
        return file.read().decode()


def edit_the_dog(owner):
    caption = Caption.objects.get(text="A dog runs.")
    reviewing.edit_caption(caption, "A cat runs.", owner, version=caption.group.version)


def test_the_sample_is_of_the_releases_files_whatever_was_edited_since(release, owner):
    edit_the_dog(owner)
    study = certifying(release, split="train")
    item = study.items.get(text="A dog runs.")
    assert (item.caption.text, item.revision) == ("A cat runs.", 1)
    assert item.group == item.caption.group
    assert sorted(item.pairs.values_list("video__video_id", "random")) == [
        (f"train{n}", True) for n in range(4)
    ]
    assert certifying(release, split="train") == study


def test_the_certified_copy_differs_only_in_what_describes_it(study, release, tmp_path):
    before = files_of(release, tmp_path / "before")
    vote(study, all_but_the_dog)
    certified = publish_certificate(study, None)

    after = files_of(certified, tmp_path / "after")
    assert files_of(release, tmp_path / "again") == before and "features.npz" in after
    changed = {name for name in before | after if before[name] != after[name]}
    assert changed == {"README.md", "croissant.json", "manifest.json"}
    card = after["README.md"].decode()
    assert "People found 83.3% (95% interval 62.6% to 95.3%) of the pairs true" in card
    assert "| 24 of 24, from all splits, with seed 0 |" in card and "(nominal) | 1.00 |" in card
    assert "3 asked for, 3.00 given" in card and "Version 2, made on" in card
    assert "W-1" not in card and "Version 1" not in card
    assert json.loads(after["croissant.json"])["version"] == "2.0.0"
    assert json.loads(after["manifest.json"])["facts"]["certificate"]["true"] == 20
    assert publish_certificate(study, None) == certified
    assert choose_release(release.collection) == release


def test_the_certified_copy_is_cited_under_its_own_version(release, tmp_path):
    describe_collection(release.collection, authors="A Lab")
    study = certifying(release_of(release.collection))
    vote(study)
    files = files_of(publish_certificate(study, None), tmp_path / "certified")
    cited = json.loads(files["croissant.json"])["citeAs"]
    assert "version 3}" in cited and cited in files["README.md"].decode()


def test_a_later_release_has_the_certificate_only_while_nothing_has_changed(study, owner):
    vote(study)
    certified = publish_certificate(study, None)
    assert release_of(study.collection) == certified
    edit_the_dog(owner)
    cleaned = release_of(study.collection)
    assert cleaned.certificate is None and "Verified" not in card_of(cleaned)
    # The votes that led to the change count in no sample of the changed release.
    assert certificate_of(certifying(cleaned)) is None


def test_changed_votes_and_other_samples_make_a_new_version(study, release):
    vote(study)
    first = publish_certificate(study, None)
    set_counted(votes_in(study).filter(voter="W-3"), False)
    again = certifying(first, seed=1, pairs=5)
    vote(again)
    assert "3 asked for, 2.00 given" in card_of(publish_certificate(study, None))
    card = card_of(publish_certificate(again, None))
    assert card.count("## Verified by people") == 1 and "| 5 of 24" in card
    assert "are not counted here: 1." in card and "3.00 given" in card_of(first)


def test_an_unfinished_study_is_published_only_on_request_and_counts_against(study):
    with pytest.raises(UserError, match="no votes yet"):
        publish_certificate(study, None)
    vote(study, lambda pair, voter: "yes" if pair.item.split == "val" else None)
    with pytest.raises(UserError, match="lacks votes on 16 pairs"):
        publish_certificate(study, None)
    card = card_of(publish_certificate(study, None, unfinished=True))
    assert "found 33.3%" in card and "to 100.0%" in card and "lack of votes | 16 |" in card


def test_withheld_captions_are_sampled_and_never_told(tmp_path, owner):
    study = certifying(released_collection(tmp_path, owner, withhold_test=True))
    assert study.items.filter(text__contains="quokka").count() == 2
    vote(study)
    certified = publish_certificate(study, None)
    assert not any(b"quokka" in file for file in files_of(certified, tmp_path / "out").values())
    assert certified.certificate["population"] is None and not check_release(certified)
    with opened_release(certified, answers=True) as answers:
        assert answers.lines("test")[0].caption == "A quokka smiles."


def test_videos_without_clips_are_left_out_and_the_card_says_so(release):
    videos = release.collection.videos
    videos.filter(video_id__in=[f"val{n}" for n in range(6)]).update(clip=None)
    study = certifying(release)
    vote(study)
    assert pairs_of(study).count() == 18
    assert "25.0% of the pairs could not be drawn" in card_of(publish_certificate(study, None))
    videos.update(clip=None)
    with pytest.raises(UserError, match="--without-clips"):
        plan_certification(release, CertifyOptions())
    assert pairs_of(certifying(release, without_clips=True)).count() == 24


@pytest.mark.parametrize("fault", ["blank", "will not play"])
def test_a_clip_that_no_worker_can_see_is_not_drawn_or_awaited(release, study, fault):
    video = release.collection.videos.get(video_id="val0")
    if fault == "blank":
        Clip.objects.filter(pk=video.clip_id).update(blank=True)
    else:
        for worker in ("W-1", "W-2"):
            file_report(None, Report.Kind.PLAYBACK, worker, video=video)
    assert progress_of(study).unplayable == 1
    forecast = plan_certification(release, CertifyOptions()).forecast
    assert (forecast.size, forecast.unplayable) == (23, 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("takedown", "have been deleted .val0"),
        ("report of a video", "videos whose report"),
        ("report of a group", "a group whose report"),
        ("withdrawal", "withdrawn"),
        ("withholding", "now withheld"),
        ("deleting the release", "has been deleted"),
    ],
)
def test_nothing_is_released_again_that_a_new_release_would_leave_out(study, owner, change, reason):
    vote(study)
    collection, caption = study.collection, Caption.objects.get(text="Someone cooks.")
    video = collection.videos.get(video_id="val0")
    {
        "takedown": lambda: delete(select(collection, videos=["val0"]), owner),
        "report of a video": lambda: file_report(None, Report.Kind.CONTENT, "W-1", video=video),
        "report of a group": lambda: file_report(caption.group, Report.Kind.CONTENT, "W-1"),
        "withdrawal": lambda: set_withdrawn([caption.pk], True),
        "withholding": lambda: set_withholding(collection, True),
        "deleting the release": lambda: delete(select(collection, releases=[1]), owner),
    }[change]()
    study = collection.studies.get()
    with pytest.raises(UserError, match=reason):
        publish_certificate(study, None)
    assert (certificate_of(study).pairs, certificate_of(study).votes) == (24, 72)


@pytest.mark.parametrize("field", ["license", "video_license"])
def test_nothing_is_released_again_under_a_licence_that_has_changed(release, field):
    collection = release.collection
    describe_collection(collection, **{field: "cc-by-4.0"})
    study = certifying(release_of(collection))
    vote(study)
    describe_collection(collection, **{field: "cc-by-nc-4.0"})
    with pytest.raises(Conflict, match=r"licence .*cc-by-4\.0"):
        publish_certificate(collection.studies.get(), None)
    describe_collection(collection, **{field: "CC BY 4.0"})
    assert publish_certificate(collection.studies.get(), None).certificate


def test_a_report_that_arrives_while_the_copy_is_stored_leaves_no_trace(study, monkeypatch):
    vote(study)
    before, store = everything(), publishing._store

    def reporting(*arguments, **options):
        file_report(study.items.first().group, Report.Kind.CONTENT, "W-1")
        return store(*arguments, **options)

    monkeypatch.setattr(publishing, "_store", reporting)
    with pytest.raises(Conflict, match="report"):
        publish_certificate(study, None)
    assert study.collection.releases.count() == 1 and everything() == before


def test_the_certified_copy_outlives_its_original(study, owner):
    vote(study)
    certified = publish_certificate(study, None)
    impact, _ = delete(select(study.collection, releases=[1]), owner)
    collect_garbage()
    assert not check_release(certified) and choose_release(study.collection) == certified
    assert any(f"study {study.pk}" in note for note in impact.notes)
    delete(select(study.collection, whole=True), owner)
    assert not Pair.objects.exists() and not Vote.objects.exists()


def test_a_study_with_votes_cannot_be_deleted(study, release):
    vote(study, voters=["W-1"])
    with pytest.raises(Conflict, match="has votes"):
        delete_study(study)
    delete_study(certifying(release, pairs=2))
    assert list(release.studies.all()) == [study]


def test_a_person_counts_once_on_a_pair(study, release):
    pair = pairs_of(study).first()
    assert len(record_votes("W-1", {pair.pk: "no"})) == 1
    assert record_votes("W-1", {pair.pk: "yes"}) == []
    vote(certifying(release, seed=1), voters=["W-1"])
    assert pooled_tallies(Pair.objects.all())[pair.item.text, pair.video_id][:3] == (1, 0, 0)


def test_the_api_goes_from_a_cost_to_a_certified_version(api, release, client, owner):
    route = f"releases/{release.pk}/certify/"
    plan = api("get", route, {"pairs": 10, "votes_per_pair": 5}).json()
    assert (plan["size"], plan["population"], plan["votes"]) == (10, 24, 50)
    assert plan["cost"]["total_cents"]["prolific"] > plan["cost"]["pay_cents"] > 0
    assert api("post", route, {"votes_per_pair": 0}, format="json").status_code == 400
    made = api("post", route, {"split": "train"}, format="json").json()
    assert api("post", f"studies/{made['id']}/publish/").status_code == 400

    vote(release.studies.get(), all_but_the_dog)
    assert api("get", f"studies/{made['id']}/").json()["certificate"]["share"] == 0.5
    pairs = api("get", f"studies/{made['id']}/pairs/").json()["results"]
    assert {(p["no"], p["verdict"]) for p in pairs if "dog" in p["caption"]} == {(3, False)}
    assert api("post", f"studies/{made['id']}/publish/").status_code == 202
    run_waiting_jobs()
    latest = api("get", "releases/").json()["results"][0]
    assert latest["manifest"]["facts"]["certificate"]["split"] == "train"
    client.force_login(owner)
    compared = client.get(f"/collections/{release.collection_id}/releases/diff/").text
    assert f"In study {made['id']}, people found 50.0% (95% interval " in compared
    assert api("delete", f"studies/{made['id']}/").status_code == 409


def test_the_commands_go_from_a_cost_to_a_certified_folder(release, command, tmp_path):
    said = command("verify", "certify", "things", "--dry-run")
    assert "24 of the 24 pairs" in said.out and "72 votes" in said.out and "$" in said.out
    assert "too few pairs for ±5 points" in said.err and not release.studies.exists()
    number = json.loads(command("verify", "certify", "things", "--json").out)["study"]
    vote(release.studies.get(), all_but_the_dog)
    assert "Found true: 83.3%" in command("verify", "status", "things", "--study", number).out
    assert "Version 2 carries" in command("verify", "publish", "things", "--study", number).out
    command("export", "things", "--version", 2, "--out", tmp_path / "out")
    assert "People found 83.3%" in (tmp_path / "out" / "README.md").read_text()
