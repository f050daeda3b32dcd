"""Groups of similar videos, and the splits that they stay within."""

from curation.core.grouping.builder import BuiltGroup, build_groups
from curation.core.grouping.search import SearchError, nearest_neighbours
from curation.core.grouping.settings import GroupingSettings
from curation.core.grouping.splits import assign_splits
from curation.core.grouping.vectors import mean_vector

__all__ = [
    "BuiltGroup",
    "GroupingSettings",
    "SearchError",
    "assign_splits",
    "build_groups",
    "mean_vector",
    "nearest_neighbours",
]
