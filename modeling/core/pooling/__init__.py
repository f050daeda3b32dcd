"""Weights for the frames of a group's videos, by how much each agrees with the other videos.

A way to pick one frame of each video scores `scale` times the sum of the picked frames' pairwise
dot products. A frame's weight is its marginal under the softmax over all ways. Traversal computes
that exactly, and the others approximate it.

Each function takes frames (B, N, T, D) and a mask (B, N, T), and returns weights (B, N, T): zero
outside the mask, and summing to 1 for each video that has a frame. Padding must be finite, and
has no effect.
"""

from modeling.core.pooling.belief_propagation import belief_propagation
from modeling.core.pooling.common import average
from modeling.core.pooling.era import centred_era, era
from modeling.core.pooling.layer import Pooling
from modeling.core.pooling.traversal import traversal

__all__ = ["Pooling", "average", "belief_propagation", "centred_era", "era", "traversal"]
