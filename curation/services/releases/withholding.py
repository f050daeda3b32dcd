"""A blind test: a collection that withholds its test captions keeps them from its viewers too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet

from accounts.models import Role
from curation.core.release.options import ReleaseOptions
from curation.models import Caption, Collection, Member, Release, Source, Split, Video
from jobs.fence import writing
from jobs.models import Job

_Row = TypeVar("_Row", bound=Model)
# Their results quote group captions, and the others' quote those of videos.
_QUOTING_JOBS = ("audit", "mine", "draft", "import-preview")
_NAMING_JOBS = ("label", "cluster-check", "name-selection")


def set_withholding(collection: Collection, withhold: bool) -> None:
    with writing():
        Collection.objects.filter(pk=collection.pk).update(withhold_test=withhold)
    collection.withhold_test = withhold


def begin_withholding(collection: Collection, options: ReleaseOptions) -> bool:
    """Obey a request to withhold before anything can refuse the export. True if it begins now.

    Otherwise the next export, made without the option, would publish the answers for good.
    """
    begins = options.withhold_test and not options.publish_test and not collection.withhold_test
    if begins:
        set_withholding(collection, True)
    return begins


def holds_answers(release: Release) -> bool:
    """A version that did not withhold its test captions holds them in its files."""
    return bool(release.manifest["sizes"]["test"]["captions"])


def blind_test_warning(release: Release) -> str:
    """Why the owner of this version should not take the test for blind, if there is a reason."""
    if holds_answers(release) and release.collection.withhold_test:
        return "This version holds the test captions that are now withheld. Do not publish it."
    earlier = release.collection.releases.filter(version__lt=release.version)
    if release.answers_folder and (opened := next(filter(holds_answers, earlier), None)):
        return (
            f"Version {opened.version} holds test captions. If it was published, the groups "
            "that were in it are no longer a blind test."
        )
    return ""


@dataclass(frozen=True)
class Readable:
    """Narrows what a page or a route shows to what one member may read."""

    collection: Collection
    role: Role

    @property
    def is_blind(self) -> bool:
        return self.collection.withhold_test and not self.role.includes(Role.REVIEWER)

    @property
    def hides_video_captions(self) -> bool:
        """Mined test captions can be read from the videos' own."""
        return self.is_blind and self._mined_for_test().exists()

    def may_open(self, *releases: Release) -> bool:
        """Whether the member may read the files of all these versions."""
        return not (self.is_blind and any(map(holds_answers, releases)))

    def require_answers(self) -> None:
        """For what cannot be shown without the test captions."""
        if self.is_blind:
            raise PermissionDenied(
                "This may show test captions, which are withheld from viewers of this collection."
            )

    def require_release(self, *releases: Release) -> None:
        if not self.may_open(*releases):
            self.require_answers()

    def require_video_captions(self) -> None:
        """For what is made from the captions of all videos."""
        if self.hides_video_captions:
            self.require_answers()

    def groups(self, rows: QuerySet[_Row], *paths: str) -> QuerySet[_Row]:
        """Without test groups. For other rows than groups, `paths` lead to their groups."""
        for prefix in [f"{path}__" for path in paths] or [""]:
            rows = rows.exclude(**{f"{prefix}split": Split.TEST}) if self.is_blind else rows
        return rows

    def caption_ids(self, ids: Sequence[int]) -> Sequence[int]:
        if not self.is_blind:
            return ids
        tests = Caption.objects.filter(group__collection=self.collection, group__split=Split.TEST)
        hidden = set(tests.values_list("pk", flat=True))
        return [pk for pk in ids if pk not in hidden]

    def videos(self, videos: QuerySet[Video]) -> QuerySet[Video]:
        """Without those whose own captions hold a mined test caption, or may do so later."""
        if not self.hides_video_captions:
            return videos
        return videos.exclude(split=Split.TEST).exclude(pk__in=self._mined_for_test())

    def jobs(self, jobs: QuerySet[Job]) -> QuerySet[Job]:
        if not self.is_blind:
            return jobs
        naming = _NAMING_JOBS if self.hides_video_captions else ()
        return jobs.exclude(kind__in=[*_QUOTING_JOBS, *naming])

    def audit(self, report: dict[str, Any] | None) -> dict[str, Any] | None:
        if not report or not self.is_blind:
            return report
        shown = set(self.groups(self.collection.groups.all()).values_list("pk", flat=True))
        vague = [row for row in report["findings"]["vague_captions"] if row["key"] in shown]
        return report | {"findings": report["findings"] | {"vague_captions": vague}}

    def _mined_for_test(self) -> QuerySet[Member, Any]:
        return Member.objects.filter(
            group__collection=self.collection,
            group__split=Split.TEST,
            group__captions__source=Source.MINED,
            role=Member.Role.TARGET,
        ).values("video")
