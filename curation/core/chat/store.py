"""Where replies are kept, so that no request is paid for twice."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from curation.core.chat.messages import Reply, Request
from groupcap_common.sqlite_file import cache_transaction

# The table's name carries the format version.
_TABLE = "replies_v1"


class ReplyStore:
    """Keeps replies for as long as it lives. Subclasses keep them for longer."""

    # Whether a stopped run can go on from it.
    lasts = False
    # Requests that count towards the cap: those of every `Chat` that has used this store.
    spent = 0

    def __init__(self) -> None:
        self._replies: dict[str, Reply] = {}

    def get_many(self, keys: Sequence[str]) -> dict[str, Reply]:
        return {key: self._replies[key] for key in keys if key in self._replies}

    def put(self, key: str, request: Request, reply: Reply) -> None:
        self._replies[key] = reply

    def may_send(self, videos: Sequence[str]) -> bool:
        """Whether these videos' frames and captions may be shown to a model now."""
        return True


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home) / "groupcap" / "replies.sqlite"


class FileReplies(ReplyStore):
    """Replies in a SQLite file, which several processes may share."""

    lasts = True

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with cache_transaction(self.path) as database:
            database.execute(
                f"CREATE TABLE IF NOT EXISTS {_TABLE} (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
            )
            # A file that cannot be written must fail now, and not once a reply is paid for.
            database.execute(f"DELETE FROM {_TABLE} WHERE key = ''")

    def get_many(self, keys: Sequence[str]) -> dict[str, Reply]:
        query = f"SELECT key, reply FROM {_TABLE} WHERE key = ?"
        with cache_transaction(self.path) as database:
            rows = [row for key in keys for row in database.execute(query, [key])]
        return {key: Reply(**json.loads(reply)) for key, reply in rows}

    def put(self, key: str, request: Request, reply: Reply) -> None:
        with cache_transaction(self.path) as database:
            database.execute(
                f"REPLACE INTO {_TABLE} VALUES (?, ?)", [key, json.dumps(asdict(reply))]
            )
