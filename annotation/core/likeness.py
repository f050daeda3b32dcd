"""How alike a group's videos are, which says whether the group is worth paying for."""

import numpy as np

from curation.core.errors import InputError
from curation.core.grouping.vectors import unit_rows

__all__ = ["likeness"]


def likeness(vectors: np.ndarray) -> float:
    """The mean cosine over all pairs of rows. A row is one video's features."""
    if len(vectors) < 2:
        raise InputError("Likeness needs two videos or more.")
    rows = unit_rows(vectors)
    return float((rows @ rows.T)[np.triu_indices(len(rows), 1)].mean())
