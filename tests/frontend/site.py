"""A collection with one of everything, and an address for each route on it."""

from types import SimpleNamespace
from unittest.mock import patch

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from accounts.models import Role
from accounts.services import create_api_token, create_sign_in_link
from annotation.services.assignments import answering, consent
from annotation.services.campaigns.lifecycle import create_campaign
from annotation.services.payments import paying, preflight
from annotation.services.workers import identity
from curation.core.verification.sampling import CertifyOptions
from curation.media_addresses import clip_addresses
from curation.models import Report
from curation.services.collections import people
from curation.services.collections.setup import create_collection
from curation.services.imports.uploads import queue_import
from curation.services.review import reviewing
from curation.services.review.reports import file_report
from curation.services.verification.certifying import plan_certification
from curation.services.verification.importing import import_votes
from curation.services.verification.samples import start_study
from curation.services.verification.studies import pairs_of
from devkit.inputs import write_lines
from jobs.models import Job
from jobs.runner import run_job, run_now
from jobs.services import cancel, claim, enqueue
from modeling.core.naming.options import LabelOptions
from modeling.services.labelling.cluster_names import label_collection
from modeling.services.runs.lifecycle import start_run
from tests.annotation.paid import Paid
from tests.curation.report.blank import blank_figures
from tests.frontend.routes import RULES
from tests.modeling.runs import lab
from tests.world import caption_groups, make_collection, make_user


def make_site(folder, owner):
    """It needs the tiny models."""
    collection = make_collection(folder, owner, count=18, splits=("train", "test"))
    site = SimpleNamespace(collection=collection, users={"owner": owner})
    site.users |= {role: make_user(role, collection, Role(role)) for role in ("viewer", "reviewer")}
    site.users["outsider"] = make_user("outsider")
    site.elsewhere = create_collection("elsewhere", site.users["outsider"])
    site.tokens = {name: create_api_token(user, "walk") for name, user in site.users.items()}
    site.feature_set = collection.feature_sets.get()
    site.member = people.set_role(collection, make_user("colleague"), Role.VIEWER)
    site.invitation, site.invitation_secret = people.invite(collection, Role.VIEWER, owner)
    site.sign_in_secret = create_sign_in_link(site.member.user)

    paid = Paid(create_campaign(collection, owner, limit=3)[0], "link", None)
    with patch.object(preflight, "check_address"):
        site.listing = paid.publish().terms.listings.get()
    site.paid_campaign, site.visit = paid.campaign, paid.work(1)
    [site.payment] = paid.confirm(paying.approve)
    site.sheet = paid.confirm(paying.issue_sheet)

    site.campaign, _ = create_campaign(collection, owner, answers_per_group=2)
    site.worker = worker = identity.worker_for("walker")
    consent.agree(site.campaign, worker)
    site.worker_token = identity.worker_token(site.campaign, worker.key)
    turn = answering.next_turn(site.campaign, worker)
    site.answer = answering.submit(worker, turn.assignment.pk, "caption", "<b>one</b> is busy")
    site.caption, reported, *_ = caption_groups(collection)
    run_now("filter", {"thresholds": {"min_ter": 0}}, scope=collection.scope)
    site.group = collection.groups.get(pk=site.caption.group_id)
    site.video = site.group.members.first().video
    site.premise, site.record = site.video.captions.first(), collection.imports.get()
    site.caption.refresh_from_db()
    site.decision = reviewing.decide(site.caption, "accept", owner, version=site.group.version)

    table = {"captions": [SimpleUploadedFile("more.csv", b"video_id,caption\nv00,it moves\n")]}
    site.preview = queue_import(collection, owner, files=table, preview=True)
    run_job(claim(site.preview.pk, "test"))
    site.import_job = enqueue("import", site.preview.arguments, scope=collection.scope)
    cancel(site.import_job)

    site.old_release = lab.release_of(collection)
    site.report = file_report(reported.group, Report.Kind.CONTENT, worker.pseudonym)
    run_now("release", {"features": True, "withhold_test": True}, scope=collection.scope)
    site.release = collection.releases.latest("version")
    site.job = Job.objects.latest("pk")
    with blank_figures():
        run_now("release-report", {"release": site.release.pk}, scope=collection.scope)
    site.run = lab.finish(start_run(site.release, "concat", owner, settings=lab.TINY))
    site.other_run = lab.finish(start_run(site.release, "copy", owner))
    plan = plan_certification(site.release, CertifyOptions())
    site.study = start_study(plan, owner)
    rows = [{"pair": pair.pk, "voter": "one", "answer": "yes"} for pair in pairs_of(site.study)]
    import_votes(collection, write_lines(folder / "votes.jsonl", rows), owner)
    site.vote_import = collection.vote_imports.get()
    site.tree = label_collection(collection, LabelOptions(clusters=3, release=0))
    site.cluster = site.tree.clusters.first()
    return site


def address_of(site, name, pattern, person="owner", collection=None):
    if name == "media":
        return clip_addresses(site.video.clip)["video"]
    thing = RULES[name].thing
    own_token, _ = site.tokens.get(person, site.tokens["owner"])
    values = {
        "collection_id": lambda: (collection or site.collection).pk,
        "pk": lambda: (own_token if thing == "own_token" else getattr(site, thing)).pk,
        "secret": lambda: getattr(site, f"{thing}_secret"),
        "code": lambda: site.listing.key if thing == "listing" else site.campaign.code,
        "challenge": lambda: "anything",
        "pseudonym": lambda: site.worker.pseudonym,
        "group_id": lambda: site.group.pk,
        "campaign_id": lambda: site.paid_campaign.pk,
        "visit_id": lambda: site.visit.pk,
        "payment_id": lambda: site.payment.pk,
        "number": lambda: site.sheet,
        "token": lambda: site.worker_token,
        "name": lambda: "report.html" if "report" in name else "train.jsonl",
        "old": lambda: site.old_release.pk,
        "first": lambda: site.run.pk,
        "second": lambda: site.other_run.pk,
    }
    address = reverse(name, kwargs={key: values[key]() for key in pattern.pattern.converters})
    if name == "enter":
        address += "?participant=newcomer"
    if name == "campaign-compare":
        address += f"?round={site.campaign.pk}&round={site.paid_campaign.pk}"
    if name == "release-diff":
        address += f"?old={site.old_release.version}&new={site.release.version}"
    return address
