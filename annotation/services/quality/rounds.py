"""How a round went, in figures that can stand beside another round's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from django.db.models import Avg, Count, Q, QuerySet

from annotation.core.coach import ENGLISH_HINTS
from annotation.core.grading import agreement
from annotation.models import Assignment, Campaign, Task
from annotation.services.quality.profiles import FLAGGED, UNEDITED, median_seconds
from curation.core.languages import is_english
from curation.models import Caption, Split

MAX_ROUNDS = 6
# Words are read afresh for each report, so a large round is judged on its latest.
_CAPTIONS_READ, _GROUPS_COMPARED = 1000, 100
_RULES = ("listing", "sum", "short", "vague")
_NOTHING = Q(outcome=Assignment.Outcome.NOTHING_IN_COMMON)
_UNREVIEWED = Q(caption__review=Caption.Review.PENDING)
_KEPT = Q(caption__review=Caption.Review.ACCEPTED) | (
    _UNREVIEWED & Q(caption__verdict=Caption.Verdict.PASSED)
)
_FAILED = Q(caption__review__in=[Caption.Review.REJECTED, Caption.Review.SENT_BACK]) | (
    _UNREVIEWED & Q(caption__verdict=Caption.Verdict.DROPPED)
)
_HINTED = ~Q(hints_shown=[])
# The ways to narrow a round's results.
SHOWN = {"all": Q(), "failed": _FAILED | _NOTHING, "hinted": _HINTED, "flagged": FLAGGED}


@dataclass(frozen=True)
class Figure:
    """A share, a mean or a median, and how many it rests on. Of none, it has no value."""

    value: float | None
    of: int
    # For a share.
    count: int | None = None


@dataclass(frozen=True)
class RoundReport:
    id: int
    name: str
    coach: bool
    answers: int
    workers: int
    unscored: int
    instruction_versions: list[int]
    figures: dict[str, Figure]


def _share(count: int, of: int) -> Figure:
    return Figure(count / of if of else None, of, count)


def _answers(campaign: Campaign) -> QuerySet[Assignment]:
    return campaign.assignments.filter(outcome__in=Assignment.ANSWERS, task__isnull=False)


def answered_tasks(campaign: Campaign, shown: str = "all") -> QuerySet[Task]:
    answered = _answers(campaign).filter(SHOWN[shown]).values("task")
    return Task.objects.filter(pk__in=answered).order_by("position")


def agreement_of(answers: Iterable[Assignment], language: str) -> float | None:
    """The agreement among the written answers to one task. That of votes is the study's."""
    written = (Assignment.Outcome.CAPTION, Assignment.Outcome.NOTHING_IN_COMMON)
    return agreement([one.text or None for one in answers if one.outcome in written], language)


def round_report(campaign: Campaign) -> RoundReport:
    """A round's figures. Yield is the share kept of the answers judged, opt-outs included."""
    answers, language = _answers(campaign), campaign.collection.language
    scores = ("fit", "ter", "abstractness", "specificity")
    totals = answers.aggregate(
        answers=Count("pk"),
        workers=Count("worker", distinct=True),
        written=Count("pk", filter=~Q(outcome=Assignment.Outcome.VOTES)),
        captions=Count("caption"),
        kept=Count("pk", filter=_KEPT),
        failed=Count("pk", filter=_FAILED),
        unjudged=Count("pk", filter=_UNREVIEWED & Q(caption__verdict=Caption.Verdict.UNJUDGED)),
        nothing=Count("pk", filter=_NOTHING),
        hinted=Count("pk", filter=_HINTED),
        flagged=Count("pk", filter=FLAGGED),
        timed=Count("seconds"),
        **{name: Avg(f"caption__{name}", filter=UNEDITED) for name in scores},
        **{f"with_{name}": Count(f"caption__{name}", filter=UNEDITED) for name in scores},
    )
    judged = totals["kept"] + totals["failed"]
    # Where no caption could be judged, "nothing in common" alone would make the yield zero.
    outcomes = 0 if totals["unjudged"] and not judged else judged + totals["nothing"]
    checks = campaign.assignments.exclude(purpose=Assignment.Purpose.PRACTICE)
    grades = Counter(checks.values_list("passed", flat=True))
    figures = {
        "yield": _share(totals["kept"], outcomes),
        "unjudged": _share(totals["unjudged"], totals["captions"]),
        "nothing_in_common": _share(totals["nothing"], totals["written"]),
        **_rule_figures(campaign),
        "hinted": _share(totals["hinted"], totals["written"]),
        "flagged": _share(totals["flagged"], totals["answers"]),
        "checks_passed": _share(grades[True], grades[True] + grades[False]),
        "median_seconds": Figure(median_seconds(answers), totals["timed"]),
        **{name: Figure(totals[name], totals[f"with_{name}"]) for name in scores},
        "agreement": _agreement(answers, language),
        "test_agreement": _agreement(answers.filter(task__group__split=Split.TEST), language),
    }
    versions = campaign.instructions.filter(pk__in=answers.values("instructions"))
    return RoundReport(
        id=campaign.pk,
        name=campaign.name,
        coach=campaign.coach,
        answers=totals["answers"],
        workers=totals["workers"],
        unscored=totals["captions"] - judged - totals["unjudged"],
        instruction_versions=sorted(versions.values_list("version", flat=True)),
        figures=figures,
    )


def _rule_figures(campaign: Campaign) -> dict[str, Figure]:
    """The shares of captions that break each rule as sent, whether or not the coach was on."""
    written = _answers(campaign).exclude(caption=None).order_by("-pk")
    language = campaign.collection.language
    found = [
        {hint.code for hint in campaign.crowd_task.hints_in(language, text)}
        for text in written.values_list("text", flat=True)[:_CAPTIONS_READ]
    ]
    unknown = () if is_english(language) else ENGLISH_HINTS
    return {
        "rule_flags": _share(sum(map(bool, found)), len(found)),
        **{
            f"rule_{rule}": _share(
                sum(rule in one for one in found), 0 if rule in unknown else len(found)
            )
            for rule in _RULES
        },
    }


def _agreement(answers: QuerySet[Assignment], language: str) -> Figure:
    several = answers.filter(task__taken__gt=1).values("task").annotate(count=Count("*"))
    tasks = several.filter(count__gt=1).order_by("-task")[:_GROUPS_COMPARED]
    by_task = defaultdict(list)
    for answer in answers.filter(task__in=[row["task"] for row in tasks]):
        by_task[answer.task_id].append(answer)
    found = (agreement_of(some, language) for some in by_task.values())
    values = [value for value in found if value is not None]
    return Figure(fmean(values) if values else None, len(values))
