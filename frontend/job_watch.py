"""Tells a page that a job ended while the page was being made.

A page is read in many queries. If a job ends between two of them, the page may show the job as
done beside data from before it, and so the browser must ask once more.
"""

from functools import cached_property

from django.db.models import QuerySet

from jobs.models import Job


class JobWatch:
    """Start it before the page reads anything that `jobs` could change."""

    def __init__(self, jobs: QuerySet[Job]) -> None:
        self._active = jobs.filter(state__in=Job.ACTIVE).order_by().values_list("pk", flat=True)
        self._at_first = set(self._active.all())

    @cached_property
    def any_ended(self) -> bool:
        return bool(self._at_first and self._at_first.difference(self._active.all()))
