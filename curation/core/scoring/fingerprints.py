"""What a verdict was computed from. A verdict is current while these hashes come out the same."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from curation.core.scoring.filter import FIT, THRESHOLD_OF, FilterSettings

_OF_JUDGES = ("judge", *THRESHOLD_OF.values())


def scores_fingerprint(scorers: Sequence[Any], revision: int, premises: Sequence[str]) -> str:
    """A hash of the chosen scorers, the caption's wording, and what each member is judged by."""
    return _hash(scorers, revision, premises)


def frames_fingerprint(judge: str, frames: int | None, language: str, clip: int) -> str:
    """A hash of the frame judge and the clip that it sees."""
    return _hash(judge, frames, language, clip)


def thresholds_fingerprint(settings: FilterSettings) -> str:
    """A hash of the judge, its threshold and the others. Stored hashes that name none are TER's."""
    others = [v for name, v in asdict(settings).items() if name not in _OF_JUDGES]
    numbers = [None if v is None else float(v) for v in (settings.threshold, *others)]
    return _hash(numbers, FIT) if settings.judge == FIT else _hash(numbers)


def _hash(*parts: Any) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
