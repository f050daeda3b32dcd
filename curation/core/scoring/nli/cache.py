"""Where entailment judgements are kept, so that no pair goes through a model twice."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from groupcap_common.sqlite_file import cache_transaction

_KEYS_PER_QUERY = 900
# The table's name carries the format version.
_TABLE = "judgements_v1"


class Judgement(NamedTuple):
    """The probability of entailment, and whether entailment is the likeliest label."""

    probability: float
    entails: bool


class EntailmentCache(Protocol):
    """A store of judgements. A key is 32 hex digits, a hash of the signature and the pair."""

    def get_many(self, keys: Sequence[str]) -> dict[str, Judgement]:
        """The judgements that are known. There may be any number of keys."""

    def put_many(self, items: Mapping[str, Judgement]) -> None:
        """Keep these. Another writer may have stored some of them already."""


class MemoryCache:
    """Judgements kept for as long as this object lives."""

    def __init__(self) -> None:
        self._judgements: dict[str, Judgement] = {}

    def get_many(self, keys: Sequence[str]) -> dict[str, Judgement]:
        return {key: self._judgements[key] for key in keys if key in self._judgements}

    def put_many(self, items: Mapping[str, Judgement]) -> None:
        for key, judgement in items.items():
            self._judgements.setdefault(key, judgement)


class FileCache:
    """Judgements in a SQLite file, which several threads and processes may share."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with cache_transaction(self.path) as database:
            database.execute(
                f"CREATE TABLE IF NOT EXISTS {_TABLE} "
                "(key TEXT PRIMARY KEY, probability REAL NOT NULL, entails INTEGER NOT NULL) "
                "WITHOUT ROWID"
            )

    def get_many(self, keys: Sequence[str]) -> dict[str, Judgement]:
        found = {}
        with cache_transaction(self.path) as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                rows = database.execute(
                    f"SELECT * FROM {_TABLE} WHERE key IN ({','.join('?' * len(some))})", some
                )
                for key, probability, entails in rows:
                    found[key] = Judgement(probability, bool(entails))
        return found

    def put_many(self, items: Mapping[str, Judgement]) -> None:
        with cache_transaction(self.path) as database:
            database.executemany(
                f"INSERT OR IGNORE INTO {_TABLE} VALUES (?, ?, ?)",
                ((key, *judgement) for key, judgement in items.items()),
            )
