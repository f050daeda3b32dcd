"""Fill in TER scores: first the verdicts, then the counts of the captions that they keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from curation.core.filtering import FilterSettings
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.screening import ter_verdicts
from curation.core.scoring.ter import ter_scores
from curation.models import Caption, Member, Score
from curation.services.derived import ScoreKey, overrides_of
from jobs.progress import Progress

__all__: list[str] = []


@dataclass(frozen=True)
class TerCounting:
    nli: NliModel
    # By the video's primary key.
    premises: Mapping[int, list[str]]
    progress: Progress

    def count(self, scores: Sequence[Score]) -> None:
        counted = ter_scores(self.nli, [self._item(score) for score in scores], self.progress)
        for score, ter in zip(scores, counted, strict=True):
            score.value, score.premises = ter.count, ter.premises
            score.detail = {"probabilities": ter.probabilities, "entails": ter.entails}

    def screen(
        self,
        scores: Sequence[Score],
        captions: Sequence[Caption],
        members: Mapping[int, Sequence[Member]],
        stored: Mapping[ScoreKey, Score],
        thresholds: FilterSettings,
    ) -> list[Score]:
        """The scores that need `count`. Each other one has no value, and what was asked of it."""
        targets = {
            (score.revision.caption_id, score.member.pk): score
            for score in scores
            if score.member and score.member.role == Member.Role.TARGET
        }
        items = [self._item(score) for score in targets.values()]
        found = ter_verdicts(self.nli, items, thresholds.min_ter, self.progress)
        verdicts = dict(zip(targets, found, strict=True))

        def fits(caption: Caption, member: Member) -> bool:
            if verdict := verdicts.get((caption.pk, member.pk)):
                return verdict.kept
            last = stored.get((caption.pk, member.pk, Score.Kind.TER))
            if not member.video.caption_count or not last or last.value is None:
                return True
            return last.value >= thresholds.min_ter

        def is_dropped(caption: Caption) -> bool:
            own = [one for one in members[caption.group_id] if one.role == Member.Role.TARGET]
            by_hand = overrides_of(caption.overrides, caption.review, len(own), caption.dropped)
            kept = sum(by_hand.get(place, fits(caption, one)) for place, one in enumerate(own))
            return kept < thresholds.min_videos and caption.review != Caption.Review.ACCEPTED

        dropped = {caption.pk for caption in captions if is_dropped(caption)}
        to_count = []
        for score in scores:
            verdict = verdicts.get((score.revision.caption_id, score.member_id or 0))
            judged = verdict.judgements if verdict else []
            unasked = verdict and verdict.premises > len(judged) - judged.count(None)
            if verdict and unasked and score.revision.caption_id in dropped:
                score.premises = verdict.premises
                score.detail = {
                    "probabilities": [one and one.probability for one in judged],
                    "entails": [one and one.entails for one in judged],
                }
            else:
                to_count.append(score)
        return to_count

    def _item(self, score: Score) -> tuple[str, list[str]]:
        assert score.member is not None
        return score.revision.text, self.premises[score.member.video_id]
