"""Vectors at unit length."""

from typing import Any

import numpy as np


def unit(vectors: Any) -> np.ndarray:
    """A vector, or each row, at unit length. One that is zero stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
