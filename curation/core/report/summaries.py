"""A table that sums up distributions."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median

import numpy as np

from curation.core.report.tabulating import ALL, Value

SUMMARY_HEADER = ("Count", "Mean", "SD", "Min", "Median", "Max")


def summary_rows(
    values: Mapping[str, Sequence[float]], together: Sequence[float] = ()
) -> Iterator[list[Value]]:
    """For each split that has values, and for all: its name, then `SUMMARY_HEADER`.

    Give `together` where one thing may be in several splits, and is to count once.
    """
    known = {split: own for split, own in values.items() if own}
    if len(known) > 1:
        known[ALL] = together or [value for own in known.values() for value in own]
    for split, own in known.items():
        deviation = float(np.std(own, ddof=1)) if len(own) > 1 else None
        numbers = (fmean(own), deviation, min(own), float(median(own)), max(own))
        rounded = (None if number is None else round(number, 4) for number in numbers)
        yield [split.capitalize(), len(own), *rounded]
