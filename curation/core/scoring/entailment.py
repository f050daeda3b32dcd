"""Whether one sentence entails another, as a pretrained NLI model judges it.

Torch is imported when a pair is missing from the cache, and not before.
"""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from curation.core.errors import ModelError
from curation.core.hub import ModelFiles, fetch_model
from curation.core.scoring.cache import EntailmentCache, FileCache, Judgement, MemoryCache
from curation.core.scoring.text import clean_caption, has_words
from jobs.progress import Progress, silent

if TYPE_CHECKING:
    from curation.core.scoring.classifier import PairClassifier

__all__ = [
    "DEFAULT_NLI_MODEL",
    "EntailmentCache",
    "FileCache",
    "Judgement",
    "MemoryCache",
    "NliModel",
]

DEFAULT_NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

# Raise it with any change, to the cleaning for one, that gives a pair another judgement.
_VERSION = 1
_ENTAILMENT_NAMES = {"entailment", "entail", "entails", "entailed"}
_NOTHING_SAID = Judgement(0.0, False)
# Enough to fill batches with pairs of one length, in bounded memory.
_PAIRS_SORTED_TOGETHER = 8192

_Pair = tuple[str, str]


class NliModel:
    """An NLI checkpoint, by its name on the Hugging Face hub or its folder. Thread-safe."""

    def __init__(
        self,
        name: str = DEFAULT_NLI_MODEL,
        *,
        entailment_label: int | None = None,
        cache: EntailmentCache | None = None,
        progress: Progress = silent,
    ) -> None:
        self._files = fetch_model(name, progress=progress)
        self._label = _find_entailment_label(self._files, entailment_label)
        self._classifier: PairClassifier | None = None
        self._lock = threading.Lock()
        self.cache: EntailmentCache = MemoryCache() if cache is None else cache
        self.signature = (
            f"nli:{_VERSION}|model:{self._files.name}"
            f"|revision:{self._files.revision[:12]}|label:{self._label}"
        )

    def judge(self, pairs: Sequence[_Pair], progress: Progress = silent) -> list[Judgement]:
        """One judgement for each (premise, hypothesis), in order.

        A side with no words neither entails nor is entailed. Each batch is cached as soon as it
        is judged, so a run that is stopped resumes where it was.
        """
        cache = self.cache
        cleaned = {text: clean_caption(text) for text in {text for pair in pairs for text in pair}}
        keys: list[str | None] = []
        distinct: dict[str, _Pair] = {}
        for premise, hypothesis in pairs:
            if has_words(premise) and has_words(hypothesis):
                pair = cleaned[premise], cleaned[hypothesis]
                keys.append(key := self._key(pair))
                distinct[key] = pair
            else:
                keys.append(None)

        known = dict(cache.get_many(list(distinct)))
        missing = [key for key in distinct if key not in known]
        if missing:
            classifier = self._load(progress)
            for batch in self._batches(classifier, missing, distinct):
                progress("Judging entailment", len(known), len(distinct))
                known.update(self._judge_batch(classifier, batch, cache))
            progress("Judging entailment", len(distinct), len(distinct))
        return [_NOTHING_SAID if key is None else known[key] for key in keys]

    def _key(self, pair: _Pair) -> str:
        # Cleaned text holds no line break, so the three parts cannot run into each other.
        content = "\n".join((self.signature, *pair)).encode(errors="backslashreplace")
        return hashlib.blake2b(content, digest_size=16).hexdigest()

    def _load(self, progress: Progress) -> "PairClassifier":
        with self._lock:
            if self._classifier is None:
                progress(f"Loading {self._files.name}")
                from curation.core.scoring.classifier import PairClassifier

                self._classifier = PairClassifier(self._files, self._label)
            return self._classifier

    def _batches(
        self, classifier: "PairClassifier", keys: Sequence[str], pairs: Mapping[str, _Pair]
    ) -> Iterator[dict[str, _Pair]]:
        for start in range(0, len(keys), _PAIRS_SORTED_TOGETHER):
            some = keys[start : start + _PAIRS_SORTED_TOGETHER]
            with self._lock:
                batches = classifier.batches([pairs[key] for key in some])
            for positions in batches:
                yield {some[position]: pairs[some[position]] for position in positions}

    def _judge_batch(
        self, classifier: "PairClassifier", batch: Mapping[str, _Pair], cache: EntailmentCache
    ) -> dict[str, Judgement]:
        with self._lock:
            # Another thread or process may have judged some of these in the meantime.
            known = cache.get_many(list(batch))
            missing = [key for key in batch if key not in known]
            if not missing:
                return known
            judged = classifier.judge([batch[key] for key in missing])
            fresh = dict(zip(missing, judged, strict=True))
            cache.put_many(fresh)
            return known | fresh


def _find_entailment_label(files: ModelFiles, given: int | None) -> int:
    labels = _read_labels(files)
    listed = ", ".join(f"{number}: {name}" for number, name in sorted(labels.items()))
    if len(labels) < 2:
        raise ModelError(
            f"{files.name} gives a single score, so it is not an NLI model. "
            f"Name one such as {DEFAULT_NLI_MODEL}."
        )
    if given is not None:
        if given not in labels:
            raise ModelError(f"{files.name} has no label {given}. Its labels are {listed}.")
        return given
    named = [number for number, name in labels.items() if name.lower() in _ENTAILMENT_NAMES]
    if len(named) != 1:
        raise ModelError(
            f"{files.name} does not say which of its labels means entailment ({listed}). "
            "If it is an NLI model, give the number with --entailment-label."
        )
    return named[0]


def _read_labels(files: ModelFiles) -> dict[int, str]:
    try:
        config = json.loads((files.path / "config.json").read_text(encoding="utf-8-sig"))
        # As in transformers, a configuration that names no labels has two.
        unnamed = {number: f"LABEL_{number}" for number in range(config.get("num_labels", 2))}
        return {int(key): str(name) for key, name in (config.get("id2label") or unnamed).items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(
            f"{files.name} has no readable config.json ({error}). "
            "Name a checkpoint in the transformers format."
        ) from error
