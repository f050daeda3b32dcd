"""Every change of state in annotation, as plain functions."""
