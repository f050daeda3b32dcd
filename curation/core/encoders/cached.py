"""Sentence vectors that are kept on disk, so that no sentence is encoded twice."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.errors import InputError
from groupcap_common.hub import fetch_model
from groupcap_common.progress import Progress, silent
from groupcap_common.sqlite_file import cache_transaction

MAX_VECTORS = 200_000
# The table's name carries the format version.
_TABLE = "vectors_v1"


class CachedTextEncoder:
    """The model loads only when a sentence is new. The file holds hashes and vectors, and no text.

    It keeps the newest `MAX_VECTORS`. If it cannot be used, `note` is told, and the work goes on.
    """

    def __init__(
        self, name: str | Path, note: Callable[[str], None], progress: Progress = silent
    ) -> None:
        from huggingface_hub import constants

        self._files, self._note = fetch_model(name, progress), note
        self._path: Path | None = Path(constants.HF_ASSETS_CACHE) / "groupcap" / "vectors.sqlite"
        self._run(f"CREATE TABLE IF NOT EXISTS {_TABLE} (key BLOB UNIQUE, vector BLOB)", [()])

    @cached_property
    def width(self) -> int:
        return self.encode(["a"]).shape[1]

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        if not texts:
            return np.empty((0, self.width), np.float32)
        keys = {text: self._key(text) for text in texts}
        query = f"SELECT key, vector FROM {_TABLE} WHERE key = ?"
        found = dict(self._run(query, [(key,) for key in keys.values()]))
        if new := [text for text, key in keys.items() if key not in found]:
            vectors = self._model.encode(new, progress)
            rows = [
                (keys[text], vector.tobytes()) for text, vector in zip(new, vectors, strict=True)
            ]
            found.update(rows)
            self._run(f"INSERT OR IGNORE INTO {_TABLE} VALUES (?, ?)", rows)
            newest = f"SELECT max(rowid) FROM {_TABLE}"
            self._run(f"DELETE FROM {_TABLE} WHERE rowid <= ({newest}) - ?", [(MAX_VECTORS,)])
        return np.stack([np.frombuffer(found[keys[text]], np.float32) for text in texts])

    @cached_property
    def _model(self) -> SentenceVectors:
        from curation.core.encoders.text import PretrainedTextEncoder

        return PretrainedTextEncoder(self._files)

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._files.revision}\n{text}".encode()).digest()[:16]

    def _run(self, statement: str, rows: Sequence[tuple]) -> list[tuple]:
        if self._path is None:
            return []
        advice = (
            "Every run will encode its sentences anew, unless HF_ASSETS_CACHE names another folder."
        )
        try:
            with cache_transaction(self._path, advice) as database:
                return [found for row in rows for found in database.execute(statement, row)]
        except InputError as error:
            self._path = None
            self._note(str(error))
            return []
