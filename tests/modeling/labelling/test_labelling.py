import csv
import io
import json
import shutil

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from accounts.models import Role
from annotation.services.campaigns.selection import select_groups
from curation.core.encoders.video import PretrainedVideoEncoder
from curation.core.scoring.fit.judge import FitJudge
from curation.core.scoring.fit.threshold import DEFAULT_MIN_FIT
from curation.models import Caption, Cluster, ClusterMember, Collection, Report, Video, VideoCaption
from curation.services.clusters import trees
from curation.services.clusters.export import tree_values
from curation.services.review.reports import file_report
from curation.services.scoring.scorer_runs import load_nli
from devkit.inputs import THEMES
from groupcap_common.errors import UserError
from jobs.worker import run_waiting_jobs
from modeling.core.naming import statement
from modeling.core.naming.options import LabelOptions
from modeling.services.labelling import cluster_names
from modeling.services.labelling.cluster_names import label_collection
from tests.world import make_collection, make_user


def sets_of(found):
    return sorted(sorted(video["video_id"] for video in each["videos"]) for each in found)


def test_label_takes_a_folder_with_no_captions_to_a_named_tree(command, clips, tmp_path):
    found = json.loads(command("label", clips, "--clusters", 2, "--json", "--out", tmp_path).out)
    assert sets_of(found) == [["blue0", "blue1", "blue2"], ["red0", "red1", "red2"]]
    assert all(each["name"] and each["model_written"] and each["checked"] == 3 for each in found)
    whole = json.loads((tmp_path / "clusters.json").read_text())
    assert whole["clusters"] == found and "model-written-premises:all" in whole["signature"]

    trees.rename_cluster(Cluster.objects.get(pk=found[0]["id"]), '=1+1, "<b>"', None)
    again = command("label", "clips", "--clusters", 2, "--out", tmp_path)
    assert '=1+1, "<b>" (3 videos; fits' in again.out and found[1]["name"] in again.out
    assert "DescribeOptions" not in again.err and "Clustering" not in again.err
    rows = list(csv.DictReader(io.StringIO((tmp_path / "clusters.csv").read_text())))
    assert len(rows) == 6
    assert (rows[0]["cluster"], rows[0]["model_written"]) == ('\'=1+1, "<b>"', "False")

    namesake = tmp_path / "other" / "clips"
    shutil.copytree(clips, namesake, ignore=shutil.ignore_patterns("red*"))
    assert command("label", namesake).out.startswith("clips-2: ")
    assert [c.videos.count() for c in Collection.objects.order_by("pk")] == [6, 3]


def test_a_new_folder_is_encoded_while_its_clips_are_made(command, clips, monkeypatch):
    monkeypatch.setattr(PretrainedVideoEncoder, "read_clip", None)
    command("label", clips, "--clusters", 2)
    assert Collection.objects.get().feature_sets.get().entries.count() == 6


def test_a_large_library_is_captioned_by_sample(bare, monkeypatch):
    monkeypatch.setattr(cluster_names, "_FEW_VIDEOS", 5)
    tree = label_collection(bare, LabelOptions(clusters=2, sample=2))
    assert bare.videos.filter(caption_count__gt=0).count() == 4
    assert [(each.size, each.checked) for each in tree.clusters.all()] == [(3, 2), (3, 2)]


def test_a_stored_tree_is_the_one_computed_and_keeps_every_video(tmp_path, owner):
    collection = make_collection(tmp_path, owner, count=30, media=False, size=None)
    file_report(None, Report.Kind.CONTENT, "W-1", video=collection.videos.get(video_id="v00"))
    tree = label_collection(collection, LabelOptions(clusters=8))
    values = tree_values(tree)
    listed = [video for group in sets_of(values["clusters"]) for video in group]
    listed += [video["video_id"] for video in values["outliers"]]
    assert sorted(listed) == [f"v{number:02}" for number in range(1, 30)]
    assert "Left out 1 video" in tree.notes[0]

    stored = trees.read_tree(tree).clustering
    assert len(stored.clusters) == 8 and stored.parents
    for parent in stored.parents:
        inside = [pk for child in parent.children for pk in stored.clusters[child].members]
        assert sorted(inside) == sorted(parent.members)
    assert label_collection(collection, LabelOptions(clusters=8)) == tree
    other = label_collection(collection, LabelOptions(clusters=3))
    assert list(trees.named_trees(collection)) == [other, tree]


@pytest.mark.parametrize(
    ("kind", "checked", "misfits", "weak"),
    [
        ("cluster", 6, 2, False),
        ("cluster", 6, 3, True),
        ("theme", 18, 5, False),
        ("theme", 18, 6, True),
        ("theme", 0, 0, False),
    ],
)
def test_a_name_that_misses_many_members_is_weak(kind, checked, misfits, weak):
    assert Cluster(kind=kind, checked=checked, misfits=misfits).has_weak_name is weak


def test_features_alone_give_unnamed_clusters_and_say_why(things):
    things.videos.update(caption_count=0)
    VideoCaption.objects.all().delete()
    tree = label_collection(things, LabelOptions(clusters=3))
    assert "No name was found for 3 clusters" in tree.notes[-1]
    assert not any(each["model_written"] for each in tree_values(tree)["clusters"])


def test_a_new_name_is_tested_on_the_members(things, api):
    VideoCaption.objects.exclude(text__contains="day").delete()
    tree = label_collection(things, LabelOptions(clusters=3))
    cluster = tree.clusters.get(members__video__video_id="v10")
    reviewer, route = make_user("reviewer", things, Role.REVIEWER), f"clusters/{cluster.pk}/"
    seen = set()
    for name in ("zebras", "kite"):
        renamed = api("patch", things, route, {"name": name}, reviewer).data
        assert (renamed["name"], renamed["model_written"], renamed["checked"]) == (name, False, 0)
        assert not trees.record_fits(cluster, cluster.machine_name, {})
        run_waiting_jobs()
        members = list(cluster.members.all())
        items = [(statement(name), [c.text for c in m.video.captions.all()]) for m in members]
        expected = [fit >= DEFAULT_MIN_FIT for fit in FitJudge(load_nli(things)).fit(items)]
        assert [member.fits for member in members] == expected
        misfits = api("get", things, f"{route}members/?fits=false").data["count"]
        assert misfits == api("get", things, route).data["misfits"] == expected.count(False)
        seen |= set(expected)
    assert seen == {True, False}
    assert api("patch", things, route, {"name": "..."}).status_code == 400
    assert api("patch", things, route, {"name": ""}).data["name"] == cluster.machine_name


def test_a_cluster_becomes_groups_once_within_splits_and_without_misfits(tmp_path, owner, api):
    collection = make_collection(tmp_path, owner, count=18, splits=("train", "val"), size=None)
    tree = label_collection(collection, LabelOptions(clusters=3))
    cluster = tree.clusters.get(members__video__video_id="v00")
    ClusterMember.objects.update(fits=True)
    trees.record_fits(cluster, cluster.name, {collection.videos.get(video_id="v03").pk: False})
    for _ in range(2):
        api("post", collection, f"clusters/{cluster.pk}/groups/", {"size": 3})
        assert run_waiting_jobs()[0].result["groups"] == 2
    made = {g.split: sorted(m.video.video_id for m in g.targets) for g in collection.groups.all()}
    assert made == {"train": ["v00", "v06"], "val": ["v09", "v12", "v15"]}
    assert len(select_groups(collection).group_ids) == 2


@pytest.fixture
def misnamed(things):
    """A cluster of four videos, of which the model's name fits one."""
    cluster = label_collection(things, LabelOptions(clusters=3)).clusters.first()
    Cluster.objects.filter(pk=cluster.pk).update(machine_name="minecraft")
    cluster.refresh_from_db()
    fit_first(cluster, 1)
    return cluster


def fit_first(cluster, count):
    members = cluster.members.values_list("video__pk", flat=True)
    assert trees.record_fits(cluster, cluster.name, {v: n < count for n, v in enumerate(members)})
    cluster.refresh_from_db()


def grouped(cluster):
    groups = trees.groups_from_cluster(cluster, 4).groups.all()
    return sum(len(group.targets) for group in groups)


def test_a_name_that_fits_under_half_reads_no_common_theme(
    misnamed, things, api, client, owner, command, monkeypatch
):
    monkeypatch.setattr(cluster_names, "label_collection", lambda *given: misnamed.tree)
    client.force_login(owner)
    tree, route = f"cluster-trees/{misnamed.tree_id}/", f"clusters/{misnamed.pk}/"
    shown = [
        client.get(reverse("collection", args=[things.pk])).text,
        client.get(reverse("clusters", args=[things.pk])).text,
        client.get(reverse("cluster", args=[things.pk, misnamed.pk])).text,
        api("get", things, tree).getvalue().decode(),
        api("get", things, f"{tree}csv/").getvalue().decode(),
        api("get", things, route).data["name"],
        command("label", things.name).out,
        trees.groups_from_cluster(misnamed, 4).name,
    ]
    assert [("No common theme" in text, "minecraft" in text) for text in shown] == [
        (True, False)
    ] * len(shown)
    assert grouped(misnamed) == 4 and not Caption.objects.exists()
    assert api("patch", things, route, {"name": "No common theme"}).data["model_written"]
    assert api("patch", things, route, {"name": "minecraft"}).data["name"] == "minecraft"
    api("patch", things, route, {"name": ""})
    fit_first(misnamed, 2)
    assert str(misnamed) == "minecraft"


@pytest.mark.parametrize(("fitting", "videos"), [(0, 4), (1, 4), (3, 3)])
def test_a_typed_name_never_blocks_making_groups(misnamed, fitting, videos):
    trees.rename_cluster(misnamed, "batch 7", None)
    fit_first(misnamed, fitting)
    assert (str(misnamed), grouped(misnamed)) == ("batch 7", videos)


def test_a_typed_name_that_fits_one_video_a_split_makes_groups(misnamed):
    trees.rename_cluster(misnamed, "batch 7", None)
    fit_first(misnamed, 2)
    for place, member in enumerate(misnamed.members.all()):
        Video.objects.filter(pk=member.video_id).update(split=("train", "val")[place % 2])
    assert grouped(misnamed) == 4


def test_a_wrong_wish_is_refused_before_there_is_a_job(things, api):
    for name, value in {"clusters": 13, "sample": 49, "release": 2, "run": 1, "seed": -1}.items():
        assert api("post", things, "cluster-trees/", {name: value}).status_code == 400, name
    assert run_waiting_jobs() == []


def test_a_selection_is_named_from_its_own_captions(things, api, bare):
    everyone = [f"v{number:02}" for number in range(12)]
    for among in (everyone, []):
        api("post", things, "videos/name/", {"videos": everyone[1::3], "among": among})
        [job] = run_waiting_jobs(["interactive"])
        assert len(job.arguments["rest"]) == 8 and job.result["checked"] == 4
        foreign = {word for theme in THEMES for word in theme.split()} - set(THEMES[1].split())
        assert job.result["phrase"] and foreign.isdisjoint(job.result["phrase"].split())
    assert (
        "no video called" in api("post", things, "videos/name/", {"videos": ["z"]}).data["detail"]
    )
    refusal = api("post", bare, "videos/name/", {"videos": ["red0"]}).data["detail"]
    assert "machine captions" in refusal


def test_an_unknown_target_is_refused(command):
    with pytest.raises(UserError, match="no collection called nothing"):
        command("label", "nothing")


def test_from_the_home_page_to_groups_and_a_search(page, sign_in, owner, bare):
    sign_in(owner)
    page.goto(reverse("collection", args=[bare.pk]))
    page.get_by_role("link", name="Name the clusters").click()
    page.get_by_label("Clusters").fill("2")
    page.get_by_role("button", name="Find and name clusters").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    run_waiting_jobs()
    expect(page.locator(".sheet video")).to_have_count(6)

    page.locator(".sheet h3 a").first.click()
    page.get_by_label("Name", exact=True).fill("<b>discs</b>")
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>discs</b>")
    page.get_by_role("button", name="Make groups").click()
    expect(page.get_by_role("link", name="Make groups from a cluster")).to_be_visible()
    run_waiting_jobs(["cpu"])
    expect(page.get_by_role("link", name="1 group")).to_be_visible()

    page.goto(reverse("videos", args=[bare.pk]))
    for name in ("red0", "red1"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Name these").click()
    expect(page.locator("#named")).to_be_visible()
    [job] = run_waiting_jobs(["interactive"])
    assert (len(job.arguments["picked"]), len(job.arguments["rest"])) == (2, 4)
    page.get_by_role("button", name="Search for this meaning").click()
    expect(page.get_by_label("Or by meaning")).to_have_value(job.result["phrase"])
