"""Captioners, training, decoding, metrics and runs."""
