"""The judge, which gives a caption's fit to a video."""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

from curation.core.scoring.entailment import NliModel
from curation.core.scoring.fit.calibration import Calibration, calibration_of
from curation.core.scoring.fit.evidence import EvidenceModels, Item
from curation.core.scoring.fit.signals import logit
from curation.core.scoring.nli.cache import Judgement
from curation.core.scoring.ter import ter_scores
from curation.core.scoring.text import clean_caption, has_words
from groupcap_common.progress import Progress, held_at, silent

# Raise it with any change to the signals.
_VERSION = 1
# The weights were fitted to videos with up to this many captions. More are judged in parts.
_MAX_CAPTIONS = 10
_PARTS_PER_BATCH = 200
_DECIMALS = 4
_MODEL_STAGES = ("Loading", "Downloading")


class FitJudge:
    """Gives the probability that a caption is true of a video, from the video's own captions.

    With an NLI model that has no calibration, it is the highest probability of entailment.
    """

    def __init__(self, nli: NliModel) -> None:
        self._nli = nli
        self._calibration = calibration_of(nli.signature)
        fingerprint = self._calibration.fingerprint if self._calibration else "none"
        self.signature = f"fit:{_VERSION}|calibration:{fingerprint}|{nli.signature}"

    def fit(self, items: Sequence[Item], progress: Progress = silent) -> list[float | None]:
        """One probability for each (caption, a video's own captions), or None where it has none.

        It is rounded as files give it, so that a verdict can be checked against the figure.
        """
        if self._calibration is None:
            fits = [
                max(ter.probabilities) if ter.premises else None
                for ter in ter_scores(self._nli, items, progress)
            ]
        else:
            fits = self._calibrated_fit(items, self._calibration, progress)
        return [None if fit is None else round(fit, _DECIMALS) for fit in fits]

    def _calibrated_fit(
        self, items: Sequence[Item], calibration: Calibration, progress: Progress
    ) -> list[float | None]:
        parts = [
            [(clean_caption(caption), part) for part in in_parts(premises)]
            for caption, premises in items
        ]
        keys = {part: self._key(part) for own in parts for part in own if has_words(part[0])}
        known = dict(self._nli.cache.get_many(list(keys.values())))
        # By video, so that its captions are encoded once.
        missing = sorted((part for part in keys if keys[part] not in known), key=lambda p: p[1])
        models = _models(self._nli, calibration.encoder, calibration.second_model)
        for done in range(0, len(missing), _PARTS_PER_BATCH):
            some = missing[done : done + _PARTS_PER_BATCH]
            report = held_at(progress, "Judging fit", done, len(missing), but=_MODEL_STAGES)
            found = models.log_odds(calibration, models.first_look(some, report), report)
            fresh = {
                keys[part]: Judgement(_sigmoid(odds), odds > 0)
                for part, odds in zip(some, found, strict=True)
            }
            self._nli.cache.put_many(fresh)
            known |= fresh

        def pooled(own: Sequence[tuple[str, tuple[str, ...]]]) -> float:
            if own[0] not in keys:
                return 0.0
            return _sigmoid(fmean(logit(known[keys[part]].probability) for part in own))

        return [pooled(own) if own else None for own in parts]

    def _key(self, item: Item) -> str:
        content = json.dumps([self.signature, *item]).encode()
        return hashlib.blake2b(content, digest_size=16).hexdigest()


def in_parts(captions: Sequence[str]) -> list[tuple[str, ...]]:
    """A video's distinct captions, dealt into parts of nearly one size, whatever their order."""
    distinct = {clean_caption(text) for text in captions if has_words(text)}
    ordered = sorted(distinct, key=lambda text: hashlib.sha256(text.encode()).digest())
    count = math.ceil(len(ordered) / _MAX_CAPTIONS)
    return [tuple(ordered[start::count]) for start in range(count)]


# Callers make a judge for each piece of work, and the models stay loaded between them.
_models = lru_cache(maxsize=1)(EvidenceModels)


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
