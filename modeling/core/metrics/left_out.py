"""The groups that are not scored because their videos are missing.

Only the data decides this. No prediction does, so a refusal or an empty answer leaves nothing out.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from curation.core.formats.groups import Group
from groupcap_common.wording import counted

SIGNATURE_KEY = "scored"
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class LeftOut:
    places: frozenset[int] = frozenset()  # among all of the split's groups
    inputs: tuple[str, ...] = ()  # what their videos lack: "captions", "clips" or "features"

    def __bool__(self) -> bool:
        return bool(self.places)

    def __or__(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(self.places | other.places, tuple(sorted({*self.inputs, *other.inputs})))

    def kept(self, items: Iterable[_Item]) -> list[_Item]:
        """Of one item for each group, those of the scored groups."""
        return [item for place, item in enumerate(items) if place not in self.places]

    def spread(self, values: Sequence[Any], blank: Any = None) -> list[Any]:
        """The reverse of `kept`: one value for each group, with `blank` for those left out."""
        own, total = iter(values), len(values) + len(self.places)
        return [blank if place in self.places else next(own) for place in range(total)]

    def to_coverage(self) -> dict[str, Any]:
        found = {"groups_left_out": sorted(self.places), "missing_inputs": list(self.inputs)}
        return found if self else {}

    @classmethod
    def from_coverage(cls, coverage: Mapping[str, Any]) -> "LeftOut":
        places = frozenset(coverage.get("groups_left_out", ()))
        return cls(places, tuple(coverage.get("missing_inputs", ())))

    def note(self, scored: int) -> str:
        """What to tell the reader of scores on this many groups. Empty if none is left out."""
        if not self:
            return ""
        lacking = " or ".join(self.inputs)
        return (
            f"Scored on {scored:,} of {counted(scored + len(self.places), 'group')}. "
            f"The {lacking} of all videos are missing in the other {len(self.places):,}."
        )


def find_left_out(groups: Sequence[Group], having: Mapping[str, Container[str]]) -> LeftOut:
    """The groups in which no video has one of the inputs. `having` gives each input's videos."""
    found = places_left_out([group.video_ids for group in groups], having)
    return LeftOut(frozenset[int]().union(*found.values()), tuple(found))


def places_left_out(
    groups: Sequence[Sequence[str]], having: Mapping[str, Container[str]]
) -> dict[str, set[int]]:
    """By input, the places of the groups that lack it. A release's lmms-eval task calls it too.

    An input that half of the groups or more lack is no part of this benchmark, and is passed over,
    so that a few stray captions do not shrink it to the groups that have them.
    """
    found: dict[str, set[int]] = {}
    for kind, videos in sorted(having.items()):
        bare = {n for n, group in enumerate(groups) if not any(v in videos for v in group)}
        if 0 < len(bare) < len(groups) / 2 and len(bare.union(*found.values())) < len(groups):
            found[kind] = bare
    return found
