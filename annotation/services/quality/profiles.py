"""What each worker has done in a collection, and the answers that a person should look at."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from accounts.models import User
from annotation.models import Assignment, FlagReview, Participation, Worker
from annotation.services.workers.blocks import blocks_in_force
from curation.models import Caption, Collection
from groupcap_common.errors import UserError

FLAGGED = ~Q(flags=[])
# An edited caption's scores are not the worker's.
UNEDITED = Q(caption__text=F("text"))
ORDERS = ("answers", "flagged", "checks_failed", "last_seen")
_REAL = Q(purpose=Assignment.Purpose.REAL)


@dataclass(frozen=True)
class Profile:
    """A worker's record. Practice is left out, and checks count only towards checks and flags.

    In a verification, each screen with a decoy is a check too.
    """

    pseudonym: str
    blocked: bool
    answers: int = 0
    nothing_in_common: int = 0
    seconds: float = 0
    checks: int = 0
    checks_failed: int = 0
    scored: int = 0
    passed_filter: int = 0
    flagged: int = 0
    last_seen: datetime | None = None

    @property
    def checks_passed(self) -> int:
        return self.checks - self.checks_failed


def workers_of(collection: Collection) -> QuerySet[Worker]:
    """The workers who consented to one of its campaigns, were given work, or were blocked."""
    campaigns = collection.campaigns.all()
    return Worker.objects.filter(
        Q(pk__in=Participation.objects.filter(campaign__in=campaigns).values("worker"))
        | Q(pk__in=Assignment.objects.filter(campaign__in=campaigns).values("worker"))
        | Q(pk__in=collection.blocks.values("worker"))
    )


def answers_in(collection: Collection) -> QuerySet[Assignment]:
    """All that workers sent, the newest first."""
    sent = Assignment.objects.filter(
        campaign__in=collection.campaigns.all(), state=Assignment.State.SUBMITTED
    )
    return sent.order_by("-submitted_at", "-pk")


def profiles(collection: Collection, order: str = "answers") -> list[Profile]:
    """Every worker's profile, the highest by `order` first."""
    if order not in ORDERS:
        raise UserError(f"Order workers by one of {', '.join(ORDERS)}.")
    found = _profiles(collection, workers_of(collection).order_by("pk"), answers_in(collection))
    return sorted(found, key=lambda p: (bool(value := getattr(p, order)), value or 0), reverse=True)


def profile_of(collection: Collection, worker: Worker) -> Profile:
    return _profiles(collection, [worker], answers_in(collection).filter(worker=worker))[0]


def _profiles(
    collection: Collection, workers: Iterable[Worker], answers: QuerySet[Assignment]
) -> list[Profile]:
    def count(condition: Q) -> Count:
        return Count("pk", filter=condition)

    answered = _REAL & Q(outcome__in=Assignment.ANSWERS)
    columns = {
        "answers": count(answered),
        "nothing_in_common": count(_REAL & Q(outcome=Assignment.Outcome.NOTHING_IN_COMMON)),
        "seconds": Coalesce(Sum("seconds", filter=answered), 0.0),
        "checks": count(Q(passed__isnull=False)),
        "checks_failed": count(Q(passed=False)),
        "scored": count(
            UNEDITED & Q(caption__verdict__in=[Caption.Verdict.PASSED, Caption.Verdict.DROPPED])
        ),
        "passed_filter": count(UNEDITED & Q(caption__verdict=Caption.Verdict.PASSED)),
        "flagged": count(FLAGGED),
        "last_seen": Max("submitted_at"),
    }
    rows = answers.exclude(purpose=Assignment.Purpose.PRACTICE).order_by().values_list("worker")
    totals = {
        worker: dict(zip(columns, values, strict=True))
        for worker, *values in rows.annotate(**{f"total_{n}": c for n, c in columns.items()})
    }
    blocked = set(blocks_in_force(collection).values_list("worker", flat=True))
    return [Profile(w.pseudonym, w.pk in blocked, **totals.get(w.pk, {})) for w in workers]


def median_seconds(answers: QuerySet[Assignment]) -> float | None:
    timed = answers.filter(_REAL, outcome__in=Assignment.ANSWERS, seconds__isnull=False)
    times = [time or 0.0 for time in timed.order_by().values_list("seconds", flat=True)]
    return median(times) if times else None


def seconds_per_caption(collection: Collection) -> float | None:
    """The median time that a group's caption took to write."""
    seconds = median_seconds(answers_in(collection).filter(caption__withdrawn=False))
    return None if seconds is None else round(seconds, 1)


def flagged_answers(collection: Collection, *, seen: bool = False) -> QuerySet[Assignment]:
    flagged = answers_in(collection).filter(FLAGGED, flag_review__isnull=not seen)
    return flagged.exclude(purpose=Assignment.Purpose.PRACTICE)


def note_flags_seen(answer: Assignment, user: User, *, seen: bool = True) -> None:
    """Mark a flagged answer as looked at. Its caption and its pay stay as they are."""
    if not answer.flags:
        raise UserError("That answer has no flags.")
    if seen:
        FlagReview.objects.get_or_create(assignment=answer, defaults={"user": user})
    else:
        FlagReview.objects.filter(assignment=answer).delete()
