"""A mined phrase is taken from its clips' captions, so what is made of them holds the answer."""

from collections.abc import Iterable

from curation.core.formats.groups import Group
from modeling.core.config import MODELS, TrainingConfig

__all__ = ["MINED_FROM_CAPTIONS", "are_mined", "mined_leak"]

MINED_FROM_CAPTIONS = "These groups' phrases were mined from their clips' own captions"


def are_mined(groups: Iterable[Group]) -> bool:
    return any(line.raw.get("source") == "mined" for group in groups for line in group.lines)


def mined_leak(config: TrainingConfig, groups: Iterable[Group], features_kind: str | None) -> str:
    """Why this model must not caption these groups from such inputs, or nothing if it may."""
    reads_captions = MODELS[config.model].reads == "captions"
    if not (reads_captions or features_kind == "text") or not are_mined(groups):
        return ""
    if reads_captions:
        return f"{MINED_FROM_CAPTIONS}, so {config.model} would read the answer."
    return (
        f"{MINED_FROM_CAPTIONS}, so features made from those captions contain the answer. "
        "Use features of the videos' frames."
    )
