"""Captioners and metrics, free of Django."""
