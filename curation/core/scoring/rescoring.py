"""Lines of a groups file, scored afresh. None is dropped, and an unknown score is None."""

from collections.abc import Mapping, Sequence
from typing import Any

from curation.core.formats.groups import GroupLine
from curation.core.scoring.abstractness import AbstractnessScorer
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.premises import premises_mark
from curation.core.scoring.specificity import Background, specificity_scores, specificity_signature
from curation.core.scoring.ter import ter_scores, ter_signature
from jobs.progress import Progress, silent

__all__ = ["rescore"]

_DECIMALS = 4
_LINES_BETWEEN_REPORTS = 1000

_Row = dict[str, Any]
_Captions = Mapping[str, Sequence[str]]


def rescore(
    lines: Sequence[GroupLine],
    captions_by_video: _Captions,
    *,
    abstractness: AbstractnessScorer | None = None,
    ter: NliModel | None = None,
    specificity: NliModel | None = None,
    sources_by_video: _Captions | None = None,
    progress: Progress = silent,
) -> list[_Row]:
    """A copy of each line with the scores whose scorer is given. Other keys stay as they were."""
    rows = [line.raw | {"videos": [dict(video.raw) for video in line.videos]} for line in lines]
    if abstractness:
        _add_abstractness(rows, lines, captions_by_video, abstractness, progress)
    if ter:
        _add_ter(rows, lines, captions_by_video, ter, progress)
    if specificity:
        _add_specificity(rows, lines, captions_by_video, specificity, progress)
    if sources_by_video:
        scored = {"abstractness": abstractness, "ter": ter, "specificity": specificity}
        _mark_premises(rows, lines, sources_by_video, [name for name in scored if scored[name]])
    return rows


def _mark_premises(
    rows: Sequence[_Row], lines: Sequence[GroupLine], sources: _Captions, scores: Sequence[str]
) -> None:
    background = premises_mark(source for own in sources.values() for source in own)
    for row, line in zip(rows, lines, strict=True):
        videos = (*line.videos, *line.references)
        own = premises_mark(each for video in videos for each in sources.get(video.video_id, ()))
        for score in scores:
            row["signatures"][score] += background if score == "specificity" else own


def _add_abstractness(
    rows: Sequence[_Row],
    lines: Sequence[GroupLine],
    captions: _Captions,
    scorer: AbstractnessScorer,
    progress: Progress,
) -> None:
    items = [
        (
            line.caption or "",
            [text for one in line.videos for text in captions.get(one.video_id, ())],
        )
        for line in lines
    ]
    for done in range(0, len(lines), _LINES_BETWEEN_REPORTS):
        progress("Scoring abstractness", done, len(lines))
        some = slice(done, done + _LINES_BETWEEN_REPORTS)
        for row, value in zip(rows[some], scorer.score_many(items[some]), strict=True):
            row["abstractness"] = _rounded(value)
            _sign(row, "abstractness", scorer.signature)


def _add_ter(
    rows: Sequence[_Row],
    lines: Sequence[GroupLine],
    captions: _Captions,
    nli: NliModel,
    progress: Progress,
) -> None:
    for row, line in zip(rows, lines, strict=True):
        if line.references:
            row["references"] = [dict(video.raw) for video in line.references]
    items = [
        # With no caption to test, the count is unknown rather than 0.
        (line.caption, captions.get(video.video_id, ())) if line.caption else ("", ())
        for line in lines
        for video in (*line.videos, *line.references)
    ]
    videos = [video for row in rows for video in (*row["videos"], *(row.get("references") or ()))]
    for video, score in zip(videos, ter_scores(nli, items, progress), strict=True):
        video["ter_score"] = score.count
        video["ter_premises"] = score.premises
        video["ter_probabilities"] = [_rounded(value) for value in score.probabilities]
    for row in rows:
        _sign(row, "ter", ter_signature(nli))


def _add_specificity(
    rows: Sequence[_Row],
    lines: Sequence[GroupLine],
    captions: _Captions,
    nli: NliModel,
    progress: Progress,
) -> None:
    background = Background(captions)
    items = [(line.caption or "", [video.video_id for video in line.videos]) for line in lines]
    for row, score in zip(rows, specificity_scores(nli, background, items, progress), strict=True):
        row["specificity"] = _rounded(score.value)
        row["specificity_premises"] = score.premises
        row["over_abstracted"] = score.over_abstracted
        _sign(row, "specificity", specificity_signature(nli, background))


def _sign(row: _Row, score: str, signature: str) -> None:
    earlier = row.get("signatures")
    row["signatures"] = (earlier if isinstance(earlier, dict) else {}) | {score: signature}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, _DECIMALS)
