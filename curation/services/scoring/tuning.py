"""What thresholds would do to a collection, worked out without changing it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from accounts.models import User
from curation.core.scoring.filter import (
    CAUSES,
    FIT,
    TER,
    FilterSettings,
    agreement,
    changed_thresholds,
)
from curation.core.scoring.frame_options import FrameJudgeOptions
from curation.core.scoring.specificity import DEFAULT_MIN_SPECIFICITY
from curation.models import Caption, Collection
from curation.services.features.model_names import allowed_model, model_folders
from curation.services.groups.derived import targets_of
from curation.services.scoring import frame_fits
from curation.services.scoring.filtering import left_out
from curation.services.scoring.scored import SCORED, scored_captions
from curation.services.scoring.verdicts import outcomes_of
from jobs.models import Job
from jobs.services import enqueue

_BINS = 20
# Counts above it share the last bar.
_MAX_TER_BAR = 40


def tried_settings(collection: Collection, changes: Mapping[str, Any]) -> FilterSettings:
    """The settings that the collection would have after these changes."""
    return FilterSettings.of(
        changed_thresholds(collection.thresholds, changes), collection.language
    )


class Trial:
    """Thresholds tried on the scores that a collection has now."""

    def __init__(self, collection: Collection, settings: FilterSettings) -> None:
        self.settings, self._frame_judge = settings, collection.frame_judge
        self._scored = scored_captions(collection)
        self._verdicts = self._before = self._scored.table.judge(settings)
        if settings != collection.filter_settings:
            self._before = self._scored.table.judge(collection.filter_settings)

    def summary(self) -> dict[str, Any]:
        scored, verdicts, table = self._scored, self._verdicts, self._scored.table
        passed, before = verdicts.kept, self._before.kept
        by_cause = np.bincount(verdicts.cause, minlength=len(CAUSES) + 1)[1:].tolist()
        # The filter alone, since an accepted caption keeps its videos and so always passes. A bulk
        # action mostly repeats the filter's own verdict, so it is no evidence for it.
        judged = ~scored.pending & ~scored.in_bulk & ~verdicts.unjudged
        alone = table.judge(self.settings, with_overrides=False).kept if judged.any() else passed
        scores = table.scores[self.settings.judge]
        references = table.reference_scores[self.settings.judge]
        # Where a reviewer has spoken too, the votes decide nothing.
        overruled = np.isnan(table.by_hand) & (table.voted == (scores < self.settings.threshold))
        vague = table.specificity < DEFAULT_MIN_SPECIFICITY
        return {
            "thresholds": asdict(self.settings),
            "captions": scored.captions,
            "scored": len(scored.ids),
            "unscored": scored.captions - len(scored.ids),
            "not_applied": scored.not_applied,
            "without_fit": _count(~table.has_fits),
            "passed": _count(passed & ~verdicts.unjudged),
            "unjudged": _count(verdicts.unjudged),
            "dropped": _count(~passed),
            "reasons": {cause: n for cause, n in zip(CAUSES, by_cause, strict=True) if n},
            "newly_dropped": _count(before & ~passed & scored.pending),
            "newly_passed": _count(~before & passed & scored.pending),
            "vague": _count(vague),
            "videos": len(scores),
            "videos_judged": _count(~np.isnan(scores)),
            "videos_from_frames": scored.from_frames,
            "frame_judge": self._frame_judge,
            "videos_with_ter": _count(~np.isnan(table.scores[TER])),
            "videos_voted": _count(~np.isnan(table.voted)),
            "videos_overruled": _count(overruled & ~np.isnan(scores)),
            "videos_dropped": _count(~verdicts.video_kept),
            "videos_dropped_before": _count(~self._before.video_kept),
            "references": len(references),
            "references_judged": _count(~np.isnan(references)),
            "references_fitting": _count(verdicts.reference_fits),
            "with_abstractness": _count(~np.isnan(verdicts.abstractness)),
            "with_specificity": _count(~np.isnan(table.specificity)),
            "videos_without_captions": scored.without_captions,
            "signatures": scored.signatures,
            "agreement": asdict(agreement(alone[judged], scored.accepted[judged])),
            "decided_in_bulk": _count(~scored.pending & scored.in_bulk),
            "histograms": self._histograms(),
        }

    def _histograms(self) -> dict[str, dict[str, list[Any]]]:
        table, verdicts = self._scored.table, self._verdicts
        unit = np.arange(_BINS + 1) / _BINS
        max_ter = max(
            np.nanmax(ter, initial=1) for ter in (table.scores[TER], table.reference_scores[TER])
        )
        highest = int(min(max_ter, _MAX_TER_BAR))
        counts = np.arange(highest + 2) - 0.5
        histograms = {
            "abstractness": _histogram(verdicts.abstractness, verdicts.kept, unit),
            "specificity": _histogram(table.specificity, verdicts.kept, unit),
        }
        for judge, edges in ((FIT, unit), (TER, counts)):
            targets = np.minimum(table.scores[judge], highest)
            histograms[judge] = _histogram(targets, verdicts.video_kept, edges)
            if len(references := np.minimum(table.reference_scores[judge], highest)):
                fitting = verdicts.reference_fits
                histograms[f"reference_{judge}"] = _histogram(references, ~fitting, edges)
        return histograms

    def affected(self) -> list[int]:
        """The captions that are dropped or lose a video: first the newly dropped, then the rest."""
        verdicts, before = self._verdicts, self._before
        rank = np.select(
            [
                ~verdicts.kept & before.kept & self._scored.pending,
                verdicts.videos_lost > before.videos_lost,
                ~verdicts.kept,
                verdicts.videos_lost > 0,
            ],
            [1, 2, 3, 4],
        )
        return self._scored.ids[np.argsort(rank, kind="stable")[_count(rank == 0) :]].tolist()


def explain(caption_ids: Sequence[int], settings: FilterSettings) -> list[dict[str, Any]]:
    """For a page of `Trial.affected`: what each caption would lose, and why."""
    found = Caption.objects.filter(SCORED).defer("imported_line").in_bulk(caption_ids)
    targets = targets_of(caption.group_id for caption in found.values())
    rows = []
    captions = [found[pk] for pk in caption_ids if pk in found]
    for caption, outcome in zip(captions, outcomes_of(captions, settings), strict=True):
        rows.append(
            {
                "id": caption.pk,
                "group": caption.group_id,
                "text": caption.text,
                "source": caption.source,
                "review": caption.review,
                "reason": outcome.reason,
                "newly_dropped": bool(outcome.reason) and caption.state in ("passed", "unjudged"),
                "dropped_videos": left_out(caption, outcome.dropped, targets[caption.group_id]),
            }
        )
    return rows


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def _histogram(values: np.ndarray, kept: np.ndarray, edges: np.ndarray) -> dict[str, list[Any]]:
    known = ~np.isnan(values)
    return {
        "edges": edges.tolist(),
        "kept": np.histogram(values[known & kept], edges)[0].tolist(),
        "dropped": np.histogram(values[known & ~kept], edges)[0].tolist(),
    }


def start_filter(
    collection: Collection,
    user: User,
    *,
    thresholds: dict[str, Any] | None = None,
    scorers: dict[str, Any] | None = None,
    score: bool = True,
    with_fit: bool = False,
    frames: dict[str, Any] | None = None,
    confirm_endpoint: str = "",
) -> Job:
    """Queue the filter. `thresholds` and `scorers` hold what is to change.

    `frames` holds the options of a frame judge that is to be asked and then kept.
    """
    judge = tried_settings(collection, thresholds or {}).judge
    scorers = dict(scorers or {})
    folders = []
    # The model in use may be a folder that was chosen from the terminal.
    if scorers.get("nli_model", collection.nli_model) != collection.nli_model:
        scorers["nli_model"] = allowed_model(scorers["nli_model"])
        folders = model_folders(scorers["nli_model"])
    arguments: dict[str, Any] = {
        "thresholds": thresholds or {},
        "scorers": scorers,
        "score": score or bool(scorers),
        "with_fit": with_fit,
    }
    if frames is not None:
        frame_fits.check_judge(judge, options := FrameJudgeOptions(**frames))
        frames = frame_fits.allowed_options(collection, options, user, confirm_endpoint)
        if frames["frame_judge"] != collection.frame_judge:
            folders += model_folders(frames["frame_judge"])
        arguments |= {"frames": frames, "score": True}
    title = "" if arguments["score"] else "Compute fit" if with_fit else "Apply the thresholds"
    return enqueue(
        "filter", arguments, owner=user, scope=collection.scope, title=title, server_paths=folders
    )
