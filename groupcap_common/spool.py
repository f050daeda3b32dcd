"""A long list that is kept in a temporary file, so that its length costs no memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Generic, TypeVar

from groupcap_common.batches import chunks

_Item = TypeVar("_Item")
ITEMS_PER_BLOCK = 500


class Spool(Generic[_Item]):
    """Items are appended, and then read in order any number of times. Do not change one.

    The file has no name, so it goes with the spool or with its process, and nobody else can
    write what is unpickled. A short spool makes no file.
    """

    def __init__(self, items: Iterable[_Item] = (), folder: Path | str | None = None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        # Each block's offset and size.
        self._blocks: list[tuple[int, int]] = []
        self._tail: list[_Item] = []
        for item in items:
            self.append(item)

    def append(self, item: _Item) -> None:
        self._tail.append(item)
        if len(self._tail) < ITEMS_PER_BLOCK:
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        block = pickle.dumps(self._tail, pickle.HIGHEST_PROTOCOL)
        self._blocks.append((self._file.tell(), len(block)))
        self._file.write(block)
        self._file.flush()
        self._tail = []

    def __len__(self) -> int:
        return len(self._blocks) * ITEMS_PER_BLOCK + len(self._tail)

    def __iter__(self) -> Iterator[_Item]:
        if self._file is not None:
            for offset, size in self._blocks:
                yield from pickle.loads(os.pread(self._file.fileno(), size, offset))
        yield from self._tail


def blocks_of(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """The items in lists of a block's length, so that a reader holds as few as a spool."""
    return chunks(items, ITEMS_PER_BLOCK)
