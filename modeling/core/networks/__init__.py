"""The neural captioners, one a file, and the parts that they share.

Shapes in comments: B groups, N videos, T frames (or words), D input width, W model width,
H heads, S memory slots, L caption length, V vocabulary, K beams.
"""
