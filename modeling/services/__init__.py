"""Runs, their results, and comparisons between them."""
