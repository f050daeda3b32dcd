"""Caches that are SQLite files, which several threads and processes may share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from groupcap_common.errors import InputError

_LOCK_TIMEOUT_SECONDS = 60


@contextmanager
def cache_transaction(
    path: Path, advice: str = "Name another file."
) -> Iterator[sqlite3.Connection]:
    """A connection a call costs microseconds, and belongs to no thread."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)
        with closing(connection), connection:
            yield connection
    except (sqlite3.DatabaseError, OSError) as error:
        raise InputError(f"The cache {path} cannot be used: {error}. {advice}") from error
