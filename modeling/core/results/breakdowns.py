"""Cut the scored groups into bands, by their references' abstractness or by their size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from curation.core.formats.groups import Group
from modeling.core.metrics.left_out import LeftOut
from modeling.core.metrics.registry import mean_of_known

_THIRDS = ("low", "middle", "high")
_MAX_SIZE_BANDS = 6


@dataclass(frozen=True)
class Band:
    key: str  # names its columns in records
    label: str
    places: Sequence[int]


@dataclass(frozen=True)
class Breakdown:
    title: str
    note: str
    bands: Sequence[Band]


def stated_abstractness(groups: Sequence[Group]) -> list[float | None]:
    return [mean_of_known(line.abstractness for line in group.lines) for group in groups]


def by_abstractness(
    stated: Sequence[float | None], per_group: Mapping[str, list], left_out: LeftOut
) -> Breakdown | None:
    """Thirds, by what the release states, or else by an evaluation's `per_group` values."""
    values, source = stated, "as the release states it"
    if all(value is None for value in stated):
        values, source = per_group.get("reference_abstractness", []), "as scored here"
    known = {n: value for n, value in left_out.kept(enumerate(values)) if value is not None}
    if not known:
        return None
    cuts = np.quantile(list(known.values()), [1 / 3, 2 / 3])
    thirds = defaultdict(list)
    for place in sorted(known, key=known.__getitem__):
        thirds[_THIRDS[np.searchsorted(cuts, known[place])]].append(place)
    return Breakdown(
        "CIDEr by the reference's abstractness",
        f"Groups are cut into thirds by the references' abstractness, {source}.",
        [Band(k, f"{known[own[0]]:.2f} to {known[own[-1]]:.2f}", own) for k, own in thirds.items()],
    )


def by_size(
    videos: Sequence[Sequence[str]], left_out: LeftOut, min_groups: int = 1
) -> Breakdown | None:
    """A band for each number of videos. Neighbours merge where they are too many or too small."""
    sizes = {place: len(set(own)) for place, own in left_out.kept(enumerate(videos))}
    of_size = defaultdict(list)
    for place, size in sizes.items():
        of_size[size].append(place)
    bands: list[list[int]] = []
    later = len(sizes)
    for size in sorted(of_size):
        if not bands or min(len(bands[-1]), later) >= min_groups:
            bands.append([])
        bands[-1] += of_size[size]
        later -= len(of_size[size])
    while len(bands) > _MAX_SIZE_BANDS:
        first = min(range(len(bands) - 1), key=lambda n: len(bands[n]) + len(bands[n + 1]))
        bands[first : first + 2] = [bands[first] + bands[first + 1]]
    if len(bands) < 2:
        return None
    spans = [" to ".join(dict.fromkeys(str(sizes[own[end]]) for end in (0, -1))) for own in bands]
    return Breakdown(
        "CIDEr by the number of videos in a group",
        "A group's size counts its videos as released, without references.",
        [Band(span.replace(" ", "_"), span, own) for span, own in zip(spans, bands, strict=True)],
    )
