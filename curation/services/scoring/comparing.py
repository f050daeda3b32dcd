"""Fit against TER, by the verdicts on which they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from curation.core.scoring.filter import FIT, JUDGES, TER, THRESHOLD_OF, other_judge
from curation.models import Caption, Collection, Video
from curation.services.groups.derived import targets_of
from curation.services.releases.withholding import Readable
from curation.services.scoring.scored import scored_captions
from curation.services.scoring.tuning import tried_settings
from curation.services.videos.records import captions_of
from groupcap_common.batches import chunks

# A caption's primary key, and a target's position.
Flip = tuple[int, int]


class Comparison:
    """Each judge as the collection would have it, without votes and reviewers.

    `changes` are tried on both judges, and each one's threshold on that judge. A caption whose
    fit has not been computed is left out.
    """

    def __init__(self, collection: Collection, changes: Mapping[str, Any]) -> None:
        self._scored = scored_captions(collection)
        self.settings = {}
        for judge in JUDGES:
            own = {k: v for k, v in changes.items() if k != THRESHOLD_OF[other_judge(judge)]}
            self.settings[judge] = tried_settings(collection, own | {"judge": judge})
        table = self._scored.table
        self._verdicts = {
            judge: table.judge(settings, with_overrides=False)
            for judge, settings in self.settings.items()
        }
        self._judged = self._verdicts[FIT].video_judged & self._verdicts[TER].video_judged

    def summary(self) -> dict[str, Any]:
        fit, ter, table = self._verdicts[FIT], self._verdicts[TER], self._scored.table
        differ = self._judged & (fit.video_kept != ter.video_kept) & ~np.isnan(table.voted)
        with_fit = table.voted[differ] == fit.video_kept[differ]
        return {
            "thresholds": {judge: asdict(own) for judge, own in self.settings.items()},
            "without_fit": int((~table.has_fits).sum()),
            "videos": _crossed(fit.video_kept[self._judged], ter.video_kept[self._judged]),
            "captions": _crossed(fit.kept[table.has_fits], ter.kept[table.has_fits]),
            "votes_side_with": {FIT: int(with_fit.sum()), TER: int((~with_fit).sum())},
        }

    def flips(self, kept_by: str, readable: Readable | None = None) -> list[Flip]:
        """The videos that this judge keeps and the other drops. Fit is surest of the first."""
        table, other = self._scored.table, self._verdicts[other_judge(kept_by)]
        found = np.flatnonzero(
            self._judged & self._verdicts[kept_by].video_kept & ~other.video_kept
        )
        fits = table.scores[FIT][found]
        found = found[np.argsort(-fits if kept_by == FIT else fits, kind="stable")]
        ids = self._scored.ids[table.caption_of[found]].tolist()
        shown = set(readable.caption_ids(ids) if readable else ids)
        flips = zip(ids, table.position[found].tolist(), strict=True)
        return [flip for flip in flips if flip[0] in shown]


def _crossed(by_fit: np.ndarray, by_ter: np.ndarray) -> dict[str, int]:
    cells = {
        "both": by_fit & by_ter,
        "only_fit": by_fit & ~by_ter,
        "only_ter": ~by_fit & by_ter,
        "neither": ~by_fit & ~by_ter,
    }
    return {name: int(cell.sum()) for name, cell in cells.items()}


def examples(flips: Sequence[Flip], readable: Readable | None = None) -> list[dict[str, Any]]:
    """Each flip's caption and scores, with the video's own captions, which both judges read."""
    return [one for some in chunks(flips) for one in _examples(some, readable)]


def _examples(flips: Sequence[Flip], readable: Readable | None) -> list[dict[str, Any]]:
    captions = Caption.objects.defer("imported_line").in_bulk({pk for pk, _ in flips})
    targets = targets_of(caption.group_id for caption in captions.values())
    found = [
        (caption, targets[caption.group_id][place])
        for pk, place in flips
        if (caption := captions.get(pk)) and place < len(caption.video_scores)
    ]
    videos = Video.objects.filter(pk__in={member.video_id for _, member in found})
    own = captions_of(
        (readable.videos(videos) if readable else videos).values_list("pk", flat=True)
    )
    return [
        {
            "id": caption.pk,
            "group": caption.group_id,
            "text": caption.text,
            "video_id": member.video.video_id,
            "fit": caption.fit_at(member.position),
            "ter_score": caption.scores[member.position].ter,
            "ter_premises": caption.scores[member.position].premises,
            "voted": caption.voted.get(str(member.position)),
            "video_captions": own.get(member.video_id, []),
        }
        for caption, member in found
    ]
