"""Publish a certificate, as a new version that is a copy of the sampled one."""

import json
from dataclasses import asdict

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Max
from django.utils import timezone

from accounts.models import User
from curation.core.release.certificate import Certificate, certified_files
from curation.core.release.manifest import MANIFEST
from curation.models import Release, Study
from curation.services.collections.setup import locked
from curation.services.deletion.holders import ids_in
from curation.services.releases.folders import discard_unfinished_releases, new_release_folder
from curation.services.releases.obstacles import obstacle
from curation.services.releases.stored import is_shared
from curation.services.releases.versions import check_release, opened_release, require_sound_files
from curation.services.verification.certifying import certificate_of, pairs_in
from curation.storage import delete_folder, store_file
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import counted
from jobs.models import Job
from jobs.services import enqueue


def certified_versions(study: Study) -> list[Release]:
    """The versions that carry a certificate of this study, the newest first."""
    releases = study.collection.releases.order_by("-version")
    return list(releases.filter(manifest__facts__certificate__study=study.pk))


def queue_certificate(study: Study, user: User, *, unfinished: bool = False) -> Job:
    """What is sure to fail is refused here, before there is a job."""
    _publishable(study, unfinished)
    arguments = {"study": study.pk, "unfinished": unfinished}
    return enqueue("certify", arguments, owner=user, scope=study.collection.scope)


def publish_certificate(study: Study, user: User | None, *, unfinished: bool = False) -> Release:
    """The version that carries the certificate as it now stands. It is made if there is none."""
    sampled, certificate = _publishable(study, unfinished)
    for release in certified_versions(study):
        if release.certificate == asdict(certificate) and not check_release(release):
            return release
    collection = study.collection
    require_sound_files(sampled)
    discard_unfinished_releases(collection)
    copy = Release(
        collection=collection,
        version=_next_version(study),
        content_hash=sampled.content_hash,
        files=sampled.files,
        feature_parts=sampled.feature_parts,
        answers_files=sampled.answers_files,
        created_by=user,
    )
    copy.folder = new_release_folder(copy)
    copy.answers_folder = f"{copy.folder}-answers" if sampled.answers_folder else ""
    try:
        copy.manifest = json.loads(_store(sampled, copy, certificate, answers=False))
        if copy.answers_folder:
            _store(sampled, copy, certificate, answers=True)
        with locked(collection):
            study.refresh_from_db()
            _require_fit_to_release(study)
            if _next_version(study) != copy.version:
                raise Conflict("Another release was made at the same moment. Try again.")
            copy.save()
    except BaseException:
        # An interrupt can come just after the commit, and the files must then stay.
        if not Release.objects.filter(folder=copy.folder).exists():
            for folder in filter(None, (copy.folder, copy.answers_folder)):
                delete_folder(folder)
        raise
    return copy


def _next_version(study: Study) -> int:
    collection = study.collection
    collection.refresh_from_db()
    latest = collection.releases.aggregate(last=Max("version", default=0))["last"]
    return max(latest, collection.last_deleted_version) + 1


def _store(sampled: Release, copy: Release, certificate: Certificate, *, answers: bool) -> bytes:
    """Store the public folder or the private one, and return its manifest."""
    folder = copy.answers_folder if answers else copy.folder
    today = timezone.now().date().isoformat()
    with opened_release(sampled, answers=answers, features=not copy.feature_parts) as opened:
        changed = certified_files(opened, certificate, copy.version, today)
        for name in copy.answers_files if answers else copy.files:
            if name in changed:
                default_storage.save(f"{folder}/{name}", ContentFile(changed[name]))
            elif not is_shared(copy, name):
                store_file(opened.path / name, f"{folder}/{name}")
    return changed[MANIFEST]


def _publishable(study: Study, unfinished: bool) -> tuple[Release, Certificate]:
    if study.purpose != Study.Purpose.CERTIFY:
        raise UserError(f"{study} is no random sample of a release's lines, so it certifies none.")
    if (certificate := certificate_of(study)) is None:
        raise UserError(f"{study} has no votes yet.")
    if certificate.waiting and not unfinished:
        raise UserError(
            f"{study} still lacks votes on {counted(certificate.waiting, 'pair')}. Wait for them, "
            "or publish it unfinished (--unfinished), which counts them against the release."
        )
    return _require_fit_to_release(study), certificate


def _require_fit_to_release(study: Study) -> Release:
    """The copy is a new release, so it may hold nothing that a new release would leave out."""
    release = study.release
    if release is None:
        raise UserError(f"The version that {study} sampled has been deleted.")
    if reason := _obstacle(release):
        raise Conflict(
            f"Version {release.version} {reason}, so it cannot be released again with a "
            "certificate. The study keeps its result. Make a new release, and certify that."
        )
    return release


def _obstacle(release: Release) -> str:
    ids = set(ids_in(release, sources=False))
    pairs = {(pair.caption, pair.video_id) for pair in pairs_in(release)}
    return obstacle(release.collection, release.manifest, ids, pairs)
