"""What a report is made of. Figures are described here, and drawn in `drawing`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL.Image import Image

from curation.core.formats.paper_tables import Table

Records = Sequence[Mapping[str, object]]


@dataclass(frozen=True)
class Histogram:
    """Bin `n` is from `edges[n]` up to `edges[n + 1]`. Each series has a count for each bin."""

    edges: Sequence[float]
    series: Mapping[str, Sequence[int]]
    x_label: str
    y_label: str
    # The values are whole numbers, so a bin is drawn around them.
    discrete: bool = False


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    # What was lost on the way, in a funnel.
    is_loss: bool = False


@dataclass(frozen=True)
class BarChart:
    """Panels side by side, by the label of their axis."""

    panels: Mapping[str, Sequence[Bar]]


@dataclass(frozen=True)
class RankChart:
    values: Sequence[int]
    x_label: str
    y_label: str


@dataclass(frozen=True)
class Strips:
    """A caption over a row of frames for each video. A row's label may be empty."""

    caption: str
    rows: Sequence[tuple[str, Sequence[Image]]]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    note: str
    chart: Histogram | BarChart | RankChart | Strips
    # The numbers that it draws.
    records: Records = ()


@dataclass(frozen=True)
class NamedTable:
    name: str
    table: Table


@dataclass(frozen=True)
class LeftOut:
    what: str
    why: str


Item = NamedTable | Figure | LeftOut


@dataclass(frozen=True)
class Sample:
    """A group that a report quotes, with one of its captions."""

    split: str
    key: str
    caption: str
    video_ids: list[str]
    reference_ids: list[str]
    verdict: str = ""

    @property
    def all_ids(self) -> list[str]:
        return [*self.video_ids, *self.reference_ids]


@dataclass
class Report:
    title: str
    language: str
    # Each split's numbers, as `groupcap stats --json` gives them.
    stats: dict[str, dict[str, Any]]
    samples: list[Sample]
    sections: dict[str, list[NamedTable | Figure]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

    @property
    def tables(self) -> list[NamedTable]:
        return [one for own in self.sections.values() for one in own if isinstance(one, NamedTable)]

    @property
    def figures(self) -> list[Figure]:
        return [one for own in self.sections.values() for one in own if isinstance(one, Figure)]
