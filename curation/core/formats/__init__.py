"""Readers of the files that researchers bring: ids, captions, tables, features and groups."""
