"""What an app tells backups and the doctor about its tables, in a module called `backups`.

Each of these functions is optional. They get plain rows or historical models, and never today's
models, since the tables may be those of any earlier version.

- `needed_files(rows_of, read_json)` yields a `NeededFile` for each stored file that its rows name.
- `replaced_files(rows_of)` yields the names of files that may be deleted while a backup is made.
- `after_restore(model_of)` changes restored rows that the time since the backup has made untrue.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

# Gives a table's rows, by column. Times are text, and so is a JSON column's JSON.
# A table that is newer than the database has none.
RowsOf = Callable[[str], Iterable[dict[str, Any]]]
# Gives a stored JSON file's value, or None where the file is damaged.
ReadJson = Callable[[str], Any]
# Gives a table's model, as it was when the backup was made.
ModelOf = Callable[[str], Any]


@dataclass(frozen=True)
class NeededFile:
    name: str
    # What it is part of, as a user would name that.
    owner: str
    # Blank where the name states the checksum, or none was recorded.
    sha256: str = ""
    # For a release's manifest, which cannot hold its own checksum: a test of its JSON.
    accepts: Callable[[Any], bool] | None = None
