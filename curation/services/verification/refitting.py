"""What votes say of a collection's judge: how right it is, and which threshold suits it."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Count, F, Q, QuerySet

from curation.core.scoring.filter import THRESHOLD_OF
from curation.core.scoring.registry import rounded
from curation.core.verification.cleaning import (
    MIN_OF_EACH,
    MIN_PAIRS_TO_REFIT,
    Accuracy,
    Refit,
    accuracy,
    refit,
)
from curation.models import Caption, Collection, Pair, Score, Study
from curation.services.scoring.verdicts import captions_in_use
from curation.services.verification.cleaning import judged_pairs
from curation.services.verification.studies import pairs_of
from curation.services.verification.tallies import tallies
from groupcap_common.errors import UserError


@dataclass(frozen=True)
class JudgeReport:
    judge: str
    study: int | None
    # That study's random pairs, and those of them that have both a score and people's verdict.
    drawn: int
    settled: int
    # On the random sample alone: the threshold in force, and the refitted one.
    in_force: Accuracy
    refitted: Accuracy | None
    # From all other votes, so that the sample stays a fair test.
    refit: Refit

    @property
    def change(self) -> dict[str, float]:
        """The change of thresholds that applies the refit."""
        if self.refit.threshold is None:
            raise UserError(self.advice)
        return {THRESHOLD_OF[self.judge]: self.refit.threshold}

    @property
    def advice(self) -> str:
        found, name = self.refit, THRESHOLD_OF[self.judge]
        if not found.enough:
            return (
                f"A refit needs {MIN_PAIRS_TO_REFIT} pairs that votes have settled outside the "
                f"random sample, with {MIN_OF_EACH} true and {MIN_OF_EACH} false. So far "
                f"{found.true:,} are true and {found.pairs - found.true:,} false."
            )
        now = (
            f"People disagree with {name} {self.in_force.threshold:g} on {found.errors_now:,} of "
            f"the {found.pairs:,} pairs outside the random sample"
        )
        if found.threshold is None:
            return f"{now}. No other threshold is clearly better."
        return f"{now}, and would with {found.threshold:g} on {found.errors:,}."


def judge_report(collection: Collection, study: Study | None = None) -> JudgeReport:
    """The random sample is that of `study`, or else the one that has most votes."""
    settings = collection.filter_settings
    study = study or _best_sampled(collection)
    sample = pairs_of(study).filter(random=True) if study else Pair.objects.none()
    held_out = set(sample.values_list("item__text", "video"))
    # Few have votes, so they are found before their groups are.
    with_votes = Caption.objects.exclude(voted={}).exclude(verdict=Caption.Verdict.UNSCORED)
    voted = captions_in_use(collection).filter(pk__in=with_votes)
    others = {
        pair.question: (pair.score, pair.voted)
        for pair in judged_pairs(collection, voted)
        if None not in (pair.score, pair.voted) and pair.question not in held_out
    }
    found = refit(*_columns(list(others.values())), settings)
    scores, true = _columns(_settled(sample, settings.judge))
    return JudgeReport(
        judge=settings.judge,
        study=study.pk if study else None,
        drawn=sample.count(),
        settled=len(true),
        in_force=accuracy(scores, true, settings.threshold),
        refitted=None if found.threshold is None else accuracy(scores, true, found.threshold),
        refit=found,
    )


def _best_sampled(collection: Collection) -> Study | None:
    studies = collection.studies.filter(purpose=Study.Purpose.CLEAN, items__pairs__random=True)
    votes = Count("items__pairs__votes", filter=Q(items__pairs__votes__counted=True))
    best = studies.values("pk").annotate(votes=votes).order_by("-votes", "-pk").first()
    return Study.objects.get(pk=best["pk"]) if best else None


def _settled(sample: QuerySet[Pair], judge: str) -> list[tuple[float | None, bool | None]]:
    """The judge's score and people's verdict, for the wording shown, though it was edited since."""
    stored = Score.objects.filter(
        kind=judge,
        revision__caption__in=sample.values("item__caption"),
        premises_hash=F("member__video__captions_hash"),
    )
    columns = ("revision__caption", "revision__number", "member__video", "value")
    scores = {tuple(key): value for *key, value in stored.order_by("pk").values_list(*columns)}
    verdicts = {pk: tally.verdict for pk, tally in tallies(sample).items()}
    rows = sample.values_list("pk", "item__caption", "item__revision", "video")
    found = [(rounded(scores.get(tuple(key))), verdicts.get(pk)) for pk, *key in rows]
    return [pair for pair in found if None not in pair]


def _columns(rows: list[tuple[float | None, bool | None]]) -> tuple[np.ndarray, np.ndarray]:
    scores, true = np.array(rows, dtype=float).reshape(-1, 2).T
    return scores, true == 1
