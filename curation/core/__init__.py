"""Algorithms and file formats, free of Django."""
